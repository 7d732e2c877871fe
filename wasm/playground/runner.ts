import type { Engine } from "../src/engine.js";
import { messageOf, PodfitError } from "../src/error.js";
import type { Advice, Decision, Output, Picture } from "./model.js";
import { recolour, type Store } from "./state.js";
import { remember } from "./storage.js";
import type { Step, Workspace } from "./workspace.js";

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
  /** The generation of the engine that holds a cluster, and the manifest that it has already read. */
  #held: { generation: number; manifest: string } | undefined;
  #stops = 0;

  constructor(store: Store, engine: Engine) {
    this.#store = store;
    this.#engine = engine;
  }

  get idle(): boolean {
    return this.#jobs === 0;
  }

  /** Runs a job after those before it. A named job is dropped if its namesake still waits, so it must read the state when it starts. */
  enqueue(job: () => Promise<void>, name?: string): void {
    if (name !== undefined) {
      if (this.#waiting.has(name)) return;
      this.#waiting.add(name);
    }
    const stops = this.#stops;
    this.#jobs++;
    this.#tail = this.#tail.then(async () => {
      if (name !== undefined) this.#waiting.delete(name);
      const timer = setTimeout(() => {
        this.#store.set({ busy: !this.#store.state.loading });
      }, patience);
      try {
        // A stop also drops the commands that were typed ahead.
        if (name !== undefined || stops === this.#stops) await job();
      } catch (error) {
        this.#store.set({ playing: false, typed: "" });
        if (stops === this.#stops) this.#store.set({ notice: { text: () => messageOf(error), error: true } });
      } finally {
        clearTimeout(timer);
        this.#jobs--;
        if (this.#store.state.busy) this.#store.set({ busy: false });
      }
    });
  }

  /** Ends the job under way. The cluster goes with the worker, and is rebuilt when it is next needed. */
  stop(): void {
    this.#stops++;
    this.#engine.stop();
  }

  async call<T>(method: string, params?: object): Promise<T> {
    return (await this.#engine.call<T>(`playground.${method}`, params)).result;
  }

  /** Asks about the cluster, which is first rebuilt if the worker was lost. */
  async ask<T>(method: string, params?: object): Promise<T> {
    if (this.#held?.generation !== this.#engine.generation && (this.#store.state.fault || !(await this.#open()))) {
      throw new PodfitError(this.#store.state.fault?.message ?? "");
    }
    return this.call(method, params);
  }

  /** Builds the cluster from the manifest, replays the steps and shows the result. */
  rebuild(): void {
    this.enqueue(async () => {
      if (!this.#store.state.loading && (await this.#open())) await this.refresh();
    }, "rebuild");
  }

  async #open(): Promise<boolean> {
    const { workspace, language, opened } = this.#store.state;
    const { manifest, lesson, kubernetesVersion, steps } = workspace;
    const generation = this.#engine.generation;
    const stops = this.#stops;
    const known = this.#held?.generation === generation && this.#held.manifest === manifest;
    try {
      const params = { manifest: known ? undefined : manifest, lesson, kubernetesVersion, steps, language };
      const { result, warnings } = await this.#engine.call<Output[]>("playground.open", params);
      this.#held = { generation, manifest };
      this.#engine.forget(known ? 1 : 0);
      if (opened !== this.#store.state.opened) return false;
      this.#store.set({ outputs: result, warnings, fault: undefined });
      return true;
    } catch (error) {
      const problems = error instanceof PodfitError ? error.problems : [];
      this.#store.set({ playing: false, fault: { message: messageOf(error), problems, stopped: stops !== this.#stops } });
      return false;
    }
  }

  /** Carries out a step and, unless it waits for an edit, returns the workspace and outputs with it. */
  async perform(step: Step): Promise<{ output: Output; workspace?: Workspace; outputs?: Output[] }> {
    const { opened } = this.#store.state;
    const output = await this.ask<Output>("step", step);
    const { workspace, outputs: before, opened: now } = this.#store.state;
    if (output.edit || opened !== now) return { output };

    const steps = [...workspace.steps];
    const outputs = steps.map((_, i) => before[i] ?? {});
    const last = steps.at(-1);
    if ("advance" in step && last && "advance" in last) {
      // Advancing by a and then by b is advancing by a + b.
      steps[steps.length - 1] = { advance: last.advance + step.advance };
      outputs.push({ chunks: [...(outputs.pop()?.chunks ?? []), ...(output.chunks ?? [])] });
      return { output, workspace: { ...workspace, steps }, outputs };
    }
    if ("write" in step) {
      // Only the last text of a file matters until a command runs.
      const i = steps.findLastIndex((s) => "run" in s || ("write" in s && s.write === step.write));
      if (steps[i] && "write" in steps[i]) {
        steps[i] = step;
        return { output, workspace: { ...workspace, steps }, outputs };
      }
    }
    return { output, workspace: { ...workspace, steps: [...steps, step] }, outputs: [...outputs, output] };
  }

  /** Shows the cluster and the chosen pod's decision, and then asks for advice, which takes longer. */
  async refresh(options?: { quiet: boolean }): Promise<void> {
    const { workspace, workload, node, filter, language, opened } = this.#store.state;
    const picture = await this.ask<Picture>("picture", { filter, node, language });
    const decision = (await this.ask<Decision | null>("decision", { pod: workspace.pod, workload, node })) ?? undefined;
    const before = this.#store.state;
    if (opened !== before.opened) return;
    this.#store.set({ picture, decision, colours: recolour(before.colours, picture) });

    const { lesson } = workspace;
    if (lesson !== undefined && picture.progress?.passed) {
      const passed = [...new Set([...before.passed, lesson])];
      if (passed.length > before.passed.length) remember("passed", JSON.stringify(passed));
      // The exam's clock stops at the moment of success.
      if (!before.picture?.progress?.passed) this.#store.set({ passed, playing: false, side: "lesson" });
    }
    if (!options?.quiet || JSON.stringify(decision) !== JSON.stringify(before.decision)) this.#advise();
  }

  #advise(): void {
    this.enqueue(async () => {
      const pod = this.#store.state.decision?.pod;
      // A rebuild that waits would make the advice stale, and asks for its own.
      if (pod === undefined || this.#waiting.has("rebuild")) return;
      this.#store.set({ advice: { ...(await this.ask<Advice>("advice", { pod })), pod } });
    }, "advice");
  }
}
