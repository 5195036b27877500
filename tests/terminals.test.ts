import assert from "node:assert/strict";
import { eventually, Machine, pidsWith } from "./support/machine.ts";
import { connectWithTerminals, PROMPT } from "./support/terminals.ts";

for (const policy of ["workspace", "full"]) {
  Deno.test(`terminals under ${policy}`, async (t) => {
    await using machine = new Machine();
    await machine.sh("git init -q");
    const { call, fails, open, shell, python } = await connectWithTerminals(machine, { policy });

    await t.step("a Python dialogue is one call a line, and Ctrl-C interrupts only the statement", async () => {
      await using repl = await open("python3", ["-q"], { wait_for: ">>> $" });
      await repl.write("def double(n):\r  return 2 * n\r\r", { wait_for: ">>> $" });
      assert.equal((await repl.write("double(21)\r", { wait_for: ">>> $" })).text, "double(21)\n42\n>>> ");
      await repl.write("while True: print('spin', end='\\r')\r\r", { wait_for: "^spin" });
      assert.ok((await repl.press(["C-c"], { wait_for: "KeyboardInterrupt\n>>> $" })).matched);
      const { exited, exitCode } = await repl.write("exit(3)\r", { wait_for: "never" });
      assert.deepEqual({ exited, exitCode }, { exited: true, exitCode: 3 });
      assert.equal((await fails("pty_write", { session_id: repl.id, data: "x" })).code, "PTY_EXITED");
      assert.match((await repl.read()).text, /^42$/m);
    });

    await t.step("output that came between calls is shown with the next answer, or pointed to", async () => {
      await using repl = await open("python3", ["-q"], { wait_for: ">>> $" });
      const unseen = async (code, mark) => {
        await repl.write(`${code}; open('${mark}', 'w').close()\r`);
        await eventually(() => machine.exists(mark));
        return await repl.write("6 * 7\r", { wait_for: "^42\n>>> $" });
      };
      assert.match((await unseen("print('la' + 'te')", "one")).text, /^late\n[^]*^42$/m);
      const { unreadFromCursor } = await unseen("print('x' * 200_000)", "two");
      assert.match((await repl.read({ cursor: unreadFromCursor })).text, /^print\('x'/);
    });

    await t.step("vim edits and saves", async () => {
      machine.write("list.txt", "one\ntwo\n");
      await using vim = await open("vim", ["-u", "NONE", "-N", "-n", "list.txt"], { screen: true, wait_for: "^two" });
      const { screen } = await vim.press(["Down", "A", "!", "Escape"], { screen: true, wait_for: "^two!" });
      assert.match(screen, /^one *\ntwo! *\n~/);
      assert.equal((await vim.write(":wq\r", { wait_for: "never" })).exitCode, 0);
      assert.equal(machine.read("list.txt"), "one\ntwo!\n");
    });

    await t.step("less pages, searches and follows a resize", async () => {
      machine.write("long.txt", Array.from({ length: 500 }, (_, n) => `line ${n + 1}\n`).join(""));
      await using less = await open("less", ["long.txt"], { rows: 10, screen: true, wait_for: "^line 9$" });
      assert.match((await less.press(["PageDown"], { screen: true, wait_for: "^line 18$" })).screen, /^line 10\n/);
      assert.match((await less.write("/line 400\r", { screen: true, wait_for: "^line 408$" })).screen, /^line 400\n/);
      const { ok, cols, rows } = await call("pty_resize", { session_id: less.id, cols: 60, rows: 20 });
      assert.deepEqual({ ok, cols, rows }, { ok: true, cols: 60, rows: 20 });
      assert.ok((await less.read({ screen: true, wait_for: "^line 418$" })).matched);
    });

    await t.step("pdb steps and prints", async () => {
      machine.write("sum.py", "a = 20\nb = a + 22\nprint(b)\n");
      const prompt = { wait_for: "\\(Pdb\\) $" };
      await using pdb = await open("python3", ["-m", "pdb", "sum.py"], prompt);
      await pdb.write("next\r", prompt);
      assert.match((await pdb.write("next\r", prompt)).text, /-> print\(b\)/);
      assert.match((await pdb.write("p b\r", prompt)).text, /^42$/m);
    });

    await t.step("a password prompt on the controlling terminal is answered unseen", async () => {
      await using login = await python(
        "import getpass; open('/dev/tty'); print(getpass.getpass()[::-1])",
        { wait_for: "Password: $" },
      );
      assert.equal((await login.write("opensesame\r", { wait_for: "\\w\n" })).text.trim(), "emasesnepo");
    });

    await t.step("a 5 KB heredoc arrives byte for byte, with and without tabs", async () => {
      await using bash = await shell();
      for (const gap of [" ", "\t"]) {
        const body = Array.from({ length: 100 }, (_, n) => `${n}${gap}é中 $HOME !x "q" \\ ${"x".repeat(30)}\n`).join(
          "",
        );
        assert.ok(
          (await bash.write(`cat > doc <<'END'; echo $((6*7))ok\n${body}END\n`, { wait_for: `42ok\n${PROMPT}` }))
            .matched,
        );
        assert.equal(machine.read("doc"), body);
      }
    });

    await t.step("a program that asks where the cursor is gets the answer, with nobody reading", async () => {
      await using asker = await python(
        "import os,tty; tty.setraw(0); os.write(1, b'\\x1b[3;7H\\x1b[6n'); print(os.read(0, 20)[1:])",
      );
      assert.match((await asker.read({ wait_for: "R'" })).text, /b'\[3;7R'/);
    });

    await t.step("a shell has job control, and signals go to the job in front", async () => {
      await using bash = await shell();
      const job = "sh -c 'echo $((1+1))up; exec sleep 100'\r";
      await bash.write(job, { wait_for: "2up" });
      assert.match((await bash.press(["C-z"], { wait_for: PROMPT })).text, /Stopped/);
      const { nextCursor } = await bash.write(job, { wait_for: "2up" });
      assert.ok((await call("pty_signal", { session_id: bash.id, signal: "INT" })).delivered);
      assert.ok((await bash.read({ cursor: nextCursor, wait_for: PROMPT })).matched);
      assert.match((await bash.write("echo $?\r", { wait_for: PROMPT })).text, /^130$/m);
    });

    await t.step("closing ends all that the terminal started, and can be repeated", async () => {
      const bash = await shell();
      const sleeper = `sleep 600.${Deno.pid}1`;
      await bash.write(`(trap '' HUP TERM; exec setsid ${sleeper}) & nohup ${sleeper} &\r`);
      await eventually(async () => (await pidsWith(sleeper)).length === 2);
      const closed = await call("pty_close", { session_id: bash.id, grace_ms: 100 });
      assert.deepEqual([closed.containmentVerified, closed.uncontainedPids, closed.reason], [true, [], "closed"]);
      assert.deepEqual(await pidsWith(sleeper), []);
      assert.deepEqual(await call("pty_close", { session_id: bash.id }), closed);
    });

    await t.step("a closing program gets to clean up", async () => {
      const script = "trap 'echo tidy > tidy; exit 7' TERM; echo up; while :; do read line; done";
      const program = await open("bash", ["-c", script], { wait_for: "up" });
      assert.equal((await call("pty_close", { session_id: program.id })).exitCode, 7);
      assert.equal(machine.read("tidy"), "tidy\n");
    });

    await t.step("the last output of a short program is never lost", async () => {
      for (
        const { text, exitCode } of await Promise.all(
          Array.from({ length: 20 }, () => call("pty_start", { command: "seq", args: ["3000"], wait_for: "never" })),
        )
      ) assert.deepEqual([text.split("\n").length, exitCode], [3001, 0]);
    });

    await t.step("a flood keeps only its end, says so, and leaves other calls working", async () => {
      await using flood = await open("sh", ["-c", "yes | head -c 3000000; echo finished; yes"], {
        wait_for: "finished",
        wait_ms: 40_000,
      });
      const { lostBytes, text, truncated } = await flood.read();
      assert.ok(lostBytes > 2_000_000 && truncated && text.length <= 40_000);
      assert.ok((await call("bridge_status", {})).ptySessions.some(({ sessionId }) => sessionId === flood.id));
    });

    await t.step("UTF-8 survives every chunk and page boundary, and other bytes are reported", async () => {
      await using printer = await python("print('é中😀' * 30000)", { wait_for: "never" });
      let [all, page] = ["", { nextCursor: 0, truncated: true, text: "" }];
      while (page.truncated) all += (page = await printer.read({ cursor: page.nextCursor, max_bytes: 10_000 })).text;
      assert.equal(all, `${"é中😀".repeat(30000)}\n`);
      assert.ok((await call("pty_start", { command: "printf", args: ["a\\351b"], wait_for: "b" })).invalidUtf8);
    });

    await t.step("a line that the kernel would cut short is refused whole, across writes", async () => {
      await using cat = await open("cat");
      assert.equal((await cat.write("x".repeat(1000))).pendingLineBytes, 1000);
      const refusal = await fails("pty_write", { session_id: cat.id, data: "y".repeat(3500) });
      assert.equal(refusal.code, "PTY_WRITE_CANON_LIMIT");
      assert.ok((await cat.press(["Enter"], { wait_for: "^x{1000}\n" })).matched);
    });

    await t.step("input to a program that closed its stdin does no harm", async () => {
      await using deaf = await open("sh", ["-c", "exec <&-; echo deaf; sleep 100"], { wait_for: "deaf" });
      assert.equal((await deaf.write("hello\r")).bytesWritten, 6);
    });

    await t.step("a command line in place of a program points to args, and asks for no approval", async () => {
      for (const args of [{ command: "cat -n a/b", unsandboxed: true }, { command: "/bin/cat -n" }]) {
        assert.match((await fails("pty_start", args)).hint, /in `args`/);
      }
      assert.match((await machine.cli(["approvals"])).stdout, /No request/);
      Deno.chmodSync(machine.write("my tools/say it", "#!/bin/sh\necho said"), 0o755);
      assert.ok((await call("pty_start", { command: "./my tools/say it", wait_for: "said" })).matched);
    });

    await t.step("bad input names its cause, types nothing, and the next call works", async () => {
      await using cat = await open("cat");
      const session_id = cat.id;
      const cases = [
        ["pty_start", { command: "no-such-program" }, "ENOENT"],
        ["pty_start", { command: "cat", cwd: "no-such-folder" }, "PTY_BAD_CWD"],
        ["pty_read", { session_id: "nope" }, "PTY_NO_SESSION"],
        ["pty_read", { session_id, cursor: 99 }, "INVALID_ARGUMENT"],
        ["pty_write", { session_id }, "INVALID_ARGUMENT"],
        ["pty_write", { session_id, data: "lost", keys: ["Entre"] }, "INVALID_ARGUMENT"],
        ["pty_write", { session_id, data: "lost", wait_for: "(" }, "INVALID_ARGUMENT"],
        ["pty_write", { session_id, data: "é".repeat(40_000) }, "PTY_WRITE_TOO_LARGE"],
      ];
      for (const [tool, args, code] of cases) assert.equal((await fails(tool, args)).code, code, JSON.stringify(args));
      const line = `${"a".repeat(60)}!`;
      assert.equal((await cat.write(`${line}\r`, { wait_for: "!\n.*!\n" })).text, `${line}\n${line}\n`);
      assert.equal((await fails("pty_read", { session_id, wait_for: "(a+)+$" })).code, "LIMIT_EXCEEDED");
      assert.equal((await cat.read({ wait_for: "absent", wait_ms: 1 })).matched, false);
    });

    await t.step("parallel starts cannot pass the limit", async () => {
      const { maxSessions } = (await call("bridge_status", {})).ptyLimits;
      const starts = await Promise.allSettled(Array.from({ length: maxSessions + 8 }, () => open("cat")));
      const opened = starts.flatMap((start) => start.status === "fulfilled" ? [start.value] : []);
      assert.equal(opened.length, maxSessions);
      assert.equal((await fails("pty_start", { command: "cat" })).code, "PTY_SESSION_LIMIT");
      for (const cat of opened) assert.ok((await cat.write("hi\r", { wait_for: "hi\nhi" })).matched);
      await Promise.all(opened.map((cat) => cat[Symbol.asyncDispose]()));
    });
  });
}
