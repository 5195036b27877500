import { unless } from "../../../base/errors.ts";
import { isWithinAny, lstatIfAny } from "../../../base/paths.ts";
import { sleep } from "../../../base/time.ts";
import { FolderWatcher, type Stamp } from "../../../ffi/changes.ts";
import { libraryIfAny } from "../../../ffi/library.ts";
import { slowMounts } from "../../../ffi/local-disks.ts";
import { readProc } from "../../../tools/kit/process-table.ts";
import { mountTable } from "../mounts.ts";
import { SETTLE_MS, stamps } from "./files.ts";

export interface Folder {
  readonly path: string;
  readonly root: string;
  /** Whether it lies in a folder that a build or package manager fills. */
  readonly generated: boolean;
  /** Which of the sought names it holds. */
  names: string[];
  /** Whether a folder in it may have a name that is not UTF-8. */
  garbled?: boolean;
}

interface Node extends Folder {
  parent?: Node;
  children: Map<string, Node>;
  /** As it was when listed. Absent while it changed too lately for its time to show a further change. */
  stamp?: Stamp;
  /** Set only if its parent has one too, since that is how a swap of the whole folder shows. */
  watch?: number;
}

export interface Interest {
  /** In lower case. */
  names: Set<string>;
  generated: RegExp;
  /** Whether to leave out a folder, given the sought names beside it. */
  ignores(name: string, beside: string[]): boolean;
}

/** The walk lets other work run this often. */
const SLICE_MS = 8;
/** The user's editors and other keepers draw on the same allowance of watches. */
const SHARE_OF_WATCHES = 1 / 4;

/**
 * Knows which folders under some roots hold certain names. It lists each folder once, and again only when the kernel
 * says that it changed. A folder with no watch, or any after events were lost, is asked for its time of change.
 */
export class FolderTree {
  readonly #roots = new Map<string, Node>();
  readonly #holders = new Set<Node>();
  readonly #unwatched = new Set<Node>();
  readonly #watched = new Map<number, Node[]>();
  /** Those to visit: what may have changed, and after that what an earlier walk had no time for. */
  readonly #due = new Set<Node>();
  readonly #overdue = new Set<Node>();
  readonly #watcher?: FolderWatcher;
  readonly #maxWatches: number;
  #mounts = "";
  /** Where another machine or program can make changes that the kernel does not see. */
  #remote: string[] = [];

  constructor(readonly interest: Interest) {
    const library = libraryIfAny();
    this.#watcher = library && FolderWatcher.of(library);
    this.#maxWatches = Number(readProc("sys/fs/inotify/max_user_watches")) * SHARE_OF_WATCHES;
  }

