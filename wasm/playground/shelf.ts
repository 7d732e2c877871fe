// Workspaces in IndexedDB.
//
// No two pages ever write one record. A page that changes a workspace writes it under a key of its own, and notes the
// record that it came from, which is dropped only if nobody has changed that since. So a write needs no read before it,
// and can be sent as the key is pressed; and two tabs that both change a workspace keep both versions.
import { type DBSchema, type IDBPDatabase, openDB } from "idb";

import type { Desk } from "./state.js";
import { attempt, recall, remember } from "./storage.js";
import type { Workspace } from "./workspace.js";

/** A record, less its manifests. */
export interface Label {
  key: string;
  /** Is shared by the records that come from one another. */
  lineage: string;
  revision: number;
  from?: { key: string; revision: number };
  name: string;
  changed: number;
}

interface Head extends Label {
  desk: Omit<Desk, "workspace" | "name" | "start" | "good">;
  workspace: Omit<Workspace, "manifest">;
}

/** These may be dumps, so they are written only when they change. */
type Texts = Pick<Desk, "good"> & { manifest: string; start: string | undefined };

interface Schema extends DBSchema {
  heads: { key: string; value: Head };
  texts: { key: string; value: Texts };
}

interface Entry {
  head: Head;
  texts: Texts;
}

/** Above this many characters a manifest is written only when it has changed, and one write at a time. */
const smallText = 200_000;
const rescuePrefix = "podfit.unwritten.";

const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");
const sameTexts = (a: Texts | undefined, b: Texts) => a?.manifest === b.manifest && a.start === b.start && a.good === b.good;

export class Shelf {
  #database: IDBPDatabase<Schema> | undefined;
  /** The records that this page has made, with the texts that the database has for each. */
  readonly #own = new Map<string, Texts | undefined>();
  /** What the database does not have yet, or could not take. */
  readonly #unwritten = new Map<string, Entry>();
  readonly #failed = new Set<string>();
  #bigWrite: Promise<unknown> | undefined;
  readonly #onHealth: (saving: boolean) => void;

  constructor(onHealth: (saving: boolean) => void) {
    this.#onHealth = onHealth;
  }

