import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { test } from "node:test";

const site = new URL("../../site/", import.meta.url);

test("the WebAssembly that the page loads first is at most 6 MB gzipped", () => {
  const { size } = statSync(new URL(readdirSync(site).find((name) => /^podfit-\w+\.wasm\.gz$/.test(name)), site));
  assert.ok(size <= 6_000_000, `it is ${size} bytes`);
});
