package manifest

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

const (
	helmHeader = "Release \"web\" does not exist. Installing it now.\nNAME: web\nLAST DEPLOYED: Mon Jan  6 12:00:00 2025\n" +
		"NAMESPACE: default\nSTATUS: pending-install\nREVISION: 1\nTEST SUITE: None\n"
	helmValues = "USER-SUPPLIED VALUES:\n{}\n\nCOMPUTED VALUES:\nkind: DaemonSet\nNAME: x\n\n"
	helmNotes  = "\nNOTES:\n1. Get the URL: run\n  $ kubectl get svc\n\tkubectl apply {\nFor example:\n  apiVersion: v1\n  kind: Pod\n  ---\n  kind: Secret\n---\nWARNING: done\n"
	helmDryRun = helmHeader + "HOOKS:\n---\n# Source: web/node.yaml\n" + nodeYAML + "MANIFEST:\n---\n# Source: web/pod.yaml\n" + podYAML + helmNotes
)

func indented(text, margin string) string {
	return regexp.MustCompile(`(?m)^.`).ReplaceAllString(text, margin+"$0")
}

func TestChatterIsPassedOver(t *testing.T) {
	inputs := map[string]string{
		"dry run":          helmDryRun,
		"debug":            strings.Replace(helmDryRun, "HOOKS:", helmValues+"HOOKS:", 1),
		"two releases":     helmHeader + "MANIFEST:\n---\n" + nodeYAML + helmNotes + helmHeader + "MANIFEST:\n---\n" + podYAML + helmNotes,
		"a template after": nodeYAML + helmNotes + "---\n# Source: web/pod.yaml\n" + podYAML,
		"a long command":   "$ helm template web ./chart \\\n    --set a=b \\\n> -n shop\n" + bothYAML,
		"plain":            "---\n" + bothYAML + "...\n",
		"JSON":             nodeJSON + "\n---\n" + podJSON,
	}
	for _, line := range []string{
		"Pulled: registry.example/web:1.0.0\nDigest: sha256:abc",
		"WARNING: Kubernetes configuration file is group-readable. This is insecure. Location: /home/a/.kube/config",
		"Warning: v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
		"coalesce.go:286: warning: cannot overwrite table with non table for a.b (map[])",
		"install.go:224: 2025-01-06 12:00:00.1 +0000 UTC m=+0.04 [debug] Original chart version: \"\"",
		`level=WARN msg="this chart is deprecated"`,
		"2025/01/06 12:00:00 found symbolic link in path: a resolves to b",
		"W0106 12:00:00.123456   41 warnings.go:70] unknown field \"spec.x\"",
	} {
		inputs[line] = line + "\n" + strings.Replace(bothYAML, "spec:", line+"\nspec:", 1) + line
		inputs[line+", JSON"] = line + "\n" + nodeJSON + "\n" + line + "\n" + podJSON
	}
	for _, prompt := range []string{
		"$ ", "% ", "❯ ", "➜  web git:(main) ", "ana@laptop:~/web$ ", "(venv) ana@laptop web % ", "[root@cp-1 ~]# ", "root@cp-1:/etc# ",
		"controlplane $ ", "controlplane:~$ ", "controlplane ~ ➜  ", "bash-5.2$ ", "ana@laptop ~/web> ", `PS C:\web> `, `C:\web>`,
	} {
		inputs[prompt] = prompt + "cat node.yaml\n" + nodeYAML + prompt + "kubectl get pod web -o json\n" + podJSON + "\n" + prompt
	}
	want, _ := Parse(bothYAML)
	for name, input := range inputs {
		for _, text := range []string{input, indented(input, "    "), strings.ReplaceAll(input, "\n", "\r\n")} {
			for _, in := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
				file, err := Reader{}.Read("f", in)
				if err != nil || len(file.Warnings) > 0 || !cmp.Equal(want, file.values()) {
					t.Errorf("%s: %d objects, error %v, warnings %v, from:\n%s", name, len(file.Objects), err, file.Warnings, text)
				}
			}
		}
	}
}

func TestChatterKeepsItsLines(t *testing.T) {
	file, _ := Reader{}.Read("f", strings.NewReader(indented(helmDryRun, "  ")))
	if got := file.Objects[1].Locate("metadata.name").String(); got != "f:26:5" {
		t.Error(got)
	}
}

func TestTextInAValueIsNotChatter(t *testing.T) {
	const script = "NOTES:\n$ ls\n---\nWarning: « a\u00a0b » “c”\n\u00a0– d\nError: e\n"
	document := "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations:\n    a: |\n" + indented(script, "      ") + "    b: it’s “so” # “c”\u00a0\n"
	for _, input := range []string{document, indented(document, "      "), "---   !!map\n" + document} {
		file, err := Reader{}.Read("f", strings.NewReader(input))
		if err != nil || len(file.Warnings) > 0 || !strings.Contains(fmt.Sprint(file.values()), script) {
			t.Errorf("error %v, warnings %v, objects %v", err, file.Warnings, file.values())
		}
	}
}

