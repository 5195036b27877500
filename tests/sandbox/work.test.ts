import assert from "node:assert/strict";
import { eventually, freePort, Machine } from "../support/machine.ts";
import { connect } from "../support/session.ts";

async function shell(machine, options) {
  const session = await connect(machine, options);
  const sh = async (command, args) => {
    const result = await session.call("shell_exec", { command: `set -e; ${command}`, ...args });
    assert.deepEqual([result.exitCode, result.setAside], [0, undefined], JSON.stringify(result));
    return result.stdout;
  };
  return { ...session, sh };
}

/** Serves a repository through git's own CGI program, and one npm package. */
function mockOrigin(machine) {
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { pathname, search, origin } = new URL(request.url);
    if (pathname === "/pad.tgz") return new Response(Deno.readFileSync(machine.path("~/origin/pad.tgz")));
    if (pathname === "/pad") {
      const version = { name: "pad", version: "1.0.0", dist: { tarball: `${origin}/pad.tgz` } };
      return Response.json({ name: "pad", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
    }
    const env = {
      GIT_PROJECT_ROOT: machine.path("~/origin"),
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "test",
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers.get("content-type") ?? "",
    };
    const child = machine.spawn(["git", "http-backend"], { env, stdin: "piped" });
    await new Response(await request.bytes()).body.pipeTo(child.stdin);
    const { stdout } = await child.output();
    const head = new TextDecoder("latin1").decode(stdout).split("\r\n\r\n")[0];
    return new Response(stdout.subarray(head.length + 4), {
      headers: head.split("\r\n").map((line) => line.split(": ")),
    });
  });
  machine.defer(() => server.shutdown());
  return `127.0.0.1:${server.addr.port}`;
}

