import assert from "node:assert/strict";
import { loopbackKind } from "../base/loopback.ts";

Deno.test("an address is loopback by its host alone, and literally so only by three", () => {
  const kinds = {
    literal: ["127.0.0.1:8", "[::1]", "[0:0::1]", "LOCALHOST", "2130706433", "name@localhost"],
    alias: ["127.1.2.3", "app.localhost:8", "localhost."],
    undefined: ["localhost.example", "notlocalhost", "127.0.0.1.example", "localhost:8@example.com", "128.0.0.1", ""],
  };
  for (const [kind, hosts] of Object.entries(kinds)) {
    for (const host of hosts) assert.equal(String(loopbackKind(`http://${host}/`)), kind, host);
  }
});