func TestPastedTextNamesItsCause(t *testing.T) {
	const requests = podYAML + "    resources:\n      requests:\n"
	for name, c := range map[string]struct{ input, want string }{
		"a failed command":   {podYAML + "Error from server (Forbidden): nodes is forbidden\n", "^f:8: this line is the error of the command"},
		"after JSON":         {podJSON + "\nerror: unexpected EOF\n", "^f:2: this line is the error of the command"},
		"only messages":      {"\nPulled: a\nDigest: sha256:b\n", "^f:2: the input has a command's messages, and no manifest"},
		"an installation":    {helmHeader + helmNotes, "^f:1: the input has a command's messages"},
		"a report":           {"deployment.apps/web created (dry run)\n", "^f:1: .*add -o yaml"},
		"a here-document":    {"$ kubectl apply -n shop -f - <<EOF\n" + podYAML + "EOF\n", "^f:1: this line is a shell's command"},
		"a script":           {"cat <<EOF | kubectl apply -f -\n" + podYAML + "EOF\n", "^f:1: this line is a shell's command"},
		"a quotation":        {indented(podYAML, "> "), `^f:1: .*remove the "> "`},
		"a file after notes": {nodeYAML + helmNotes + podYAML, "^f:23: .*NOTES, which start on line 11"},
		"JSON after notes":   {nodeYAML + "NOTES:\nEnjoy\n" + podJSON, "^f:12: .*NOTES"},
		"another namespace":  {strings.Replace(helmDryRun, ": default", ": shop", 1), "^warning f:4: .*give -n shop"},

		"a lost request":    {requests + "\u00a0\u00a0\u00a0\u00a0\u00a0\u00a0\u00a0\u00a0cpu: 8\n", `^f:10:1: the line holds a no-break space \(U\+00A0\)`},
		"after a colon":     {requests + "        cpu:\u00a08\n", "^f:10:9: .*no-break space"},
		"in flow style":     {podYAML + "    resources: {requests: {cpu:\u202f8}}\n", `^f:8:28: .*no-break space \(U\+202F\)`},
		"a zero width":      {podYAML + "    \u200bresources: {}\n", `^f:8:5: .*invisible character \(U\+200B\)`},
		"JSON's indent":     {"{\n\"kind\": \"Pod\",\n\u00a0\"a\": 1\n}", "^f:3:1: .*no-break space"},
		"a curly quantity":  {requests + "        cpu: “8”\n", `^f:10:14: .*curly quote \(U\+201C\)`},
		"a curly key":       {requests + "        ‘nvidia.com/gpu’: 1\n", "^f:10:9: .*curly quote"},
		"a curly group":     {"apiVersion: “node.k8s.io/v1”\nkind: RuntimeClass\n", "^f:1:13: .*curly quote"},
		"a curly string":    {podYAML + "  schedulerName: “default-scheduler”\n", "^warning f:8:18: .*curly quote"},
		"half curly":        {podYAML + "    image: \"app”\n", "^f:8: .*line 8 holds a curly quote"},
		"curly JSON":        {strings.ReplaceAll(podJSON, `"`, "”"), "^f:1:.*curly quote"},
		"a trailing space":  {podYAML + "  schedulerName: a\u00a0\n", "^warning f:8:18: .*no-break space"},
		"a dash that isn't": {podYAML + "  tolerations:\n  – key: a\n", "^f:9:3: .*long dash"},
	} {
		if got := complaints(c.input); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

// complaints returns the errors, or else the warnings.
func complaints(input string) (all string) {
	file, err := Reader{}.Read("f", strings.NewReader(input))
	if err != nil {
		return err.Error()
	}
	for _, warning := range file.Warnings {
		all += "warning " + warning.String() + "\n"
	}
	return all
}

func TestNoNoBreakSpaceIsLost(t *testing.T) {
	const clean = nodeYAML + "--- # next\n" + podYAML + "    args: [a, \"b\"] # c\n    image: app # d\n    resources:\n      requests: {cpu: 1, memory: 1Gi}\n" +
		"      limits:\n        cpu: 2\n  - name: side\n  priority: 5\n"
	want, _ := Parse(clean)
	for i, c := range []byte(clean) {
		edited := clean[:i] + "\u00a0" + clean[i+1:]
		if c == '\n' {
			edited = clean[:i] + "\u00a0" + clean[i:]
		} else if c != ' ' {
			continue
		}
		if got, _ := Parse(edited); !cmp.Equal(got, want) && !strings.Contains(complaints(edited), "no-break space") {
			t.Errorf("%q after %q", complaints(edited), clean[max(i-20, 0):i])
		}
	}
}
