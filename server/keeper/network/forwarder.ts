import { spawn } from "node:child_process";
import { createServer, type Server, type Socket } from "node:net";
import { readProc } from "../../../tools/kit/process-table.ts";
import { systemProgram } from "../run-tool.ts";

const LOOK_MS = 100;
/** The socket tables are slow to read, so between full looks only a change in their sizes prompts one. */
const FULL_LOOK_EVERY = 20;

/** Addresses as `/proc` prints them, and how to reach a listener on each. */
const REACHABLE: Record<string, string> = {
  "0100007F": "TCP4:127.0.0.1",
  "00000000": "TCP4:127.0.0.1",
  "0000000000000000FFFF00000100007F": "TCP4:127.0.0.1",
  "00000000000000000000000000000000": "TCP6:[::1]",
  "00000000000000000000000001000000": "TCP6:[::1]",
};

/** The listening TCP sockets in the network namespace of `pid`. */
export function listeners(pid: number): { address: string; port: number }[] {
  const tables = readProc(`${pid}/net/tcp`) + readProc(`${pid}/net/tcp6`);
  return [...tables.matchAll(/^ *\d+: (\w+):(\w+) \w+:\w+ 0A /gm)].map(([, address, port]) => ({
    address,
    port: parseInt(port, 16),
  }));
}

/** Shows each port that is opened in the sandbox on the host's loopback, under the same number. */
export class Forwarder {
  readonly #servers = new Map<number, Server>();
  readonly #timer: ReturnType<typeof setInterval>;
  /** The ports that the host's side has taken, or failed to take. */
  readonly #tried = new Set<number>();
  #counts = "";
  #ports: number[] = [];

  /** `relayed` are the host's own ports, which the policy shows inside. */
  constructor(readonly pid: number, readonly relayed: number[]) {
    let looks = 0;
    this.#timer = setInterval(() => {
      if (this.#socketCounts() !== this.#counts || (this.#ports.length > 0 && ++looks % FULL_LOOK_EVERY === 0)) {
        this.sync();
      }
    }, LOOK_MS);
  }

  #socketCounts(): string {
    const text = readProc(`${this.pid}/net/sockstat`) + readProc(`${this.pid}/net/sockstat6`);
    return String(text.match(/TCP6?: inuse \d+/g));
  }

  /** Brings the host's side up to date, and returns the ports that are open inside and have been tried outside. */
  sync(): number[] {
    this.#counts = this.#socketCounts();
    const open = new Map(
      listeners(this.pid).filter(({ address }) => address in REACHABLE).map((
        { address, port },
      ) => [port, REACHABLE[address]]),
    );
    for (const [port, server] of this.#servers) if (!open.has(port)) this.#servers.delete(port) && server.close();
    for (const port of this.#tried) if (!open.has(port)) this.#tried.delete(port);
    for (const [port, target] of open) {
      if (this.#servers.has(port) || this.relayed.includes(port)) continue;
      const server = createServer(
        { allowHalfOpen: true, noDelay: true },
        (client) => this.#relay(client, `${target}:${port}`),
      );
      // The host or another keeper may hold the port. It is tried again at the next look.
      server.on("error", () => (this.#servers.delete(port), this.#tried.add(port)));
      this.#servers.set(port, server.listen(port, "127.0.0.1", () => this.#tried.add(port)));
    }
    this.#ports = [...open.keys()];
    return this.#ports.filter((port) => this.#tried.has(port) || this.relayed.includes(port));
  }

  #relay(client: Socket, target: string): void {
    const enter = ["--target", String(this.pid), "--user", "--net", "--preserve-credentials", "--"];
    const relay = spawn(systemProgram("nsenter"), [
      ...enter,
      systemProgram("socat"),
      "-b65536",
      "-t60",
      // A pipe cannot be shut down. Left open, it hides the server's close, and a browser sends into a dead connection.
      "STDIO,shut-close",
      `${target},nodelay`,
    ], {
      stdio: ["pipe", "pipe", "ignore"],
      env: {},
    });
    relay.on("error", () => client.destroy()).stdout.pipe(client);
    client.on("error", () => client.destroy()).on("close", () => relay.kill());
    client.pipe(relay.stdin.on("error", () => client.destroy()));
  }

  close(): void {
    clearInterval(this.#timer);
    for (const server of this.#servers.values()) server.close();
  }
}
