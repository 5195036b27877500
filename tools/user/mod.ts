import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { Runtime } from "../kit/runtime.ts";
import { secretVault } from "../kit/secrets.ts";
import { defineTool, type Tool } from "../kit/tool.ts";
import { Questions } from "./questions.ts";

/** How long a client's own dialog may stay open. */
const ELICIT_MS = 10 * 60_000;

const questions = (runtime: Runtime): Questions => new Questions(runtime.store);
const notifier = (runtime: Runtime) => runtime.keeper<typeof import("../kit/notify-service.ts")>("notify");

const notifyUser = defineTool({
  name: "notify_user",
  description:
    "Tell the user something, by a desktop notification and by the webhook in their policy, if they have one.",
  scope: "write",
  effect: "write",
  openWorld: true,
  input: {
    message: z.string().min(1).max(4000),
    title: z.string().max(200).default("Handrail"),
    channel: z.enum(["desktop", "webhook"]).optional().describe("Default: every one that there is"),
  },
  run: (notice, { runtime }) => notifier(runtime).send(runtime.shared(secretVault).mask().deep(notice)),
});

const askUser = defineTool({
  name: "ask_user",
  description:
    "Ask the user a question, with or without choices. If no answer comes in time, repeat the call to collect it.",
  scope: "read",
  effect: "read",
  input: {
    question: z.string().min(1).max(2000),
    choices: z.array(z.string().min(1).max(200)).max(20).optional(),
    timeout_ms: z.int().min(0).max(3_600_000).default(45_000),
  },
  deadlineMs: (args) => Math.max(args.timeout_ms + 10_000, ELICIT_MS),
  async run({ question, choices = [], timeout_ms }, { runtime, caller, elicit, signal }) {
    if (elicit) {
      const answer = { type: "string", title: "Answer", ...choices.length > 0 && { enum: choices } };
      const { action, content } = await elicit({
        message: question,
        requestedSchema: { type: "object", properties: { answer }, required: ["answer"] },
      });
      if (action !== "accept") return { answered: false, declined: true };
      if (typeof content?.answer === "string" && (choices.length === 0 || choices.includes(content.answer))) {
        return { answered: true, answer: content.answer };
      }
      throw new HandrailError("INVALID_ARGUMENT", "The client's answer is not one of the choices");
    }
    const asked = runtime.shared(questions);
    const { id, fresh } = await runtime.store.write(() => asked.ask(caller.id, question, choices), { signal });
    const hint = `The user answers with \`handrail answer ${id}\`.`;
    if (fresh) {
      notifier(runtime).send({ title: `Handrail: ${caller.name} asks`, message: `${question}\n${hint}` })
        .catch((thrown) => runtime.log("user", `no notification for ${id}: ${thrown.message}`));
    }
    const reply = await poll(() => runtime.store.write(() => asked.collect(id), { signal }), {
      timeoutMs: timeout_ms,
      everyMs: 100,
      signal,
    });
    return reply ? { answered: true, answer: reply.answer } : { answered: false, questionId: id, hint };
  },
});

export const tools: Tool[] = [notifyUser, askUser];
