import { basename, dirname, join } from "node:path";
import { HandrailError, unless } from "../../base/errors.ts";
import { newId } from "../../base/ids.ts";
import { entriesOf, lstatIfAny, readIfAny, statIfAny, writePrivateFile } from "../../base/paths.ts";
import type { Settings } from "../../base/settings.ts";
import { processTable } from "../../tools/kit/process-table.ts";
import { lockFolder } from "../setup/run.ts";
import { type InstallPlaces, installPlaces } from "./places.ts";
import { copyRelease, releaseName } from "./release.ts";

/** The name of the version that this one replaced, if any. One that a single file only unpacked has no such file. */
const PREVIOUS = ".build/previous";
const DRAFT = ".copy.";

function remove(path: string): void {
  unless(["ENOENT"], () => Deno.removeSync(path, { recursive: true }));
}

function replaceLink(target: string, path: string): void {
  const draft = join(dirname(path), `.${basename(path)}.new`);
  remove(draft);
  Deno.symlinkSync(target, draft);
  Deno.renameSync(draft, path);
}

/** A link to a folder must not reach the disk before the folder's files do. */
function flush(path: string): void {
  for (const { name } of entriesOf(path)) flush(join(path, name));
  using file = Deno.openSync(path);
  file.syncSync();
}

/** The installed versions. Each step is one rename, so being killed at any point leaves a whole version in use. */
export class Versions implements Disposable {
  static async lock(settings: Settings): Promise<Versions> {
    const places = installPlaces(settings);
    return new Versions(settings, places, await lockFolder(places.versions));
  }

  private constructor(readonly settings: Settings, readonly places: InstallPlaces, readonly lock: Disposable) {}

  current(): string | undefined {
    return unless(["ENOENT"], () => Deno.realPathSync(this.places.current));
  }

  previous(of = this.current()): string | undefined {
    const name = of && readIfAny(join(of, PREVIOUS));
    return name && statIfAny(join(this.places.versions, name)) ? join(this.places.versions, name) : undefined;
  }

  /** Puts the running Handrail among the versions, unused, and returns its folder. */
  stage(): string {
    const { settings, places: { versions } } = this;
    if (dirname(settings.root) === versions) return settings.root;
    const folder = join(versions, releaseName(settings));
    if (statIfAny(folder)) return folder;
    const draft = join(versions, `${DRAFT}${Deno.pid}`);
    remove(draft);
    copyRelease(settings, draft);
    writePrivateFile(join(draft, PREVIOUS), "");
    Deno.renameSync(draft, folder);
    return folder;
  }

  /** Makes `folder` the version in use, with `previous` as the one to roll back to. */
  use(folder: string, previous: string | undefined): void {
    writePrivateFile(join(folder, PREVIOUS), previous ? basename(previous) : "");
    flush(folder);
    replaceLink(join("versions", basename(folder)), this.places.current);
  }

  /** Whether the command's place is empty, or a link of Handrail's. */
  ownsCommand(): boolean {
    const { command, current } = this.places;
    const found = lstatIfAny(command);
    return !found || (found.isSymlink && Deno.readLinkSync(command) === join(current, "handrail"));
  }

  checkCommand(): void {
    if (this.ownsCommand()) return;
    throw new HandrailError("EEXIST", `${this.places.command} exists, and Handrail did not put it there`, {
      hint: "Move it away, and try again.",
    });
  }

  linkCommand(): void {
    const { command, current } = this.places;
    Deno.mkdirSync(dirname(command), { recursive: true });
    replaceLink(join(current, "handrail"), command);
  }

  /** By way of another name, so that half a version is never taken for a whole one. */
  #discard(folder: string): void {
    const draft = join(this.places.versions, `${DRAFT}${newId()}`);
    Deno.renameSync(folder, draft);
    remove(draft);
  }

  /** Removes drafts, and versions that are neither in use nor the one before. Running servers and jobs' keepers still load their code. */
  prune(): void {
    const kept = [this.current(), this.previous()];
    const running = processTable().map(({ command }) => command()).join("\n");
    for (const { name } of entriesOf(this.places.versions)) {
      const folder = join(this.places.versions, name);
      const isSpare = !kept.includes(folder) && !running.includes(`${folder}/`);
      if (name.startsWith(DRAFT)) remove(folder);
      else if (isSpare && statIfAny(join(folder, PREVIOUS))) this.#discard(folder);
    }
  }

  [Symbol.dispose](): void {
    this.lock[Symbol.dispose]();
  }
}
