import assert from "node:assert/strict";
import { join } from "node:path";
import { readSettings } from "../../base/settings.ts";
import { desktopPort } from "../../ffi/desktop.ts";
import { loadLibrary } from "../../ffi/library.ts";
import { eventually, Machine, ROOT } from "../support/machine.ts";
import { connect } from "../support/session.ts";

export const FIXTURES = join(ROOT, "tests/fixtures/desktop");
export const ANY_APP = { extends: "workspace", desktop: { otherwise: "allow" } };

async function firstLine(child) {
  const reader = child.stdout.getReader();
  const { value } = await reader.read();
  reader.releaseLock();
  return new TextDecoder().decode(value).trim();
}

/** The port itself, for a measurement. It seals the library for the whole process, so no test uses it. */
export async function openPort(env) {
  const files = { read: [], write: [], deny: [], protect: [], otherwise: "deny" };
  const port = desktopPort(loadLibrary(readSettings(ROOT), { workspaces: [], changes: "deny", files }, "keeper"));
  await port.open({ display: env.DISPLAY, bus: env.DBUS_SESSION_BUS_ADDRESS });
  return port;
}

/** A throwaway user with a display, a session bus and a window manager of their own. Use with `await using`. */
export class Screen extends Machine {
  static async start(size = "1440x900", flags = []) {
    const screen = new Screen();
    const runtime = join(screen.root, "run");
    Deno.mkdirSync(runtime, { mode: 0o700 });
    const settings = {
      XDG_RUNTIME_DIR: runtime,
      GSETTINGS_BACKEND: "memory",
      GIO_USE_VFS: "local",
      GSK_RENDERER: "cairo",
    };
    Object.assign(screen.env, settings, { GTK_USE_PORTAL: "0", GDK_DEBUG: "gl-disable" });
    screen.xvfb = screen.start(
      ["Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", "-screen", "0", `${size}x24`, ...flags],
      {},
      "piped",
    );
    screen.env.DISPLAY = `:${await firstLine(screen.xvfb)}`;
    // With a keyring installed, Chromium would load nothing until someone gave this new home's keyring a password.
    screen.write(
      join(runtime, "dbus-1/services/org.freedesktop.secrets.service"),
      "[D-BUS Service]\nName=org.freedesktop.secrets\nExec=/bin/false\n",
    );
    const bus = ["dbus-daemon", "--session", "--nofork", "--print-address", `--address=unix:path=${runtime}/bus`];
    screen.env.DBUS_SESSION_BUS_ADDRESS = await firstLine(screen.start(bus, {}, "piped"));
    screen.start(["openbox", "--startup", `touch ${runtime}/managed`]);
    await eventually(() => screen.exists(`${runtime}/managed`), "the window manager");
    return screen;
  }

  /** Starts a program in a group of its own, which ends with the screen. */
  start(argv, env = {}, stdout = "null") {
    const child = this.spawn(argv, { env, stdout, stderr: "null", detached: true });
    child.end = async (signal = argv[0] === "Xvfb" ? "SIGTERM" : "SIGKILL") => {
      try {
        Deno.kill(-child.pid, signal);
      } catch (thrown) {
        if (!(thrown instanceof Deno.errors.NotFound)) throw thrown;
      }
      await child.status;
    };
    this.defer(async () => (await child.end(), stdout === "piped" && await child.stdout.cancel()));
    return child;
  }

  /** A client, with helpers for the desktop. */
  async client(options = {}) {
    const session = await connect(this, { policy: ANY_APP, ...options });
    const { call } = session;
    const find = async (pid, selector, more = {}) => {
      const { matched, element } = await call("ui_wait_for", { pid, selector, ...more });
      assert.ok(matched, `no ${JSON.stringify(selector)}`);
      return element;
    };
    return {
      ...session,
      find,
      act: async (pid, selector, action = "press", more = {}) =>
        call("ui_action", { ref: (await find(pid, selector)).ref, action, ...more }),
      /** Starts an app as the user would, and waits for its window. */
      open: async (argv, env) => {
        const child = this.start(argv, env);
        const own = async () =>
          (await call("ui_window_list")).windows.find((each) => each.ownerPid === child.pid && each.layer === 0);
        child.window = await eventually(own, `a window of ${argv}`, 40_000);
        return child;
      },
    };
  }

  port() {
    return openPort(this.env);
  }

  /** The command for one of our small apps, which write what happens to them in `events`. */
  fixture(name, ...args) {
    return ["/usr/bin/python3", join(FIXTURES, `${name}.py`), this.path("events"), ...args];
  }

  /** Waits for a fixture to have written this line. */
  logged(line) {
    return eventually(() => this.events().includes(line), `the event ${line}`, 5000).catch((thrown) => {
      throw new Error(`${thrown.message}; there were ${JSON.stringify(this.events())}`);
    });
  }

  events() {
    return this.exists("events") ? this.read("events").trimEnd().split("\n") : [];
  }
}

export function flatten(element) {
  return [element, ...(element.children ?? []).flatMap(flatten)];
}
