// The saved form of a playground. It holds only what a person typed or clicked, never
// what the engine made of it, so it opens under any later engine. docs/playground.md specifies it.

/** One change made in an editor: the first occurrence of `from` becomes `to`. */
export interface Edit {
  from: string;
  to: string;
}

export type Step = { run: string; edits?: Edit[] } | { advance: number } | { write: string; text: string };

export interface Workspace {
  podfit: 1;
  /** The objects that the cluster starts with. A lesson brings its own. */
  manifest: string;
  lesson?: string;
  kubernetesVersion?: string;
  steps: Step[];
  /** The pod whose decision is shown, as NAMESPACE/NAME. */
  pod?: string | undefined;
}

export class FormatError extends Error {
  constructor(readonly kind: "damaged" | "newer") {
    super(`${kind} workspace`);
  }
}

const linkPrefix = "v1.";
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

function readStep(value: unknown): Step {
  const { run, edits, advance, write, text: content } = record(value);
  if (typeof advance === "number" && Number.isFinite(advance) && advance >= 0) return { advance };
  if (write !== undefined) return { write: text(write), text: text(content) };
  if (edits === undefined) return { run: text(run) };
  return { run: text(run), edits: list(edits).map(record).map(({ from, to }) => ({ from: text(from), to: text(to) })) };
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
  if (saved.podfit !== 1) throw new FormatError(typeof saved.podfit === "number" && saved.podfit > 1 ? "newer" : "damaged");
  const workspace: Workspace = { podfit: 1, manifest: text(saved.manifest ?? ""), steps: list(saved.steps ?? []).map(readStep) };
  for (const key of ["lesson", "kubernetesVersion", "pod"] as const) {
    if (saved[key] !== undefined) workspace[key] = text(saved[key]);
  }
  return workspace;
}

/** Returns the URL fragment, without "#", that holds a workspace. */
export async function pack(workspace: Workspace): Promise<string> {
  const packed = new Blob([JSON.stringify(workspace)]).stream().pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const binary = Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
  return linkPrefix + btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(fragment: string): Promise<Workspace> {
  if (!fragment.startsWith(linkPrefix)) throw new FormatError(/^v[1-9]\d*\./.test(fragment) ? "newer" : "damaged");
  let json: string;
  try {
    const binary = atob(fragment.slice(linkPrefix.length).replaceAll("-", "+").replaceAll("_", "/"));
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
