import { type Engine, HandedOver } from "../src/engine.js";
import { messageOf, PodfitError } from "../src/error.js";
import type { Advice, Decision, Output, Picture } from "./model.js";
import { isTimed, recolour, type State, type Store } from "./state.js";
import { remember } from "./storage.js";

/** How long work may take before the page offers to stop it, in milliseconds. */
const patience = 500;

/** Keeps the engine's cluster in step with the workspace, and the state in step with that cluster. One job runs at a time. */
export class Runner {
  readonly #store: Store;
  readonly #engine: Engine;
  #tail = Promise.resolve();
  #jobs = 0;
  /** The names of the jobs that have not started. */
  readonly #waiting = new Set<string>();
  /** The generation of the engine that holds a cluster, whose workspace that is, and the manifest that it has read. */
  #held: { generation: number; opened: number; manifest: string } | undefined;
  #stops = 0;

  constructor(store: Store, engine: Engine) {
    this.#store = store;
    this.#engine = engine;
  }

  get idle(): boolean {
    return this.#jobs === 0;
  }

  /**
   * Runs a job after those before it. A named job is dropped if its namesake still waits, so it must read the state when it starts.
   * Any other is dropped by a stop, and when another workspace is opened. It then resolves to undefined, as it does if it fails.
   */
  enqueue<T>(job: () => Promise<T>, name?: string): Promise<T | undefined> {
    if (name !== undefined) {
      if (this.#waiting.has(name)) return Promise.resolve(undefined);
      this.#waiting.add(name);
    }
    const [stops, { opened }] = [this.#stops, this.#store.state];
    const isWanted = () => stops === this.#stops && opened === this.#store.state.opened;
    this.#jobs++;
    const done = this.#tail.then(async () => {
      if (name !== undefined) this.#waiting.delete(name);
      const timer = setTimeout(() => {
        this.#store.set({ busy: !this.#store.state.loading });
      }, patience);
      try {
        if (name !== undefined || isWanted()) return await job();
      } catch (error) {
        if (isWanted()) this.#store.set({ playing: this.#store.state.playing && isTimed(this.#store.state), notice: { text: () => messageOf(error), error: true } });
      } finally {
        clearTimeout(timer);
        this.#jobs--;
        if (this.#store.state.busy) this.#store.set({ busy: false });
      }
      return undefined;
    });
    this.#tail = done.then(() => undefined);
    return done;
  }

  /** Drops the jobs that wait, and the outcome of the one under way. */
  drop(): void {
    this.#stops++;
  }

  /** Ends the job under way. The cluster goes with the worker, and is rebuilt when it is next needed. */
  kill(): void {
    this.#engine.stop();
  }

  async call<T>(method: string, params?: object): Promise<T> {
    return (await this.#engine.call<T>(`playground.${method}`, params)).result;
  }

  /** Sees to it that the engine has a cluster of this workspace. With a fault, that is the last good one. */
  async hold(): Promise<void> {
    const { opened, fault } = this.#store.state;
    if ((this.#held?.generation !== this.#engine.generation || this.#held.opened !== opened) && (fault || !(await this.open()))) {
      throw new PodfitError(this.#store.state.fault?.message ?? "");
    }
  }

  async ask<T>(method: string, params?: object): Promise<T> {
    await this.hold();
    try {
      return await this.call(method, params);
    } catch (error) {
      if (error instanceof HandedOver) return this.ask(method, params);
      throw error;
    }
  }

  /** Builds the cluster from the manifest, replays the steps and shows the result. */
  rebuild(): void {
    void this.enqueue(async () => {
      if (!this.#store.state.loading && (await this.open())) await this.refresh();
    }, "rebuild");
  }

  /** Opens the workspace in the engine, with all its steps or some. A step that was under way ends where it is. */
  async open(steps = this.#store.state.workspace.steps): Promise<boolean> {
    const { workspace: { manifest, lesson, kubernetesVersion, seed, rules }, language, opened } = this.#store.state;
    const generation = this.#engine.generation;
    const stops = this.#stops;
    const known = this.#held?.generation === generation && this.#held.manifest === manifest;
    this.#store.set({ running: undefined });
    try {
      const params = { manifest: known ? undefined : manifest, lesson, kubernetesVersion, seed, rules, steps, language };
      const { result, warnings } = await this.#engine.call<Output[]>("playground.open", params);
      this.#held = { generation, opened, manifest };
      if (opened !== this.#store.state.opened) return false;
      this.#store.set({ outputs: result, warnings, fault: undefined, good: manifest === this.#store.state.workspace.manifest ? undefined : manifest });
      return true;
    } catch (error) {
      if (opened !== this.#store.state.opened) return false;
      if (error instanceof HandedOver) return this.open(steps);
      const fault = { message: messageOf(error), problems: error instanceof PodfitError ? error.problems : [], stopped: stops !== this.#stops };
      this.#store.set({ playing: false, fault, warnings: [], ...(this.#held?.opened !== opened && { picture: undefined }) });
      return false;
    }
  }

  /** Whether the manifest in the editor is the one that the cluster was built from. */
  get hasRead(): boolean {
    return this.#held?.manifest === this.#store.state.workspace.manifest;
  }

  /**
   * Shows the cluster and the chosen pod's decision, and then asks for advice, which takes longer. If `quiet`, it does
   * that only for a new decision. With `placed`, it turns to a replica that the last step has placed.
   */
  async refresh({ quiet = false, placed = false } = {}): Promise<void> {
    const { workspace: { pod, workload, node, lesson }, filter, language, opened } = this.#store.state;
    const picture = await this.ask<Picture>("picture", { filter, node, language });
    const decision = (await this.ask<Decision | null>("decision", { pod, workload, node, placed, language })) ?? undefined;
    const before = this.#store.state;
    if (opened !== before.opened) return;
    const change: Partial<State> = { picture, decision, colours: recolour(before.colours, picture) };
    if (placed && decision) change.workspace = { ...before.workspace, pod: decision.pod };
    if (lesson !== undefined && picture.progress?.passed && !before.picture?.progress?.passed) {
      // The exam's clock stops at the moment of success.
      Object.assign(change, { passed: [...new Set([...before.passed, lesson])], playing: false, side: "lesson" });
      remember("passed", JSON.stringify(change.passed));
    }
    this.#store.set(change);
    if (!quiet || JSON.stringify(decision) !== JSON.stringify(before.decision)) this.#advise();
  }

  #advise(): void {
    void this.enqueue(async () => {
      const { decision, language, opened, fault } = this.#store.state;
      // A rebuild that waits would make the advice stale, and asks for its own.
      if (!decision || fault || this.#waiting.has("rebuild")) return;
      const advice = await this.ask<Advice>("advice", { pod: decision.pod, language });
      if (opened === this.#store.state.opened) this.#store.set({ advice: { ...advice, pod: decision.pod } });
    }, "advice");
  }
}