Deno.test("real work runs unchanged under workspace", async (t) => {
  await using machine = new Machine({ PATH: `/usr/local/bin:/usr/bin:/bin:${Deno.env.get("PATH")}` });
  machine.write("~/origin/package/package.json", '{"name":"pad","version":"1.0.0"}');
  machine.write("~/origin/package/index.js", "module.exports = (text) => text.padStart(3, '0');");
  await machine.sh("cd ~/origin; tar czf pad.tgz package; git init -q --bare app.git");
  machine.write("~/.kit/lib/message", "from the toolchain\n");
  machine.write("~/.kit/bin/kit", '#!/bin/sh\ncat "$(dirname "$0")/../lib/message"\n', 0o755);
  machine.write("~/.bashrc", 'case $- in *i*) PATH="$HOME/.kit/bin:$PATH" ;; esac\n');
  machine.write("~/.profile", '. "$HOME/.bashrc"\n');
  const origin = mockOrigin(machine);
  machine.write("~/.npmrc", `registry=http://${origin}/\n//${origin}/:_authToken=hidden\n`);
  const policy = { network: { allow: [origin] } };
  const { sh, call } = await shell(machine, { policy });

  await t.step("no placeholder files appear, during a command or after", async () => {
    assert.equal(await sh("ls -A"), "");
    assert.equal(
      await sh("git init -q; echo x > new; git status --porcelain; git add .; git diff --cached --name-only"),
      "?? new\nnew\n",
    );
    assert.equal(await machine.sh("ls -A"), ".git\nnew\n");
  });
  await t.step("git commits as the user, branches, pushes and clones", async () => {
    await sh(
      `git commit -qm first; git switch -qc topic; git remote add origin http://${origin}/app.git; git push -qu origin topic`,
    );
    assert.equal(
      await machine.sh("git -C ~/origin/app.git log --format=%an topic; git config branch.topic.remote"),
      "Test User\norigin\n",
    );
    assert.equal(await sh(`git clone -qb topic http://${origin}/app.git copy; cat copy/new`), "x\n");
  });
  await t.step("the audit has the bytes that a command used", async () => {
    await sh(
      `curl -s http://${origin}/pad; curl -sp --noproxy '' http://${origin}/pad; curl -s --noproxy '' http://${origin}/pad`,
      { network_required: true },
    );
    const { summary } = JSON.parse((await call("audit_tail")).text.trim().split("\n").at(-1));
    assert.deepEqual([summary.network_required, summary.network.hosts], [true, [origin]]);
    assert.ok(summary.network.sentBytes > 150 && summary.network.receivedBytes > 600, JSON.stringify(summary));
  });
  await t.step("npm installs and tests, with a cache that outlasts the server", async () => {
    machine.write("web/package.json", JSON.stringify({ scripts: { test: `node -p "require('pad')('7')"` } }));
    assert.match(await sh("npm install --no-audit pad; npm test", { cwd: "web" }), /007/);
    const later = await shell(machine, { policy });
    assert.match(await later.sh("rm -rf node_modules; npm ci --offline --no-audit; npm test", { cwd: "web" }), /007/);
    assert.equal(machine.exists("~/.npm"), false);
  });
  await t.step("a Python venv", async () => {
    assert.equal(
      await sh("/usr/bin/python3 -m venv .venv; .venv/bin/python -c 'import pip, sys; print(sys.prefix)'"),
      `${machine.path(".venv")}\n`,
    );
  });
  await t.step("make with a C compiler", async () => {
    machine.write("hello.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n');
    assert.equal(await sh("make -s hello; ./hello"), "built\n");
  });
  await t.step("a toolchain in the home folder, and a /tmp that lasts", async () => {
    await sh("kit > /tmp/kept");
    assert.equal(await sh("cat /tmp/kept"), "from the toolchain\n");
  });
  await t.step("a refusal says what to ask for", async () => {
    const hint = async (command) => (await call("shell_exec", { command })).hint;
    assert.match(await hint("cat ~/Downloads/report.txt"), /may hide .*Downloads.*`folders`/);
    assert.match(await hint("cat ~/.ssh/id_test"), /no approval shows it/);
    assert.match(await hint("echo x > ~/notes.txt"), /user does not see/);
    assert.match(await hint("node -e \"fs.mkdirSync('/usr/lib/handrail-test/x')\""), /not globally/);
    assert.match(await hint("echo {{secret.key}}"), /Put it in `env`/);
    assert.match(await hint("curl -sf http://blocked.invalid/"), /network_required/);
    assert.match(await hint(`curl -sS 127.0.0.1:${freePort()}`), /127\.0\.0\.1:PORT/);
  });
  await t.step("the user's own git settings and hooks are left alone", async () => {
    await machine.sh("git config alias.hi '!echo hi'; git init -q mine; git -C mine config core.editor vi");
    machine.write("mine/.git/hooks/pre-commit", "#!/bin/sh\n", 0o755);
    await sh("git config pull.rebase true; git -C mine remote add origin /nowhere; mv mine moved");
    assert.equal(
      await machine.sh(
        "git hi; git config pull.rebase; git -C moved config core.editor; ls moved/.git/hooks/pre-commit",
      ),
      "hi\ntrue\nvi\nmoved/.git/hooks/pre-commit\n",
    );
  });
});

Deno.test("in a linked worktree a commit lands, and the main checkout stays read-only", async () => {
  await using machine = new Machine();
  await machine.sh(
    "git init -q ~/main; cd ~/main; echo a > file; git add .; git commit -qm first; git worktree add -q ~/linked",
  );
  const { sh, call } = await shell(machine, { args: ["--workspace", machine.path("~/linked")] });
  await sh("echo b > file; git add .; git commit -qm second");
  assert.notEqual((await call("shell_exec", { command: "echo c > ~/main/file" })).exitCode, 0);
  assert.equal(await machine.sh("cd ~/main; git log --format=%s linked; cat file"), "second\nfirst\na\n");
});

Deno.test("after one approval, a push goes over SSH", async () => {
  await using machine = new Machine();
  const port = freePort();
  await machine.sh(`mkdir ~/.ssh; cd ~/.ssh; for key in host id; do ssh-keygen -qt ed25519 -N '' -f $key; done
    git init -q --bare ~/remote.git; cd ~/project; git init -q; git commit -q --allow-empty -m first
    git config core.sshCommand "ssh -F none -i $HOME/.ssh/id -p ${port} -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"`);
  if (Deno.uid() === 0) Deno.mkdirSync("/run/sshd", { recursive: true });
  const settings = [
    `ListenAddress=127.0.0.1:${port}`,
    `AuthorizedKeysFile=${machine.path("~/.ssh/id.pub")}`,
    "StrictModes=no",
    "PidFile=none",
  ];
  const sshd = machine.spawn([
    "/usr/sbin/sshd",
    "-D",
    "-f",
    "/dev/null",
    "-h",
    machine.path("~/.ssh/host"),
    ...settings.flatMap((line) => ["-o", line]),
  ], { stdout: "null", stderr: "null" });
  machine.defer(() => (sshd.kill(), sshd.status));
  await eventually(() => Deno.connect({ port }).then((connection) => (connection.close(), true), () => false));

  const { call, fails } = await connect(machine);
  const command = `git push 127.0.0.1:${machine.path("~/remote.git")} main`;
  assert.match((await call("shell_exec", { command })).hint, /unsandboxed: true/);
  const { approvalId } = await fails("shell_exec", { command, unsandboxed: true });
  await machine.cli(["approve", approvalId, "--for", "always"]);
  const pushed = await call("shell_exec", { command, unsandboxed: true });
  assert.equal(pushed.exitCode, 0, pushed.stderr);
  assert.equal(await machine.sh("git -C ~/remote.git log --format=%s main"), "first\n");
  assert.equal((await fails("shell_exec", { command, unsandboxed: true })).code, "APPROVAL_REQUIRED");
});

Deno.test("a program that finds no display in the sandbox points to unsandboxed", async () => {
  await using machine = new Machine();
  const { call } = await connect(machine);
  const complaints = [
    "RuntimeError: Gtk couldn't be initialized. Use Gtk.init_check() if you want to handle this case.",
    "Gtk-WARNING **: cannot open display: :0",
    "Gtk-WARNING **: Failed to open display",
    "xterm: Xt error: Can't open display: :0",
    "qt.qpa.xcb: could not connect to display",
    "_tkinter.TclError: no display name and no $DISPLAY environment variable",
  ];
  for (const stdin of complaints) {
    assert.match((await call("shell_exec", { command: "cat >&2; false", stdin })).hint, /unsandboxed: true/, stdin);
  }
});

Deno.test("limits on memory, time and output", async () => {
  await using machine = new Machine();
  const { call } = await connect(machine, {
    policy: { run: { limits: { memoryMb: 100, seconds: 3, outputBytes: 2000 } } },
  });
  const exec = (command) => call("shell_exec", { command, max_output_bytes: 1_000_000, timeout_ms: 0 });
  const hog = "python3 -c 'import time; x = b\"x\" * 70_000_000; time.sleep(20)'";
  const [memory, time, output] = await Promise.all([
    exec(`${hog} & ${hog}; wait`),
    exec("sleep 20"),
    exec("seq 100000"),
  ]);
  assert.deepEqual([memory.limitExceeded, time.limitExceeded, time.timedOut], ["memoryMb", "seconds", true]);
  assert.deepEqual([output.capturedStdoutBytes, output.stdout.endsWith("100000\n")], [2000, true]);
});

Deno.test("under a run list the listed programs work, and the server's flags name none", async () => {
  await using machine = new Machine();
  machine.write("a b.txt", "needle\n");
  const { call } = await connect(machine, { args: ["--allow-run", "git,rg,python3"] });
  const out = async (command) => (await call("shell_exec", { command })).stdout;
  for (const command of ["git init -q", "git add 'a b.txt'", 'git commit -qm "a; b"']) await out(command);
  assert.deepEqual([await out("git log --format=%s"), await out("rg -l needle")], ["a; b\n", "a b.txt\n"]);
  assert.equal(await out("python3 -c 'import ssl, json; print(json.dumps(1))'"), "1\n");
  const { fences, policy } = await call("bridge_status");
  assert.deepEqual([policy.run.programs, fences.denoFlags.filter((flag) => /^(-A|--allow-(all|run))/.test(flag))], [[
    "git",
    "rg",
    "python3",
  ], []]);
});

Deno.test("when the sandbox cannot start, the command is refused with the remedy", async () => {
  await using machine = new Machine();
  const noNamespaces = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--"];
  const { fails } = await connect(machine, {
    command: [...noNamespaces, `${import.meta.dirname}/../../handrail`, "stdio"],
  });
  const { code, error, hint } = await fails("shell_exec", { command: "touch ran" });
  assert.deepEqual([code, machine.exists("ran")], ["SANDBOX_UNAVAILABLE", false]);
  assert.match(`${error} ${hint}`, /bwrap: .*namespace.*sysctl/s);
});

Deno.test("git keeps to the user's own ignore list and filters", async () => {
  await using machine = new Machine();
  machine.write("~/.gitignore_global", ".env\n");
  machine.write("~/.config/git/attributes", "*.bin filter=lfs\n");
  await machine.sh(`git config --global core.excludesFile '~/.gitignore_global'
    git config --global filter.lfs.clean 'echo "pointer to" %f'; git init -q; echo x | tee .env big.bin`);
  const { sh } = await shell(machine);
  assert.equal(await sh("git add .; git ls-files; git show :big.bin"), "big.bin\npointer to big.bin\n");

  machine.write("~/private", "stand-in");
  await machine.sh("ln -sf ~/private ~/.gitignore_global");
  assert.equal(await (await shell(machine)).sh('cat "$(git config core.excludesFile)"'), "");
});

Deno.test("a conflict is never committed unresolved, and git waits for no editor", async () => {
  await using machine = new Machine({ EDITOR: "sleep 100;" });
  const { sh, fails } = await shell(machine);
  await sh(`git init -q; echo 1 > file; git add .; git commit -qm one; git branch topic; echo 2 > file
    git commit -qam two; git switch -q topic; echo 3 > file; git commit -qam three; ! git rebase main`);
  assert.match((await fails("git_commit", { message: "x", paths: ["."] })).error, /file as in conflict/);
  assert.equal(await sh("git status --porcelain"), "UU file\n");
  await sh("echo 4 > file; git add file; git rebase --continue");
  await sh("git commit --amend", { env: { GIT_EDITOR: "echo four >" } });
  assert.equal(await sh("git log --format=%s topic"), "four\ntwo\none\n");
});

Deno.test("a switch that cannot change a tracked editor file says how to finish", async () => {
  await using machine = new Machine();
  machine.write(".vscode/tasks.json", "old");
  await machine.sh(`git init -qb main; git add .; git commit -qm old; git switch -qc next
    echo new > .vscode/tasks.json; git commit -qam new; git switch -q main`);
  const { call, fails } = await connect(machine);
  const { hint } = await call("shell_exec", { command: "git switch next" });
  assert.match(hint, /could not change \.vscode\/tasks\.json.*unsandboxed: true/);
  const finish = { command: "git checkout -- .vscode/tasks.json", unsandboxed: true };
  await machine.cli(["approve", (await fails("shell_exec", finish)).approvalId]);
  await call("shell_exec", finish);
  const { stdout, setAside } = await call("shell_exec", { command: "git status --short; cat .vscode/tasks.json" });
  assert.deepEqual([stdout, setAside], ["new\n", undefined]);
});
