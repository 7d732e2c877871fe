package tools_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/console/tools"
	"github.com/podfit/podfit/internal/console/vfs"
)

var record = flag.Bool("record", false, "rewrite the recordings in testdata from bash, GNU's tools and jq")

// clock has one thing due, a minute after its start.
type clock struct{ elapsed time.Duration }

var start = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func (c *clock) Now() time.Time                { return start.Add(c.elapsed) }
func (c *clock) Advance(d time.Duration) error { c.elapsed += d; return nil }
func (c *clock) NextDue() (time.Time, bool)    { return start.Add(time.Minute), c.elapsed < time.Minute }

func run(t *testing.T, script string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	sh := shell.New(vfs.New(nil), &clock{}, "/tmp", tools.Commands())
	status = sh.Run(t.Context(), "", script, &out, &errs)
	sh.Close(&out, &errs)
	return out.String(), errs.String(), status
}

// The .out files are what the real programs printed.
func TestAgainstRecordings(t *testing.T) {
	for _, name := range []string{"language", "utilities"} {
		t.Run(name, func(t *testing.T) {
			script, err := os.ReadFile("testdata/" + name + ".sh")
			if err != nil {
				t.Fatal(err)
			}
			if *record {
				bash := exec.Command("bash", "-O", "expand_aliases", "-c", string(script))
				bash.Dir, bash.Env = t.TempDir(), []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
				out, _ := bash.Output()
				if err := os.WriteFile("testdata/"+name+".out", out, 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile("testdata/" + name + ".out")
			if err != nil {
				t.Fatal(err)
			}
			got, stderr, _ := run(t, string(script))
			if diff := cmp.Diff(string(want), got); diff != "" || stderr != "" {
				t.Errorf("(-real +console)\n%s\nstderr: %s", diff, stderr)
			}
		})
	}
}

func TestVirtualTimeAndYAML(t *testing.T) {
	for script, want := range map[string]string{
		`sleep 90; sleep 0.5m 1h; date; date +%T; echo $SECONDS`:                                  "Wed Jan  1 01:02:00 UTC 2025\n01:02:00\n3720\n",
		`sleep 10 & sleep 20 & wait; echo $SECONDS`:                                               "20\n",
		`(sleep 2; echo b) & (sleep 1; echo a; sleep 2; echo c) & sleep 2; echo fg; wait`:         "a\nb\nfg\nc\n",
		`while :; do echo $SECONDS; sleep 2; done & sleep 5; kill $!; sleep 5; wait $!; echo $?`:  "0\n2\n4\n143\n",
		`sleep 9 & jobs; kill %1; jobs`:                                                           "[1]  Running  sleep 9 &\n",
		`timeout 5 sleep 60; echo $? $SECONDS; timeout 5 sh -c 'sleep 1; exit 3'; echo $?`:        "124 5\n3\n",
		`(timeout 5 sleep 60; echo $? $SECONDS) & wait`:                                           "124 5\n",
		`{ time sleep 61; } 2>&1 | grep real`:                                                     "real\t1m1.000s\n",
		`watch date +%M`:                                                                          "00:00:00  date +%M\n00\n\n00:01:00  date +%M\n01\n\n",
		`printf 'a:\n  b: "2"\n  c:\n  - x\n' > f; yq .a f; yq .a.b < f; yq '.a.c[0]' f; yq .z f`: "b: \"2\"\nc:\n  - x\n2\nx\nnull\n",
		`printf 'a: 1\n---\na: &x [2]\nb: *x\n' | yq '.b | length'`:                               "0\n---\n1\n",
	} {
		if got, stderr, _ := run(t, script); got != want || stderr != "" {
			t.Errorf("%s\ngot  %q\nwant %q\nstderr: %s", script, got, want, stderr)
		}
	}
}

func TestSameScriptSameBytes(t *testing.T) {
	const script = `echo $RANDOM $((RANDOM % 100)) $(echo $RANDOM) $SRANDOM $$ $PPID
		for i in 1 2 3; do { echo left $i >&2; echo $i; } | { echo right $i >&2; cat; } & done 2>&1; wait; eval 'echo $RANDOM | cat'`
	first, _, _ := run(t, script)
	for range 20 {
		if again, _, _ := run(t, script); again != first {
			t.Fatalf("got %q, then %q", first, again)
		}
	}
}

// Each script must print what bash did and succeed or fail as it did, or else be refused.
func TestLinesAgainstBash(t *testing.T) {
	type outcome struct {
		Script, Output string
		Succeeded      bool
	}
	const name = "testdata/lines.jsonl"
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	var recorded bytes.Buffer
	encoder := json.NewEncoder(&recorded)
	encoder.SetEscapeHTML(false)
	for line := range bytes.Lines(data) {
		var want struct {
			outcome
			Refused bool `json:",omitempty"`
		}
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		if *record {
			bash := exec.Command("bash", "-c", want.Script)
			bash.Dir = t.TempDir()
			out, err := bash.Output()
			want.Output, want.Succeeded = string(out), err == nil
			if err := encoder.Encode(want); err != nil {
				t.Fatal(err)
			}
		}
		stdout, stderr, status := run(t, want.Script)
		got, refused := outcome{want.Script, stdout, status == 0}, strings.Contains(stderr, "not supported")
		if refused != want.Refused || !refused && got != want.outcome {
			t.Errorf("got  %+v\nwant %+v\nstderr: %s", got, want, stderr)
		}
	}
	if *record {
		if err := os.WriteFile(name, recorded.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAPipeHoldsMoreThanAVariable(t *testing.T) {
	if got, stderr, _ := run(t, `printf '%999999s\n' {1..20} | cat > f; wc -c < f`); got != "20000000\n" {
		t.Errorf("got %q; stderr: %s", got, stderr)
	}
}

func TestBadInput(t *testing.T) {
	const big = `x=$(printf %8000000s); `
	for _, c := range []struct {
		script, message string
		status          int
	}{
		{`curl x`, "curl: command not found\nThe console starts no programs. It has: awk,", 127},
		{`/bin/ls`, "sh: /bin/ls: No such file or directory", 127},
		{"echo before\nif true", "syntax error: 2:1:", 2},
		{`echo before; echo > >(cat)`, "1:21: >(…) is not supported", 2},
		{`exec 3>f`, "file descriptor 3 is not supported", 2},
		{`echo ${PIPESTATUS[0]}`, "PIPESTATUS (use set -o pipefail) is not supported", 2},
		{`[[ -N f ]]`, "the test -N is not supported", 2},
		{`[ -O /tmp ]`, "-O is not supported", 2},
		{`shift -1`, "out of range", 1},
		{`coproc cat`, "coproc is not supported", 2},
		{`cat < absent`, "sh: absent: No such file or directory", 1},
		{`echo > no/folder`, "sh: no/folder: No such file or directory", 1},
		{`grep -P x`, "unknown shorthand flag: 'P' in -P, which is not supported; supported options: -A", 2},
		{`grep '\(a\)\1'`, "back-reference", 2},
		{`sed y/a/b/`, "the command 'y' is not supported; supported:", 2},
		{`sed s/a/b`, "unterminated `s' command", 2},
		{`yq '.a = 1'`, "supported: a plain path", 2},
		{`echo '&a [*a]' | yq .`, "contains itself", 1},
		{`awk '{for (i in a) print i}'`, "no loops", 2},
		{`awk '{print > "f"}'`, "cannot read the program", 2},
		{`sleep soon`, "invalid time interval 'soon'", 2},
		{`while ((1)); do x=1; done`, "more than 2000000 steps", 125},
		{`while :; do sleep 1; done`, "more than 50000 commands", 125},
		{`(while :; do sleep 1; done) & wait`, "more than 50000 commands", 125},
		{`f() { f; }; f`, "nested more than 100 deep", 125},
		{`f() { f | f & }; f`, "the limit", 125},
		{`x='eval "$x"'; eval "$x"`, "nested more than 100 deep", 125},
		{`echo 'sh f' > f; sh f`, "nested more than 100 deep", 125},
		{`x=a; while :; do x=$x$x; done`, "would exceed 16777216 bytes", 1},
		{`x=$(printf %100000s); y=${x// /$x}`, "would exceed 16777216 bytes", 1},
		{`printf "%999999s" {1..9999}`, "more than 256 MiB of text", 125},
		{`printf %16000000s`, "wider than 9999999, the limit", 1},
		{big + `for i in {1..99}; do a[$i]=$x$i; done`, "the variables hold more than 128 MiB", 125},
		{big + `(for i in {1..99}; do declare v$i="$x$i"; done)`, "the variables hold more than 128 MiB", 125},
		{big + `(:); for i in {1..99}; do case ${a[$i]:=$x$i} in esac; done`, "the variables hold more than 128 MiB", 125},
		{big + `f() { local a=$x.; f; }; f`, "the variables hold more than 128 MiB", 125},
		{big + `for i in {1..99}; do declare -p x; done | wc`, "more than 256 MiB of text", 125},
		{`a=(` + strings.Repeat("$x. ", 33) + `)`, "more than 32 expanded values", 2},
		{`y=` + strings.Repeat("${x/a/b}", 33), "more than 32 transformed values", 2},
		{big + "cat <<-E\n$x\n$x\n$x\nE", "would exceed 16777216 bytes", 1},
		{big + `echo "$x" | awk '{print $0, $0, $0}'`, "longer than 16 MiB", 2},
		{big + `echo "$x" | tr ' ' '\n' | sort`, "more than 4000000 lines", 2},
		{big + `seq 99 | xargs -I@ echo "$x@"`, "longer than 256 MiB", 2},
		{"set -e\nfor i in {1..99999999}; do :; done\necho after", "would exceed 1048576 fields", 1},
		{"set -e\nfor ((i=0; i<500m; i++)); do :; done\necho after", "value too great for base", 1},
		{`echo a > f; while :; do cat f f > g; mv g f; done`, "more than 256 MiB of text", 125},
		{`while :; do sleep 9 & done`, "more than 100 background jobs", 125},
		{`sleep 99999999999d`, "100 years", 125},
		{strings.Repeat("( ", 200_000), "nested too deeply", 2},
		{strings.Repeat("a && ", 5000) + "a", "nested too deeply", 2},
	} {
		stdout, stderr, status := run(t, c.script)
		if stdout != "" || !strings.Contains(stderr, c.message) || status != c.status {
			t.Errorf("%.60s\ngot  %d %.100q %.300q\nwant %d %q", c.script, status, stdout, stderr, c.status, c.message)
		}
	}
}

func TestHostFilesAreOnlyRead(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/f", []byte("real\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	shell.New(vfs.New(os.DirFS(dir)), &clock{}, "/", tools.Commands()).Run(t.Context(), "",
		`echo more >> f; cat f; sed -i s/real/fake/ f; cp f g; mkdir d; cat <(head -1 g); rm f; ls; cat f`, &out, &out)
	if want := "real\nmore\nfake\nd\ndev\ng\ntmp\ncat: f: No such file or directory\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
	entries, _ := os.ReadDir(dir)
	data, _ := os.ReadFile(dir + "/f")
	if got := fmt.Sprintf("%d %s", len(entries), data); got != "1 real\n" {
		t.Errorf("the folder on disk became %q", got)
	}
}
