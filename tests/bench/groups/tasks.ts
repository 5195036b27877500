/** Whole tasks, each done in the fewest calls that a server's tools allow, a shell's `&&` included. What counts is what the model is sent. */
import { join } from "node:path";
import { freePort } from "../../support/machine.ts";
import type { Bench, PerContender } from "../bench.ts";
import { isOurs } from "../contenders.ts";

/** Calls a tool, counts it, and gives the reply's text. */
type Call = (tool: string, args: object) => Promise<string>;

interface Task {
  name: string;
  /** What a model must read before it can choose its next step, or answer. No server can take fewer calls. */
  reads: string[];
  prepare(write: (name: string, text: string) => void): void;
  /** Gives the text that must show the task done. */
  run: PerContender<(call: Call, folder: string) => Promise<string>>;
  done: RegExp;
}

const shell = {
  handrail: (call: Call, cwd: string, command: string) => call("shell_exec", { command, cwd }),
  darwinrelay: (call: Call, cwd: string, command: string) => call("shell_exec", { command, cwd }),
  commander: (call: Call, cwd: string, command: string) =>
    call("start_process", { command: `cd '${cwd}'; ${command}`, timeout_ms: 30_000 }),
};
const field = (text: string, name: string): string => new RegExp(`"${name}": ?"([^"]+)"`).exec(text)![1];
const pidIn = (text: string): number => Number(/PID (\d+)/.exec(text)![1]);

const TEST = "python3 -B test.py";
const FIX_AND_TEST = `perl -pi -e 's/\\(len\\(v\\) \\+ 1\\)/len(v)/' stats.py && ${TEST}`;
const fixTest: Task = {
  name: "Fix a failing test",
  reads: ["the failure", "the source that it points to", "the new result"],
  prepare(write) {
    write(
      "stats.py",
      `def mean(v):\n    return sum(v) / (len(v) + 1)\n${"# A line of the rest of the module.\n".repeat(150)}`,
    );
    write(
      "test.py",
      "from stats import mean\nfor n in range(3000): print(f'test_case_{n} ... ok')\nassert mean([2, 4]) == 3\nprint('ALL PASS')\n",
    );
  },
  run: {
    async handrail(call, folder) {
      const path = join(folder, "stats.py");
      await shell.handrail(call, folder, TEST);
      await call("fs_read", { path });
      return call("workflow_run", {
        steps: [
          { tool: "fs_edit", args: { path, edits: [{ old_text: "(len(v) + 1)", new_text: "len(v)" }] } },
          { tool: "shell_exec", args: { command: TEST, cwd: folder } },
        ],
      });
    },
    async darwinrelay(call, folder) {
      await shell.darwinrelay(call, folder, TEST);
      await call("fs_read", { path: join(folder, "stats.py") });
      return shell.darwinrelay(call, folder, FIX_AND_TEST);
    },
    async "desktop-commander"(call, folder) {
      await shell.commander(call, folder, TEST);
      await call("read_file", { path: join(folder, "stats.py") });
      return shell.commander(call, folder, FIX_AND_TEST);
    },
  },
  done: /ALL PASS/,
};

const serverOn = (port: number): string => `sleep 2; exec python3 -u -m http.server ${port} --bind 127.0.0.1`;
const fetchFrom = (port: number): string =>
  `(${serverOn(port)}) >/dev/null 2>&1 & until curl -s 127.0.0.1:${port}; do sleep 0.2; done; kill $!`;
const checkServer: Task = {
  name: "Start a server, fetch a page, stop it",
  reads: ["the page"],
  prepare: (write) => write("index.html", "It works"),
  run: {
    handrail(call, cwd) {
      const port = freePort();
      return call("workflow_run", {
        steps: [
          { id: "job", tool: "shell_start", args: { command: serverOn(port), cwd } },
          { tool: "shell_job_status", args: { job_id: "{{steps.job.id}}", wait_port: port } },
          { tool: "shell_exec", args: { command: `curl -s 127.0.0.1:${port}` } },
          { tool: "shell_job_kill", args: { job_id: "{{steps.job.id}}" } },
        ],
      });
    },
    darwinrelay: (call, cwd) => shell.darwinrelay(call, cwd, fetchFrom(freePort())),
    "desktop-commander": (call, cwd) => shell.commander(call, cwd, fetchFrom(freePort())),
  },
  done: /It works/,
};

