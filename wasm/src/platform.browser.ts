import { download } from "./download.js";
import type { FromWorker, Spawn, Thread } from "./protocol.js";

// Bundlers find the files by these exact forms of `new URL` and `new Worker`.

export function compile(location: URL | string | undefined, devices: boolean): Promise<WebAssembly.Module> {
  return download(location ?? (devices ? new URL("./podfit-devices.wasm", import.meta.url) : new URL("./podfit.wasm", import.meta.url)));
}

export const spawn: Spawn = (receive) => adopt(new Worker(new URL("./worker.browser.js", import.meta.url), { type: "module" }), receive);

export function adopt(worker: Worker, receive: (message: FromWorker) => void): Thread {
  worker.addEventListener("message", (event: MessageEvent<FromWorker>) => {
    receive(event.data);
  });
  worker.addEventListener("error", (event) => {
    receive({ fatal: event.message || "its script did not load" });
  });
  return {
    post(message) {
      worker.postMessage(message);
    },
    keepAlive: () => undefined,
    terminate() {
      worker.terminate();
    },
  };
}
