// Measures the visual channel with the tree withheld and used as the truth:
//   deno run -A tests/vision/accuracy.ts [training]
// Install the Debian package that holds each unseen app.
import { sleep } from "../../base/time.ts";
import type { Node } from "../../ffi/desktop.ts";
import { centre, holds } from "../../tools/ui/geometry.ts";
import { detect, type Thing } from "../../tools/ui/vision/detector.ts";
import { findThings } from "../../tools/ui/vision/model.ts";
import { eventually } from "../support/machine.ts";
import { APPS } from "./apps.ts";
import { above, CONTROL, controlsOf, launch, LIST, type Look, openScreen, type Sample, sample } from "./sample.ts";

type Counts = Record<"controls" | "claimed" | "found", number>;

/**
 * A detection counts if a click on its middle lands on a control that no other detection has taken. Lists are left out
 * of both counts, because trees cut them into rows and cells in different ways.
 */
function score(shown: Sample, detections: Thing[]): Counts {
  const { nodes, area } = shown;
  const isList = ({ role }: Node): boolean => LIST.test(role);
  const truth = controlsOf(shown).filter((node) => !above(nodes, node).some(isList));
  const lists = nodes.filter((node) => isList(node) && node.frame);
  const clicks = detections.filter(({ role }) => CONTROL.test(role))
    .map(({ box }) => ({ x: centre(box).x + area.x, y: centre(box).y + area.y }))
    .filter((at) => !lists.some((list) => holds(list.frame!, at)));
  const missed = new Set(truth);
  for (const at of clicks) missed.delete([...missed].find((node) => holds(node.frame!, at))!);
  return { controls: truth.length, claimed: clicks.length, found: truth.length - missed.size };
}

const { screen, port } = await openScreen();
await using _ = screen;

/** An app may show a splash first, or lay itself out again, and then its tree is not the truth about the picture. */
async function settledSample(command: string, look: Look): Promise<Sample> {
  await using app = await launch(screen, port, command, look);
  let last = "";
  return await eventually(
    async () => {
      await sleep(last ? 400 : 0);
      const [before, shown] = [last, await sample(port, app.pid).catch(() => undefined)];
      last = JSON.stringify([shown?.area, shown && controlsOf(shown).map(({ frame }) => frame)], ["x", "y", "width"]);
      return last === before && shown && controlsOf(shown).length > 0 && shown;
    },
    "a tree with controls",
    10_000,
  );
}

const totals = new Map<string, Counts>();
for (const command of APPS[Deno.args[0] ?? "unseen"]) {
  for (const [theme, scale] of [["light", 1], ["dark", 1], ["light", 2], ["dark", 2]] as const) {
    const look = `${theme}, ${scale}x`;
    const shown = await settledSample(command, { dark: theme === "dark", scale })
      .catch(({ message }) => console.log(`${command}, ${look}, is left out: ${message}`));
    if (!shown) continue;
    const result = score(shown, await detect(shown.pixels, findThings));
    for (const name of ["all", look, command]) {
      const total = totals.getOrInsert(name, { controls: 0, claimed: 0, found: 0 });
      for (const key of ["controls", "claimed", "found"] as const) total[key] += result[key];
    }
  }
}
for (const [name, { controls, claimed, found }] of [...totals].sort()) {
  const [recall, precision] = [found / controls, found / claimed].map((part) => part.toFixed(3));
  console.log(`${name}: ${controls} controls, recall ${recall}, precision ${precision}`);
}
