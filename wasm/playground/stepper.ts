import { HandedOver } from "../src/engine.js";
import type { Output } from "./model.js";
import type { Runner } from "./runner.js";
import type { Draft, State, Store } from "./state.js";
import type { Edit, Script, Step } from "./workspace.js";

/** How often the picture follows a script that runs on, in milliseconds. */
const frame = 400;

/**
 * Carries out steps, and records them in the workspace. Its methods are called from within the runner's jobs.
 *
 * A script is recorded before it begins, and again at each pause with how far it has got. So whatever ends it, a reload
 * included, the workspace has the commands that finished and none of those that did not.
 */
export class Stepper {
  readonly #store: Store;
  readonly #runner: Runner;
  /** Is set while a script is being followed, and says whether to stop it at its next pause. */
  #following: { stop: boolean } | undefined;

  constructor(store: Store, runner: Runner) {
    this.#store = store;
    this.#runner = runner;
  }

  /** Asks the script that is running to stop, and reports whether there is one. */
  requestStop(): boolean {
    if (this.#following) this.#following.stop = true;
    return this.#following !== undefined;
  }

  get isStopping(): boolean {
    return this.#following?.stop ?? false;
  }

  /** Ends the script that waits for the clock or the editor, if any. Its draft stays, if it has been typed into. */
  async settle(): Promise<void> {
    if (this.#store.state.running) await this.#follow(() => this.#runner.call("resume", { stop: true }), true);
  }

  /** `begun` is applied to the state as the script is recorded. */
  async run(run: string, begun: (state: State) => Partial<State> = () => ({}), placed = false): Promise<Output | undefined> {
    const { opened } = this.#store.state;
    await this.settle();
    await this.#runner.hold();
    const { state } = this.#store;
    if (state.opened !== opened) return undefined;
    const steps = [...state.workspace.steps, { run, stop: { commands: 0, seconds: 0 } }];
    this.#store.set({ ...begun(state), workspace: { ...state.workspace, steps }, running: {}, pristine: false });
    return this.#follow(() => this.#runner.call("step", { run }), false, placed);
  }

  /** Hands the editor's result to the script that waits for it. */
  async answer(draft: Draft, edit: Edit): Promise<void> {
    const { edits = [], stop } = this.#script();
    const timed = stop?.seconds ? { ...edit, at: stop.seconds } : edit;
    this.#record({ edits: [...edits, timed] }, undefined, { drafts: this.#store.state.drafts.filter(({ id }) => id !== draft.id), running: {} });
    await this.#follow(() => this.#runner.call("resume", { edit: timed }), false, false, draft);
  }

  #script(): Script {
    return this.#store.state.workspace.steps.at(-1) as Script;
  }

  #record(change: Partial<Script>, output: Output | undefined, more: Partial<State>): void {
    const { workspace, outputs } = this.#store.state;
    const steps = workspace.steps.with(-1, { ...this.#script(), ...change });
    this.#store.set({ workspace: { ...workspace, steps }, outputs: steps.map((_, i) => (i === steps.length - 1 ? output : undefined) ?? outputs[i] ?? {}), ...more });
  }

  /** Follows the last step to its end, or to where it waits. `answered` is the draft that it was just given. */
  async #follow(next: () => Promise<Output>, stopped = false, placed = false, answered?: Draft): Promise<Output | undefined> {
    const { opened, running: before } = this.#store.state;
    const following: { stop: boolean } = { stop: false };
    this.#following = following;
    let shown = performance.now();
    try {
      for (;;) {
        const output = await next().catch((error: unknown) => this.#beginAgain(error, opened, stopped));
        if (opened !== this.#store.state.opened) return undefined;
        const { pause } = output;
        if (!pause) {
          const drafts = this.#store.state.drafts.filter(({ id, typed, base }) => id !== before?.draft || typed !== base);
          this.#record(stopped ? {} : { stop: undefined }, output, { running: undefined, drafts });
        } else {
          this.#record({ stop: pause.position }, output, pause.edit ? this.#openDraft(pause.edit, answered) : { running: { waits: pause.waits ?? false } });
        }
        if (!pause || (!following.stop && (pause.waits ?? pause.edit))) {
          await this.#runner.refresh({ placed, quiet: pause !== undefined });
          return output;
        }
        if (performance.now() > shown + frame) {
          await this.#runner.refresh({ quiet: true });
          shown = performance.now();
        }
        stopped = following.stop;
        next = () => this.#runner.call("resume", { stop: stopped });
      }
    } catch (error) {
      if (opened === this.#store.state.opened) this.#store.set({ running: undefined });
      this.#runner.rebuild(); // as far as the script is known to have got
      throw error;
    } finally {
      this.#following = undefined;
    }
  }

  /** The second engine knows nothing of a script that the first began. */
  async #beginAgain(error: unknown, opened: number, stopped: boolean): Promise<Output> {
    const { workspace: { steps }, running, opened: now } = this.#store.state;
    if (!(error instanceof HandedOver) || opened !== now || stopped || !(await this.#runner.open(steps.slice(0, -1)))) throw error;
    this.#store.set({ running });
    return this.#runner.call("step", steps.at(-1));
  }

  #openDraft({ name, text, object = false }: NonNullable<NonNullable<Output["pause"]>["edit"]>, answered: Draft | undefined): Partial<State> {
    const { drafts, running } = this.#store.state;
    if (running?.draft !== undefined) return {}; // only the clock has moved
    // kubectl opens a refused edit again, with the refusal in the comment at its top.
    const refusal = object ? /^#\n((?:#.*\n)+)#\n/m.exec(text)?.[1]?.replaceAll(/^# ?/gm, "").trim() : undefined;
    const draft = drafts.find((open) => open.name === name && open.text === text) ?? {
      id: Math.max(0, ...drafts.map(({ id }) => id)) + 1, name, text, typed: text, base: refusal && answered ? answered.base : text, object, refusal,
    };
    return { drafts: drafts.includes(draft) ? drafts : [...drafts, draft], running: { draft: draft.id }, tab: `draft:${draft.id}`, panel: "editor" };
  }

  /** Moves the clock, through the script that waits if there is one. */
  async advance(seconds: number, quiet = false): Promise<void> {
    const { running, picture, opened } = this.#store.state;
    const until = (picture?.now ?? 0) + seconds;
    if (running) {
      const allowed = (this.#script().stop?.seconds ?? 0) + seconds;
      await this.#follow(() => this.#runner.call("resume", { seconds: allowed }));
      seconds = this.#store.state.running ? 0 : until - (this.#store.state.picture?.now ?? until);
    }
    if (seconds > 0 && opened === this.#store.state.opened) await this.#perform({ advance: seconds }, quiet);
  }

  async write(write: string, text: string): Promise<void> {
    const { opened } = this.#store.state;
    await this.settle();
    if (opened === this.#store.state.opened) await this.#perform({ write, text }, true);
  }

  async #perform(step: Exclude<Step, Script>, quiet: boolean): Promise<void> {
    const { opened } = this.#store.state;
    const output = await this.#runner.ask<Output>("step", step);
    const { workspace, outputs: before, opened: now, picture, unwritten } = this.#store.state;
    if (opened !== now) return;
    const steps = [...workspace.steps];
    const outputs = steps.map((_, i) => before[i] ?? {});
    // Advancing by a and then by b is advancing by a + b, and only the last text of a file matters until a command runs.
    // But a replay must stop at the moment of a lesson's pass, to see it.
    const at = "advance" in step ? steps.length - 1 : steps.findLastIndex((s) => "run" in s || ("write" in s && s.write === step.write));
    const earlier = picture?.progress?.passed ? undefined : steps[at];
    if (earlier && "advance" in earlier && "advance" in step) {
      steps[at] = { advance: earlier.advance + step.advance };
      outputs[at] = { chunks: [...(outputs[at]?.chunks ?? []), ...(output.chunks ?? [])] };
    } else if (earlier && "write" in earlier && "write" in step) {
      steps[at] = step;
    } else {
      steps.push(step);
      outputs.push(output);
    }
    this.#store.set({ workspace: { ...workspace, steps }, outputs });
    await this.#runner.refresh({ quiet });
    // Only now does the picture have the file.
    const written = unwritten.find(({ name, text }) => "write" in step && name === step.write && text === step.text);
    if (written && !output.status) this.#store.set({ unwritten: this.#store.state.unwritten.filter((file) => file !== written) });
  }
}