const FILES = Array.from({ length: 10 }, (_, index) => `module${index}.js`);
const [OLD, NEW] = ["fetchUser(", "loadUser("];
const rename: Task = {
  name: "Find a name and edit ten files",
  reads: ["where the name stands", "that the edits were made"],
  prepare(write) {
    for (const name of FILES) {
      write(name, `${"// Other code.\n".repeat(40)}const user = ${OLD}id);\n${"// Other code.\n".repeat(40)}`);
    }
  },
  run: {
    async handrail(call, path) {
      await call("fs_search", { path, pattern: "fetchUser" });
      const args = { path: `${path}/{{item}}`, edits: [{ old_text: OLD, new_text: NEW }] };
      return call("workflow_run", { steps: [{ tool: "fs_edit", for_each: FILES, args }] });
    },
    async darwinrelay(call, cwd) {
      await shell.darwinrelay(call, cwd, "rg -n fetchUser .");
      const hunk =
        `@@ -40,3 +40,3 @@\n // Other code.\n-const user = ${OLD}id);\n+const user = ${NEW}id);\n // Other code.\n`;
      await call("apply_patch", {
        cwd,
        patch: FILES.map((name) => `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n${hunk}`).join(""),
      });
      return Deno.readTextFileSync(join(cwd, FILES[9]));
    },
  },
  done: /loadUser/,
};

const LOOK = "import json; rows = json.load(open('data.json')); print(len(rows), rows[0])";
const SUM = "sum(row['n'] for row in rows)";
const explore: Task = {
  name: "Explore data in a REPL",
  reads: ["the data's shape", "the sum"],
  prepare: (write) => write("data.json", JSON.stringify(Array.from({ length: 1000 }, (_, n) => ({ n })))),
  run: {
    async handrail(call, cwd) {
      const started = await call("pty_start", { command: "python3", args: ["-qic", LOOK], cwd, wait_for: ">>> $" });
      return started +
        await call("pty_write", { session_id: field(started, "sessionId"), data: `${SUM}\r`, wait_for: ">>> $" });
    },
    async "desktop-commander"(call, cwd) {
      const started = await shell.commander(call, cwd, `python3 -uqic "${LOOK}"`);
      return started + await call("interact_with_process", { pid: pidIn(started), input: SUM, timeout_ms: 5000 });
    },
  },
  done: /1000 \{'n': 0\}[^]*499500/,
};

const readLog: Task = {
  name: "Find an error in a log, with its context",
  reads: ["the lines"],
  prepare: (write) =>
    write(
      "app.log",
      Array.from({ length: 300_000 }, (_, n) => `${n} ${n === 200_000 ? "FATAL disk" : "INFO request served"}\n`).join(
        "",
      ),
    ),
  run: {
    handrail: (call, path) => call("fs_search", { path, pattern: "FATAL", context_lines: 20 }),
    darwinrelay: (call, cwd) => shell.darwinrelay(call, cwd, "rg -n -C20 FATAL app.log"),
    "desktop-commander": (call, cwd) => shell.commander(call, cwd, "rg -n -C20 FATAL app.log"),
  },
  done: /199980 INFO[^]*FATAL disk/,
};

export async function run(bench: Bench): Promise<void> {
  const totals = { bytes: { handrail: 0, "best peer": 0 }, calls: { handrail: 0, "best peer": 0, floor: 0 } };
  for (const [index, task] of [fixTest, checkServer, rename, explore, readLog].entries()) {
    const counts = { bytes: {} as Record<string, number>, calls: {} as Record<string, number> };
    for (const contender of bench.among(...Object.keys(task.run))) {
      const { name } = contender;
      const folder = join(bench.workspace, `task-${index}-${name}`);
      Deno.mkdirSync(folder);
      task.prepare((file, text) => Deno.writeTextFileSync(join(folder, file), text));
      const client = await bench.client(contender);
      counts.bytes[name] = counts.calls[name] = 0;
      const text = await task.run[isOurs(name) ? "handrail" : name as "darwinrelay"]!(async (tool, args) => {
        const reply = await client.call(tool, args);
        counts.bytes[name] += reply.bytes;
        counts.calls[name]++;
        return reply.text;
      }, folder);
      if (!task.done.test(text)) throw new Error(`${task.name}, ${name}: ${text.slice(-300)}`);
    }
    bench.report({ name: task.name, unit: "bytes", values: counts.bytes });
    bench.report({ name: "  its calls", unit: "calls", values: { ...counts.calls, floor: task.reads.length } });
    if (Object.keys(counts.calls).some((name) => !isOurs(name))) totals.calls.floor += task.reads.length;
    for (const unit of ["bytes", "calls"] as const) {
      const peers = Object.entries(counts[unit]).filter(([name]) => !isOurs(name)).map(([, count]) => count);
      totals[unit].handrail += peers.length > 0 ? counts[unit].handrail : 0;
      totals[unit]["best peer"] += peers.length > 0 ? Math.min(...peers) : 0;
    }
  }
  for (const unit of ["bytes", "calls"] as const) {
    bench.report({ name: "The five tasks together", unit, target: 0.5, values: totals[unit] });
  }
}
