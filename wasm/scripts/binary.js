// Builds podfit.wasm, which lacks the device allocator, and podfit-devices.wasm, which has it.
//
// The Kubernetes modules hold much that podfit never calls but that the linker cannot drop,
// because package initialisers and interface methods reach it: about 2 MB of the gzipped binary.
// So the first is built on a temporary vendored copy of the sources, with those parts taken out.
// If podfit comes to need one, the copy fails to compile. The tests hold the binary's
// answers equal to the native command's.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { joinDataSegments } from "./segments.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

const withoutAllocator = "podfit_noallocator";

/** Runs the go command for js/wasm, and returns its output. */
export function go(args, cwd = root) {
  const env = { ...process.env, GOOS: "js", GOARCH: "wasm", GOWORK: "off" };
  return execFileSync("go", args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).trim();
}

function edit(file, pattern, replacement = "") {
  const before = readFileSync(file, "utf8");
  const after = before.replace(pattern, replacement);
  if (after === before) throw new Error(`${file} no longer has ${pattern}: update scripts/binary.js`);
  writeFileSync(file, after);
}

/** Copies the module's packages that the binary links, and vendors the rest. */
function stage(folder) {
  const list = (field) => `{{range .${field}}}{{$.Dir}}/{{.}}\n{{end}}`;
  const files = go(["list", "-tags", withoutAllocator, "-deps", "-f", `{{if and .Module .Module.Main}}${list("GoFiles")}${list("EmbedFiles")}{{end}}`, "./wasm"]);
  for (const file of [...files.split("\n").filter(Boolean), join(root, "go.mod"), join(root, "go.sum")]) cpSync(file, join(folder, relative(root, file)));
  go(["mod", "vendor"], folder);
}

/** Merely importing net/http links TLS. What is left of its importers needs only constants. */
function dropHTTP(folder, module) {
  const machinery = join(folder, "vendor/k8s.io/apimachinery/pkg");
  rmSync(join(machinery, "watch/streamwatcher.go"));
  const constants = join(folder, "http");
  mkdirSync(constants);
  for (const file of ["status.go", "method.go"]) writeFileSync(join(constants, file), readFileSync(join(go(["env", "GOROOT"]), "src/net/http", file)));
  writeFileSync(join(constants, "abort.go"), 'package http\nimport "errors"\nvar ErrAbortHandler = errors.New("net/http: abort Handler")\n');
  for (const file of ["api/errors/errors.go", "util/runtime/runtime.go"]) edit(join(machinery, file), '"net/http"', `"${module}/http"`);
}

/** podfit reads and writes only JSON and YAML, and prints no API documentation. */
function dropEncodings(folder) {
  const vendor = join(folder, "vendor");
  for (const file of readdirSync(join(vendor, "k8s.io"), { recursive: true })) {
    if (/^api\b.*generated\.pb\.go$|types_swagger_doc_generated\.go$/.test(file)) rmSync(join(vendor, "k8s.io", file));
  }
  writeFileSync(
    join(vendor, "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct/direct.go"),
    `package direct
import "errors"
func Marshal(any) ([]byte, error) { return nil, errors.ErrUnsupported }
func Unmarshal([]byte, any) error { return errors.ErrUnsupported }
`,
  );
  const value = join(vendor, "sigs.k8s.io/structured-merge-diff/v6/value/value.go");
  edit(value, /^(var \(\n\treadPool|func (FromJSON|FromJSONFast|ToJSON|readJSONIter|writeJSONStream)\().*?^[)}]\n/gms);
  edit(value, /^\t("bytes"|"io"|jsoniter .*)\n/gm);
}

/** The API modules log only what podfit also gets as an error, and their logger brings log/slog and flag. */
function dropLogging(folder) {
  const klog = join(folder, "vendor/k8s.io/klog/v2");
  const replace = (directory, source) => {
    for (const file of readdirSync(directory).filter((name) => name.endsWith(".go"))) rmSync(join(directory, file));
    writeFileSync(join(directory, "silent.go"), source);
  };
  replace(
    klog,
    `package klog
import "context"
type Logger struct{}
func (l Logger) V(int) Logger { return l }
func (l Logger) WithCallDepth(int) Logger { return l }
func (Logger) Info(string, ...any) {}
func (Logger) Infof(string, ...any) {}
func (Logger) Error(error, string, ...any) {}
func V(int) (l Logger) { return }
func Background() (l Logger) { return }
func FromContext(context.Context) (l Logger) { return }
func NewContext(ctx context.Context, _ Logger) context.Context { return ctx }
func LoggerWithName(l Logger, _ string) Logger { return l }
func LoggerWithValues(l Logger, _ ...any) Logger { return l }
func Errorf(string, ...any) {}
func ErrorS(error, string, ...any) {}
func Fatalf(format string, _ ...any) { panic(format) }
`,
  );
  replace(
    join(klog, "textlogger"),
    `package textlogger
import "k8s.io/klog/v2"
func Output(any) any { return nil }
func WithHeader(bool) any { return nil }
func NewConfig(...any) any { return nil }
func NewLogger(any) (l klog.Logger) { return }
`,
  );
}

/** Only what a decision runs in its loops is inlined. The rest gives that up, for size. */
const hotPackages = (module) => [
  "runtime", "internal/...", "math", "math/bits", "slices", "maps", "iter", "cmp", "sync/...", "strings", "bytes", "unicode/utf8", "hash/...",
  ...["affinity", "taints", "priority", "schedule", "schedule/internal/store", "schedule/internal/index", "schedule/internal/cow", "schedule/internal/rank"].map((path) => `${module}/${path}`),
];

export function buildBinaries(output) {
  const module = go(["list", "-m"]);
  const flags = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w"];
  const folder = mkdtempSync(join(tmpdir(), "podfit-wasm-"));
  try {
    stage(folder);
    dropHTTP(folder, module);
    dropEncodings(folder);
    dropLogging(folder);
    const gcflags = ["-gcflags=all=-l", ...hotPackages(module).map((pattern) => `-gcflags=${pattern}=`)];
    go(["build", "-mod=vendor", "-tags", withoutAllocator, ...flags, ...gcflags, "-o", resolve(output, "podfit.wasm"), "./wasm"], folder);
    joinDataSegments(resolve(output, "podfit.wasm"));
    go(["build", ...flags, "-o", resolve(output, "podfit-devices.wasm"), "./wasm"]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
