import { hash } from "node:crypto";
import { HandrailError } from "../../base/errors.ts";
import { poll } from "../../base/time.ts";
import type { Claim } from "../../policies/claims.ts";
import { covers } from "../../policies/decide.ts";
import type { Verdict } from "../../policies/verdict.ts";
import type { Answer, CallRequest, Question, Runtime } from "../../tools/kit/runtime.ts";
import {
  type Approval,
  Approvals,
  describeAsks,
  describeLasting,
  type Lifetime,
  LIFETIMES,
} from "../store/approvals.ts";
import { secretVault } from "../../tools/kit/secrets.ts";
import type { Grant } from "../../tools/kit/grants.ts";
import type { LaunchClaim } from "../../tools/kit/launching.ts";

/** How long a call waits for someone who is at a console, the menu bar app or a terminal. */
const ATTENDED_WAIT_MS = 45_000;
/** An elicitation shows this much of the request. The CLI and the console show all of it. */
const QUESTION_CHARACTERS = 8000;

/** A verdict with the claim that it is about. A verdict on the tool itself has none. */
export interface Ruling {
  verdict: Verdict;
  claim?: Claim;
}

/** What the user is asked about. */
export interface Subject {
  request: CallRequest;
  args(): unknown;
  detail(): Promise<string>;
  signal(): AbortSignal;
  /** Absent when the client cannot ask, or the call has ended. */
  elicit(): CallRequest["elicit"];
  /** Stops the call's clock while `wait` runs. */
  whilePaused<T>(wait: () => Promise<T>): Promise<T>;
}

/** For `runtime.shared`. */
export function approvals(runtime: Runtime): Approvals {
  return new Approvals(runtime.store);
}

function question({ client, tool, asks, detail }: Approval): Question {
  const lasting = describeLasting(asks);
  const description = `"connection" and "always" also allow: ${lasting}`;
  return {
    message: `${client} (${tool}) wants to ${describeAsks(asks)}.\n\n${detail}`,
    requestedSchema: {
      type: "object",
      properties: lasting
        ? { allow: { type: "string", title: "Allow", description, enum: [...LIFETIMES], default: "once" } }
        : {},
    },
  };
}

function lifetime({ action, content }: Answer): Lifetime | "deny" {
  return action === "accept" ? LIFETIMES.find((word) => word === content?.allow) ?? "once" : "deny";
}

/** Turns one call's rulings into a yes, a question for the user, or an error. */
export class Consent {
  /** Everything that a grant or the user has allowed in this call. */
  readonly #allowed = new Map<string, Ruling>();
  readonly #spent: Approval[] = [];

  constructor(readonly runtime: Runtime, readonly subject: Subject) {}

  get wasNeeded(): boolean {
    return this.#allowed.size > 0;
  }

