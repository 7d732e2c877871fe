import { messageOf } from "../src/error.js";
import { type ExampleName, examples } from "./examples/index.js";
import { type Dropped, NotText, readText } from "./files.js";
import { type Strings, strings } from "./i18n.js";
import type { Document } from "./model.js";
import type { Runner } from "./runner.js";
import { type Label, Shelf } from "./shelf.js";
import { type Desk, newDesk, type State, type Store } from "./state.js";
import { attempt } from "./storage.js";
import { FormatError, parseWorkspace, unpack, type Workspace } from "./workspace.js";

/** What the library needs of the page. */
interface Host extends Store {
  /** Is told that another workspace is on show. */
  shown(): void;
  editManifest(manifest: string): void;
  addFile(name: string, text: string): void;
}

const deskKeys = Object.keys(newDesk("", { manifest: "", steps: [] })) as (keyof Desk)[];
const deskOf = (state: State) => Object.fromEntries(deskKeys.map((key) => [key, state[key]])) as unknown as Desk;

/** Opens workspaces, each as a new one, and saves the one on show at every change. */
export class Library {
  readonly #host: Host;
  readonly #runner: Runner;
  readonly #shelf: Shelf;
  /** The workspace on show, as it was last saved. */
  #current: { label: Label; desk: Desk } | undefined;
  #names = new Set<string>();

