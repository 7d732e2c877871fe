import { download } from "../src/download.js";
import { Engine } from "../src/engine.js";
import { messageOf } from "../src/error.js";
import { adopt } from "../src/platform.browser.js";
import { examples } from "./examples/index.js";
import { readText, saveFile } from "./files.js";
import { type Language, preferredLanguage } from "./i18n.js";
import type { Attempt, Catalog, Fix, Location, Order, Place } from "./model.js";
import { Runner } from "./runner.js";
import { type Notice, type Panel, type State, Store, type Tab } from "./state.js";
import { loadWorkspace, recallList, remember, saveWorkspace } from "./storage.js";
import { type Edit, editBetween, FormatError, pack, parseWorkspace, type Step, unpack, type Workspace } from "./workspace.js";

/** Set by the build: the names of two files beside this script, and the size of the unpacked WebAssembly. */
declare const BUILD: { wasm: string; devicesWasm: string; worker: string; wasmBytes: number };

const historyLength = 200;

/** All that a person can do in the playground. */
export class App extends Store {
  readonly #runner: Runner;
  #lastTick = 0;

  constructor() {
    super({
      workspace: { podfit: 1, manifest: "", steps: [] },
      opened: 0, loading: { share: 0 }, busy: false, warnings: [], outputs: [], colours: new Map(), filter: "",
      playing: false, speed: 1, typed: "", history: recallList("history"), drafts: new Map(),
      panel: "cluster", side: "decision", tab: "manifest", language: preferredLanguage(), passed: recallList("passed"),
    });
    const compile = () =>
      download(new URL(BUILD.wasm, import.meta.url), (bytes) => {
        const share = Math.floor((50 * bytes) / BUILD.wasmBytes) / 50;
        const { loading } = this.state;
        if (loading && "share" in loading && share > loading.share) this.set({ loading: { share } });
      });
    const engine = new Engine((devices) => (devices ? download(new URL(BUILD.devicesWasm, import.meta.url)) : compile()), (receive) => adopt(new Worker(new URL(BUILD.worker, import.meta.url), { type: "module" }), receive));
    this.#runner = new Runner(this, engine);
  }

  /** Opens the link in the address, or else the saved work, or else the first example. */
  async start(): Promise<void> {
    this.load();
    const unreadable = () => {
      this.notify({ text: (t) => t.savedUnreadable, error: true });
      return undefined;
    };
    const saved = await loadWorkspace("workspace").catch(unreadable);
    this.set({ previous: await loadWorkspace("previous").catch(unreadable) });
    if (!(await this.openLink(saved))) this.#show(saved ?? examples.shop);
    setInterval(() => {
      this.#tick();
    }, 250);
  }

