// Go's linker leaves the zeros out of a binary's data by cutting it into 100,000 segments.
// Zeros compress well and the segments' offsets do not, so one segment is 200 kB smaller gzipped.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

const dataSection = 11;
const [active, i32Const, end] = [0x00, 0x41, 0x0b];

/**
 * Encodes a number in five bytes of LEB128, which read the same signed and unsigned.
 * @param {number} n
 */
const encode = (n) => [0, 7, 14, 21].map((shift) => ((n >> shift) & 0x7f) | 0x80).concat(n >> 28);

/** @param {string} file */
export function joinDataSegments(file) {
  const wasm = readFileSync(file);
  let at = 8;
  const number = () => {
    let n = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      const byte = wasm.readUInt8(at++);
      n += (byte & 0x7f) * 2 ** shift;
      more = byte >= 0x80;
    }
    return n;
  };
  while (number() !== dataSection) {
    const length = number();
    at += length;
  }
  const before = wasm.subarray(0, at);
  number();
  const segments = Array.from({ length: number() }, () => {
    assert.deepEqual([number(), number()], [active, i32Const]);
    const offset = number();
    assert.equal(number(), end);
    const length = number();
    return { offset, bytes: wasm.subarray(at, (at += length)) };
  });
  const start = segments.reduce((least, { offset }) => Math.min(least, offset), Infinity);
  const data = Buffer.alloc(segments.reduce((most, { offset, bytes }) => Math.max(most, offset + bytes.length), 0) - start);
  for (const { offset, bytes } of segments) bytes.copy(data, offset - start);
  const head = [1, active, i32Const, ...encode(start), end, ...encode(data.length)];
  writeFileSync(file, Buffer.concat([before, Buffer.from([...encode(head.length + data.length), ...head]), data, wasm.subarray(at)]));
}