  /** The folders that hold a sought name, and whether all were seen before `deadline`. One call at a time. */
  async find(
    roots: string[],
    { skipGenerated, deadline }: { skipGenerated: boolean; deadline: number },
  ): Promise<{ folders: Folder[]; complete: boolean }> {
    const wanted = (node: Node): boolean => roots.includes(node.root) && !(skipGenerated && node.generated);
    this.#takeEvents();
    for (const path of roots) {
      const root = this.#roots.getOrInsertComputed(path, () => this.#add(path));
      if (root.watch !== undefined && this.#watcher!.watch(path) !== root.watch) this.#due.add(root);
    }
    const asked = [...this.#unwatched].filter(wanted);
    stamps(asked.map(({ path }) => path)).forEach((now, at) =>
      isSame(asked[at].stamp, now) || this.#due.add(asked[at])
    );
    const complete = await this.#walk(wanted, deadline);
    return { folders: [...this.#holders].filter(wanted), complete };
  }

  #takeEvents(): void {
    if (!this.#watcher) return;
    const mounts = mountTable();
    let lost = mounts !== this.#mounts;
    if (lost) [this.#mounts, this.#remote] = [mounts, slowMounts(mounts)];
    for (const event of this.#watcher.events()) {
      if (event.kind === "overflow") lost = true;
      else if (event.kind === "ended" || event.isFolder || this.interest.names.has(event.name.toLowerCase())) {
        for (const node of this.#watched.get(event.watch) ?? []) {
          if (event.kind === "entry") this.#drop(node, event.name);
          node.stamp = undefined;
          this.#due.add(node);
        }
      }
    }
    if (!lost) return;
    const all = new Set(this.#roots.values());
    for (const node of all) for (const child of node.children.values()) all.add(child);
    this.#due.clear();
    for (const node of all) this.#due.add(node);
  }

  /** Goes breadth first. */
  async #walk(wanted: (node: Node) => boolean, deadline: number): Promise<boolean> {
    let pause = performance.now() + SLICE_MS;
    for (const queue of [this.#due, this.#overdue]) {
      for (const node of queue) {
        if (!wanted(node)) continue;
        if (performance.now() > pause) {
          if (performance.now() > deadline) {
            for (const left of this.#due) this.#overdue.add(left);
            this.#due.clear();
            return false;
          }
          await sleep(0);
          pause = performance.now() + SLICE_MS;
        }
        this.#visit(node, queue);
        this.#due.delete(node);
        this.#overdue.delete(node);
      }
    }
    return true;
  }

  /** The watch comes before the listing, so that no change falls between them. */
  #visit(node: Node, queue: Set<Node>, mayOpen = true): void {
    const { path, parent } = node;
    const mayWatch = (!parent || parent.watch !== undefined) && !isWithinAny(path, this.#remote) &&
      (node.watch !== undefined || this.#watched.size < this.#maxWatches);
    this.#setWatch(node, mayWatch ? this.#watcher?.watch(path) : undefined);
    const [stamp] = stamps([path]);
    if (isSame(node.stamp, stamp)) return;
    node.stamp = undefined;
    const entries = listing(path);
    if (!entries && mayOpen && makeListable(path)) return this.#visit(node, queue, false);
    if (!entries) this.#setWatch(node, undefined);
    else if (Date.now() - stamp.changedAt > SETTLE_MS) node.stamp = stamp;

    const { names, ignores } = this.interest;
    node.names = (entries ?? []).map(({ name }) => name.toLowerCase()).filter((name) => names.has(name));
    node.garbled = entries?.some(({ name, isDirectory }) => isDirectory && name.includes("\ufffd"));
    if (node.names.length > 0 || node.garbled) this.#holders.add(node);
    else this.#holders.delete(node);
    const folders = new Set(
      entries?.filter(({ name, isDirectory }) => isDirectory && !ignores(name, node.names)).map(({ name }) => name),
    );
    for (const name of node.children.keys()) if (!folders.has(name)) this.#drop(node, name);
    for (const name of folders) node.children.getOrInsertComputed(name, () => this.#add(name, node, queue));
  }

  #add(name: string, parent?: Node, queue = this.#due): Node {
    const node: Node = {
      path: parent ? `${parent.path}/${name}` : name,
      root: parent?.root ?? name,
      generated: parent !== undefined && (parent.generated || this.interest.generated.test(name)),
      names: [],
      parent,
      children: new Map(),
    };
    queue.add(node);
    return node;
  }

  /** Another watch means another folder, so what was known under it goes. */
  #setWatch(node: Node, watch: number | undefined): void {
    if (watch !== node.watch) {
      for (const name of node.children.keys()) this.#drop(node, name);
      this.#unwatch(node);
      [node.watch, node.stamp] = [watch, undefined];
      if (watch !== undefined) this.#watched.set(watch, [...this.#watched.get(watch) ?? [], node]);
    }
    if (watch === undefined) this.#unwatched.add(node);
    else this.#unwatched.delete(node);
  }

  #unwatch(node: Node): void {
    if (node.watch === undefined) return;
    const others = this.#watched.get(node.watch)!.filter((other) => other !== node);
    if (others.length > 0) this.#watched.set(node.watch, others);
    else if (this.#watched.delete(node.watch)) this.#watcher!.unwatch(node.watch);
  }

  #drop(parent: Node, name: string): void {
    const node = parent.children.get(name);
    if (!node) return;
    parent.children.delete(name);
    for (const child of node.children.keys()) this.#drop(node, child);
    this.#unwatch(node);
    for (const set of [this.#holders, this.#unwatched, this.#due, this.#overdue]) set.delete(node);
  }
}

function isSame(known: Stamp | undefined, now: Stamp): boolean {
  return known?.changedAt === now.changedAt && known.inode === now.inode && known.device === now.device;
}

function listing(path: string): Deno.DirEntry[] | undefined {
  if (!lstatIfAny(path)?.isDirectory) return undefined;
  return unless(["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP"], () => [...Deno.readDirSync(path)]);
}

/** git needs only to pass through a folder, so one that cannot be listed could hide a repository. */
function makeListable(path: string): boolean {
  const folder = lstatIfAny(path);
  if (!folder?.isDirectory || (folder.mode! & 0o500) !== 0o100) return false;
  return unless(["EPERM", "EACCES", "ENOENT"], () => (Deno.chmodSync(path, folder.mode! | 0o400), true)) ?? false;
}
