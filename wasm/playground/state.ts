import type { Problem } from "../src/types.js";
import type { Language, Strings } from "./i18n.js";
import type { Advice, Catalog, Decision, Document, Findings, Order, Output, Picture } from "./model.js";
import type { Step, Workspace } from "./workspace.js";

/** What the right of a wide screen shows. A narrow one shows one panel in all. */
export type Side = "decision" | "lesson" | "rules" | "findings";
export type Panel = Side | "cluster" | "editor" | "terminal";

/** What the editor shows: the manifest, a file, an object as it is now, or a draft. */
export type Tab = "manifest" | `file:${string}` | "live" | `draft:${number}`;

export interface Notice {
  text: (t: Strings) => string;
  error?: boolean;
  /** Reports whether its cause is still there. Without it, an error goes with the next thing that is done. */
  holds?: (state: State) => boolean;
}

/** A text that a command has opened in the editor. It outlives the command, and is then saved by a step of its own. */
export interface Draft extends Document {
  id: number;
  /** What the editor has now. `text` is what it opened on, and `base` is that before any refusal. */
  typed: string;
  base: string;
  /** It is kubectl edit's. */
  object: boolean;
  refusal?: string | undefined;
}

/** A workspace, and all else that a person has typed around it. It is saved at every change. */
export interface Desk {
  name: string;
  workspace: Workspace;
  /** The manifest as it was opened, and the last that could be read if the present one cannot. */
  start: string;
  good: string | undefined;
  /** Nothing in it is a person's own, so it goes when another is opened. */
  pristine: boolean;
  drafts: Draft[];
  /** The files that were typed into, until the engine has them. */
  unwritten: Document[];
  /** What was entered and has not begun to run: whole commands, and then the lines of one that is not complete. */
  entered: string[];
  /** What stands at the prompt. */
  line: string;
  /** What Undo has taken back, the latest last. */
  undone: ({ step: Step } | { manifest: string })[];
  /** The story that the workspace is, and the commands that play it. */
  tour: { summary: string; steps: string[] } | undefined;
}

export function newDesk(name: string, workspace: Workspace, pristine = false): Desk {
  return { name, workspace, start: workspace.manifest, good: undefined, pristine, drafts: [], unwritten: [], entered: [], line: "", undone: [], tour: undefined };
}

export interface State extends Desk {
  /** Counts the workspaces opened, so that what belongs to one can be dropped with it. */
  opened: number;
  /** The browser's storage takes what it is given. */
  saving: boolean;

  /** The share of the engine that has arrived, or why it did not. Absent once it runs. */
  loading?: { share: number } | { failure: string } | undefined;
  /** Something has been running for long enough to offer to stop it. */
  busy: boolean;
  /** Why the picture is not that of the workspace. */
  fault?: { message: string; problems: Problem[]; stopped?: boolean } | undefined;
  warnings: Problem[];

  catalog?: Catalog;
  /** One for each step. */
  outputs: Output[];
  /** Is set while the last step is under way. It may be waiting for the clock, or for a draft. */
  running?: { waits?: boolean; draft?: number } | undefined;
  /** How many steps the terminal was cleared of. */
  cleared: number;
  picture?: Picture | undefined;
  decision?: Decision | undefined;
  advice?: (Advice & Pick<Order, "refusals"> & { pod: string }) | undefined;
  /** The gate's answer to a question, which is out of date once the question is another. */
  findings?: { question: unknown[]; answer?: Findings; failure?: string } | undefined;
  /** The palette entry of each workload. */
  colours: Map<string, number>;
  filter: string;

  playing: boolean;
  speed: number;
  history: string[];

  panel: Panel;
  side: Side;
  tab: Tab;
  live?: Document | undefined;
  /** The line to show. A new object asks again. */
  reveal?: { tab: Tab; line: number } | undefined;

  language: Language;
  passed: string[];
  notice?: Notice | undefined;
}

/** Whether the clock is that of a timed lesson, which only Pause and a pass may stop. */
export function isTimed({ picture }: State): boolean {
  return picture?.progress?.deadline !== undefined && !picture.progress.passed;
}

/** Holds the state, which is replaced and never changed. */
export class Store {
  #state: State;
  readonly #listeners = new Set<() => void>();

  constructor(state: State) {
    this.#state = state;
  }

  get state(): State {
    return this.#state;
  }

  set(change: Partial<State>): void {
    this.#state = { ...this.#state, ...change };
    if (this.#state.notice?.holds?.(this.#state) === false) this.#state = { ...this.#state, notice: undefined };
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

const paletteSize = 10;

/** Gives each workload of a picture a colour. One that had a colour keeps it, and a new one takes the least used. */
export function recolour(before: Map<string, number>, picture: Picture): Map<string, number> {
  const pods = [...(picture.nodes ?? []).flatMap((node) => node.detail?.pods ?? []), ...(picture.pending ?? []), ...(picture.strays.first ?? [])];
  const workloads = [...new Set(pods.map((pod) => pod.workload))].sort();
  const colours = new Map([...before].filter(([workload]) => workloads.includes(workload)));
  const uses = Array.from({ length: paletteSize }, (_, colour) => [...colours.values()].filter((c) => c === colour).length);
  for (const workload of workloads.filter((w) => !colours.has(w))) {
    const colour = uses.indexOf(Math.min(...uses));
    uses[colour] = (uses[colour] ?? 0) + 1;
    colours.set(workload, colour);
  }
  return colours;
}
