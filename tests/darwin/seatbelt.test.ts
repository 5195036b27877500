import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { readSettings } from "../../base/settings.ts";
import { seatbeltPlan } from "../../policies/sandbox/seatbelt.ts";
import { policyFromFlags } from "../../server/cli/policy-flags.ts";
import { Accounts } from "../../server/keeper/network/accounts.ts";
import { Egress } from "../../server/keeper/network/egress.ts";
import { connectInside, parseLsof } from "../../server/keeper/network/loopback.ts";
import { answersOnLoopback } from "../../server/keeper/probe.ts";
import { DarwinSandbox } from "../../server/keeper/sandbox/darwin.ts";
import { parsePs } from "../../tools/kit/process-table.ts";
import { Machine, ROOT } from "../support/machine.ts";

const WORK = '/Users/é/a "b") (allow default) \\ [x]*\n;=';
const CACHE = "/Users/é/Library/Caches/Handrail";
const LAYOUT = {
  readable: ["/usr"],
  writable: [WORK],
  frozen: [`${WORK}/app/.git/hooks`],
  hidden: [{ path: `${WORK}/keys/prod`, isFolder: true }],
  denied: [CACHE, `${WORK}/later.env`],
  home: "/Users/é",
  privateHome: `${CACHE}/home`,
  privateTmp: `${CACHE}/tmp`,
  settingsFolder: `${CACHE}/settings`,
  ports: [49200, 6379],
};

/** Decides a file operation as Seatbelt does, by the last rule that matches. */
function allows({ profile, parameters }, operation, path) {
  const matching = profile.split("\n").filter((line) => {
    const [, operations, filters] = line.match(/^\((?:allow|deny) ([^(]+)(.*)\)$/) ?? [];
    const covers = (name) => name === "default" || name === operation || operation.startsWith(name.split("*")[0] + "-");
    if (!operations?.trim().split(" ").some(covers)) return false;
    return !filters ||
      [...filters.matchAll(/\((subpath|literal) \(param "(\w+)"\)\)/g)]
        .some(([, kind, name]) => kind === "literal" ? path === parameters[name] : isWithin(path, parameters[name]));
  });
  return matching.at(-1).startsWith("(allow");
}

Deno.test("a Seatbelt profile gives the layout and no more, whatever its paths hold", () => {
  const plan = seatbeltPlan({ ...LAYOUT, terminal: "/dev/ttys007" });
  assert.doesNotMatch(plan.profile, /Users|allow default/);
  assert.equal(plan.profile.split("(").length, plan.profile.split(")").length);
  const access = (path) =>
    Object.entries({ r: "file-read-data", w: "file-write-data", d: "file-write-unlink" })
      .map(([letter, operation]) => allows(plan, operation, path) ? letter : "").join("");
  const expected = {
    "/usr/bin/git": "r",
    "/Users/é/.ssh/id": "",
    [`${WORK}-other/file`]: "",
    [WORK]: "rw",
    [`${WORK}/app/main.c`]: "rwd",
    [`${WORK}/app`]: "rw",
    [`${WORK}/app/.git`]: "rw",
    [`${WORK}/app/.git/hooks/pre-commit`]: "r",
    [`${WORK}/keys`]: "rw",
    [`${WORK}/keys/prod/key`]: "",
    [`${WORK}/later.env`]: "",
    [`${CACHE}/other/file`]: "",
    [`${CACHE}/home`]: "rw",
    [`${CACHE}/tmp/file`]: "rwd",
    [`${CACHE}/settings/gitconfig`]: "r",
    "/dev/ttys007": "rwd",
    "/dev/ttys001": "",
  };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((path) => [path, access(path)])), expected);
  const { profile } = plan;
  assert.ok(profile.indexOf("file-read-metadata (vnode-type DIRECTORY)") > profile.lastIndexOf("(deny file-read*"));
});

