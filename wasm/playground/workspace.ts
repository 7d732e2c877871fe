// The saved form of a playground. It holds only what a person typed or clicked, never
// what the engine made of it, so it opens under any later engine. docs/playground.md specifies it.
import { hasRules, isSound, noRules, type Rules, type Test, testKinds } from "./rules.js";

/** One change made in an editor: the first occurrence of `from` becomes `to`. */
export interface Edit {
  from: string;
  to: string;
  /** When it was saved, in seconds since its step began. */
  at?: number;
}

/** How far a script has got: the simple commands that it has begun, and the seconds that it has taken. */
export interface Position {
  commands: number;
  seconds: number;
}

export interface Script {
  run: string;
  edits?: Edit[] | undefined;
  /** Where it was interrupted or, while it runs, where it is. */
  stop?: Position | undefined;
}

export type Step = Script | { advance: number } | { write: string; text: string };

export interface Workspace {
  /** The objects that the cluster starts with. A lesson brings its own. */
  manifest: string;
  lesson?: string;
  kubernetesVersion?: string;
  /** That of Kubernetes' lots. */
  seed?: number;
  rules?: Rules;
  steps: Step[];
  /** The pod whose decision is shown, as NAMESPACE/NAME, and the workload to follow if it goes. */
  pod?: string | undefined;
  workload?: string | undefined;
  node?: string | undefined;
}

export class FormatError extends Error {
  constructor(readonly kind: "damaged" | "newer") {
    super(`${kind} workspace`);
  }
}

const newestVersion = 2;
/** A short link can unpack into gigabytes. */
const maxUnpackedBytes = 256 << 20;

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function damaged(): never {
  throw new FormatError("damaged");
}

const text = (value: unknown) => (typeof value === "string" ? value : damaged());
const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : damaged());
const record = (value: unknown) => (isRecord(value) ? value : damaged());
const amount = (value: unknown) => (typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : damaged());
const whole = (value: unknown) => (Number.isSafeInteger(value) ? amount(value) : damaged());

function readStep(value: unknown): Step {
  const { run, edits, stop, advance, write, text: content } = record(value);
  if (typeof advance === "number") return { advance: amount(advance) };
  if (write !== undefined) return { write: text(write), text: text(content) };
  const script: Script = { run: text(run) };
  if (edits !== undefined) script.edits = list(edits).map(record).map(({ from, to, at }) => ({ from: text(from), to: text(to), ...(at !== undefined && { at: amount(at) }) }));
  if (stop !== undefined) script.stop = { commands: whole(record(stop).commands), seconds: amount(record(stop).seconds) };
  return script;
}

function readTest(value: unknown, depth = 0): Test {
  const { kind, tests = [], name = "", value: wanted = "", least = 0 } = record(value);
  return {
    kind: testKinds.find((known) => known === kind && depth < 50) ?? damaged(),
    tests: list(tests).map((part) => readTest(part, depth + 1)), name: text(name), value: text(wanted), least: whole(least),
  };
}

function readRules(value: unknown): Rules {
  const { disabled, weights, strategy, predicates, scorers } = { ...noRules, ...record(value) } as Record<string, unknown>;
  const rules: Rules = {
    disabled: list(disabled).map(text),
    weights: Object.fromEntries(Object.entries(record(weights)).map(([name, weight]) => [name, whole(weight)])),
    strategy: strategy === "" || strategy === "MostAllocated" ? strategy : damaged(),
    predicates: list(predicates).map(record).map(({ name, test }) => ({ name: text(name), test: readTest(test) })),
    scorers: list(scorers).map(record).map(({ name, weight, parts }) => ({
      name: text(name), weight: whole(weight), parts: list(parts).map(record).map((part) => ({ weight: whole(part.weight), test: readTest(part.test) })),
    })),
  };
  return isSound(rules) ? rules : damaged();
}

/** Reads a saved workspace. Fields that it does not know are ignored. */
export function parseWorkspace(json: string): Workspace {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    damaged();
  }
  const saved = record(value);
  if (saved.podfit !== 1 && saved.podfit !== newestVersion) throw new FormatError(typeof saved.podfit === "number" && saved.podfit > newestVersion ? "newer" : "damaged");
  const workspace: Workspace = { manifest: text(saved.manifest ?? ""), steps: list(saved.steps ?? []).map(readStep) };
  for (const key of ["lesson", "kubernetesVersion", "pod", "workload", "node"] as const) {
    if (saved[key] !== undefined) workspace[key] = text(saved[key]);
  }
  if (saved.seed !== undefined) workspace.seed = whole(saved.seed);
  if (saved.rules !== undefined) workspace.rules = readRules(saved.rules);
  return workspace;
}

/** Returns a workspace as it is saved: in the oldest version that says all of it, so that more pages can open it. */
export function versioned({ rules, ...workspace }: Workspace): Workspace & { podfit: number } {
  if (rules && hasRules(rules)) return { podfit: newestVersion, ...workspace, rules };
  const isPaced = workspace.steps.some((step) => "run" in step && (step.stop ?? step.edits?.some((edit) => edit.at)));
  return { podfit: isPaced || workspace.seed ? newestVersion : 1, ...workspace };
}

/** Returns the URL fragment, without "#", that holds a workspace. */
export async function pack(workspace: Workspace): Promise<string> {
  const saved = versioned(workspace);
  const packed = new Blob([JSON.stringify(saved)]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return `v${saved.podfit}.` + btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(fragment: string): Promise<Workspace> {
  const [prefix, version] = /^v([1-9]\d*)\./.exec(fragment) ?? damaged();
  if (Number(version) > newestVersion) throw new FormatError("newer");
  let json: string;
  try {
    const binary = atob(fragment.slice(prefix.length).replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(binary, (char) => char.charCodeAt(0));
    json = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limiter())).text();
  } catch {
    damaged();
  }
  return parseWorkspace(json);
}

function limiter(): TransformStream<Uint8Array, Uint8Array> {
  let room = maxUnpackedBytes;
  return new TransformStream({
    transform(chunk, stream) {
      room -= chunk.length;
      if (room < 0) damaged();
      stream.enqueue(chunk);
    },
  });
}

/**
 * Returns the edit that turns one text into another: the lines that changed, with just enough
 * around them to find them. Lines far away, such as a resourceVersion, may then differ at a replay.
 */
export function editBetween(before: string, after: string): Edit {
  const old = before.split(/(?<=\n)/);
  const now = after.split(/(?<=\n)/);
  const most = Math.min(old.length, now.length);
  let head = 0;
  let tail = 0;
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const cut = (lines: string[]) => lines.slice(head, lines.length - tail).join("");
  const found = () => cut(old) !== "" && before.indexOf(cut(old)) === old.slice(0, head).join("").length;
  while (head + tail > 0 && !found()) {
    if (head > 0) head--;
    else tail--;
  }
  return { from: cut(old), to: cut(now) };
}