  constructor(host: Host, runner: Runner) {
    this.#host = host;
    this.#runner = runner;
    this.#shelf = new Shelf((saving) => {
      if (saving !== host.state.saving) host.set({ saving });
    });
    host.subscribe(() => {
      const [saved, { state }] = [this.#current, host];
      if (saved && deskKeys.some((key) => state[key] !== saved.desk[key])) this.#save(deskOf(state), saved.label);
    });
  }

  get #words(): Strings {
    return strings[this.#host.state.language];
  }

  /** Reports whether a label is that of the workspace on show, which may have been saved under a new key since it was listed. */
  isOnShow({ key, revision }: Label): boolean {
    const from = this.#current?.label.from;
    return key === this.#current?.label.key || (key === from?.key && revision <= from.revision);
  }

  #save(desk: Desk, was?: Label): Label {
    const { label } = this.#shelf.save(desk, was);
    if (label.key !== was?.key) this.#shelf.setCurrent(label);
    this.#current = { label, desk };
    return label;
  }

  /** Opens the link in the address, or else the work that was last on show, or else the first example. */
  async start(): Promise<void> {
    await this.#shelf.connect();
    const last = (await this.#adoptVersion1()) ?? (await this.#shelf.current());
    await this.list();
    if (last) await this.open(last);
    if (!(await this.openLink()) && !this.#current) this.openExample("shop");
  }

  /** Moves to the shelf what the first release left in the browser, and returns the work that it had on show. */
  async #adoptVersion1(): Promise<Label | undefined> {
    const adopted = new Map<string, ReturnType<Shelf["save"]>>();
    let shown: Label | undefined;
    for (const slot of ["previous", "workspace"] as const) {
      for (const area of [attempt(() => localStorage), attempt(() => sessionStorage)]) {
        const text = area?.getItem(`podfit.${slot}`);
        if (!text) continue;
        try {
          const saved = adopted.get(text) ?? this.#shelf.save(newDesk(this.#freeName(this.#words.adopted[slot]), text.startsWith("{") ? parseWorkspace(text) : await unpack(text)));
          adopted.set(text, saved);
          if (slot === "workspace") shown = saved.label;
          if (await saved.written) area?.removeItem(`podfit.${slot}`);
        } catch {
          this.#host.set({ notice: { text: (t) => t.savedUnreadable(`podfit.${slot}`), error: true } });
        }
      }
    }
    return shown;
  }

  async list(): Promise<Label[]> {
    const labels = await this.#shelf.list();
    this.#names = new Set(labels.map(({ name }) => name));
    return labels;
  }

  #freeName(wanted: string): string {
    let name = wanted;
    for (let n = 2; this.#names.has(name); n++) name = `${wanted} (${n})`;
    this.#names.add(name);
    return name;
  }

  /** Stops saving the workspace on show. One with nothing of a person's own is not worth keeping. */
  #leave(): void {
    const left = this.#current;
    this.#current = undefined;
    if (!left) return;
    if (left.desk.pristine && left.desk.line === "" && left.desk.entered.length === 0) {
      this.#names.delete(left.desk.name);
      void this.#shelf.remove(left.label);
    } else {
      this.#host.set({ notice: { text: (t) => t.kept(left.desk.name) } });
    }
  }

  #show(desk: Desk): void {
    const { picture, opened } = this.#host.state;
    const side = desk.workspace.lesson === undefined ? "decision" : "lesson";
    const [draft] = desk.drafts;
    this.#host.set({
      // What was entered and never ran goes back to the prompt.
      ...desk, entered: [], line: [...desk.entered, desk.line].join("\n").trimStart(),
      // The old cluster stays on show until the new one is built, but its files and goal do not.
      picture: picture && { ...picture, files: [], progress: undefined },
      opened: opened + 1, outputs: [], warnings: [], fault: undefined, decision: undefined, advice: undefined, findings: undefined, colours: new Map(),
      filter: "", playing: false, running: undefined, cleared: 0, tab: draft ? `draft:${draft.id}` : "manifest", live: undefined, reveal: undefined,
      side, panel: side === "lesson" ? "lesson" : "cluster",
    });
    this.#host.shown();
  }

  /** Opens a workspace as a new one. */
  add(name: string, workspace: Workspace, more?: Partial<Desk>): void {
    this.#leave();
    this.#show({ ...newDesk(this.#freeName(name), workspace), ...more });
    this.#save(deskOf(this.#host.state));
  }

  async open({ key, lineage }: Label): Promise<void> {
    // Another tab may have carried it on since it was listed.
    const saved = (await this.#shelf.load(key)) ?? (await this.#shelf.load((await this.list()).find((label) => label.lineage === lineage)?.key ?? key));
    if (!saved || key === this.#current?.label.key) return;
    this.#leave();
    this.#show(saved.desk);
    this.#shelf.setCurrent(saved.label);
    this.#current = { label: saved.label, desk: deskOf(this.#host.state) };
  }

  async rename(label: Label, name: string): Promise<void> {
    if (this.isOnShow(label)) {
      this.#host.set({ name, pristine: false });
      return;
    }
    const saved = await this.#shelf.load(label.key);
    if (saved) await this.#shelf.save({ ...saved.desk, name, pristine: false }, saved.label).written;
  }

  async remove(label: Label): Promise<void> {
    const current = this.#current?.label;
    if (!current || !this.isOnShow(label)) return this.#shelf.remove(label);
    this.#current = undefined;
    await this.#shelf.remove(current);
    const [next] = await this.list();
    if (next) await this.open(next);
    else this.openExample("shop");
  }

  openExample(name: ExampleName): void {
    this.add(this.#words.example[name].title, examples[name], { pristine: true });
  }

  openLesson(lesson: string): void {
    this.add(this.#host.state.catalog?.lessons.find(({ name }) => name === lesson)?.title ?? lesson, { manifest: "", lesson, steps: [] }, { pristine: true });
  }

  /** Opens the workspace in the address, if there is one and it is sound. */
  async openLink(): Promise<boolean> {
    const fragment = location.hash.slice(1);
    if (fragment === "") return false;
    try {
      this.add(this.#words.fromLink, await unpack(fragment));
      return true;
    } catch (error) {
      this.#host.set({ notice: { text: (t) => (error instanceof FormatError && error.kind === "newer" ? t.linkNewer : t.linkDamaged), error: true } });
      return false;
    } finally {
      // From here on the saved work is newer than the link, so a reload must not open the link again.
      history.replaceState(null, "", location.pathname + location.search);
    }
  }

  /** Opens the workspaces among the files, and gives the rest to the last of those, or else to the one on show. If one cannot be read, nothing changes. */
  async openFiles(dropped: Promise<Dropped[]>): Promise<void> {
    try {
      const documents = await Promise.all((await dropped).map(async ({ name, file }) => ({ name, text: await readText(file) })));
      const isWorkspace = ({ text }: Document) => /^\s*\{\s*"podfit"\s*:/.test(text);
      const workspaces = documents.filter(isWorkspace).map(({ name, text }) => ({ name, workspace: parseWorkspace(text) }));
      for (const { name, workspace } of workspaces) this.add(name.replace(/(\.podfit)?\.json$/, ""), workspace);
      const rest = documents.filter((document) => !isWorkspace(document));
      if (documents.length === 0) this.#host.set({ notice: { text: (t) => t.nothingToOpen, error: true } });
      // The name keeps a later drop behind this one, which may open another workspace.
      if (rest.length > 0) await this.#runner.enqueue(() => this.#join(rest), `drop ${performance.now()}`);
    } catch (error) {
      const text = (t: Strings) => {
        if (error instanceof FormatError) return error.kind === "newer" ? t.linkNewer : t.workspaceDamaged;
        return error instanceof NotText ? t.notText(error.message) : t.fileUnreadable(messageOf(error));
      };
      this.#host.set({ notice: { text, error: true } });
    }
  }

  /** Nodes and what was exported from a cluster make the cluster, with the manifests that come with them. Other files are the terminal's. */
  async #join(documents: Document[]): Promise<void> {
    const sortOf = (text: string) => this.#runner.call<{ nodes?: boolean; exported?: boolean }>("sort", { text });
    const manifests = documents.filter(({ name }) => !name.endsWith(".sh"));
    const sorts = await Promise.all(manifests.map(({ text }) => sortOf(text)));
    const [first] = manifests.filter((_, i) => sorts[i]?.nodes ?? sorts[i]?.exported);
    if (first) {
      const { workspace, pristine } = this.#host.state;
      const texts = manifests.map(({ text }) => text);
      const isAnother = pristine || workspace.lesson !== undefined || (sorts.some(({ nodes }) => nodes) && (await sortOf(workspace.manifest)).nodes);
      if (isAnother) {
        this.add(first.name, { manifest: texts.join("\n---\n"), steps: [] });
      } else {
        const manifest = [this.#host.state.workspace.manifest, ...texts].join("\n---\n");
        if (workspace.manifest === this.#host.state.start) this.#host.set({ start: manifest }); // a dump in parts is one start
        this.#host.editManifest(manifest);
        this.#host.set({ notice: { text: (t) => t.joined(manifests.map(({ name }) => name).join(", ")) } });
      }
    }
    for (const document of documents) if (!first || !manifests.includes(document)) this.#host.addFile(document.name, document.text);
  }
}
