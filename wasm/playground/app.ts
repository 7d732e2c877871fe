import { download } from "../src/download.js";
import { Engine } from "../src/engine.js";
import { messageOf } from "../src/error.js";
import { adopt } from "../src/platform.browser.js";
import { saveFile } from "./files.js";
import { type Language, preferredLanguage, strings } from "./i18n.js";
import { Library } from "./library.js";
import type { Attempt, Catalog, Finding, Findings, Location, Order, Output, Place } from "./model.js";
import { Runner } from "./runner.js";
import { type Draft, isTimed, newDesk, type Notice, type Panel, type State, Store, type Tab } from "./state.js";
import { Stepper } from "./stepper.js";
import { recallList, remember } from "./storage.js";
import { editBetween, pack, versioned, type Workspace } from "./workspace.js";

/** Set by the build: the names of two files beside this script, and the size of the unpacked WebAssembly. */
declare const BUILD: { wasm: string; devicesWasm: string; worker: string; wasmBytes: number };

const historyLength = 200;
/** How long a script has to reach a pause and stop there, in milliseconds, before the worker is ended. */
const grace = 1000;

export const stderrOf = (output: Output | undefined) => (output?.chunks ?? []).flatMap(({ text, stderr }) => (stderr ? [text] : [])).join("").trim();

/** All that a person can do in the playground. */
export class App extends Store {
  readonly library: Library;
  readonly #runner: Runner;
  readonly #stepper: Stepper;
  #lastTick = 0;

  constructor() {
    super({
      ...newDesk("", { manifest: "", steps: [] }),
      opened: 0, saving: true, loading: { share: 0 }, busy: false, warnings: [], outputs: [], cleared: 0, colours: new Map(), filter: "",
      playing: false, speed: 1, history: recallList("history"),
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
    this.#stepper = new Stepper(this, this.#runner);
    this.library = new Library(this, this.#runner);
  }

  async start(): Promise<void> {
    this.load();
    await this.library.start();
    setInterval(() => {
      this.#tick();
    }, 250);
  }

  #later(job: () => Promise<unknown>, name?: string): void {
    void this.#runner.enqueue(job, name);
  }

  /** Loads the engine, or tries again, and asks it for the lessons in the page's language. */
  load(): void {
    if (this.state.loading) this.set({ loading: { share: 0 } });
    this.#later(async () => {
      try {
        const catalog = await this.#runner.call<Catalog>("catalog", { language: this.state.language });
        const isFirst = this.state.loading !== undefined;
        this.set({ catalog, loading: undefined });
        if (this.state.opened > 0 && isFirst) this.shown();
      } catch (error) {
        this.set({ loading: { failure: messageOf(error) } });
      }
    }, "load");
  }

