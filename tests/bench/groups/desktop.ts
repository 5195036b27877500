import { join } from "node:path";
import { sleep } from "../../../base/time.ts";
import { findLayout, readLines } from "../../../tools/ui/vision/see.ts";
import { openPort, Screen } from "../../desktop/screen.ts";
import { eventually, ROOT } from "../../support/machine.ts";
import { type Bench, timed } from "../bench.ts";

const REPAINT_MS = 600;

/** Walks once for each line of input, as a long-lived client would, and prints the milliseconds. */
const WALK = `
import sys, time, pyatspi
def walk(node):
    node.getRole(), node.name, node.getState()
    try: node.queryComponent().getExtents(0)
    except NotImplementedError: pass
    for child in node: walk(child)
app = next(app for app in pyatspi.Registry.getDesktop(0) if app.name == "gtk3-widget-factory")
for _ in sys.stdin:
    start = time.perf_counter()
    walk(app)
    print((time.perf_counter() - start) * 1000, flush=True)
`;

/** How many of the words on the screen a reading lacks, allowing nothing for a near miss. */
function wordsMissed(truth: string[], reading: string): number {
  const read = reading.split(/\s+/);
  return truth.filter((word) => {
    const at = read.indexOf(word);
    return at < 0 || !read.splice(at, 1);
  }).length;
}

/** Times libtesseract alone: loading English, and reading the screen's lines once they have been found. */
async function recognitionAlone(): Promise<number> {
  const port = await openPort(Deno.env.toObject());
  const area = (await port.displays({}))[0].frame;
  const pixels = await port.capture({ area, displayId: 1, cursor: false, timeoutMs: 5000 });
  const { lines } = findLayout(pixels);
  return timed(() => readLines(port, pixels, lines, { languages: ["en"], fast: false, correction: true }));
}

// A process keeps its engines and the lines that it has read, so each sample of that needs a new one.
if (import.meta.main) console.log(`${await recognitionAlone()}`);

/** No peer has a desktop on Linux, so the baselines are the system's own tools. Ours is timed through MCP. */
export async function run(bench: Bench): Promise<void> {
  await using screen = await Screen.start();
  const { call, raw, open } = await screen.client({ results: "text" }).then(async (model) => (
    { ...await screen.client(), raw: model.raw }
  ));
  const { pid, end } = await open(["gtk3-widget-factory"]);
  await eventually(async () => (await call("ui_tree", { pid })).elementCount > 50);
  const compare = async (
    name: string,
    samples: number,
    target: number,
    ours: () => Promise<unknown>,
    floor: () => Promise<number>,
  ) => {
    const values = await bench.interleave(name, samples, { handrail: () => timed(ours), floor });
    bench.report({ name, unit: "ms", target, against: "floor", values });
  };

  const walker = screen.spawn(["/usr/bin/python3", "-c", WALK], { stdin: "piped", stderr: "null" });
  const [orders, times] = [walker.stdin.getWriter(), walker.stdout.pipeThrough(new TextDecoderStream()).getReader()];
  const walk = async (): Promise<
    number
  > => (await orders.write(new Uint8Array([10])), Number((await times.read()).value));
  await compare("Tree (floor: a pyatspi walk)", 20, 0.25, () => raw("ui_tree", { pid }), walk);
  await orders.close();
  await walker.status;
  const outline: string = (await raw("ui_tree", { pid })).content[1].text;
  const bytes = new TextEncoder().encode(outline).length;
  bench.report({
    name: "  its outline (floor: 8 KB)",
    unit: "bytes",
    target: 1,
    against: "floor",
    values: { handrail: bytes, floor: 8192 },
  });

  for (const format of ["jpeg", "png"]) {
    const floor = (): Promise<number> => timed(() => screen.sh(`import -window root screen.${format}`));
    await compare(`Screenshot, ${format} (floor: import)`, 12, 0.5, () => raw("ui_screenshot", { format }), floor);
  }

  const tesseract = (): Promise<string> => screen.sh("OMP_THREAD_LIMIT=1 tesseract screen.png stdout");
  // A server remembers the lines that it has read, so each reading of an unseen screen needs a new one.
  const unseen = async (name: string, prepare: (client: { call: typeof call }) => Promise<unknown>): Promise<void> => {
    const handrail = async (): Promise<number> => {
      const fresh = await screen.client();
      await prepare(fresh);
      return timed(() => fresh.call("ui_ocr")).finally(fresh.close);
    };
    const values = await bench.interleave(name, 6, { handrail, floor: () => timed(tesseract) });
    bench.report({ name: `${name} (floor: tesseract)`, unit: "ms", target: 0.5, against: "floor", values });
  };
  const alone = [Deno.execPath(), "run", "-A", "--config", join(ROOT, "deno.json"), import.meta.filename!];
  const first = async (name: string): Promise<void> => {
    await unseen(name, (fresh) => fresh.call("ui_status"));
    const values = await bench.interleave("Recognition", 6, {
      handrail: async () => {
        const { code, stdout, stderr } = await screen.run(alone);
        if (code !== 0) throw new Error(stderr);
        return Number(stdout);
      },
      floor: () => timed(tesseract),
    });
    bench.report({ name: "  libtesseract's part of that", unit: "ms", against: "floor", values });
  };
  await first("OCR, first");
  // Here the server has loaded its models, by reading a window with other words.
  const other = await open(screen.fixture("gtk3"));
  const window_id = other.window.windowId;
  await unseen("OCR, new screen", async (fresh) => {
    await call("ui_window_action", { window_id, action: "restore" });
    await eventually(async () => (await fresh.call("ui_ocr", { window_id })).fullText.includes("Submit"));
    await call("ui_window_action", { window_id, action: "minimize" });
    await sleep(REPAINT_MS);
  });
  await other.end();
  await compare("OCR, again (floor: tesseract)", 6, 0.5, () => raw("ui_ocr"), () => timed(tesseract));
  const { elements } = await call("ui_ax_query", { pid, limit: 100, selector: { role: "Cell" } });
  const shown = [...outline.matchAll(/^ *(?:CheckBox|RadioButton|TabButton|StaticText) "([\w ]+)"/gm)].map(([, text]) =>
    text
  );
  const truth = [...shown, ...elements.map(({ title }: { title: string }) => title)].join(" ").split(/\s+/).filter(
    Boolean,
  );
  const values = {
    handrail: wordsMissed(truth, (await call("ui_ocr")).fullText),
    floor: wordsMissed(truth, await tesseract()),
  };
  bench.report({ name: `  words missed, of ${truth.length}`, unit: "words", target: 1, against: "floor", values });

  // Plain prose is the command's best case.
  await end();
  await open(["mousepad", "--disable-server", join(ROOT, "LICENSE")]);
  await sleep(REPAINT_MS);
  await screen.sh("import -window root screen.png");
  await first("OCR, first, of an editor");
}
