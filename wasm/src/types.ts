// The results are the documents that `podfit … -o json` prints. An optional field is absent when empty.

/** YAML or JSON manifests, or a cluster dump. Later objects replace their namesakes. */
export type Input = string | readonly InputFile[];

export interface InputFile {
  /** Stands in positions. */
  name: string;
  text: string;
}

export interface InitializeOptions {
  /** The compiled `podfit.wasm`, or where it is: a URL in a browser, a path or `file:` URL in Node. */
  wasm?: string | URL | WebAssembly.Module;
  /** The same for `podfit-devices.wasm`, which takes over when a call first needs the device allocator. */
  devicesWasm?: string | URL | WebAssembly.Module;
  /** Has it take over now. */
  devices?: boolean;
}

export type Platform = "upstream" | "eks" | "gke" | "aks" | "openshift";

export interface Options {
  /** The version to follow, such as "1.34". The default is the nodes' newest. */
  kubernetesVersion?: string;
  /** Whose admission to follow. The default is the one that the nodes show. */
  platform?: Platform;
  /** The namespace of objects that name none, and the only one to report on. */
  namespace?: string;
  /** Pools of nodes to add, each as the command's `--nodes` takes it. */
  nodes?: readonly string[];
  /** A table of instance types and prices, as the command's `--instance-types` takes it. It is CSV unless its name says YAML. */
  instanceTypes?: InputFile;
  /** Called with each warning about the input, which the command writes to standard error. */
  onWarning?: (warning: Problem) => void;
}

export interface ExplainOptions extends Options {
  /** Each is `NAME`, `NAMESPACE/NAME` or a workload's `KIND/NAME`. The default is every unbound pod. */
  pods?: readonly string[];
}

export interface CapacityOptions extends Options {
  /** Stop counting here. */
  limit?: number;
}

export interface CheckOptions extends Options {
  /** The default is all of them but "upgrade". */
  only?: readonly CheckName[];
  /** A label selector for the pods that count. */
  selector?: string;
  /** Also fail on a warning, and on what could not be judged. */
  strict?: boolean;
  /** In how many ways to draw Kubernetes' lots. 1 is the documented draw alone. */
  draws?: number;
  /** Play only the draw with this seed, which a finding names. */
  seed?: number;
  /** Also fail if a loss or a drain leaves a workload fewer replicas than this count, or percentage such as "50%". */
  minAvailable?: number | `${number}%`;
  /** The only pool to upgrade. */
  pool?: string;
  /** How many new nodes an upgrade adds ahead of their drains. The default is 1. */
  surge?: number;
  /** The YAML that accepts known findings, each by its id and with a reason. */
  accept?: Input;
  /** The formats to write the answer in as well. They come back in `reports`. */
  formats?: readonly Format[];
}

/** As the command's `-o`. "accept" gives the entries that would accept what fails. */
export type Format = "text" | "json" | "sarif" | "junit" | "markdown" | "accept";

export interface SessionOptions extends Options {
  /** The text of the files in the working directory, by name. */
  files?: Readonly<Record<string, string>>;
  /** Draws Kubernetes' lots with this number, to replay a finding. */
  seed?: number;
}

export interface ClusterOptions extends Options {
  /** These join those of every profile. */
  predicates?: readonly Predicate[];
  scorers?: readonly Scorer[];
  /** Built-in plugins to switch off, such as "NodeAffinity" or "DefaultPreemption". Your rules may still name them. */
  disable?: readonly string[];
}

/** API objects, or their YAML or JSON. */
export type Objects = string | KubernetesObject | readonly KubernetesObject[];

/** A rule that a node must pass: the name of a built-in one, a function, or a combination. */
export type Predicate =
  | string
  | {
      name: string;
      /** Gives true if the pod fits, and else false or the reason. It must depend on its arguments alone, and leave them alone. */
      fits: (pod: KubernetesObject, node: NodeView) => boolean | string;
      /** Promises that it reads neither `pods` nor `requested`, which makes it cheaper. */
      ignoresPods?: boolean;
    }
  | { name: string; all: readonly Predicate[] }
  | { name: string; any: readonly Predicate[] }
  | { name: string; not: Predicate };

