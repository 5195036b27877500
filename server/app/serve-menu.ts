import { HandrailError, unless } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { claimSocketFolder, privateFolder } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import { appSocket } from "../../tools/ui/darwin/cursor.ts";
import { print } from "../cli/io.ts";
import { linesOf } from "./cli.ts";
import { Controller } from "./controller.ts";
import type { Choice, Message } from "./protocol.ts";

/** Once the app has gone, so has the end of its pipe, and what is left to do is to end the server. */
function send(message: Message): void {
  unless(["EPIPE"], () => print(JSON.stringify(message)));
}

/** Passes on where keepers want the virtual cursor. */
async function relayCursor(listener: Deno.Listener, settings: Settings): Promise<void> {
  for await (const connection of listener) {
    new Response(connection.readable).json()
      .then((cursor) => send({ cursor }), (thrown) => log(settings.logDir, "app", `cursor: ${thrown.message}`));
  }
}

/** Speaks for the menu bar app on standard input and output, until it quits or dies. */
export async function serveMenu(settings: Settings, start: boolean): Promise<void> {
  privateFolder(settings.dataDir);
  using lock = Deno.openSync(statePath(settings, "app.lock"), { create: true, write: true });
  if (!lock.tryLockSync(true)) throw new HandrailError("UNAVAILABLE", "The menu bar app is already running");
  claimSocketFolder(settings.socketDir);
  const clearSocket = (): void => unless(["ENOENT"], () => Deno.removeSync(appSocket(settings)));
  clearSocket();
  using listener = Deno.listen({ transport: "unix", path: appSocket(settings) });
  void relayCursor(listener, settings);

  await using controller = new Controller(settings, send);
  for (const id of ["refresh", "examine", ...start ? ["start"] : []]) void controller.choose({ id });
  const listen = async (): Promise<void> => {
    for await (const line of linesOf(Deno.stdin.readable)) {
      const choice: Choice = JSON.parse(line);
      if (choice.id === "quit") return;
      void controller.choose(choice);
    }
  };
  await Promise.race([listen(), new Promise<void>((resolve) => Deno.addSignalListener("SIGTERM", resolve))]);
  clearSocket();
}
