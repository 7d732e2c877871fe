import type { Question } from "./rules.js";
import type { Problem } from "./types.js";

/** Must equal `bridge.Protocol`. It catches a script and a binary from different releases. */
export const protocol = 4;

/** A worker gets the module first, and then one request at a time. */
export type ToWorker = { module: WebAssembly.Module } | { request: string };

/** A worker answers requests in order. After `fatal` it answers no more. */
export type FromWorker = { response: string } | { fatal: string };

export interface Response {
  result?: unknown;
  warnings?: Problem[];
  /** The request waits for a reply to this, which is sent as the next request. */
  question?: Question;
  /** The request was not answered, because it needs the engine that has the device allocator. */
  needsDevices?: boolean;
  error?: { message: string; problems?: Problem[] };
}

/** A worker, as the browser or Node provides it. */
export interface Thread {
  post(message: ToWorker): void;
  /** Says whether the thread should keep the process running. */
  keepAlive(busy: boolean): void;
  terminate(): void;
}

export type Spawn = (receive: (message: FromWorker) => void) => Thread;