  /** Loads the engine, or tries again, and asks it for the lessons in the page's language. */
  load(): void {
    if (this.state.loading) this.set({ loading: { share: 0 } });
    this.#runner.enqueue(async () => {
      try {
        const catalog = await this.#runner.call<Catalog>("catalog", { language: this.state.language });
        this.set({ catalog, loading: undefined });
        if (this.state.opened > 0 && !this.state.picture) this.#runner.rebuild();
      } catch (error) {
        this.set({ loading: { failure: messageOf(error) } });
      }
    }, "load");
  }

  notify(notice: Notice | undefined): void {
    this.set({ notice });
  }

  setLanguage(language: Language): void {
    remember("language", language);
    this.set({ language });
    if (this.state.loading) return;
    this.load();
    this.#look({});
  }

  showPanel(panel: Panel): void {
    this.set(panel === "decision" || panel === "lesson" ? { panel, side: panel } : { panel });
  }

  // Workspaces.

  /** Replaces the workspace, and keeps the old one for undo. */
  open(workspace: Workspace, previous: Workspace | undefined = this.state.opened > 0 ? this.state.workspace : undefined): void {
    if (previous && !isPristine(previous) && JSON.stringify(previous) !== JSON.stringify(workspace)) {
      this.set({ previous, notice: { text: (t) => t.replaced, undo: true } });
      this.#save("previous", previous);
    }
    this.#show(workspace);
  }

  openLesson(lesson: string): void {
    this.open({ podfit: 1, manifest: "", lesson, steps: [] });
  }

  /** Opens the workspace in the address, if there is one and it is sound. */
  async openLink(previous?: Workspace): Promise<boolean> {
    const fragment = location.hash.slice(1);
    if (fragment === "") return false;
    try {
      this.open(await unpack(fragment), previous);
      return true;
    } catch (error) {
      this.notify({ text: (t) => (error instanceof FormatError && error.kind === "newer" ? t.linkNewer : t.linkDamaged), error: true });
      return false;
    } finally {
      // From here on the saved work is newer than the link, so a reload must not open the link again.
      history.replaceState(null, "", location.pathname + location.search);
    }
  }

  /** A saved workspace or a cluster takes the place of the present one. Other files join the session's. */
  async openFiles(files: File[]): Promise<void> {
    try {
      const documents = await Promise.all(files.map(async (file) => ({ name: file.name, text: await readText(file) })));
      const saved = documents.find(({ text }) => /^\s*\{\s*"podfit"\s*:/.test(text));
      if (saved) {
        this.open(parseWorkspace(saved.text));
      } else if (documents.some(({ text }) => /^[\s-]*kind: *["']?Node(List)?\b(?!\n\s*name:)|"kind": *"Node(List)?"/m.test(text))) {
        this.open({ podfit: 1, manifest: documents.map(({ text }) => text).join("\n---\n"), steps: [] });
      } else {
        for (const { name, text } of documents) this.createFile(name, text);
      }
    } catch (error) {
      const reason = messageOf(error);
      this.notify({ text: (t) => (error instanceof FormatError && error.kind === "newer" ? t.linkNewer : t.fileUnreadable(reason)), error: true });
    }
  }

  #show(workspace: Workspace): void {
    const side = workspace.lesson === undefined ? "decision" : "lesson";
    // The old cluster stays on show until the new one is built, but its files and goal do not.
    const picture = this.state.picture && { ...this.state.picture, files: [], progress: undefined };
    this.set({
      picture, opened: this.state.opened + 1, outputs: [], warnings: [], fault: undefined, decision: undefined, advice: undefined, colours: new Map(),
      workload: undefined, node: undefined, filter: "", playing: false, typed: "", editing: undefined, drafts: new Map(),
      tour: undefined, tab: "manifest", live: undefined, reveal: undefined, side, panel: side === "lesson" ? "lesson" : "cluster",
    });
    this.#change(workspace);
    this.#runner.rebuild();
    this.#startTimer();
  }

  /** Starts the clock of a timed lesson, once its cluster is on show. */
  #startTimer(): void {
    this.#runner.enqueue(() => {
      const { loading, fault, picture } = this.state;
      if (!loading && !fault && picture?.progress?.deadline !== undefined && !picture.progress.passed) this.play(true, 1);
      return Promise.resolve();
    });
  }

  #change(workspace: Workspace, more?: Partial<State>): void {
    this.set({ workspace, ...more });
    this.#save("workspace", workspace);
  }

  #storageFull = false;

  #save(...what: Parameters<typeof saveWorkspace>): void {
    void saveWorkspace(...what).then((saved) => {
      if (!saved && !this.#storageFull) this.notify({ text: (t) => t.storageFull, error: true });
      this.#storageFull = !saved;
    });
  }

  editManifest(manifest: string): void {
    this.#change({ ...this.state.workspace, manifest });
    this.#runner.rebuild();
  }

  setVersion(kubernetesVersion: string): void {
    this.#change({ ...this.state.workspace, kubernetesVersion });
    this.#runner.rebuild();
  }

  /** Takes back the last step or, when none is left, the opening of this workspace. */
  undo(): void {
    this.play(false);
    this.#runner.enqueue(() => {
      const { workspace } = this.state;
      if (workspace.steps.length === 0) {
        this.restore();
      } else {
        this.#change({ ...workspace, steps: workspace.steps.slice(0, -1) });
        this.#runner.rebuild();
      }
      return Promise.resolve();
    });
  }

  /** Goes back to the workspace that this one replaced, and keeps this one in its place. */
  restore(): void {
    const { previous, workspace } = this.state;
    if (!previous) return;
    const kept = isPristine(workspace) ? undefined : workspace;
    this.set({ previous: kept, notice: undefined });
    this.#save("previous", kept);
    this.#show(previous);
  }

  reset(): void {
    this.open({ ...this.state.workspace, steps: [] });
  }

  /** The workspace for others to open: it names the version, since the default may move on. */
  #portable(): Workspace {
    const { workspace, picture, fault } = this.state;
    return picture && !fault && workspace.lesson === undefined ? { kubernetesVersion: picture.kubernetesVersion, ...workspace } : workspace;
  }

  async link(): Promise<string> {
    return `${location.origin}${location.pathname}#${await pack(this.#portable())}`;
  }

  downloadWorkspace(): void {
    const { podfit, ...rest } = this.#portable();
    saveFile("workspace.podfit.json", JSON.stringify({ podfit, ...rest }, null, 2) + "\n");
  }

  downloadState(): void {
    this.#runner.enqueue(async () => {
      saveFile("cluster-state.yaml", await this.#runner.ask<string>("export"));
    });
  }

  // Steps.

  /** Whether the cluster on show is the workspace's. If not, it says so. */
  ready(): boolean {
    const { fault, loading } = this.state;
    if (fault) this.notify({ text: (t) => t.fixFirst, error: true });
    else if (loading && "failure" in loading) this.notify({ text: (t) => t.loadFailed, error: true });
    else return true;
    return false;
  }

  async #step(step: Step, quiet = false): Promise<void> {
    const { output, workspace, outputs } = await this.#runner.perform(step);
    if (output.edit && "run" in step) {
      this.set({ editing: { ...output.edit, draft: output.edit.text, run: step.run, edits: step.edits ?? [] }, typed: "", tab: "edit", panel: "editor" });
    } else if (workspace && outputs) {
      this.#change(workspace, "run" in step ? { outputs, typed: "" } : { outputs });
      await this.#runner.refresh({ quiet });
    }
  }

  /** Runs a command as if it had been typed. */
  run(run: string, edits?: Edit[]): void {
    if (!this.ready()) return;
    this.#runner.enqueue(async () => {
      this.#record(run);
      await this.#step(edits ? { run, edits } : { run });
    });
  }

  /** Takes a line from the terminal, and runs the command once it is complete. */
  enter(line: string): void {
    this.#runner.enqueue(async () => {
      const typed = this.state.typed + line + "\n";
      if (typed.trim() === "") return;
      this.set({ typed });
      if (await this.#runner.call<boolean>("incomplete", { text: typed })) return;
      const run = typed.trimEnd();
      this.#record(run);
      await this.#step({ run });
    });
  }

  #record(command: string): void {
    const history = [...this.state.history.filter((c) => c !== command), command].slice(-historyLength);
    remember("history", JSON.stringify(history.filter((c) => c.length < 5000)));
    this.set({ history });
  }

  /** Resolves to the line with its last word completed as far as it can be, and the words that could follow. */
  complete(text: string): Promise<{ text: string; candidates?: string[] }> {
    return new Promise((resolve) => {
      this.#runner.enqueue(async () => {
        resolve(await this.#runner.ask("complete", { text }));
      });
    });
  }

  /** Ends what is running, or else drops an incomplete command. */
  interrupt(): void {
    if (this.state.busy) {
      this.#runner.stop();
      this.notify({ text: (t) => t.stopped });
    }
    this.set({ typed: "", playing: false });
  }

  retry(): void {
    this.#runner.rebuild();
  }

  finishEdit(save: boolean): void {
    const { editing } = this.state;
    if (!editing || (save && !this.ready())) return;
    this.set({ editing: undefined, tab: `file:${editing.name}`, panel: "terminal" });
    if (save) this.run(editing.run, [...editing.edits, editBetween(editing.text, editing.draft)]);
  }

  createFile(name: string, text: string): void {
    if (!this.ready()) return;
    this.writeFile(name, text);
    this.set({ tab: `file:${name}`, panel: "editor" });
  }

  writeFile(name: string, text: string): void {
    this.set({ drafts: new Map(this.state.drafts).set(name, text) });
    this.#runner.enqueue(async () => {
      const draft = this.state.drafts.get(name);
      if (draft === undefined) return;
      await this.#step({ write: name, text: draft }, true);
      const drafts = new Map(this.state.drafts);
      if (drafts.get(name) === draft) drafts.delete(name);
      this.set({ drafts });
    }, `write ${name}`);
  }

  applyFix(fix: Pick<Fix, "command">): void {
    const { decision } = this.state;
    if (decision) this.#choose(decision.pod, decision.workload);
    this.set({ advice: undefined });
    this.run(fix.command);
  }

  /** Adds the cheapest nodes on which every Pending pod runs, or shows why there are none. */
  addNodes(): void {
    if (!this.ready()) return;
    this.#runner.enqueue(async () => {
      const { command, refusals = [] } = await this.#runner.ask<Order>("order", {});
      const { advice, decision } = this.state;
      if (command !== undefined) this.applyFix({ command });
      else if (decision) this.set({ advice: { ...advice, refusals, pod: decision.pod } });
    }, "order");
  }

  /** Searches for clusters that break what is expected of a pod's workload. Each wish is a flag of podfit test, and its value. */
  tryToBreak(pod: string, wishes: [string, string][]): Promise<Attempt[]> {
    return new Promise((resolve, reject) => {
      this.#runner.enqueue(() => this.#runner.ask<Attempt[]>("break", { pod, wishes }).then(resolve, reject));
    });
  }

  /** Opens a counterexample at its start, with its steps still to take. */
  tour({ workspace, counterexample }: Attempt): void {
    if (!workspace || !counterexample) return;
    this.open({ ...workspace, steps: [], pod: counterexample.pod });
    this.set({ tour: { summary: counterexample.summary, steps: workspace.steps.flatMap((step) => ("run" in step ? [step.run] : [])) } });
  }

  // The clock.

  advance(seconds: number): void {
    if (this.ready()) this.#runner.enqueue(() => this.#step({ advance: seconds }));
  }

  advanceToNext(): void {
    if (!this.ready()) return;
    this.#runner.enqueue(async () => {
      const { picture } = this.state;
      if (picture?.next !== undefined) await this.#step({ advance: Math.ceil(picture.next - picture.now) });
    });
  }

  play(playing: boolean, speed = this.state.speed): void {
    this.#lastTick = performance.now();
    this.set({ playing: playing && this.ready(), speed });
  }

  #tick(): void {
    const { playing, speed } = this.state;
    const seconds = Math.floor(((performance.now() - this.#lastTick) * speed) / 1000);
    if (!playing || seconds < 1 || !this.#runner.idle) return;
    this.#lastTick += (seconds * 1000) / speed;
    this.#runner.enqueue(() => this.#step({ advance: seconds }, true));
  }

  // Looking around.

  #look(change: Partial<State>): void {
    this.set(change);
    this.#runner.enqueue(async () => {
      if (this.state.picture) await this.#runner.refresh({ quiet: true });
    }, "look");
  }

  #choose(pod: string, workload: string | undefined): void {
    this.#change({ ...this.state.workspace, pod }, { workload, node: undefined });
  }

  selectPod(pod: string, workload?: string): void {
    const node = this.state.picture?.dense ? this.state.node : undefined; // its card holds the pod
    this.#choose(pod, workload);
    this.#look({ node, panel: "decision", side: "decision" });
  }

  selectNode(node: string | undefined): void {
    this.#look({ node });
  }

  setFilter(filter: string): void {
    this.#look({ filter });
  }

  showLine(tab: Tab, line: number): void {
    this.set({ tab, reveal: { tab, line }, panel: "editor" });
  }

  /** Shows a field in the YAML that it came from. */
  reveal(place: Place): void {
    this.#runner.enqueue(async () => {
      const { file, live, line } = await this.#runner.ask<Location>("locate", place);
      if (live) this.set({ live });
      this.showLine(live ? "live" : file === undefined ? "manifest" : `file:${file}`, line);
    });
  }
}

/** Whether a workspace holds nothing of a person's own. */
function isPristine({ manifest, steps, lesson }: Workspace): boolean {
  if (lesson !== undefined) return steps.every((step) => "advance" in step);
  return Object.values(examples).some((example) => example.manifest === manifest && JSON.stringify(example.steps) === JSON.stringify(steps));
}
