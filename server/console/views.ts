import { withoutEscapes } from "../../base/escapes.ts";
import { Channel } from "../../base/channel.ts";
import type { Database } from "../../base/database.ts";
import { statIfAny } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { within } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import { loadPolicy } from "../../policies/load.ts";
import { deniedPlaces } from "../../policies/places.ts";
import { SecretVault } from "../../tools/kit/secrets.ts";
import type { ShownTerminal } from "../../tools/pty/screens.ts";
import { readLogs } from "../../tools/shell/job-log.ts";
import { Jobs } from "../../tools/shell/jobs.ts";
import type { AuditLog } from "../../tools/status/audit-log.ts";
import { Questions } from "../../tools/user/questions.ts";
import { Schedules } from "../../tools/workflow/schedules.ts";
import { OAuthRecords } from "../http/oauth/records.ts";
import { Approvals, describeAsks, describeLasting } from "../store/approvals.ts";
import { listChanges } from "../store/changes.ts";
import { stopPath } from "../supervisor/latch.ts";
import { describeService, type RunningServer, runningServers } from "../supervisor/running.ts";
import { activityIn } from "./activity.ts";
import { plainWords } from "./plain-words.ts";

const SHOWN_CHANGES = 100;
const SHOWN_PARTS = 5;
const SHOWN_JOBS = 30;
const JOB_TAIL_BYTES = 4000;
const SCREENS_MS = 1000;

/** What the console reads and acts on. */
export class Records {
  readonly approvals: Approvals;
  readonly questions: Questions;
  readonly jobs: Jobs;
  readonly oauth: OAuthRecords;
  readonly schedules: Schedules;
  readonly secrets: SecretVault;
  readonly activity: ReturnType<typeof activityIn>;

  constructor(readonly settings: Settings, readonly store: Database, readonly audit: AuditLog) {
    this.approvals = new Approvals(store);
    this.questions = new Questions(store);
    this.jobs = new Jobs(store, settings);
    this.oauth = new OAuthRecords(store);
    this.schedules = new Schedules(store, settings);
    this.secrets = new SecretVault(store);
    this.activity = activityIn(audit);
  }
}

async function terminalsOf({ screensSocket }: RunningServer): Promise<ShownTerminal[]> {
  // A server listens only once it has had a terminal, and may end at any moment.
  const connection = await Deno.connect({ transport: "unix", path: screensSocket }).catch(() => undefined);
  if (!connection) return [];
  const channel = new Channel(connection, () => undefined);
  const shown = await within(SCREENS_MS, channel.call("screens", {}).catch(() => undefined));
  channel.close();
  return shown as ShownTerminal[] | undefined ?? [];
}

async function jobTail({ jobs, secrets }: Records, id: string): Promise<string> {
  const logs = await readLogs(jobs, id, (sizes) => [
    { stdout: Math.max(0, sizes.stdout - JOB_TAIL_BYTES), stderr: Math.max(0, sizes.stderr - JOB_TAIL_BYTES) },
    sizes,
  ]);
  const texts = [logs.stdout, logs.stderr].map(({ bytes }) => withoutEscapes(bytes.toString()).trimEnd());
  return secrets.mask().text(texts.filter(Boolean).join("\n")).replace(/\r\n?/g, "\n");
}

type View = (records: Records, request: { query: string; servers: RunningServer[] }) => object | Promise<object>;

/** What each page of the console shows. */
export const VIEWS: Record<string, View> = {
  activity: ({ activity }, { query }) => activity(query),
  approvals: ({ approvals, questions }) => [
    ...approvals.pending().map(({ id, client, tool, asks, detail, createdAt }) => ({
      ...{ id, client, tool, detail, createdAt },
      wants: describeAsks(asks),
      lasting: describeLasting(asks),
    })),
    ...questions.open(),
  ],
  changes: ({ settings }) =>
    listChanges(settings, SHOWN_CHANGES).map(({ parts, ...change }) => ({
      ...change,
      parts: parts.slice(0, SHOWN_PARTS),
      moreParts: Math.max(0, parts.length - SHOWN_PARTS),
    })),
  jobs: (records) =>
    Promise.all(
      records.jobs.list().filter(({ running }, index) => running || index < SHOWN_JOBS)
        .map(async ({ id, caller, label, command, cwd, startedAt, running, exit }) => ({
          ...{ id, caller, label, command, cwd, startedAt, running },
          exit: exit && { code: exit.exitCode, signal: exit.signal },
          output: await jobTail(records, id),
        })),
    ),
  terminals: async (_records, { servers }) => (await Promise.all(servers.map(terminalsOf))).flat(),
  async policy({ settings, approvals }, { servers }) {
    const distinct = [...new Map(servers.map(({ policy }) => [JSON.stringify(policy), policy])).values()];
    const usual = { cwd: settings.home, defaultWorkspaces: () => [settings.home] };
    const shown = distinct.length > 0 ? distinct : [{ ...await loadPolicy(settings, usual), workspaces: [] }];
    const builtIn = deniedPlaces(settings);
    return {
      policies: shown.map((policy) => ({ name: policy.name, topics: plainWords(policy, builtIn) })),
      grants: approvals.grants.list(),
    };
  },
  clients: ({ oauth }) =>
    oauth.consents().map(({ client, name, redirect, scopes, granted }) => ({
      client,
      name,
      redirect,
      scopes,
      granted,
    })),
  schedules: ({ schedules }) =>
    schedules.list().map(({ id, cron, timezone, nextAt, definition: { name, steps, caller } }) => ({
      ...{ id, cron, timezone, nextAt, name, steps },
      caller: caller.id,
    })),
};

/** One page's data, with what every page shows. */
export async function snapshot(records: Records, view: string, query: string): Promise<object> {
  const { settings, approvals, questions, oauth } = records;
  const servers = runningServers(settings).filter(({ service }) => service.kind !== "call");
  return {
    version: VERSION,
    home: settings.home,
    stopped: statIfAny(stopPath(settings)) !== undefined,
    waiting: approvals.pending().length + questions.open().length,
    callers: Object.fromEntries(oauth.consents().map(({ client, name }) => [client, name])),
    servers: servers.map((server) => ({
      pid: server.pid,
      startedAt: server.startedAt,
      service: describeService(server),
      policy: server.policy.name,
      workspaces: server.policy.workspaces,
    })),
    data: await VIEWS[view](records, { query, servers }),
  };
}