/** A rule that ranks the nodes that pass. With neither `score` nor `blend` it is a built-in one. The weight is a whole number, by default 1 or the built-in one's. */
export type Scorer =
  | string
  | {
      name: string;
      weight?: number;
      /** Gives a number from 0 to 100, which is rounded. */
      score?: (pod: KubernetesObject, node: NodeView) => number;
      ignoresPods?: boolean;
      /** The weighted mean of these. */
      blend?: readonly Scorer[];
    };

/** A node and its pods. In preemption it shows the node as it would be. */
export interface NodeView {
  readonly name: string;
  readonly object: KubernetesObject;
  readonly pods: readonly KubernetesObject[];
  /** How much of a resource it offers: cpu in millicores, anything else in whole units. */
  allocatable(resource: string): number;
  /** How much its pods request, in the same units. For "pods" that is their number. */
  requested(resource: string): number;
}

export interface Requirement {
  key: string;
  operator: string;
  values?: readonly string[];
}

export interface NodeSelectorTerm {
  matchExpressions?: readonly Requirement[];
  matchFields?: readonly Requirement[];
}

export interface LabelSelector {
  matchLabels?: Readonly<Record<string, string>>;
  matchExpressions?: readonly Requirement[];
}

export interface PodAffinityTerm {
  topologyKey: string;
  labelSelector?: LabelSelector;
  namespaces?: readonly string[];
  namespaceSelector?: LabelSelector;
  matchLabelKeys?: readonly string[];
  mismatchLabelKeys?: readonly string[];
}

export interface TermOptions {
  /** The pod that has the term, for its namespace and its labels. The default is the pod that is asked about. */
  owner?: KubernetesObject;
  /** The labels of namespaces, by name. */
  namespaces?: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** `NAME` or `NAMESPACE/NAME` of one of the cluster's pods, or a pod, which need not be in the cluster. */
export type PodRef = string | KubernetesObject;

/** A cluster that lives between calls. A call that rejects has changed nothing. */
export interface Cluster {
  /** Admits the objects and adds them, each in place of its namesake. A workload gets its pods. */
  add(objects: Objects): Promise<void>;
  /** Removes the objects' namesakes. The pods of a removed node stay, but count for nothing. */
  remove(objects: Objects): Promise<void>;
  /** Gives the objects of a kind, named as kubectl takes it, in one namespace or in all. */
  list<T = KubernetesObject>(kind: string, namespace?: string): Promise<T[]>;
  /** Gives an independent copy with the same rules, whatever the size. Free it when you are done. */
  fork(): Promise<Cluster>;
  /** Says where a pod would go, and changes nothing. A bound pod is judged as if it were created anew. */
  schedule(pod: PodRef): Promise<Decision>;
  /** The same, with `nodes`, `tied` and `why`. */
  explain(pod: PodRef): Promise<Decision>;
  /** Puts a pod on a node if it fits there, or without one carries out `schedule`. If it gets no node, nothing changes. */
  place(pod: PodRef, node?: string): Promise<Decision>;
  /** Places the waiting pods in queue order. */
  scheduleAll(): Promise<Decision[]>;
  /** Names the pods that must run elsewhere if the node goes: all but those of DaemonSets, static ones and terminating ones. */
  movable(node: string): Promise<string[]>;
  /** Takes pods off their nodes, and puts them in the queue. */
  unbind(...pods: PodRef[]): Promise<void>;
  /** Unbinds a pod unless its disruption budget forbids that, as the eviction API would. */
  evict(pod: PodRef): Promise<{ evicted: boolean; message?: string }>;
  /** Adds a node like one of the cluster or like a template, with its volume limits and its DaemonSet pods. */
  addNode(name: string, model: string | KubernetesObject): Promise<void>;
  /** Loses nodes, and names the pods that then wait. */
  failNode(...names: string[]): Promise<string[]>;
  failZone(zone: string): Promise<string[]>;
  /** Frees the cluster, but not its forks. */
  free(): Promise<void>;
}

/** A place in the input. Lines and columns count from 1. */
export interface Position {
  file?: string;
  line?: number;
  column?: number;
}

/** An error in the input, or a warning about it. */
export interface Problem extends Position {
  /** Like "Pod default/web". */
  object?: string;
  /** Like "spec.containers[0].name". */
  field?: string;
  message: string;
}

/** A likely mistake in a workload's rules. */
export interface Warning extends Problem {
  /** Such as "typo" or "undrawn-toleration". */
  kind?: string;
}

/** An API object, as kubectl prints it with `-o json`. */
export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; [field: string]: unknown };
  [field: string]: unknown;
}

