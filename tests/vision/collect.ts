// Saves pictures of the training apps, with what their trees say is in them:
//   deno run -A tests/vision/collect.ts FOLDER SEED
// Each seed gives every app another look. Apps that are not installed, or show no window, are named and left out.
import { basename, join } from "node:path";
import { sleep } from "../../base/time.ts";
import type { DesktopPort, Node } from "../../ffi/desktop.ts";
import { seeded } from "../support/seeded.ts";
import { centre, overlap } from "../../tools/ui/geometry.ts";
import { APPS } from "./apps.ts";
import {
  AWAY,
  controlsOf,
  frontWindow,
  launch,
  LIST,
  type Look,
  openScreen,
  type Sample,
  sample,
  TREE_LIMITS,
} from "./sample.ts";

const MOST_STEPS = 5;
/** Commands that show more controls and change nothing. */
const OPENS = /^(Preferences|Settings|Options|Configure \w+|Find|Replace|Find and Replace|Properties|Page Setup)\W*$/;

const [folder, seed] = Deno.args;
const { below, pick } = seeded(Number(seed) * 7919);

function anyLook(): Look {
  const look = { dark: pick([true, false]), scale: pick([1, 1, 2]) };
  return below(5) < 2 ? look : {
    ...look,
    gtk: pick(["Adwaita", "Adwaita", "Arc", "Breeze", "Greybird", "Materia", "Numix", "Yaru"]),
    qt: pick(["Fusion", "Fusion", "Breeze", "Windows"]),
    icons: pick(["Adwaita", "breeze", "gnome", "oxygen", "Papirus", "Tango"]),
    font: [pick(["Cantarell", "DejaVu Sans", "Liberation Sans", "Noto Sans", "Roboto"]), pick([9, 10, 11])],
  };
}

async function save(port: DesktopPort, name: string, { scale }: Look, shown: Sample): Promise<void> {
  const { pixels, area, nodes } = shown;
  const things = [...controlsOf(shown), ...nodes.filter(({ role, frame }) => LIST.test(role) && frame)]
    .flatMap(({ role, subrole, frame }) => {
      const box = overlap(frame!, area);
      const kind = LIST.test(role) ? "AXList" : subrole ?? role;
      return box ? [[kind, box.x - area.x, box.y - area.y, box.width, box.height]] : [];
    });
  if (things.length === 0) throw new Error("It has no tree");
  const { bytes } = await port.encode({ ...pixels, size: area, format: "png", quality: 1 });
  Deno.writeFileSync(join(folder, `${name}.png`), bytes);
  Deno.writeTextFileSync(join(folder, `${name}.json`), JSON.stringify({ scale, things }));
}

/** Shows something else of the app: another tab or a dialog. False if there is nothing more. */
async function explore(port: DesktopPort, pid: number, shown: Sample, done: Set<number>): Promise<boolean> {
  const isNew = ({ handle, disabled }: Node): boolean => !disabled && !done.has(handle);
  const tabs = controlsOf(shown).filter((node) => node.subrole === "AXTabButton" && !node.selected && isNew(node));
  const choices = tabs.length > 0 ? tabs : (await port.tree({ pid, visibleOnly: false, ...TREE_LIMITS })).nodes
    .filter((node) => node.actions?.includes("press") && OPENS.test(node.title ?? "") && isNew(node));
  if (choices.length === 0) return false;
  const { handle, frame } = pick(choices);
  done.add(handle);
  if (tabs.length > 0) {
    const at = centre(frame!);
    const click = (["down", "up"] as const).map((kind) => ({ kind, at, button: "left" as const, clicks: 1 }));
    await port.post({ events: [{ kind: "move", at }, ...click, AWAY] });
  } else await port.perform({ handle, action: "press", timeoutMs: 500 });
  await sleep(tabs.length > 0 ? 500 : 1200);
  return true;
}

const { screen, port } = await openScreen();
await using _ = screen;
Deno.mkdirSync(folder, { recursive: true });
for (const command of APPS.training) {
  const [look, done] = [anyLook(), new Set<number>()];
  try {
    await using app = await launch(screen, port, command, look);
    const { id, frame } = (await frontWindow(port, app.pid))!;
    const [width, height] = [frame.width, frame.height].map((side) => Math.round(side * (75 + below(50)) / 100));
    await port.changeWindow({ id, pid: app.pid, change: "frame", frame: { x: 20, y: 20, width, height } });
    await sleep(600);
    for (let step = 0; step < MOST_STEPS; step++) {
      const shown = await sample(port, app.pid);
      await save(port, `${basename(command).replace(/\W+/g, "-")}.${seed}.${step}`, look, shown);
      if (!await explore(port, app.pid, shown, done)) break;
    }
  } catch (thrown) {
    console.log(`${command}: ${(thrown as Error).message}`);
  }
}
