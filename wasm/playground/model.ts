// What the engine tells the page: the JSON of wasm/internal/playground.
// Times are seconds since the cluster started. Go leaves empty lists out.
import type { Outcome, Problem, TestResult } from "../src/types.js";
import type { Position, Workspace } from "./workspace.js";

export interface Chunk {
  text: string;
  stderr?: boolean;
}

/** What one step printed. */
export interface Output {
  chunks?: Chunk[];
  status?: number;
  /** Set while the step is still under way. It may need the clock to move, or a text edited. */
  pause?: { position: Position; waits?: boolean; edit?: Document & { object?: boolean } };
}

/** The first of some things, and how many there are. */
export interface Listing<T> {
  first?: T[];
  count: number;
}

/** A pod that would be elsewhere without the rules. No node is "". */
export interface Move {
  pod: string;
  from: string;
  to: string;
}

export interface Plugin {
  name: string;
  filters?: boolean;
  weight?: number;
}

export interface Document {
  name: string;
  text: string;
}

export interface SessionFile extends Document {
  problems?: Problem[];
  warnings?: Problem[];
}

export interface Usage {
  requested: number;
  allocatable: number;
}

export type PodState = "Running" | "Stalled" | "Terminating" | "Pending" | "Nominated" | "Gated" | "Succeeded" | "Failed";

export interface PodView {
  /** NAMESPACE/NAME */
  pod: string;
  workload: string;
  /** kubectl's column of that name. */
  status: string;
  state: PodState;
  node?: string;
  move?: Move;
  priority: number;
  /** In millicores. */
  cpu: number;
  memory: number;
  /** When it is evicted or, if Terminating, gone. */
  deadline?: number;
}

export interface NodeView {
  name: string;
  zone: string;
  cordoned?: boolean;
  failed?: boolean;
  notReady?: boolean;
  tainted?: boolean;
  cpu: Usage;
  memory: Usage;
  podCount: number;
  detail?: { labels?: Record<string, string>; taints?: string[]; pods?: PodView[]; devices?: DevicePool[] };
}

export interface DevicePool {
  driver: string;
  count: number;
  /** The workload that has each device that is taken, or "". */
  holders?: string[];
}

export interface EventView {
  at: number;
  warning?: boolean;
  reason: string;
  object: string;
  pod?: string;
  message: string;
  count: number;
}

export interface Progress {
  criteria: { text: string; met: boolean; hint?: string }[];
  passed: boolean;
  deadline?: number;
}

export interface Picture {
  now: number;
  next?: number;
  kubernetesVersion: string;
  nodeCount: number;
  podCount: number;
  pendingCount: number;
  /** That of an hour of the nodes that have a price. */
  cost?: number;
  /** There are too many nodes for a card each: only the one in focus has its detail. */
  dense?: boolean;
  nodes?: NodeView[];
  pending?: PodView[];
  /** Counts by namespace the waiting pods that match the filter. */
  pendingIn?: Record<string, number>;
  /** The pods that are neither on a node of the cluster nor waiting for one. */
  strays: Listing<PodView>;
  refusals: Listing<{ place: Place; message: string }>;
  /** The pods that waited in a dump, and were placed as it opened. */
  placed: Listing<string>;
  moves: Listing<Move>;
  /** What the names of all nodes end in. */
  nameEnd?: string;
  plugins?: Plugin[];
  /** The manifest has a KubeSchedulerConfiguration. */
  configured?: boolean;
  events?: EventView[];
  files?: SessionFile[];
  progress?: Progress | undefined;
}

/** A field of an object. */
export interface Place {
  kind: string;
  namespace?: string;
  name: string;
  path: string;
  taint?: string;
}

/** A line of the manifest, of a file, or of the live object's YAML. Line 0 means that the field is gone. */
export interface Location {
  file?: string;
  live?: Document;
  line: number;
}

export interface Verdict {
  name: string;
  feasible: boolean;
  /** One of the decision's sentences speaks of it. */
  named?: boolean;
  scores?: Record<string, number>;
  total?: number;
  reasons?: { predicate: string; detail: string; place: Place }[];
}

export type Topic =
  | "required" | "preferred" | "nodeSelector" | "nodeAffinity" | "term" | "taints"
  | "resources" | "podAffinity" | "podAntiAffinity" | "spread";

/** A condition, or a group of them under AND or OR. */
export interface Term {
  topic?: Topic;
  operator?: "AND" | "OR";
  /** That of a node affinity term, as the reasons count them. */
  number?: number;
  text?: string;
  /** What the node has, where that decides. */
  actual?: string;
  met: boolean;
  weight?: number;
  place?: Place;
  terms?: Term[];
}

export interface Candidate {
  node: string;
  violations: number;
  victims: { pod: string; priority: number }[];
}

export interface Decision {
  pod: string;
  workload: string;
  priority: number;
  place: Place;
  /** As in the picture. */
  status: string;
  state: PodState;
  /** The one that the pod waits for, if that is not simulated. */
  scheduler?: string;
  /** The nearest groups of nodes that refuse the pod alike. */
  causes?: { nodes: string[]; count: number; reasons: string[] }[];
  /** When the scheduler decided so. If absent, this is what it would decide now. */
  at?: number;
  /** The pod's node, if it has one. */
  boundTo?: string;
  outcome: Outcome;
  node?: string;
  message?: string;
  caveats?: string[];
  why?: string[];
  nodeCount: number;
  feasible?: string[];
  /** The best nodes and the nearest misses. */
  nodes?: Verdict[];
  /** The node that the terms are judged on. */
  focus?: string;
  terms?: Term[];
  candidates?: Candidate[];
}

export interface Fix {
  summary: string;
  /** How many replicas it places, and whom it evicts. */
  effect: string;
  command: string;
}

export type Status = "passed" | "failed" | "incomplete";

export interface Finding {
  id: string;
  severity: "error" | "warning" | "unjudged";
  cause: string;
  workload?: string;
  summary: string;
  old?: boolean;
  /** It does not happen in every draw. `seed` is that of one in which it does. */
  lucky?: boolean;
  seed?: number;
  place?: Place;
  fixes?: Fix[];
  story?: string[];
}

export interface Findings {
  status: Status;
  checks: { name: string; status: Status; cases: number }[];
  findings?: Finding[];
  mended?: Finding[];
  /** What the checks did not see of the cluster. */
  omissions?: string[];
}

export interface Advice {
  fixes?: Fix[];
  warnings?: string[];
}

/** The nodes on which every Pending pod runs, or why there are none. */
export interface Order {
  command?: string;
  refusals?: string[];
}

/** How an expectation has fared, with its counterexample as a workspace. */
export interface Attempt extends TestResult {
  workspace?: Workspace & { podfit: number };
}

export interface Lesson {
  name: string;
  title: string;
  body: string;
  goal: string;
  hints: string[];
  solution: string;
  timeLimit?: number;
}

export interface Catalog {
  lessons: Lesson[];
  versions: string[];
}
