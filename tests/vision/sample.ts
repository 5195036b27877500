// A real app's window, with its tree as the truth about its pixels.
import { sleep } from "../../base/time.ts";
import type { DesktopPort, Node, Pixels, Rect, Window } from "../../ffi/desktop.ts";
import { Screen } from "../desktop/screen.ts";
import { eventually } from "../support/machine.ts";
import { grow, overlap, share } from "../../tools/ui/geometry.ts";

export const CONTROL =
  /^AX(Button|MenuButton|CheckBox|RadioButton|PopUpButton|ComboBox|TextField|TextArea|Incrementor|Slider|MenuBarItem|Link)$/;
export const LIST = /^AX(List|Table|Outline)$/;
export const TREE_LIMITS = { maxDepth: 100, maxNodes: 4000, maxValueLength: 0, timeoutMs: 20_000 };
const DISPLAY = { width: 3400, height: 2000 };
/** Under the pointer a control would be lit, and show its tooltip. */
export const AWAY = { kind: "move", at: { x: DISPLAY.width - 1, y: DISPLAY.height - 1 } } as const;
const ADWAITA =
  /^(baobab|adwaita-1-demo|ghex|gnome-(calculator|characters|chess|clocks|font-viewer|logs|sound-recorder|text-editor))$/;

export interface Look {
  dark: boolean;
  scale: number;
  /** The names of a GTK theme, a Qt style and an icon theme, and a font with its size in points. */
  gtk?: string;
  qt?: string;
  icons?: string;
  font?: [string, number];
}

export interface Sample {
  /** Only those of this window have a frame. */
  nodes: Node[];
  pixels: Pixels;
  area: Rect;
}

export async function openScreen(): Promise<{ screen: Screen; port: DesktopPort }> {
  const screen = await Screen.start(`${DISPLAY.width}x${DISPLAY.height}`);
  screen.env.PATH += ":/usr/games";
  const port = await screen.port();
  await port.permissions({ request: false });
  await port.post({ events: [AWAY] });
  return { screen, port };
}

/** The variables that give GTK, libadwaita and Qt this look. */
function variablesFor(screen: Screen, program: string, look: Look): Record<string, string> {
  const { dark, scale, gtk = "Adwaita", qt = "Fusion", icons = "Adwaita", font } = look;
  const config = screen.path(`~/config-${crypto.randomUUID()}`);
  const palette = dark ? "custom_palette=true\ncolor_scheme_path=/usr/share/qt5ct/colors/darker.conf" : "";
  screen.write(`${config}/qt5ct/qt5ct.conf`, `[Appearance]\nstyle=${qt}\nicon_theme=${icons}\n${palette}\n`);
  if (font) {
    const settings = `[Settings]\ngtk-icon-theme-name=${icons}\ngtk-font-name=${font.join(" ")}\n`;
    for (const version of [3, 4]) screen.write(`${config}/gtk-${version}.0/settings.ini`, settings);
  }
  return {
    ...{ XDG_CONFIG_HOME: config, GDK_SCALE: `${scale}`, QT_SCALE_FACTOR: `${scale}`, QT_QPA_PLATFORMTHEME: "qt5ct" },
    ...font && { QT_FONT_DPI: `${Math.round(font[1] * 9.6)}` },
    ...ADWAITA.test(program)
      ? { ADW_DEBUG_COLOR_SCHEME: `prefer-${dark ? "dark" : "light"}` }
      : { GTK_THEME: dark ? `${gtk}:dark` : gtk },
  };
}

export async function frontWindow(port: DesktopPort, pid: number): Promise<Window | undefined> {
  return (await port.windows({})).find((each) => each.pid === pid && each.onScreen && each.layer === 0);
}

/** Starts an app, and waits until it has drawn a window. */
export async function launch(
  screen: Screen,
  port: DesktopPort,
  command: string,
  look: Look,
): Promise<{ pid: number } & AsyncDisposable> {
  const argv = command.split(" ");
  const { pid, end } = screen.start(argv, variablesFor(screen, argv[0], look));
  await eventually(() => frontWindow(port, pid), `a window of ${command}`).catch(async (thrown) => {
    await end();
    throw thrown;
  });
  await sleep(900);
  return { pid, [Symbol.asyncDispose]: () => end() };
}

/** The app's front window. */
export async function sample(port: DesktopPort, pid: number): Promise<Sample> {
  const tree = await port.tree({ pid, visibleOnly: true, ...TREE_LIMITS });
  const { id, frame } = (await frontWindow(port, pid))!;
  // The app's other windows lie behind this one.
  const front = Math.max(1, tree.nodes.findIndex(({ windowId }) => windowId === id));
  const isShown = (index: number): boolean => index === front || (index > front && isShown(tree.nodes[index].parent!));
  const nodes = tree.nodes.map((node, index) => isShown(index) ? node : { ...node, frame: undefined });
  // The window manager's title bar is in no app's tree.
  const content = nodes.filter(({ parent, frame }) => parent === front && frame).map(({ frame }) => frame!.y);
  const top = Math.max(frame.y, Math.min(...content, frame.y + 24));
  const area = overlap(grow(frame, -1), { x: 0, y: top, width: DISPLAY.width, height: DISPLAY.height - top })!;
  return { nodes, area, pixels: await port.capture({ area, displayId: 1, cursor: false, timeoutMs: 5000 }) };
}

/** The nodes above one, from its parent up. */
export function above(nodes: Node[], { parent }: Node): Node[] {
  return parent === undefined ? [] : [nodes[parent], ...above(nodes, nodes[parent])];
}

/** The controls that show. A control's own parts, such as a stepper's buttons, are not more; a tab's page is no part. */
export function controlsOf({ nodes, area }: Sample): Node[] {
  const all = nodes.filter(({ role, frame }) => CONTROL.test(role) && frame && share(frame, area) > 0.9);
  return all.filter((node) => !above(nodes, node).some((up) => all.includes(up) && up.subrole !== "AXTabButton"));
}
