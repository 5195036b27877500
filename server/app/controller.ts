import { HandrailError } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { log } from "../../base/log.ts";
import { privateFolder, readIfAny, writePrivateFile } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { statePath } from "../../base/state-files.ts";
import { printable } from "../cli/io.ts";
import { describeAsks, describeLasting } from "../store/approvals.ts";
import { Cli, type Running } from "./cli.ts";
import { menuOf, type Preferences, type State } from "./menu.ts";
import type { Choice, Message } from "./protocol.ts";

const LAST_WORDS = 8;
const ANSWERS = { "Allow Once": "once", "Allow for This Connection": "connection", "Always Allow": "always" } as const;

/** All that the menu bar app does. It owns one `serve`, and the `approvals --watch` that makes calls wait for the user. */
export class Controller implements AsyncDisposable {
  readonly #cli: Cli;
  readonly #file: string;
  readonly #state: State;
  readonly #questions = new Map<string, (answer?: string) => void>();
  readonly #watch: Running;
  #server?: Running;
  #console?: Running;
  #shown = "";
  /** Starts and stops take turns. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(readonly settings: Settings, readonly send: (message: Message) => void) {
    this.#cli = new Cli(settings);
    privateFolder(settings.dataDir);
    this.#file = statePath(settings, "app.json");
    this.#state = { preferences: JSON.parse(readIfAny(this.#file) ?? "{}"), approvals: [] };
    this.#watch = this.#cli.start(["approvals", "--watch", "--json"], "stdout", (line) => {
      this.#update({ approvals: JSON.parse(line) });
    });
    this.#update({});
  }

  readonly #actions: Record<string, (subject: string) => Promise<unknown>> = {
    refresh: () => this.#refresh(),
    examine: async () => this.#update({ health: JSON.parse(await this.#cli.run("doctor", "--json")).rows }),
    start: () => this.#inTurn(() => this.#cli.run("resume").then(() => this.#start())),
    // The kill switch waits for nothing else.
    stop: () =>
      Promise.all([this.#end(), this.#cli.run("stop"), this.#inTurn(() => this.#end())]).then(() => this.#refresh()),
    strict: () => this.#prefer({ strict: !this.#state.preferences.strict }),
    tunnel: () => this.#prefer({ tunnel: !this.#state.preferences.tunnel }),
    workspace: async () => {
      const workspace = await this.#pick("Choose the folder that agents may read and change", false);
      if (workspace) await this.#prefer({ workspace });
    },
    review: (id) => this.#review(id),
    address: () => Promise.resolve(this.send({ copy: this.#state.server?.url })),
    token: async () => this.send({ copy: await this.#cli.run("token") }),
    rotate: async () => {
      const answer = await this.#ask("Replace the token, and cut off every HTTP client?", "", ["Cancel", "Replace"]);
      if (answer === "Replace") await this.#cli.run("token", "rotate");
    },
    health: async () => {
      await this.#actions.examine("");
      const rows = this.#state.health!.map(({ state, name, detail, remedy = "" }) =>
        `${name}: ${state}. ${detail} ${remedy}`
      );
      await this.#ask("Health", rows.join("\n"));
    },
    permissions: () => this.#cli.run("permissions", "--request", "--json").then(() => this.#refresh()),
    logs: async () => this.#ask("Logs", await this.#cli.run("logs", "-n", "500") || "Nothing has been logged."),
    console: async () => {
      await this.#console?.[Symbol.asyncDispose]();
      this.#console = this.#cli.start(["console"], "stderr", (line) => log(this.settings.logDir, "app", line));
    },
    update: async () => {
      const source = await this.#pick("Choose the new Handrail: its single file, or a checkout's folder", true);
      if (!source) return;
      const said = await this.#cli.run("update", source);
      await Promise.all([this.#prefer({}), this.#ask("Handrail is updated", said)]);
    },
  };

  async choose({ id, value }: Choice): Promise<void> {
    const [name, subject] = id.split(" ");
    if (this.#questions.has(id)) return this.#questions.get(id)!(value ?? undefined);
    try {
      if (Object.hasOwn(this.#actions, name)) await this.#actions[name](subject);
    } catch (thrown) {
      const { message } = HandrailError.from(thrown);
      log(this.settings.logDir, "app", `${name}: ${message}`);
      if (name !== "refresh") await this.#ask("That did not work", message);
    }
  }

  #update(changes: Partial<State>): void {
    const menu = menuOf(Object.assign(this.#state, changes));
    if (JSON.stringify(menu) !== this.#shown) this.send({ menu });
    this.#shown = JSON.stringify(menu);
  }

  /** A process keeps macOS's first answer about a permission, so a new one asks each time. */
  async #refresh(): Promise<void> {
    this.#update({ status: JSON.parse(await this.#cli.run("status", "--json")) });
    this.#update({ permissions: JSON.parse(await this.#cli.run("permissions", "--json")) });
  }

  #question(message: (id: string) => Message): Promise<string | undefined> {
    const id = newId();
    const answered = new Promise<string | undefined>((resolve) => this.#questions.set(id, resolve));
    this.send(message(id));
    return answered.finally(() => this.#questions.delete(id));
  }

  #ask(title: string, text: string, buttons = ["OK"]): Promise<string | undefined> {
    return this.#question((id) => ({ ask: { id, title, text: printable(text), buttons } }));
  }

  #pick(title: string, files: boolean): Promise<string | undefined> {
    return this.#question((id) => ({ pick: { id, title, files } }));
  }

  async #review(id: string): Promise<void> {
    const approval = this.#state.approvals.find((each) => each.id === id);
    if (!approval) return;
    const { client, tool, asks, detail } = approval;
    const lasting = describeLasting(asks);
    const text = `${client} (${tool}) wants to ${describeAsks(asks)}\n${
      lasting && `A lasting approval allows: ${lasting}\n`
    }\n${detail}`;
    // The first button takes the Return key, so it is the one that changes nothing.
    const buttons = ["Later", "Deny", ...Object.keys(ANSWERS).slice(0, lasting ? undefined : 1)];
    const answer = await this.#ask("Allow this?", text, buttons);
    if (answer === "Deny") await this.#cli.run("deny", id);
    else if (answer && answer in ANSWERS) await this.#cli.run("approve", id, "--for", ANSWERS[answer as "Allow Once"]);
  }

  #inTurn(work: () => Promise<unknown>): Promise<unknown> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => {/* Its caller hears. */});
    return result;
  }

  /** A server's flags are fixed at its start, so one that runs is started again. */
  #prefer(changes: Preferences): Promise<unknown> {
    this.#update({ preferences: { ...this.#state.preferences, ...changes } });
    writePrivateFile(this.#file, JSON.stringify(this.#state.preferences));
    return this.#inTurn(async () => this.#server && (await this.#end(), this.#start()));
  }

  #start(): void {
    if (this.#server) return;
    const { strict, tunnel, workspace, port } = this.#state.preferences;
    const flags = Object.entries({ strict, tunnel, workspace, port })
      .flatMap(([name, value]) =>
        value === true ? `--${name}` : value === false || value === undefined ? [] : `--${name}=${value}`
      );
    let said: string[] = [];
    const server: Running = this.#server = this.#cli.start(["serve", ...flags], "stderr", (line) => {
      log(this.settings.logDir, "app", line);
      said = [...said, line].slice(-LAST_WORDS);
      const url = line.match(/^handrail: (?:serving MCP at|give your client this address:) (\S+)$/)?.[1];
      if (url && this.#server === server) this.#update({ server: { url } });
    });
    this.#update({ server: {} });
    void server.ended.then(() => {
      if (this.#server !== server) return;
      void this.#end();
      return this.#ask("The server has ended", said.join("\n"));
    });
  }

  async #end(): Promise<void> {
    const server = this.#server;
    this.#server = undefined;
    await server?.[Symbol.asyncDispose]();
    this.#update({ server: undefined });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const others = [this.#watch, this.#console].map((running) => running?.[Symbol.asyncDispose]());
    await Promise.all([...others, this.#inTurn(() => this.#end())]);
  }
}