/** The answer of `schedule` and `explain`. */
export interface Decisions {
  decisions: Decision[];
  warnings?: Warning[];
  /** What a quota or a kubelet keeps from existing. Those pods have no decision. */
  refused?: Problem[];
  /** The version whose behaviour was followed. */
  kubernetesVersion: string;
  platform: Platform;
  /** Counts by kind the objects that do not bear on scheduling. */
  skipped?: Record<string, number>;
  /** Counts the last decisions, which have no `why` and no `fixes` because there were too many. */
  unadvised?: number;
}

export type Outcome = "Scheduled" | "Preempts" | "Pending" | "Gated";

export interface Decision {
  /** NAMESPACE/NAME */
  pod: string;
  outcome: Outcome;
  /** What the answer depends on that is not modelled. */
  caveats?: string[];
  /** The node chosen or, for Preempts, nominated. */
  node?: string;
  /** Every node with the top score, if there are several. Only from `explain`. */
  tied?: string[];
  victims?: string[];
  /** kube-scheduler's text, for every outcome but Scheduled. */
  message?: string;
  /** Like "Deployment default/web", for a pod that was expanded from one. */
  workload?: string;
  source?: Position;
  /** Only from `explain`. */
  nodes?: Verdict[];
  /** Only from `explain`. */
  why?: Explanation;
  /** For a Pending pod, the least invasive first. Only from `explain`. */
  fixes?: Fix[];
  /** For a Pending pod, if any pool grows: the pool whose new node it waits for, or why none can take it. */
  growth?: { pool?: string; refusals?: PoolRefusal[] };
}

/** How one node fares for one pod. */
export interface Verdict {
  name: string;
  feasible: boolean;
  /** Weighted, by plugin. Absent if there was no choice to make. */
  scores?: Record<string, number>;
  total?: number;
  /** Every rule that fails, not just the first. */
  reasons?: Reason[];
}

export interface Reason {
  predicate: string;
  detail: string;
  /** In kube-scheduler's words. */
  message: string;
  /** No eviction could cure it. */
  unresolvable?: boolean;
}

export interface Explanation {
  /** Why this node, why a preference lost, why these victims. */
  summary?: string[];
  runnerUp?: string;
  /** The scorers that tell the chosen node from the runner-up. */
  margins?: { scorer: string; chosen: number; runnerUp: number }[];
  /** The nodes that refuse the pod, by cause, the nearest miss first. */
  groups?: { count: number; nodes: string[]; reasons: Reason[] }[];
}

/** Changes that were tried on a copy of the cluster, and worked. */
export interface Fix {
  summary: string;
  changes: { kind: string; summary: string }[];
  /** Each is new, or replaces its namesake in the input. */
  objects: KubernetesObject[];
  /** Shell lines that make the changes. They also work in a session. */
  commands: string[];
  node?: string;
  victims?: string[];
  /** How many replicas wait, if more than one, and how many of them then run. */
  waiting?: number;
  placed?: number;
  /** What it does to the whole workload, of any kind, once it has rolled out. If it `varies`, luck decides among the victims. */
  effect?: { waiting: number; placed: number; restarted: number; evicted?: string[]; varies?: boolean };
}

/** The answer of `capacity`. */
export interface Capacity {
  fits: number;
  /** Like "Deployment default/web". */
  subject: string;
  /** Its pods that already have a node, which `fits` does not count. */
  existing: number;
  /** Counting stopped at the limit. */
  atLeast?: boolean;
  nodes: { name: string; fits: number }[];
  /** The further copies that fit on new nodes, by pool, and why no pool takes one more. */
  newNodes?: { name: string; fits: number }[];
  refusals?: PoolRefusal[];
  /** What stops the next copy. */
  next?: { outcome: Outcome; message: string; victims?: string[]; why: Explanation };
  caveats?: string[];
  kubernetesVersion: string;
  platform: Platform;
}

