import type { Problem } from "../src/types.js";
import type { Language, Strings } from "./i18n.js";
import type { Advice, Catalog, Decision, Document, Order, Output, Picture } from "./model.js";
import type { Edit, Workspace } from "./workspace.js";

/** What a narrow screen shows. A wide one shows all but one of "decision" and "lesson". */
export type Panel = "cluster" | "decision" | "lesson" | "editor" | "terminal";

/** What the editor shows: the manifest, a file, an object as it is now, or the text that a command waits for. */
export type Tab = "manifest" | `file:${string}` | "live" | "edit";

export interface Notice {
  text: (t: Strings) => string;
  error?: boolean;
  undo?: boolean;
}

export interface State {
  workspace: Workspace;
  /** The workspace that this one replaced, which undo brings back. */
  previous?: Workspace | undefined;
  /** Counts the workspaces opened, so that what belongs to one can be dropped with it. */
  opened: number;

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
  picture?: Picture | undefined;
  decision?: Decision | undefined;
  advice?: (Advice & Pick<Order, "refusals"> & { pod: string }) | undefined;
  /** The counterexample that the workspace is, and the commands that play it. */
  tour?: { summary: string; steps: string[] } | undefined;
  /** The palette entry of each workload. */
  colours: Map<string, number>;

  /** The workload to follow if the chosen pod goes. */
  workload?: string | undefined;
  node?: string | undefined;
  filter: string;

  playing: boolean;
  speed: number;

  /** The lines of a command that is not complete yet, or the one that is running. */
  typed: string;
  history: string[];
  editing?: (Document & { run: string; edits: Edit[]; draft: string }) | undefined;
  /** The files that were typed into, until the engine has them. */
  drafts: ReadonlyMap<string, string>;

  panel: Panel;
  side: "decision" | "lesson";
  tab: Tab;
  live?: Document | undefined;
  /** The line to show. A new object asks again. */
  reveal?: { tab: Tab; line: number } | undefined;

  language: Language;
  passed: string[];
  notice?: Notice | undefined;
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
  const pods = [...(picture.nodes ?? []).flatMap((node) => node.detail?.pods ?? []), ...(picture.pending ?? [])];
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
