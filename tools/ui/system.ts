import type { DesktopPort, Key, Modifier, Node, Point, Window } from "../../ffi/desktop.ts";
import type { KeeperHost } from "../kit/service.ts";

/** An app's open or save panel, with the means to steer it. Every method acts on that app alone. */
export interface FilePanel {
  readonly port: DesktopPort;
  readonly pid: number;
  readonly signal: AbortSignal;
  /** The panel's visible elements, read afresh, itself first. Empty once it has closed. */
  nodes(): Promise<Node[]>;
  /** Presses a key by its name in `ui_keyboard`, with the panel in front. */
  press(key: string, modifiers?: Modifier[]): Promise<void>;
  type(text: string): Promise<void>;
}

/** The virtual cursor: a marker that sends no input. */
export interface CursorState extends Point {
  visible: boolean;
  /** How long it takes to glide here. */
  durationMs: number;
  /** 0 keeps it showing. */
  autoHideMs: number;
  click: boolean;
}

/** The steps that differ by system, in the server. */
export interface System {
  /** Whether input can be posted to an app that is not in front. */
  readonly postsInBackground: boolean;
  /** The key for a name in `KEY_NAMES`, other than its aliases. */
  key(name: string, port: DesktopPort): Promise<Key | undefined>;
  /** Whether these elements, a window or sheet and what it holds, are an open or save panel. */
  isFilePanel(nodes: Node[]): boolean;
  /** Whether they could be one that `isFilePanel` does not know, for a system where apps bring their own. */
  mayBeFilePanel?(nodes: Node[]): boolean;
  /** Enters an absolute path, reads it back, and accepts it if `confirm`. The caller waits for the panel to close. */
  steerFilePanel(panel: FilePanel, request: { path: string; mode: "open" | "save"; confirm: boolean }): Promise<void>;
  /** For a system where an app can show a file panel that is in no tree. */
  readonly unseenPanels?: {
    /** Whether its title, class or role is that of a file panel. */
    isNamed(window: Window): boolean;
    /** Whether these lines of text, read from a dialog's pixels, are those of a file panel. */
    isWorded(lines: string[]): boolean;
    /** Enters an absolute path by keys alone, and accepts it if `confirm`. Nothing can be read back. */
    steer(
      panel: Pick<FilePanel, "press" | "type" | "signal">,
      request: { path: string; confirm: boolean },
    ): Promise<void>;
  };
}

/** An installed app. */
export interface Installed {
  /** The names that it goes by, the most readable first. */
  names: string[];
  /** The real path of each file or bundle that decides what runs. If an agent can write one, it is not launched. */
  paths: string[];
  /** Starts it, or has the system start it. Run outside the sandbox. */
  argv: string[];
  /** Added to the user's environment. */
  env?: Record<string, string>;
}

export interface AppQuery {
  path?: string;
  bundleId?: string;
  name?: string;
}

/** The steps that differ by system, in the keeper. */
export interface KeeperSystem {
  findApp(query: AppQuery, activate: boolean, host: KeeperHost): Promise<Installed | undefined>;
  /** Shows the cursor on the screen itself, and says whether it could. Screenshots draw it either way. */
  drawCursor?(state: CursorState, host: KeeperHost): Promise<boolean>;
}

/** What `linux/mod.ts` and `darwin/mod.ts` export. */
export interface SystemModule {
  system: System;
  keeperSystem: KeeperSystem;
}
