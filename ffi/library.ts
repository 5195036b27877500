import { join } from "node:path";
import { HandrailError } from "../base/errors.ts";
import { statIfAny } from "../base/paths.ts";
import type { Settings } from "../base/settings.ts";
import type { Policy } from "../policies/policy.ts";
import { checked, packFields } from "./abi.ts";
import { CHANGE_SYMBOLS } from "./changes.ts";
import { CHILD_SYMBOLS } from "./child.ts";
import { DESKTOP_SYMBOLS } from "./desktop.ts";
import { FILE_SYMBOLS } from "./files.ts";
import { TERMINAL_SYMBOLS } from "./terminal.ts";

/** Every subject's table. All are bound at once, because the server gives up `ffi` straight afterwards. */
const SYMBOLS = {
  handrail_seal: { parameters: ["i32", "buffer", "isize"], result: "i32" },
  handrail_write_output: { parameters: ["buffer", "isize"], result: "i32" },
  handrail_boot_id: { parameters: ["buffer", "isize"], result: "i32" },
  ...TERMINAL_SYMBOLS,
  ...CHILD_SYMBOLS,
  ...CHANGE_SYMBOLS,
  ...FILE_SYMBOLS,
  ...DESKTOP_SYMBOLS,
} as const satisfies Deno.ForeignLibraryInterface;

export type Library = Deno.DynamicLibrary<typeof SYMBOLS>["symbols"];

const ROLES = { server: 0, keeper: 1 } as const;

/** A process can map the library only once, so this is the one piece of ambient state. */
let loaded: Library | undefined;
let absence = "it has not been loaded";

export function libraryPath({ buildDir }: Pick<Settings, "buildDir">): string {
  return join(buildDir, Deno.build.os === "darwin" ? "libhandrail.dylib" : "libhandrail.so");
}

/** On Linux, the small program that is built with the library and starts a command in a sandbox's copy. */
export function enterPath({ buildDir }: Pick<Settings, "buildDir">): string {
  return join(buildDir, "handrail-enter");
}

/** Where the user may approve other folders, the seal keeps only the bars that no approval lifts. */
function sealEntries({ files, workspaces, changes }: Policy): string[] {
  const elsewhere = files.otherwise === "deny" ? [] : ["/"];
  const lists = {
    r: [...workspaces, ...files.read, ...files.write, ...elsewhere],
    w: changes === "deny" ? [] : [...workspaces, ...files.write, ...elsewhere],
    d: files.deny,
    p: files.protect,
  };
  return Object.entries(lists).flatMap(([letter, paths]) => paths.map((path) => letter + path));
}

function open(path: string): Library | undefined {
  try {
    if (Deno.permissions.querySync({ name: "ffi", path }).state !== "granted") absence = "Deno does not allow it";
    else if (!statIfAny(path)) absence = "it has not been built";
    else return Deno.dlopen(path, SYMBOLS).symbols;
  } catch (thrown) {
    absence = `it is out of date or damaged (${HandrailError.from(thrown).message})`;
  }
}

/**
 * Loads the library if it is built, and seals it to `policy` for the life of the process. The server's seal
 * forbids starting and signalling programs, and the server loses its `ffi` permission either way.
 */
export function loadLibrary(settings: Settings, policy: Policy, role: keyof typeof ROLES): Library | undefined {
  const library = open(libraryPath(settings));
  if (role === "server") Deno.permissions.revokeSync({ name: "ffi" });
  if (library) {
    const entries = packFields(sealEntries(policy));
    checked(library.handrail_seal(ROLES[role], entries, BigInt(entries.length)), "seal the native library");
    loaded = library;
  }
  return library;
}

/** The library, if `loadLibrary` found it. */
export function libraryIfAny(): Library | undefined {
  return loaded;
}

/** Why there is no library, with the remedy. For a family's `unusable`. */
export function libraryProblem(): string | undefined {
  return loaded ? undefined : `Handrail's native library is missing: ${absence}. Run \`handrail setup\`, then restart.`;
}

export function requireLibrary(): Library {
  if (!loaded) throw new HandrailError("UNAVAILABLE", libraryProblem()!);
  return loaded;
}