export type CheckName = "fits" | "node-loss" | "zone-loss" | "drain" | "rollout" | "upgrade";

/** "incomplete" means that nothing is known to fail, but the answer rests on something guessed, skipped or unread. */
export type Status = "passed" | "failed" | "incomplete";

/** The answer of `check` and `diff`. */
export interface Checks {
  /** The gate's verdict. It is "failed" when the command would exit with 1. */
  status: Status;
  checks: CheckResult[];
  /** Each id once, those that count first. */
  findings: Finding[];
  /** The findings that the change does away with. Only from `diff`. */
  mended?: Finding[];
  /** The text of each format that was asked for. */
  reports?: Partial<Record<Format, string>>;
  warnings?: Warning[];
  kubernetesVersion: string;
  platform: Platform;
}

export interface CheckResult {
  name: CheckName;
  /** True for an incomplete check too. */
  passed: boolean;
  status: Status;
  /** How many workloads, nodes or zones were tried. */
  cases: number;
  /** In how many ways Kubernetes' lots were drawn. */
  draws?: number;
  /** The fewest ready replicas that each workload has during an upgrade. */
  lows?: { workload: string; ready: number; fewest: number }[];
  /** The cases that fail, the smallest first. */
  failing?: string[];
  counterexample?: {
    case: string;
    summary: string;
    pods?: { pod: string; message: string }[];
    /** The pod that `why` is about. */
    explained?: string;
    why?: Explanation;
    fixes?: Fix[];
    /** Replays the failure in a session on the same input. */
    script: string;
  };
  notes?: { message: string; pods?: string[] }[];
}

/** One cause for which one workload fails a check, is at risk, or could not be judged. */
export interface Finding {
  /** The same from run to run, and under unrelated changes. */
  id: string;
  /** Empty for an entry of `accept` that matches nothing. */
  check: CheckName | "";
  /** All the checks that have it, if there are several. */
  checks?: CheckName[];
  severity: "error" | "warning" | "unjudged";
  /** A word such as "pending" or "budget". */
  cause: string;
  /** Like "Deployment default/web". Empty for a finding about the whole input. */
  workload: string;
  summary: string;
  source: Position;
  /** It was there before the change, and is no worse. It fails nothing. */
  old?: boolean;
  /** The reason for which it is accepted. It fails nothing. */
  accepted?: string;
  /** Those of the check in which it happens. `pods`, `why`, `fixes` and `script` tell of the first. */
  cases?: string[];
  /** In how many of its check's draws it happens, and the seed of the first, which is absent for the documented draw. */
  draws?: number;
  seed?: number;
  pods?: { pod: string; message: string }[];
  /** The pod that `why` is about. */
  explained?: string;
  why?: Explanation;
  fixes: Fix[];
  /** Replays it in a session on the same input, with the same seed. */
  script?: string;
}

export interface Output {
  stdout: string;
  stderr: string;
}

/** A simulated cluster with the shell of `podfit run`. Its clock moves only when told to. */
export interface Session {
  /** Runs a script. Variables and files last until the next. A script that fails still resolves, with its exit status. */
  run(script: string): Promise<Output & { status: number }>;
  /** Moves the clock. The output is that of background jobs. */
  advance(seconds: number): Promise<Output>;
  now(): Promise<Date>;
  /** Returns the objects of a kind, named as kubectl takes it, in one namespace or in all. */
  list<T = KubernetesObject>(kind: string, namespace?: string): Promise<T[]>;
  /** Returns the events, the oldest first. */
  events(): Promise<KubernetesEvent[]>;
  /** Frees the cluster. */
  close(): Promise<void>;
}

export interface KubernetesEvent extends KubernetesObject {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  involvedObject: { kind: string; name: string; namespace?: string };
  count: number;
  lastTimestamp: string;
}

export interface PlanOptions extends Options {
  /** The checks that the planned cluster must also pass. */
  survives?: readonly Exclude<CheckName, "upgrade">[];
  /** How much of the CPU and the memory must stay free. */
  headroom?: `${number}%`;
  /** Remove no node. */
  addOnly?: boolean;
  draws?: number;
  /** Multiplies the search's budget. */
  effort?: number;
}

