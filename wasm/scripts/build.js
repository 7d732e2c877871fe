// Builds the npm package's files in dist/ and the playground in site/.
// With the argument "package" or "site", it builds only that.
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { build } from "esbuild";
import ts from "typescript";

import { buildBinaries, go } from "./binary.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const goRoot = go(["env", "GOROOT"]);

// wasm_exec.js must come from the toolchain that builds the binary.
const shared = { bundle: true, format: "esm", target: "es2022", logLevel: "warning", alias: { "go:wasm_exec": join(goRoot, "lib/wasm/wasm_exec.js") } };

/** Returns the licences of the Go modules in the binary, and of the npm packages in the given folders. */
function licences(npmFolders = []) {
  const modules = go(["list", "-deps", "-f", "{{with .Module}}{{.Path}}\t{{.Dir}}{{end}}", "./wasm"]).split("\n").filter(Boolean);
  const components = new Map([
    ...modules.sort().map((line) => line.split("\t")),
    ["Go", goRoot],
    ...npmFolders.sort().map((folder) => [folder.replace(/.*node_modules\//, ""), folder]),
  ]);
  return [...components]
    .flatMap(([name, folder]) =>
      readdirSync(folder)
        .filter((file) => /^(licen[cs]e|notice|copying)(\.(md|txt))?$/i.test(file))
        .map((file) => `===== ${name}: ${file} =====\n\n${readFileSync(join(folder, file), "utf8")}\n`),
    )
    .join("");
}

async function buildPackage() {
  for (const platform of ["browser", "node"]) {
    await build({ ...shared, platform, entryPoints: { [platform]: "src/index.ts", [`worker.${platform}`]: `src/worker.${platform}.ts` }, outdir: "dist" });
  }
  for (const name of ["index", "types", "error"]) {
    writeFileSync(`dist/${name}.d.ts`, ts.transpileDeclaration(readFileSync(`src/${name}.ts`, "utf8"), {}).outputText);
  }
  writeFileSync("dist/LICENSES.txt", licences());
}

async function buildSite() {
  rmSync("site", { recursive: true, force: true });
  mkdirSync("site");

  // The site carries the binaries gzipped, so that their size does not depend on the host's settings.
  const [first, second] = ["podfit", "podfit-devices"].map((stem) => {
    const wasm = readFileSync(`dist/${stem}.wasm`);
    const gzipped = gzipSync(wasm, { level: 9 });
    console.error(`${stem}.wasm: ${wasm.length} bytes, ${gzipped.length} gzipped`);
    const name = `${stem}-${createHash("sha256").update(wasm).digest("hex").slice(0, 8)}.wasm.gz`;
    writeFileSync(join("site", name), gzipped);
    return { name, bytes: wasm.length };
  });

  const bundle = async (entryPoints, options) =>
    (await build({ ...shared, entryPoints, outdir: "site", entryNames: "[name]-[hash]", minify: true, metafile: true, ...options })).metafile;
  const output = ({ outputs }, extension) => basename(Object.keys(outputs).find((name) => name.endsWith(extension)));
  const worker = output(await bundle({ worker: "src/worker.browser.ts" }), ".js");
  const page = await bundle(
    { playground: "playground/main.tsx" },
    { loader: { ".yaml": "text", ".woff2": "file" }, define: { BUILD: JSON.stringify({ wasm: first.name, devicesWasm: second.name, worker, wasmBytes: first.bytes }) } },
  );

  const html = readFileSync("playground/index.html", "utf8");
  writeFileSync("site/index.html", html.replace("{{script}}", output(page, ".js")).replace("{{style}}", output(page, ".css")));
  copyFileSync("playground/icon.svg", "site/icon.svg");
  const packages = Object.keys(page.inputs).flatMap((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
  writeFileSync("site/LICENSES.txt", licences([...new Set(packages)]));
}

const only = process.argv[2];
buildBinaries("dist");
if (only !== "site") await buildPackage();
if (only !== "package") await buildSite();
