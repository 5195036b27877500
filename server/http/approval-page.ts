import { createHmac } from "node:crypto";
import { Hono } from "hono";
import { html } from "hono/html";
import type { Runtime } from "../../tools/kit/runtime.ts";
import { approvals } from "../gate/consent.ts";
import { type Approval, describeAsks, describeLasting, LIFETIMES } from "../store/approvals.ts";
import type { Access } from "./access.ts";
import { readForm } from "./body.ts";
import { alert, notice, OWNER_TOKEN_FIELD, page, WRONG_TOKEN } from "./page.ts";
import { digest, newSecret } from "./token.ts";

const TITLE = "Answer a request";
const ANSWERS = [...LIFETIMES, "deny"] as const;

/** The page behind `approvalUrl`. The agent has the link too, so it shows and changes nothing without the token. */
export function approvalRoutes(access: Access, runtime: Runtime): Hono {
  const key = newSecret();
  /** Carries the owner's proof from one form to the next, for one request only. */
  const ticketFor = (id: string): string =>
    createHmac("sha256", key).update(`${access.token.digest()} ${id}`).digest("hex");

  return new Hono().get("/:id", () => proofPage()).post("/:id", async ({ req }) => {
    const id = req.param("id");
    const form = await readForm(req.raw);
    const ticketed = digest(form.get("ticket") ?? "") === digest(ticketFor(id));
    if (!ticketed && !access.provesOwner(req.raw, form.get("token"))) return proofPage(WRONG_TOKEN);
    const approval = runtime.shared(approvals).find(id);
    if (approval?.state !== "pending") return notice("Nothing to answer", "It was answered, or it has expired.", 404);
    const answer = ANSWERS.find((word) => word === form.get("answer"));
    if (!answer) return requestPage(approval, ticketFor(id));
    await runtime.store.write(() => runtime.shared(approvals).answer(id, answer));
    if (answer === "deny") return notice("Denied", "The client is told when it tries again.");
    return notice("Approved", "Go back to the client, and tell it to try again.");
  });
}

function proofPage(fault?: string): Promise<Response> {
  const form = html`<form method="post">${OWNER_TOKEN_FIELD}<button>Show the request</button></form>`;
  return page(TITLE, html`${alert(fault)}${form}`, fault ? 403 : 200);
}

/** Spells out characters that would hide or reorder the text around them. */
function visible(text: string): string {
  return text.replace(/(?![\n\t])\p{C}/gu, (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`);
}

function requestPage({ client, tool, asks, detail }: Approval, ticket: string): Promise<Response> {
  const lasting = describeLasting(asks);
  const longer = html`
    <p>Or stop being asked about: <code>${visible(lasting)}</code></p>
    <button name="answer" value="connection">For this connection</button>
    <button name="answer" value="always">Always</button>
  `;
  const body = html`
    <p><strong><bdi>${client}</bdi></strong> (<code>${tool}</code>) wants to ${visible(describeAsks(asks))}.</p>
    <pre>${visible(detail)}</pre>
    <form method="post">
      <input type="hidden" name="ticket" value="${ticket}">
      <button name="answer" value="once">Approve once</button>
      <button name="answer" value="deny">Deny</button>
      ${lasting && longer}
    </form>
  `;
  return page(TITLE, body);
}
