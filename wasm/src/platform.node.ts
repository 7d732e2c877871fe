import { readFile } from "node:fs/promises";
import { Worker } from "node:worker_threads";

import { messageOf } from "./error.js";
import type { Spawn } from "./protocol.js";

export async function compile(location: URL | string | undefined, devices: boolean): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readFile(location ?? new URL(devices ? "./podfit-devices.wasm" : "./podfit.wasm", import.meta.url)));
}

export const spawn: Spawn = (receive) => {
  // The process's own flags, such as --input-type or a test runner's loaders, do not suit this worker.
  const worker = new Worker(new URL("./worker.node.js", import.meta.url), { execArgv: [] });
  worker.on("message", receive);
  worker.on("error", (error) => {
    receive({ fatal: messageOf(error) });
  });
  worker.on("exit", (status) => {
    receive({ fatal: `exit status ${status}` });
  });
  return {
    post(message) {
      worker.postMessage(message);
    },
    keepAlive(busy) {
      if (busy) worker.ref();
      else worker.unref();
    },
    terminate() {
      void worker.terminate();
    },
  };
};
