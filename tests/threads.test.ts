import assert from "node:assert/strict";
import { Threads } from "../tools/kit/threads.ts";

Deno.test("a request that waits for a worker is cancelled while every worker stays busy", async () => {
  const neverAnswers = "data:text/javascript,onmessage = () => {}";
  using threads = new Threads({ address: neverAnswers, subject: "request", idleMs: 0 });
  const [busy, waiting] = [new AbortController(), new AbortController()];
  const first = [1, 2].map((request) => assert.rejects(threads.run(request, busy.signal), /first/));
  const last = assert.rejects(threads.run(3, waiting.signal), /last/);
  waiting.abort(new Error("last"));
  await last;
  busy.abort(new Error("first"));
  await Promise.all(first);
});