  get allowedClaims(): Claim[] {
    return [...this.#allowed.values()].flatMap(({ claim }) => claim ?? []);
  }

  /** The ids of the approvals that this call used. */
  get approvalIds(): string[] {
    return this.#spent.map(({ id }) => id);
  }

  grants(): Grant[] {
    return this.runtime.shared(approvals).grants.heldBy(this.subject.request.caller);
  }

  /** Whether a ruling holds with no new approval. */
  holds(ruling: Ruling): boolean {
    const { decision } = ruling.verdict;
    return decision === "allow" || (decision === "ask" && (this.#wasAllowed(ruling) || !!this.#grantFor(ruling)));
  }

  /** Returns only if every ruling is allowed or approved. */
  async settle(rulings: Ruling[]): Promise<void> {
    const denied = rulings.find(({ verdict }) => verdict.decision === "deny")?.verdict;
    if (denied) throw denial(denied, this.runtime.policy.name);
    const open = rulings.filter((ruling) => ruling.verdict.decision === "ask" && !this.#wasAllowed(ruling));
    if (open.length === 0) return;
    const unanswered = open.filter((ruling) => !this.#grantFor(ruling));
    if (unanswered.length > 0) await this.subject.whilePaused(() => this.#ask(unanswered));
    const used = new Map(open.flatMap((ruling) => this.#grantFor(ruling) ?? []).map((grant) => [grant.id, grant]));
    for (const grant of used.values()) {
      if (!await this.runtime.shared(approvals).grants.use(grant)) return this.settle(open);
    }
    for (const ruling of open) this.#allowed.set(keyOf(ruling), ruling);
  }

  /** A call that stops for a further approval gives back those that it used, so that its retry has them all. */
  async refund(): Promise<void> {
    for (const approval of this.#spent.splice(0)) {
      await this.runtime.store.write(() => this.runtime.shared(approvals).restore(approval), { patient: true });
    }
  }

  #wasAllowed(ruling: Ruling): boolean {
    if (this.#allowed.has(keyOf(ruling))) return true;
    const { claim, verdict } = ruling;
    if (claim?.kind !== "file" || !verdict.scope) return false;
    return this.allowedClaims.some((other) =>
      other.kind === "file" && covers({ kind: other.access, pattern: other.path }, claim, verdict.scope!)
    );
  }

  #grantFor({ claim, verdict: { scope } }: Ruling): Grant | undefined {
    return scope && this.grants().find((grant) => covers(grant, claim, scope));
  }

  async #ask(rulings: Ruling[]): Promise<void> {
    const { caller, name } = this.subject.request;
    const signal = this.subject.signal();
    const store = this.runtime.shared(approvals);
    const distinct = [...new Map(rulings.map((ruling) => [keyOf(ruling), ruling])).values()];
    // An error is quoted in the audit, which keeps no variable's value.
    const asks = distinct.map((ruling) => withEnv(ruling, (env) => Object.keys(env).join(", ")));
    const details = rulings.flatMap(({ claim }) => claim?.kind === "confirm" ? claim.detail ?? [] : []);
    const mask = this.runtime.shared(secretVault).mask();
    const approval = await store.request({
      caller: caller.id,
      client: caller.name,
      connection: caller.connection,
      tool: name,
      digest: hash("sha256", JSON.stringify([name, this.subject.args(), asks, details])),
      asks: distinct.map((ruling) => withEnv(ruling, JSON.stringify)).map((ask) => ({
        ...ask,
        action: mask.text(ask.action),
      })),
      detail: mask.text([await this.subject.detail(), ...details].join("\n\n")),
    }, signal);
    const { id } = approval;
    const isPending = (): boolean => store.find(id)?.state === "pending";

    const elicit = this.subject.elicit();
    const asked = question(approval);
    if (isPending() && elicit && asked.message.length <= QUESTION_CHARACTERS) {
      const answer = await elicit(asked).catch((thrown) => this.runtime.log("gate", `elicitation failed: ${thrown}`));
      signal.throwIfAborted();
      if (answer && answer.action !== "cancel") {
        await this.runtime.store.write(() => isPending() && store.answer(id, lifetime(answer)), {
          patient: true,
          signal,
        });
      }
    } else if (isPending()) {
      if (approval.fresh) this.#notify(approval);
      const done = (): boolean => !isPending() || !store.isAttended();
      await poll(done, { timeoutMs: ATTENDED_WAIT_MS, everyMs: 50, signal });
    }

    const answered = await store.spend(id, signal);
    if (answered?.state === "denied") {
      throw new HandrailError("POLICY_DENIED", `The user refused the request to ${describeAsks(asks)}`, {
        hint: "Do not try another way to the same end. Ask the user what they would like instead.",
      });
    }
    if (answered) this.#spent.push(answered);
    else if (rulings.every((ruling) => this.#grantFor(ruling))) return;
    else if (!isPending()) return this.#ask(rulings);
    else {
      const recurs = asks.some(({ scope }) => scope?.kind === "site" || scope?.kind === "app");
      const lasting = recurs ? " (with `--for connection`, or every click there asks again)" : "";
      throw new HandrailError("APPROVAL_REQUIRED", `The user's approval is needed to ${describeAsks(asks)}`, {
        hint: `Ask the user to run \`handrail approve ${id}\`${lasting}, then repeat this exact call.`,
        details: { approvalId: id },
      });
    }
  }

  #notify({ id, client, asks }: Approval): void {
    const message = `${client} wants to ${describeAsks(asks)}`.slice(0, 300);
    this.runtime.keeper<typeof import("../../tools/kit/notify-service.ts")>("notify")
      .send({ title: `Handrail: approve ${id}?`, message, channel: "desktop" })
      .catch((thrown) => this.runtime.log("gate", `no notification for ${id}: ${thrown.message}`));
  }
}

/** The verdict, with the variables that its command is given. */
function withEnv({ verdict, claim }: Ruling, show: (env: object) => string): Verdict {
  const { env = {} }: Partial<LaunchClaim> = claim?.kind === "run" ? claim : {};
  return Object.keys(env).length > 0 ? { ...verdict, action: `${verdict.action} with env ${show(env)}` } : verdict;
}

function keyOf({ verdict }: Ruling): string {
  return `${verdict.rule}\n${verdict.action}\n${verdict.reason}`;
}

export function denial({ action, reason, rule, instead }: Verdict, policy: string): HandrailError {
  return new HandrailError(
    instead?.code ?? "POLICY_DENIED",
    `The policy does not allow this call to ${action}${reason ? `: ${reason}` : ""}`,
    {
      hint: instead?.hint ?? `No approval lifts this. If the work needs it, tell the user (policy ${policy}).`,
      details: { rule },
    },
  );
}
