import { Buffer } from "node:buffer";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { HandrailError } from "../../base/errors.ts";
import { characterEnd } from "../kit/capture.ts";
import { files } from "../kit/files.ts";
import { type HelperResult, runHelper } from "../kit/run-helper.ts";
import { type SecretMask, secretVault } from "../kit/secrets.ts";
import { type Arguments, defineTool } from "../kit/tool.ts";
import { PAGE_BYTES } from "./limits.ts";
import { withLineFeeds } from "./lines.ts";

const DEFAULT_RESULTS = 200;
/** Longer lines are cut, so that one minified file cannot fill the result. */
const LINE_BYTES = 300;
const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

const input = {
  path: z.string().default("."),
  pattern: z.string().optional().describe("Omit to find files by glob alone"),
  glob: z.string().optional().describe("Such as *.ts or !test/**"),
  regex: z.boolean().optional(),
  ignore_case: z.boolean().optional(),
  include_ignored: z.boolean().optional(),
  context_lines: z.int().min(0).max(20).default(0),
  max_results: z.int().min(1).max(10_000).optional(),
};
type Args = Arguments<typeof input>;

interface Match {
  path: string;
  line?: number;
  text?: string;
  /** Set on a line that is shown only for lying near a match. */
  context?: true;
}

export const fsSearch = defineTool({
  name: "fs_search",
  description: "Find text in files (ripgrep). Skips binary and git-ignored files.",
  core: true,
  scope: "read",
  effect: "read",
  input,
  paths: () => ({ path: "read" }),
  async run(args, context) {
    const io = files(context.runtime);
    const { type } = await io.stat(args.path);
    if (type !== "file" && type !== "directory") {
      throw new HandrailError("EFTYPE", `Not a file or folder: ${args.path}`);
    }
    const [root, subject] = type === "file" ? [dirname(args.path), `./${basename(args.path)}`] : [args.path, "./"];
    const mask = context.runtime.shared(secretVault).mask();
    const options = { ...args, glob: args.glob && anchored(args.glob, root) };
    const search = (subject: string, stdin?: string): Promise<HelperResult> => {
      const argv = command(options, subject, LINE_BYTES + mask.reach);
      return runHelper(context, { argv, cwd: root, stdin, maxBytes: MAX_OUTPUT_BYTES, readOnly: true });
    };
    const output = await search(subject);
    const problems = output.stderr.split("\n").filter((line) =>
      line && !/No files were searched|^Running with/.test(line)
    );
    if (
      output.exitCode === 2 && problems.length > 0 && !/^(rg: )?\.\//.test(problems[0]) && output.bytes.length === 0
    ) {
      throw new HandrailError("INVALID_ARGUMENT", `The search cannot run: ${problems.join("\n").slice(0, 1000)}`);
    }
    const lines = parse(output, (name) => join(root, name), args.pattern === undefined)
      .filter(({ path }) => context.permits({ kind: "file", access: "read", path }))
      .sort((a, b) => a.path === b.path ? 0 : a.path < b.path ? -1 : 1);
    // Ripgrep takes a file whose lines end in carriage returns for one line, so it gets that text again with line feeds.
    const searchAgain = async (path: string): Promise<Match[] | undefined> => {
      const text = await withLineFeeds(io, path);
      return text === undefined ? undefined : parse(await search("-", text), () => path);
    };
    const alone = type === "file" && args.pattern !== undefined ? await searchAgain(args.path) : undefined;
    const found = (alone ?? await splitFirstLines(lines, args, searchAgain))
      .map((match) => mask.isEmpty || !match.text ? match : { ...match, text: shortened(match.text, mask) });
    const matches = firstOf(found, root, args);
    const truncated = output.truncated || matches.length < found.length;
    const count = matches.filter((match) => !match.context).length;
    const hint = truncated
      ? "There are more. Narrow the search, or raise max_results."
      : count === 0 && args.pattern && !args.regex && /[|*\\^$[]/.test(args.pattern)
      ? "The pattern was taken literally. Set regex for a regular expression."
      : count === 0 && args.glob && (args.pattern === undefined || args.glob.includes("/"))
      ? "A glob matches whole file names, and starts at path if it has a /."
      : undefined;
    const warning = problems.length > 0
      ? `${problems.length} paths were not searched, such as ${problems[0]}`
      : undefined;
    return { root, count, truncated, hint, warning, matches };
  },
  brief: ({ matches, truncated, ...rest }) => ({
    ...rest,
    truncated: truncated || undefined,
    matches: listing(matches, rest.root),
  }),
  bulk: ["matches"],
});

/** Ripgrep matches nothing with a glob that starts at `./` or at the root of the disk. */
function anchored(glob: string, root: string): string {
  const [, negation, rest] = /^(!?)(.*)/s.exec(glob)!;
  return negation + (rest.startsWith(`${root}/`) ? rest.slice(root.length) : rest.replace(/^\.\//, "/"));
}

function command(args: Args, subject: string, columns: number): string[] {
  const search = args.pattern === undefined ? ["--files"] : [
    ...["--line-number", "--with-filename", "--no-heading", "--crlf", `--context=${args.context_lines}`],
    ...[`--max-columns=${columns}`, "--max-columns-preview"],
    `--max-count=${(args.max_results ?? DEFAULT_RESULTS) + 1}`,
    ...args.regex ? [] : ["--fixed-strings"],
    ...args.ignore_case ? ["--ignore-case"] : [],
    ...args.pattern.includes("\n") ? ["--multiline"] : [],
    `--regexp=${args.pattern}`,
  ];
  return [
    ...["rg", "--no-config", "--null", "--hidden", "--no-ignore-messages", ...search],
    ...args.include_ignored ? ["--no-ignore"] : [],
    ...args.glob ? [`--glob=${args.glob}`] : [],
    ...["--glob=!.git", "--", subject],
  ];
}

function parse({ bytes }: HelperResult, pathOf: (name: string) => string, namesOnly = false): Match[] {
  const output = new TextDecoder().decode(bytes);
  if (namesOnly) return output.split("\0").slice(0, -1).map((name) => ({ path: pathOf(name) }));
  return Array.from(
    output.matchAll(/(?<=^|\n)(\.\/[^\0]+|<stdin>)\0(\d+)([:-])([^\n]*?)\r?\n/g),
    ([, name, line, mark, text]) => ({
      path: pathOf(name),
      line: Number(line),
      text,
      ...mark === "-" && { context: true as const },
    }),
  );
}

/** Gives `split` each file whose first line may be many, until there are more matches than can be shown. */
async function splitFirstLines(
  lines: Match[],
  { max_results: most = DEFAULT_RESULTS }: Args,
  split: (path: string) => Promise<Match[] | undefined>,
): Promise<Match[]> {
  const found: Match[][] = [];
  for (const match of lines) {
    const { path, line, text = "" } = match;
    const mayBeMany = line === 1 && most >= 0 && (text.includes("\r") || Buffer.byteLength(text) >= LINE_BYTES);
    found.push(mayBeMany && await split(path) || [match]);
    most -= found.at(-1)!.filter(({ context }) => !context).length;
  }
  return found.flat();
}

/** Cuts a long line as ripgrep would, but never inside a secret. */
function shortened(text: string, mask: SecretMask): string {
  if (Buffer.byteLength(text) <= LINE_BYTES) return text;
  const bytes = Buffer.from(text);
  const [, end] = mask.widen(bytes, 0, characterEnd(bytes.subarray(0, LINE_BYTES)));
  return end < bytes.length ? `${bytes.subarray(0, end)} [... omitted end of long line]` : text;
}

function firstOf(found: Match[], root: string, args: Args): Match[] {
  let left = args.max_results ?? DEFAULT_RESULTS;
  let room = args.max_results ? Infinity : PAGE_BYTES;
  const encoder = new TextEncoder();
  const end = found.findIndex(({ path, text = "", context }, index) => {
    room -= encoder.encode(path === found[index - 1]?.path ? text : path.slice(root.length) + text).length + 10;
    return room < 0 || (!context && --left < 0);
  });
  return end < 0 ? found : found.slice(0, end);
}

/** Each file's name once, then its lines. */
function listing(matches: Match[], root: string): string {
  return matches.flatMap(({ path, line, text, context }, index) => [
    ...path === matches[index - 1]?.path ? [] : [path.slice(root === "/" ? 1 : root.length + 1)],
    ...line === undefined ? [] : [`${line}${context ? "-" : ":"}${text}`],
  ]).join("\n");
}
