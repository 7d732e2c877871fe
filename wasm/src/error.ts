import type { Problem } from "./types.js";

/** What every call rejects with. */
export class PodfitError extends Error {
  override readonly name = "PodfitError";

  /** Each fault in the input, with its place. Empty if the input was not at fault. */
  readonly problems: Problem[];

  constructor(message: string, problems: Problem[] = [], options?: ErrorOptions) {
    super(message, options);
    this.problems = problems;
  }
}

export function messageOf(error: unknown): string {
  try {
    return error instanceof Error ? error.message : String(error);
  } catch {
    return "a value that has no text";
  }
}
