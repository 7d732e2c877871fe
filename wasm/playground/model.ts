// What the engine tells the page: the JSON of wasm/internal/playground.
// Times are seconds since the cluster started. Go leaves empty lists out.
import type { Outcome, Problem, TestResult } from "../src/types.js";
import type { Workspace } from "./workspace.js";

export interface Chunk {
  text: string;
  stderr?: boolean;
}

/** What one step printed. */
export interface Output {
  chunks?: Chunk[];
  status?: number;
  /** Set if the step was not carried out, because it needs this text edited first. */
  edit?: Document;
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

export type PodState = "Running" | "Terminating" | "Pending" | "Nominated" | "Gated" | "Succeeded" | "Failed";

export interface PodView {
  /** NAMESPACE/NAME */
  pod: string;
  workload: string;
  state: PodState;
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
  criteria: { text: string; met: boolean }[];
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
}

/** A line of the manifest, of a file, or of the live object's YAML. */
export interface Location {
  file?: string;
  live?: Document;
  line: number;
}

export interface Verdict {
  name: string;
  feasible: boolean;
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
  command: string;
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
  workspace?: Workspace;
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