  async connect(): Promise<void> {
    const upgrade = (database: IDBPDatabase<Schema>) => {
      database.createObjectStore("heads", { keyPath: "key" });
      database.createObjectStore("texts");
    };
    this.#database = await attempt(() => openDB<Schema>("podfit", 1, { upgrade }).catch(() => undefined));
    // A page that goes takes its unfinished transactions with it, so they are left where writing is immediate.
    addEventListener("pagehide", () => {
      for (const [key, { head, texts }] of this.#unwritten) {
        const left = texts.manifest.length > smallText && sameTexts(this.#own.get(key), texts) ? { head } : { head, texts };
        if (this.#database) attempt(() => { localStorage.setItem(rescuePrefix + key, JSON.stringify(left)); });
      }
    });
    addEventListener("beforeunload", (event) => {
      if (this.#bigWrite) event.preventDefault();
    });
    for (const item of attempt(() => Object.keys(localStorage).filter((key) => key.startsWith(rescuePrefix))) ?? []) await this.#rescue(item).catch(() => undefined);
  }

  async #rescue(item: string): Promise<void> {
    const { head, texts } = JSON.parse(localStorage.getItem(item) ?? "") as Partial<Entry> & { head: Head };
    const known = await this.#read(head.key);
    const whole = texts ?? known?.texts;
    if (whole && (known?.head.revision ?? -1) < head.revision) await this.#write({ head, texts: whole });
    this.#own.delete(head.key);
    if (!this.#failed.has(head.key)) localStorage.removeItem(item);
  }

  /** Returns the labels, the last changed first. */
  async list(): Promise<Label[]> {
    const stored = (await this.#sweep().catch(() => undefined)) ?? [];
    const heads = [...new Map([...stored, ...[...this.#unwritten.values()].map(({ head }) => head)].map((head) => [head.key, head])).values()];
    return heads.filter((head) => !isSuperseded(head, heads)).sort((a, b) => b.changed - a.changed);
  }

  async #sweep(): Promise<Head[]> {
    if (!this.#database) return [];
    const transaction = this.#database.transaction(["heads", "texts"], "readwrite");
    const sweep = async () => {
      const heads = await transaction.objectStore("heads").getAll();
      const old = heads.filter((head) => isSuperseded(head, heads));
      await Promise.all(old.flatMap(({ key }) => [transaction.objectStore("heads").delete(key), transaction.objectStore("texts").delete(key)]));
      return heads;
    };
    return (await Promise.all([sweep(), transaction.done]))[0];
  }

  /** Returns the label of what this tab showed last or, if another has carried that on, of what it has become. */
  async current(): Promise<Label | undefined> {
    const [key, lineage] = recall("current")?.split(" ") ?? [];
    const labels = await this.list();
    return labels.find((label) => label.key === key) ?? labels.find((label) => label.lineage === lineage) ?? labels[0];
  }

  setCurrent({ key, lineage }: Label): void {
    remember("current", `${key} ${lineage}`);
  }

  async #read(key: string): Promise<Entry | undefined> {
    const transaction = this.#database?.transaction(["heads", "texts"]);
    const [head, texts] = await Promise.all([transaction?.objectStore("heads").get(key), transaction?.objectStore("texts").get(key)]);
    return head && texts && { head, texts };
  }

  async load(key: string): Promise<{ label: Label; desk: Desk } | undefined> {
    const entry = this.#unwritten.get(key) ?? (await this.#read(key).catch(() => undefined));
    if (!entry) return undefined;
    const { head, texts: { manifest, start = manifest, good } } = entry;
    return { label: head, desk: { ...head.desk, name: head.name, workspace: { ...head.workspace, manifest }, start, good } };
  }

  /** Saves a desk as the successor of a label, or as a new workspace. `written` resolves to whether the database took it. */
  save({ workspace: { manifest, ...workspace }, name, start, good, ...desk }: Desk, was?: Label): { label: Label; written: Promise<boolean> } {
    const identity = was && this.#own.has(was.key)
      ? { key: was.key, lineage: was.lineage, revision: was.revision + 1, ...(was.from && { from: was.from }) }
      : { key: newKey(), lineage: was?.lineage ?? newKey(), revision: 0, ...(was && { from: { key: was.key, revision: was.revision } }) };
    const head = { ...identity, name, changed: Date.now(), desk, workspace };
    return { label: head, written: this.#write({ head, texts: { manifest, start: start === manifest ? undefined : start, good } }) };
  }

  async #write(entry: Entry): Promise<boolean> {
    const { head: { key }, texts } = entry;
    this.#own.set(key, this.#own.get(key));
    this.#unwritten.set(key, entry);
    const isBig = texts.manifest.length + (texts.start?.length ?? 0) > smallText;
    while (this.#bigWrite && isBig) {
      await this.#bigWrite;
      if (this.#unwritten.get(key) !== entry) return false;
    }
    const unchanged = isBig && sameTexts(this.#own.get(key), texts);
    const writing = this.#put(entry, unchanged).then(() => Boolean(this.#own.set(key, texts)), () => false);
    if (isBig && !unchanged) this.#bigWrite = writing.finally(() => (this.#bigWrite = undefined));
    const written = await writing;
    if (written) {
      this.#failed.delete(key);
      if (this.#unwritten.get(key) === entry) this.#unwritten.delete(key);
    } else if (this.#unwritten.has(key)) {
      this.#failed.add(key);
    }
    this.#onHealth(this.#failed.size === 0);
    return written;
  }

  async #put({ head, texts }: Entry, unchanged: boolean): Promise<void> {
    if (!this.#database) throw new Error("there is no database");
    const transaction = this.#database.transaction(["heads", "texts"], "readwrite");
    const put = async () => {
      const store = transaction.objectStore("texts");
      // Another tab may have dropped them, having carried the workspace on.
      const isThere = unchanged && (await store.count(head.key)) > 0;
      await Promise.all([isThere || store.put(texts, head.key), transaction.objectStore("heads").put(head)]);
    };
    await Promise.all([put(), transaction.done]);
  }

  /** Removes a workspace, unless another tab has changed it since it had this label. */
  async remove({ key, revision }: Label): Promise<void> {
    this.#unwritten.delete(key);
    this.#failed.delete(key);
    this.#onHealth(this.#failed.size === 0);
    await this.#sweep().catch(() => undefined); // or what it came from would come back
    const transaction = this.#database?.transaction(["heads", "texts"], "readwrite");
    const remove = async () => {
      if (((await transaction?.objectStore("heads").get(key))?.revision ?? 0) > revision) return;
      await Promise.all([transaction?.objectStore("heads").delete(key), transaction?.objectStore("texts").delete(key)]);
    };
    await Promise.all([remove(), transaction?.done]).catch(() => undefined);
  }
}

function isSuperseded(head: Head, all: Head[]): boolean {
  return all.some(({ from }) => from?.key === head.key && from.revision >= head.revision);
}