/** Why a pool has no new node for a pod. */
export interface PoolRefusal {
  pool: string;
  reason: string;
}

/** The answer of `plan`. Costs are those of an hour of all the nodes that have a price. */
export interface Plan {
  /** "failed" if no plan was found. */
  status: Status;
  cost: number;
  /** No packing of the pods could cost less. */
  lowerBound: number;
  costBefore: number;
  pools: { name: string; add: number; addIn?: Record<string, number>; remove: number; nodes: number; price: number }[];
  /** The Nodes to add, and then their CSINodes and ResourceSlices. */
  objects: KubernetesObject[];
  steps: { action: "cordon" | "add" | "drain" | "delete"; nodes: string[]; command?: string }[];
  /** What holds each priced node that stays. */
  kept?: { node: string; reason: string }[];
  /** What each of `survives`, and then `headroom`, adds to the cost. */
  premiums?: { name: string; cost: number }[];
  /** The rule or request that costs the most. */
  costliest?: { name: string; cost: number };
  /** Why there is no plan. */
  obstacle?: string;
  unplaced?: { pod: string; more?: number; refusals: PoolRefusal[] | null }[];
  caveats?: string[];
  /** The search used all of its budget. */
  outOfEffort?: boolean;
  kubernetesVersion: string;
  platform: Platform;
}

/** What some nodes offer, and what is requested of that: millicores of cpu, and whole units of all else. */
export interface Load {
  name: string;
  nodes: number;
  requested: Record<string, number>;
  allocatable: Record<string, number>;
  cost?: number;
}

/** The answer of `usage`. */
export interface Usage {
  total: Load;
  pools: Load[];
  zones: Load[];
  namespaces: Load[];
  /** Free room that no pod of the cluster can use, for lack of something beside it. */
  stranded: { resource: string; amount: number; lacking: string; nodes: string[] }[];
  /** The largest pods that still fit each pool. */
  largest: { pool: string; node: string; cpu: number; memory: number; taints?: string[] }[];
  /** The pods without a node, which are in none of the sums. */
  pending: number;
  caveats?: string[];
  kubernetesVersion: string;
  platform: Platform;
}

/** What is expected of each workload, which is named as in "deployment/web". The values are those of the command's flags. */
export type Expectations = Record<string, {
  schedules?: true;
  "only-on"?: string | readonly string[];
  "never-beside"?: string | readonly string[];
  "spread-over"?: number | string | readonly (number | string)[];
  "never-preempted-by"?: string | readonly string[];
  survives?: Survivable | readonly Survivable[];
  "min-ready"?: number;
  "leaves-tainted"?: string | readonly string[];
}>;

type Survivable = Exclude<CheckName, "fits" | "upgrade">;

export interface TestOptions extends Options {
  /** How many clusters to try for each expectation. */
  runs?: number;
  /** The seed of the first. */
  seed?: number;
  draws?: number;
  /** Also count the failures that more room would mend. */
  full?: boolean;
}

/** The answer of `test`. */
export interface Test {
  passed: boolean;
  status: Status;
  expectations: TestResult[];
  /** The first of theirs. */
  counterexample?: Counterexample;
  kubernetesVersion: string;
  platform: Platform;
}

export interface TestResult {
  workload: string;
  /** As the command's flag is written, and in a sentence. */
  expectation: string;
  claim: string;
  status: Status;
  /** How many clusters were tried, and how many put it to the test. With none it fails, and `widen` says what would. */
  runs: number;
  judged: number;
  widen?: string;
  caveats?: string[];
  counterexample?: Counterexample;
}

/** The smallest cluster that was found to break an expectation. */
export interface Counterexample {
  seed: number;
  /** The seed under which a session replays the script. */
  draw: number;
  summary: string;
  why?: string[];
  pod?: string;
  objects: KubernetesObject[];
  /** YAML of the nodes and the other pods, less so many `omitted`. */
  brief: string;
  omitted?: number;
  script?: string;
  /** A change with which the same search finds nothing. */
  fix?: { summary: string; objects: KubernetesObject[]; patch: string };
}