Deno.test("an empty list makes no rule, which would match everything", () => {
  const { profile } = seatbeltPlan({ ...LAYOUT, writable: [], frozen: [], executable: [], ports: [] });
  const bare = profile.split("\n").filter((line) => /^\(allow [^(]*\)$/.test(line));
  assert.deepEqual(bare.map((line) => line.slice(7, -1)), [
    "process-fork",
    "ipc-posix-sem",
    "pseudo-tty",
    "file-map-executable",
  ]);
});

Deno.test("other processes' details are denied by name, since the default does not cover them", () => {
  const rules = seatbeltPlan(LAYOUT).profile.split("\n").filter((line) => /process-info|procargs/.test(line));
  assert.deepEqual(rules, ["(deny process-info*)", "(allow process-info* (target same-sandbox))"]);
});

Deno.test("under a run list nothing else is executed, and no writable file is loaded as code", () => {
  const plan = seatbeltPlan({ ...LAYOUT, executable: ["/bin/ls", `${WORK}/tool`] });
  const runs = ["/bin/ls", "/bin/sh", `${WORK}/tool`].map((path) => allows(plan, "process-exec", path));
  assert.deepEqual(runs, [true, false, false]);
  assert.ok(!allows(plan, "file-map-executable", `${CACHE}/tmp/x.dylib`));
});

Deno.test("a profile opens the given ports and no others", () => {
  assert.deepEqual(seatbeltPlan(LAYOUT).profile.split("\n").filter((line) => /remote (tcp|ip)/.test(line)), [
    '(allow network-outbound (remote tcp "localhost:49200") (remote tcp "localhost:6379"))',
  ]);
});

Deno.test("the proxy joins a loopback port only when a sandboxed command holds the other end", async () => {
  const accepted = [];
  await using server = createServer((socket) => accepted.push(socket.resume().on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  const listening = () => `p70\nf21\nn*:${port}\n`;
  const holding = () =>
    listening() + accepted.map((socket) => `n[::ffff:127.0.0.1]:${port}->127.0.0.1:${socket.remotePort}\n`).join("");

  await using machine = new Machine();
  const settings = { ...readSettings(ROOT), home: machine.home, dataDir: machine.dataDir };
  const egress = new Egress(await policyFromFlags({ workspace: [machine.workspace] }, settings), new Accounts());
  const open = (lsof, timeoutMs) => {
    const account = egress.accounts.open(() => Promise.resolve(true));
    account.openLoopback = (_host, port) => connectInside(port, () => Promise.resolve(parseLsof(lsof())), timeoutMs);
    return egress.open(account, "localhost", port);
  };
  await assert.rejects(open(() => ""), { code: "POLICY_DENIED" });
  assert.equal(accepted.length, 0);
  // A command that listens beside the host's server, on the same number, does not open that server.
  await assert.rejects(open(listening, 100), { code: "POLICY_DENIED" });
  const socket = await open(holding);
  assert.equal(socket.remotePort, port);
  await once(socket.end().resume(), "close");
});

Deno.test("macOS's process list gives groups and marks, and no zombies", () => {
  const listing = "  70     1    70  2048 Ss   /bin/zsh -c x HOME=/Users/a HANDRAIL_MARK=ab/cd/ef/ TERM=x\n" +
    "  71    70    70     0 Z    <defunct>\n  72    70    70   512 R+   /bin/sleep 9\n";
  assert.deepEqual(parsePs(listing).map(({ pid, session, name, mark }) => [pid, session, name, mark()]), [
    [70, 70, "zsh", "ab/cd/ef/"],
    [72, 70, "sleep", undefined],
  ]);
});

Deno.test("on Darwin a command gets private folders and the proxy, and its variables only inside", async () => {
  await using machine = new Machine();
  const { home, dataDir, root, workspace } = machine;
  const settings = { ...readSettings(ROOT), home, dataDir, cacheDir: join(root, "cache") };
  const policy = await policyFromFlags({ workspace: [workspace] }, settings);
  const login = { PATH: "/usr/bin:/bin", DEPLOY_TOKEN: "t", LANG: "C" };
  await using sandbox = await DarwinSandbox.start(settings, policy, login, new Egress(policy, new Accounts()));
  const script = 'echo "$BASH_ENV|$LANG|$(cd -P ~/project && pwd)"';
  const request = { id: "a1", command: script, cwd: workspace, env: { BASH_ENV: "x", LANG: null } };
  const wrap = (request) =>
    sandbox.wrap({ request, argv: ["/bin/sh", "-c", script], guarded: [], proxyCredentials: "u:p" });
  const { argv, env, holdsOutput } = await wrap(request);

  assert.deepEqual([argv[0], holdsOutput, env.BASH_ENV, env.DEPLOY_TOKEN], [
    "/usr/bin/sandbox-exec",
    false,
    ...Array(2),
  ]);
  assert.equal(dirname(env.HOME), dirname(env.TMPDIR));
  assert.ok(isWithin(env.HOME, settings.cacheDir) && argv.some((word) => word.endsWith(`=${home}/.ssh`)));
  const inside = await machine.run(argv.slice(Deno.build.os === "darwin" ? 0 : argv.indexOf("--") + 1), { env });
  assert.equal(inside.stdout, `x||${workspace}\n`, inside.stderr);
  const proxyPort = Number(new URL(env.https_proxy).port);
  assert.ok(await answersOnLoopback(proxyPort));
  assert.deepEqual([env.no_proxy, argv[2].match(/remote tcp "[^"]*"/g)], ["", [`remote tcp "localhost:${proxyPort}"`]]);
  await assert.rejects(wrap({ ...request, secretEnv: { DYLD_INSERT_LIBRARIES: "s" } }), { code: "POLICY_DENIED" });
});
