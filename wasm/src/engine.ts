import { messageOf, PodfitError } from "./error.js";
import { type FromWorker, protocol, type Response, type Spawn, type Thread } from "./protocol.js";
import type { Question } from "./rules.js";
import type { Problem } from "./types.js";

type Answerer = (question: Question) => unknown[];

interface Call {
  request: string;
  answer: Answerer | undefined;
  /** What the answerer threw. */
  thrown?: ErrorOptions;
  resolve(response: Response): void;
  reject(error: PodfitError): void;
}

export interface Answer<T> {
  result: T;
  warnings: Problem[];
}

/** The Go program in a worker, which starts on the first call and again after it was lost. */
export class Engine {
  /** Goes up whenever the worker, and so all that it held, is lost. */
  generation = 0;

  readonly #compile: () => Promise<WebAssembly.Module>;
  readonly #spawn: Spawn;
  #module: Promise<WebAssembly.Module> | undefined;
  #thread: Thread | undefined;
  /** The first is the one under way. */
  #calls: Call[] = [];

  constructor(compile: () => Promise<WebAssembly.Module>, spawn: Spawn) {
    this.#compile = compile;
    this.#spawn = spawn;
  }

  /** `answer` replies to the questions that the engine has on the way. */
  async call<T>(method: string, params: object = {}, answer?: Answerer): Promise<Answer<T>> {
    const { result, warnings = [] } = await new Promise<Response>((resolve, reject) => {
      const request = stringify({ protocol, method, params });
      if (this.#calls.push({ request, answer, resolve, reject }) === 1) void this.#send();
    });
    return { result: result as T, warnings };
  }

  /** Ends the worker, and rejects every call that waits for it. */
  stop(error = new PodfitError("podfit was stopped")): void {
    this.generation++;
    this.#thread?.terminate();
    this.#thread = undefined;
    for (const call of this.#calls.splice(0)) call.reject(error);
  }

  async #send(): Promise<void> {
    const generation = this.generation;
    const loading = (this.#module ??= this.#compile());
    try {
      const module = await loading;
      if (generation !== this.generation) return;
      const call = this.#calls[0];
      if (!this.#thread) {
        this.#thread = this.#spawn((message) => {
          if (generation === this.generation) this.#receive(message);
        });
        this.#thread.post({ module });
      }
      this.#thread.keepAlive(call !== undefined);
      if (call) this.#thread.post({ request: call.request });
    } catch (cause) {
      if (this.#module === loading) this.#module = undefined; // so that the next call tries again
      if (generation === this.generation) this.stop(new PodfitError(`cannot load podfit: ${messageOf(cause)}`, [], { cause }));
    }
  }

  #receive(message: FromWorker): void {
    if ("fatal" in message) {
      this.stop(new PodfitError(`podfit's worker ended: ${message.fatal}`));
      return;
    }
    const [call, thread, response] = [this.#calls[0], this.#thread, JSON.parse(message.response) as Response];
    if (call && response.question) {
      thread?.post({ request: reply(call, response.question) });
      return;
    }
    this.#calls.shift();
    if (response.error) call?.reject(new PodfitError(response.error.message, response.error.problems, call.thrown));
    else call?.resolve(response);
    if (this.#calls.length > 0) void this.#send();
    else this.#thread?.keepAlive(false);
  }
}

function reply(call: Call, question: Question): string {
  try {
    return JSON.stringify({ answers: call.answer?.(question) });
  } catch (cause) {
    call.thrown = { cause };
    return JSON.stringify({ error: messageOf(cause) });
  }
}

export function stringify(value: object): string {
  try {
    return JSON.stringify(value);
  } catch (cause) {
    throw new PodfitError(`the arguments are not plain data: ${messageOf(cause)}`, [], { cause });
  }
}
