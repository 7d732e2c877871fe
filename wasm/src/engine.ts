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
  /** Is set if the call may change what the worker holds. It then gets the request, and each reply to a question. */
  sent?: string[] | undefined;
  isOfPlayground?: boolean;
  /** The replies to give, if the call is being replayed. */
  replies?: string[];
  resolve(response: Response): void;
  reject(error: PodfitError): void;
}

export interface Answer<T> {
  result: T;
  warnings: Problem[];
}

const changesState = /^(session\.(create|close|run|advance)|cluster\.(?!list|movable|schedule$|explain)\w+)$/;

/** What a call of the playground's rejects with when the second engine has taken over. Its workspace is to be opened again. */
export class HandedOver extends PodfitError {}

/** How many characters of history are kept. */
const longestHistory = 64 << 20;

/**
 * The Go program in a worker, which starts on the first call and again after it was lost.
 *
 * There are two builds of it. The first lacks the device allocator, which weighs as much as all the rest, and the searches.
 * When a call needs those, the second takes over for good: it is told again all that changed the first one's state, and then gets the call.
 */
export class Engine {
  /** Goes up whenever the worker, and so all that it held, is lost. */
  generation = 0;

  readonly #compile: (devices: boolean) => Promise<WebAssembly.Module>;
  readonly #spawn: Spawn;
  #module: Promise<WebAssembly.Module> | undefined;
  #thread: Thread | undefined;
  /** The first is the one under way. */
  #calls: Call[] = [];
  #devices = false;
  /** What was sent to the first build for each call that changed its state. It is undefined once that is too much to keep. */
  #history: string[][] | undefined = [];
  #historyLength = 0;

  constructor(compile: (devices: boolean) => Promise<WebAssembly.Module>, spawn: Spawn) {
    this.#compile = compile;
    this.#spawn = spawn;
  }

  /** `answer` replies to the questions that the engine has on the way. */
  async call<T>(method: string, params: object = {}, answer?: Answerer): Promise<Answer<T>> {
    const { result, warnings = [] } = await new Promise<Response>((resolve, reject) => {
      const request = stringify({ protocol, method, params });
      if (this.#calls.push({ request, answer, resolve, reject, isOfPlayground: method.startsWith("playground."), sent: changesState.test(method) ? [] : undefined }) === 1) void this.#send();
    });
    return { result: result as T, warnings };
  }

  /** Ends the worker, and rejects every call that waits for it. */
  stop(error = new PodfitError("podfit was stopped")): void {
    this.generation++;
    this.#thread?.terminate();
    this.#thread = undefined;
    [this.#history, this.#historyLength] = [[], 0];
    for (const call of this.#calls.splice(0)) call.reject(error);
  }

  async #send(): Promise<void> {
    const generation = this.generation;
    const loading = (this.#module ??= this.#compile(this.#devices));
    try {
      const module = await loading;
      if (generation !== this.generation) return;
      const call = this.#calls[0];
      if (!this.#thread) {
        const thread = this.#spawn((message) => {
          if (thread === this.#thread) this.#receive(message);
        });
        this.#thread = thread;
        thread.post({ module });
      }
      this.#thread.keepAlive(call !== undefined);
      if (call?.sent) call.sent = [call.request];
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
      const request = call.replies?.shift() ?? reply(call, response.question);
      call.sent?.push(request);
      thread?.post({ request });
      return;
    }
    if (response.needsDevices) {
      this.#handOver();
      return;
    }
    this.#calls.shift();
    if (call?.sent && !this.#devices) this.#remember(call.sent);
    if (response.error) call?.reject(new PodfitError(response.error.message, response.error.problems, call.thrown));
    else call?.resolve(response);
    if (this.#calls.length > 0) void this.#send();
    else this.#thread?.keepAlive(false);
  }

  #remember(sent: string[]): void {
    for (const text of sent) this.#historyLength += text.length;
    if (this.#historyLength > longestHistory) this.#history = undefined;
    this.#history?.push(sent);
  }

  #handOver(): void {
    const history = this.#history;
    if (this.#devices || !history) {
      const why = this.#devices ? "the second engine is not podfit-devices.wasm" : "too much has happened to move to the second engine: call initialize({ devices: true }) first";
      this.stop(new PodfitError(`cannot load the second engine, which has the device allocator and the searches: ${why}`));
      return;
    }
    this.#thread?.terminate();
    [this.#devices, this.#module, this.#thread] = [true, undefined, undefined];
    if (this.#calls[0]?.isOfPlayground) {
      this.stop(new HandedOver("the second engine has taken over"));
      return;
    }
    const ignore = () => undefined;
    this.#calls.unshift(...history.splice(0).map(([request = "", ...replies]) => ({ request, replies, answer: undefined, resolve: ignore, reject: ignore })));
    void this.#send();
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