  /** Builds the cluster of a workspace that has come on show, and starts the clock of a timed lesson. */
  shown(): void {
    this.#rebuild();
    this.#later(() => {
      if (!this.state.loading && !this.state.fault && isTimed(this.state)) this.play(true, 1);
      return Promise.resolve();
    });
  }

  #rebuild(): void {
    this.#runner.rebuild();
    this.#writeFiles();
  }

  notify(notice: Notice | undefined): void {
    this.set({ notice });
  }

  setLanguage(language: Language): void {
    remember("language", language);
    this.set({ language });
    if (this.state.loading) return;
    this.load();
    // What has been printed, such as the help, is printed again in the new language.
    if (this.state.running) this.#look({});
    else this.#rebuild();
  }

  showPanel(panel: Panel): void {
    this.set(panel === "cluster" || panel === "editor" || panel === "terminal" ? { panel } : { panel, side: panel });
  }

  // The workspace.

  /** Changes what the cluster is built from. */
  change(change: Partial<Workspace>, more?: Partial<State>): void {
    const { workspace, notice } = this.state;
    this.set({ workspace: { ...workspace, ...change }, pristine: false, notice: notice?.holds && notice, ...more });
    this.#rebuild();
  }

  editManifest(manifest: string): void {
    const { good, fault, workspace, undone } = this.state;
    // To redo an older edit would overwrite this one.
    this.change({ manifest }, { good: good ?? (fault ? undefined : workspace.manifest), undone: undone.filter((entry) => "step" in entry) });
  }

  /** Whether Undo would take back an edit that has broken the manifest. While it is broken, Undo takes back nothing else. */
  get undoesEdit(): boolean {
    return this.state.fault !== undefined && (this.state.good ?? this.state.workspace.manifest) !== this.state.workspace.manifest;
  }

  /** The step that Undo would take back, or -1. Time that has passed in a timed lesson is not given back. */
  get undoneStep(): number {
    const { workspace: { steps }, fault } = this.state;
    return fault?.problems.length ? -1 : steps.findLastIndex((step) => !isTimed(this.state) || !("advance" in step));
  }

  undo(): void {
    if (!isTimed(this.state)) this.play(false);
    this.#later(async () => {
      await this.#stepper.settle();
      const { workspace: { manifest, steps }, good = manifest, undone, cleared } = this.state;
      const at = this.undoneStep;
      const step = steps[at];
      if (this.undoesEdit) this.change({ manifest: good }, { undone: [...undone, { manifest }] });
      else if (step) this.change({ steps: steps.toSpliced(at, 1) }, { undone: [...undone, { step }], cleared: Math.min(cleared, at) });
    });
  }

  redo(): void {
    this.#later(async () => {
      await this.#stepper.settle();
      const { workspace: { manifest, steps }, undone } = this.state;
      const last = undone.at(-1);
      if (last) this.change("step" in last ? { steps: [...steps, last.step] } : last, { undone: undone.slice(0, -1), ...("manifest" in last && { good: manifest }) });
    });
  }

  /** Starts again from the manifest, as a new workspace. */
  reset(): void {
    const { name, workspace, start } = this.state;
    this.library.add(name.replace(/ \(\d+\)$/, ""), { ...workspace, steps: [] }, { start, pristine: workspace.lesson !== undefined });
  }

  /** The workspace for others to open: it names the version, since the default may move on, and has the files that the engine lacks. */
  #portable(): Workspace {
    const { workspace, picture, fault, unwritten } = this.state;
    const whole = { ...workspace, steps: [...workspace.steps, ...unwritten.map(({ name, text }) => ({ write: name, text }))] };
    return picture && !fault && workspace.lesson === undefined ? { kubernetesVersion: picture.kubernetesVersion, ...whole } : whole;
  }

  async link(): Promise<string> {
    return `${location.origin}${location.pathname}#${await pack(this.#portable())}`;
  }

  /** Drafts go with it as files. */
  downloadWorkspace(): void {
    const workspace = this.#portable();
    const drafts = this.state.drafts.filter(({ typed, base }) => typed !== base).map(({ id, name, typed }) => ({ write: `${name}.draft-${id}`, text: typed }));
    saveFile("workspace.podfit.json", JSON.stringify(versioned({ ...workspace, steps: [...workspace.steps, ...drafts] }), null, 2) + "\n");
  }

  downloadState(): void {
    this.#later(async () => {
      const { text, omissions } = await this.#runner.ask<{ text: string; omissions?: string[] }>("export", { language: this.state.language });
      saveFile("cluster-state.yaml", text);
      if (omissions) this.notify({ text: (t) => t.leftOut(omissions), error: true });
    });
  }

  // Commands.

  /** Whether the cluster on show is the workspace's. If not, it says so. */
  ready(): boolean {
    const { fault, loading, notice } = this.state;
    const undoes = this.undoesEdit;
    if (fault) {
      this.notify({ text: (t) => t.fixFirst(undoes), error: true, holds: (state) => state.fault !== undefined });
    } else if (loading && "failure" in loading) {
      this.notify({ text: (t) => t.loadFailed, error: true, holds: (state) => state.loading !== undefined });
    } else {
      if (notice?.error) this.notify(undefined);
      return true;
    }
    return false;
  }

  /** Runs a command as if it had been typed, and resolves to what it printed. With `placed`, the page turns to a replica that it places. */
  async run(command: string, placed = false): Promise<Output | undefined> {
    if (!this.ready()) return undefined;
    return this.#runner.enqueue(async () => (this.ready() ? this.#stepper.run(command, () => this.#recalled(command), placed) : undefined));
  }

  /** Takes a line from the terminal, and runs the command once it is complete. */
  enter(line: string): void {
    this.set({ entered: [...this.state.entered, line], line: "" });
    this.#later(async () => {
      const { entered, opened } = this.state;
      for (let lines = 1; lines <= entered.length; lines++) {
        const text = entered.slice(0, lines).join("\n");
        if (await this.#runner.call<boolean>("incomplete", { text: `${text}\n` })) continue;
        const taken = (state: State) => ({ entered: state.entered.slice(lines) });
        if (opened !== this.state.opened) return;
        if (text.trim() === "") this.set(taken(this.state));
        else if (this.ready()) await this.#stepper.run(text.trimEnd(), (state) => ({ ...taken(state), ...this.#recalled(text.trimEnd()) }));
        else this.#takeBack();
        return;
      }
    });
  }

  /** Puts what was entered and has not run back at the prompt. */
  #takeBack(): void {
    const { entered, line } = this.state;
    if (entered.length > 0) this.set({ entered: [], line: [...entered, line].join("\n").trimEnd() });
  }

  #recalled(command: string): Pick<State, "history"> {
    const history = [...this.state.history.filter((c) => c !== command), command].slice(-historyLength);
    remember("history", JSON.stringify(history.filter((c) => c.length < 5000)));
    return { history };
  }

  /** Resolves to the line with its last word completed as far as it can be, and the words that could follow. */
  async complete(text: string): Promise<{ text: string; candidates?: string[] }> {
    return (await this.#runner.enqueue(() => this.#runner.ask<{ text: string }>("complete", { text }))) ?? { text };
  }

  /** Ends what is running, and keeps the commands that have finished. If nothing runs, it drops what is being typed. */
  interrupt(): void {
    const { busy, running, entered, line } = this.state;
    if (!isTimed(this.state)) this.play(false);
    if (!busy && !running) {
      const dropped = [...entered, line].join("\n").trim();
      this.set({ entered: [], line: "", ...(dropped && this.#recalled(dropped)) });
      return;
    }
    this.#runner.drop();
    if (this.#stepper.requestStop()) {
      setTimeout(() => {
        if (this.#stepper.isStopping) this.#runner.kill();
      }, grace);
    } else if (busy) {
      this.#runner.kill();
    }
    this.#later(() => this.#stepper.settle());
    this.#takeBack();
    if (busy) this.notify({ text: (t) => t.stopped });
  }

  retry(): void {
    this.#rebuild();
  }

  // Files and drafts.

  typeInDraft(id: number, typed: string): void {
    this.set({ drafts: this.state.drafts.map((draft) => (draft.id === id ? { ...draft, typed } : draft)) });
  }

  closeDraft(id: number, save: boolean): void {
    if (!this.ready()) return;
    this.set({ tab: `file:${this.state.drafts.find((open) => open.id === id)?.name ?? ""}`, panel: "terminal" });
    this.#later(async () => {
      const { drafts, running, opened } = this.state;
      const draft = drafts.find((open) => open.id === id);
      if (!draft) return;
      if (running?.draft === id) return this.#stepper.answer(draft, editBetween(draft.text, save ? draft.typed : draft.text));
      const refusal = save && draft.object ? await this.#patch(draft) : undefined;
      if (opened !== this.state.opened) return;
      const others = this.state.drafts.filter((open) => open.id !== id);
      this.set(refusal === undefined ? { drafts: others } : { drafts: [...others, { ...draft, refusal }], tab: `draft:${id}`, panel: "editor" });
      if (draft.object ? save || !draft.refusal : !save) return;
      this.writeFile(draft.name, draft.typed);
      await this.#stepper.write(draft.name, draft.typed); // now, ahead of any command that was typed meanwhile
    });
  }

  /** Saves an edit whose kubectl has ended, and returns the refusal if there is one. */
  async #patch({ base, typed }: Draft): Promise<string | undefined> {
    try {
      const output = await this.#stepper.run(await this.#runner.ask<string>("patch", { before: base, after: typed }));
      return output && !output.status ? undefined : stderrOf(output);
    } catch (error) {
      return messageOf(error);
    }
  }

  /** Gives the terminal a file, under another name if it has one like that with another text. */
  addFile(wanted: string, text: string): void {
    this.#later(() => {
      const { picture, workspace, unwritten } = this.state;
      const files = [...(picture?.files ?? workspace.steps.flatMap((step) => ("write" in step ? [{ name: step.write, text: step.text }] : []))), ...unwritten];
      const textOf = (name: string) => files.findLast((file) => file.name === name)?.text ?? text;
      let name = wanted;
      for (let n = 2; textOf(name) !== text; n++) name = wanted.replace(/(\.[^./]*)?$/, `-${n}$1`);
      if (name !== wanted) this.notify({ text: (t) => t.renamed(wanted, name) });
      this.writeFile(name, text);
      this.set({ tab: `file:${name}`, panel: "editor" });
      return Promise.resolve();
    });
  }

  writeFile(name: string, text: string): void {
    this.set({ unwritten: [...this.state.unwritten.filter((file) => file.name !== name), { name, text }], pristine: false });
    this.#writeFiles();
  }

  #writeFiles(): void {
    if (this.state.unwritten.length === 0) return;
    this.#later(async () => {
      const { unwritten, opened, loading, fault } = this.state;
      for (const { name, text } of loading ?? fault ? [] : unwritten) if (opened === this.state.opened) await this.#stepper.write(name, text);
    }, "write");
  }

  // Advice.

  applyFix(command: string): void {
    const { decision, workspace } = this.state;
    if (decision) this.set({ workspace: { ...workspace, pod: decision.pod, workload: decision.workload, node: undefined }, advice: undefined });
    void this.run(command, true);
  }

  /** Adds the cheapest nodes on which every Pending pod runs, or shows why there are none. */
  addNodes(): void {
    if (!this.ready()) return;
    this.#later(async () => {
      const { command, refusals = [] } = await this.#runner.ask<Order>("order", { language: this.state.language });
      const { advice, decision } = this.state;
      if (command !== undefined) this.applyFix(command);
      else if (decision) this.set({ advice: { ...advice, refusals, pod: decision.pod } });
    }, "order");
  }

  /** Searches for clusters that break what is expected of a pod's workload. Each wish is a flag of podfit test, and its value. */
  tryToBreak(pod: string, wishes: [string, string][]): Promise<Attempt[]> {
    return new Promise((resolve, reject) => {
      this.#later(() => this.#runner.ask<Attempt[]>("break", { pod, wishes, language: this.state.language }).then(resolve, reject));
    });
  }

  /** Opens a counterexample at its start, with its steps still to take. */
  tour({ workspace, counterexample }: Attempt): void {
    if (!workspace || !counterexample) return;
    const { manifest, kubernetesVersion, steps } = workspace;
    this.#tour({ manifest, ...(kubernetesVersion && { kubernetesVersion }), pod: counterexample.pod }, counterexample.summary, steps.flatMap((step) => ("run" in step ? [step.run] : [])));
  }

  #tour(start: Omit<Workspace, "steps">, summary: string, steps: string[]): void {
    const { workspace: { rules }, language } = this.state;
    this.library.add(strings[language].story, { ...start, ...(rules && { rules }), steps: [] }, { tour: { summary, steps } });
  }

  /** Opens the cluster that was checked, in the draw in which the finding happens. */
  replay({ summary, story = [], seed, place }: Finding): void {
    const { picture } = this.state;
    this.#later(async () => {
      const manifest = await this.#runner.ask<string>("checked", {});
      const workload = place && `${place.namespace ?? ""}/${place.name}`;
      this.#tour({ manifest, ...(picture && { kubernetesVersion: picture.kubernetesVersion }), ...(seed && { seed }), workload }, summary, story);
    });
  }

  /** All that the gate's answer depends on. */
  question(diff: boolean): unknown[] {
    const { workspace: { manifest, steps, rules, kubernetesVersion }, language } = this.state;
    return [diff, manifest, steps, rules, kubernetesVersion, language];
  }

  check(diff: boolean): void {
    this.#later(async () => {
      const [question, { start, language, fault, opened }] = [this.question(diff), this.state];
      if (fault || !this.#runner.hasRead) return;
      this.set({ findings: { question } });
      const outcome = await this.#runner.ask<Findings>("findings", { start: diff ? start : undefined, language }).then(
        (answer) => ({ answer }),
        (error: unknown) => ({ failure: messageOf(error) }),
      );
      if (opened === this.state.opened) this.set({ findings: { question, ...outcome } });
    }, `check ${String(diff)}`);
  }

  // The clock.

  advance(seconds: number): void {
    if (this.ready()) this.#later(() => this.#stepper.advance(seconds));
  }

  advanceToNext(): void {
    if (!this.ready()) return;
    this.#later(async () => {
      const { picture } = this.state;
      if (picture?.next !== undefined) await this.#stepper.advance(Math.ceil(picture.next - picture.now));
    });
  }

  play(playing: boolean, speed = this.state.speed): void {
    this.#lastTick = performance.now();
    this.set({ playing: playing && (this.state.fault ? this.ready() : true), speed });
  }

  #tick(): void {
    const { playing, speed } = this.state;
    const seconds = Math.floor(((performance.now() - this.#lastTick) * speed) / 1000);
    if (!playing || seconds < 1 || !this.#runner.idle) return;
    this.#lastTick += (seconds * 1000) / speed;
    this.#later(() => this.#stepper.advance(seconds, true));
  }

  // Looking around.

  #look(change: Partial<State>): void {
    this.set(change);
    this.#later(async () => {
      if (this.state.picture) await this.#runner.refresh({ quiet: true });
    }, "look");
  }

  selectPod(pod: string, workload?: string): void {
    const { workspace, picture } = this.state;
    const node = picture?.dense ? workspace.node : undefined; // its card holds the pod
    this.#look({ workspace: { ...workspace, pod, workload, node }, panel: "decision", side: "decision" });
  }

  selectNode(node: string | undefined): void {
    this.#look({ workspace: { ...this.state.workspace, node } });
  }

  setFilter(filter: string): void {
    this.#look({ filter });
  }

  showLine(tab: Tab, line: number): void {
    this.set({ tab, reveal: { tab, line }, panel: "editor" });
  }

  /** Shows a field in the YAML that it came from. */
  reveal(place: Place): void {
    this.#later(async () => {
      const { file, live, line } = await this.#runner.ask<Location>("locate", { ...place, unread: !this.#runner.hasRead });
      if (live) this.set({ live });
      if (line === 0) this.notify({ text: (t) => t.gone });
      else this.showLine(live ? "live" : file === undefined ? "manifest" : `file:${file}`, line);
    });
  }
}
