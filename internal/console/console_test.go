package console_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/internal/console/shell"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/lessons"
	"github.com/podfit/podfit/schedule/sim"
)

func Example() {
	cluster, _ := sim.New(sim.Options{}, sim.DefaultNodes()...)
	session, _ := console.New(cluster, console.Options{})
	session.Run(context.Background(), `
		kubectl run web --image=nginx
		kubectl taint nodes --all repair:NoExecute >/dev/null
		kubectl get pods
		sleep 30
		kubectl get pods`, os.Stdout, os.Stdout)
	// Output:
	// pod/web created
	// NAME   READY   STATUS        RESTARTS   AGE
	// web    1/1     Terminating   0          0s
	// No resources found in default namespace.
}

const onEast = `kubectl run p --image=app --overrides='{"spec":{"nodeName":"east"}}' >/dev/null;`

// These need a kubelet or a wound clock, so no lab could record them.
func TestScripts(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"only waiting moves the clock": {
			onEast + `kubectl get pods >/dev/null; echo $SECONDS; kubectl delete pod p -o name; echo $SECONDS`,
			"0\npod/p\n30\n",
		},
		"history lists the scripts": {"history", "    1  history\n"},
		"explain describes a field, and lists those within it": {
			`kubectl explain deploy.spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution
			kubectl explain pod.spec.affinity --recursive | grep -c topologyKey; kubectl explain pod.spec.afinity`,
			"GROUP:      apps\nKIND:       Deployment\nVERSION:    v1\n\nFIELD: requiredDuringSchedulingIgnoredDuringExecution <NodeSelector>\n\n" +
				"DESCRIPTION:\n    What the node must match. A pod that runs stays, even if the labels change.\n\n" +
				"FIELDS:\n  nodeSelectorTerms\t<[]NodeSelectorTerm>\n    The node must match one of these: they are ORed.\n\n4\nerror: field \"afinity\" does not exist\n",
		},
		"a node fails and recovers": {
			onEast + `podfit fail node east; sleep 349; kubectl get node/east pod/p --no-headers | awk '{print $2, $3}'
			sleep 1h; kubectl get pod p --no-headers | awk '{print $3}'; podfit recover node/east; sleep 60; kubectl get pods`,
			"node/east failed\nNotReady <none>\n1/1 Running\nTerminating\nnode/east recovered\nNo resources found in default namespace.\n",
		},
		"a zone fails": {
			`podfit fail zone b; sleep 50; kubectl get nodes | grep NotReady | cut -d' ' -f1`,
			"zone/b failed\nwest\n",
		},
		"memory pressure evicts": {
			onEast + `podfit memory p 100Mi; podfit memory; podfit memory pod/p 5Gi; sleep 60; kubectl get pod p -o jsonpath='{.status.reason}'`,
			"pod/p uses 100Mi\nNAME   USAGE   REQUEST   NODE\np      100Mi   0         east\npod/p uses 5Gi\nEvicted",
		},
		"a job finishes": {
			`kubectl create job j --image=app >/dev/null; podfit finish $(kubectl get pods -o name) >/dev/null; kubectl wait job/j --for=condition=Complete`,
			"job.batch/j condition met\n",
		},
		"a watch in the background sees the foreground": {
			`kubectl get nodes -w --watch-only -o name & kubectl cordon west; kill %1; kubectl uncordon west`,
			"node/west\nnode/west cordoned\nnode/west uncordoned\n",
		},
		"a drain in the background goes on once the budget allows": {
			onEast + `kubectl create pdb b --selector=run=p --min-available=1 -o name
			kubectl drain east --force 2>/dev/null >log & sleep 12; kubectl delete pdb b -o name; wait $!; echo $? $SECONDS; tail -1 log`,
			"poddisruptionbudget.policy/b\npoddisruptionbudget.policy/b\n0 45\nnode/east drained\n",
		},
		"a refused edit is kept for replace": {
			onEast + `KUBE_EDITOR="sed -i s/east/west/" kubectl edit pod p 2>&1 | tail -2
			kubectl replace --force -f /tmp/kubectl-edit-p.yaml; kubectl get pod p -o jsonpath='{.spec.nodeName}'`,
			"A copy of your changes has been stored to \"/tmp/kubectl-edit-p.yaml\"\nerror: Edit cancelled, no valid changes were saved.\n" +
				"pod \"p\" deleted from default namespace\npod/p replaced\nwest",
		},
		"explain": {
			`kubectl create ns n -o name; kubectl run p -n n --image=app --overrides='{"spec":{"nodeSelector":{"a":"b"}}}' -o name
			podfit explain p -n n -o json > f; echo $?; jq -r '.decisions[0].outcome' f; jq '.decisions[0].nodes | length' f`,
			"namespace/n\npod/p\n1\nPending\n3\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got, _ := run(t, newSession(t, sim.Limits{}, console.Options{}), c.script); got != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
		})
	}
}

// state sums up every object but the events.
func state(s *console.Session) (versions []string) {
	for _, kind := range kube.Kinds() {
		for _, obj := range s.Sim().List(kind.Name, "") {
			if kind != kube.Event {
				versions = append(versions, kube.KeyOf(obj).String()+" "+obj.(kube.Object).GetResourceVersion())
			}
		}
	}
	return versions
}

func TestRefusalsNameTheCauseAndChangeNothing(t *testing.T) {
	for script, want := range map[string]string{
		`kubectl logs p`:                                                                 "unknown command \"logs\" for \"kubectl\"\nSupported commands: annotate,",
		`kubectl create secret x`:                                                        "unknown command \"secret\" for \"kubectl create\"\nSupported commands: deployment,",
		`kubectl delete pod p --now --gracefully`:                                        "unknown flag: --gracefully\nSee 'kubectl delete --help' for usage.\nSupported flags: --all,",
		`kubectl get ingress`:                                                            "resource type \"ingress\"\nSupported resource types:",
		`kubectl get pods -o go-template=x`:                                              "allowed formats are: custom-columns,",
		`kubectl apply -f https://example.com/a.yaml`:                                    "the console has no network",
		`kubectl edit pod p`:                                                             "a script has no editor",
		`kubectl scale deploy d --replicas=1000000000`:                                   "limit",
		`kubectl scale deploy d --replicas=10000000000`:                                  "out of range",
		`kubectl label pod p a=b run=other`:                                              "already has a value",
		`kubectl taint node east a:NoSchedule b-`:                                        `taint "b" not found`,
		`kubectl set image deploy/d app=new absent=new`:                                  "unable to find container",
		`kubectl set resources deploy/d --limits=cpu=1e-9999999`:                         "out of range",
		`kubectl patch pod p -p '{"spec":{"overhead":{"cpu":"1e-999999999"}}}'`:          "out of range",
		`kubectl patch pod p -p '{"metadata":{"name":"other"}}'`:                         "does not match the name",
		`kubectl get pod p -o yaml | sed 's/image: .*//' | kubectl replace --force -f -`: "image: Required value",
		`kubectl delete pod p; if`:                                                       "syntax error",
		`podfit fail node east absent`:                                                   `"absent" not found`,
		`podfit fail zone a absent`:                                                      "absent",
		`podfit memory p lots`:                                                           "not a quantity",
		`podfit capacity p`:                                                              "unknown command \"capacity\"; in the console there are:",
		`podfit check --strict`:                                                          "outside the console",
		`podfit check`:                                                                   "outside the console",
		`podfit lesson check`:                                                            "no lesson",
	} {
		s := newSession(t, sim.Limits{}, console.Options{})
		run(t, s, onEast+"kubectl create deploy d --image=app")
		before := state(s)
		got, status := run(t, s, script)
		if status == 0 || !strings.Contains(got, want) {
			t.Errorf("%s\ngave %d: %.400s\nwant: %s", script, status, got, want)
		}
		if !slices.Equal(before, state(s)) || s.Sim().Failed("east") {
			t.Errorf("%s changed the cluster", script)
		}
	}
}

func TestControlCharactersOfObjectsAreEscaped(t *testing.T) {
	const hostile = `a\u001b[31m\u0007\r\u009bz`
	s := newSession(t, sim.Limits{}, console.Options{Files: map[string]string{"d.json": strings.ReplaceAll(`{
		"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "d", "annotations": {"kubernetes.io/change-cause": "X"}},
		"spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}, "annotations": {"note": "X"}},
			"spec": {"containers": [{"name": "c", "image": "X", "args": ["X"], "env": [{"name": "E", "value": "X"}]}]}}}}`, "X", hostile)}})
	run(t, s, "kubectl apply -f d.json")
	for _, script := range []string{
		`kubectl get deploy -o wide`, `kubectl get pods -o json`, `kubectl describe deploy,pods`, `kubectl events`,
		`kubectl get pods -o jsonpath='{..image}'`, `kubectl get pods -o jsonpath='{..annotations}'`, `kubectl get pods -o custom-columns=I:..image`,
		`kubectl rollout history deploy/d`, `kubectl rollout history deploy/d --revision=1`,
		`kubectl annotate deploy d kubernetes.io/change-cause=other`,
	} {
		got, _ := run(t, s, script)
		if strings.ContainsAny(got, "\x1b\a\r\u009b") || !strings.Contains(got, "[31m") {
			t.Errorf("%s printed %q", script, got)
		}
	}
	if got, _ := run(t, s, `kubectl get deploy d -o json | kubectl replace -f - -o jsonpath='{.metadata.generation}'`); got != "1" {
		t.Errorf("JSON did not keep the values: %q", got)
	}
}

func TestEndlessWaitsEnd(t *testing.T) {
	for _, script := range []string{
		`podfit fail node east; kubectl delete pod p`,
		`kubectl create pdb b --selector=run=p --min-available=1; kubectl drain east --force`,
		`kubectl create deploy d --image=app; kubectl rollout pause deploy d; kubectl set image deploy d app=new; kubectl rollout status deploy d`,
	} {
		got, status := run(t, newSession(t, sim.Limits{}, console.Options{}), onEast+script)
		if status != 1 || !strings.Contains(got, "would wait for ever") {
			t.Errorf("%s\ngave %d: %s", script, status, got)
		}
	}
}

func TestInterruptedSessionGoesOn(t *testing.T) {
	s := newSession(t, sim.Limits{}, console.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	if status := s.Run(ctx, `x=kept; while :; do echo; done`, writerFunc(cancel), io.Discard); status != 130 || s.Exited() {
		t.Errorf("status %d, exited %t", status, s.Exited())
	}
	if got, _ := run(t, s, `echo $x; exit 3`); got != "kept\n" || !s.Exited() {
		t.Errorf("got %q, exited %t", got, s.Exited())
	}
}

type writerFunc func()

func (f writerFunc) Write(b []byte) (int, error) { f(); return len(b), nil }

func TestAdvanceRunsJobs(t *testing.T) {
	s := newSession(t, sim.Limits{}, console.Options{})
	run(t, s, `(sleep 10; kubectl cordon east) &`)
	var out strings.Builder
	for _, want := range []string{"", "node/east cordoned\n"} {
		if err := s.Advance(t.Context(), 5*time.Second, &out, &out); err != nil || out.String() != want {
			t.Errorf("got %q, %v; want %q", &out, err, want)
		}
	}
}

func TestHostEditor(t *testing.T) {
	var shown []string
	s := newSession(t, sim.Limits{}, console.Options{Edit: func(_ *shell.Process, _, text string) (string, error) {
		shown = append(shown, text)
		return strings.NewReplacer("replicas: 1\n  rev", "replicas: -1\n  rev", "replicas: -1\n", "replicas: 2\n").Replace(text), nil
	}})
	got, _ := run(t, s, `kubectl create deploy d --image=app >/dev/null; kubectl edit deploy d; kubectl get pods -o name | wc -l`)
	if got != "deployment.apps/d edited\n2\n" || len(shown) != 2 || !strings.Contains(shown[1], `# The Deployment "d" is invalid: spec.replicas`) {
		t.Errorf("got %q after showing %q", got, shown)
	}
}

func TestComplete(t *testing.T) {
	s := newSession(t, sim.Limits{}, console.Options{Files: map[string]string{"pod.yaml": "", "more/x": ""}})
	run(t, s, onEast)
	for line, want := range map[string]string{
		"kub": "kubectl", "ls | gr": "grep", "k ta": "taint", "k rollout re": "restart resume", "kubectl get dep": "deployments",
		"kubectl -n default describe po ": "p", "kubectl get node/e": "node/east", "kubectl drain ": "control east west",
		"kubectl taint nodes east ": "control west", "kubectl get pods --sort": "--sort-by", "kubectl get pods -n kube-s": "kube-system",
		"kubectl apply -f ": "more/ pod.yaml", "cat more/": "more/x", "kubectl get pods > p": "pod.yaml", "podfit fail zone ": "a b",
		"podfit explain ": "p", "kubectl get widgets ": "",
	} {
		start, candidates := s.Complete(line)
		if got := strings.Join(candidates, " "); got != want || start != strings.LastIndex(line, " ")+1 {
			t.Errorf("Complete(%q) = %d, %q; want %q", line, start, got, want)
		}
	}
}

func TestLessonCommands(t *testing.T) {
	lesson := lessons.All()[0]
	s, err := console.NewLesson(t.Context(), lesson.Name, console.Options{Language: "es", Width: 60})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		script, want string
		status       int
	}{
		{"podfit lesson", lesson.Text(lessons.Spanish).Title, 0},
		{"podfit lesson | grep -v '^    ' | grep -cE '.{61}'", "0\n", 1},
		{"podfit goal", "Objetivo: ", 0},
		{"podfit lesson hint", fmt.Sprintf("Pista 1 de %d", len(lesson.Text(lessons.Spanish).Hints)), 0},
		{"podfit lesson check", "[ ] ", 1},
		{"podfit lesson solution | sh; cd /; podfit lesson check", "Objetivo cumplido.", 0},
	} {
		if got, status := run(t, s, step.script); status != step.status || !strings.Contains(got, step.want) {
			t.Errorf("%s gave %d:\n%s\nwant %d and %q", step.script, status, got, step.status, step.want)
		}
	}
}

func TestEachLessonIsSolvedByItsSolution(t *testing.T) {
	for _, lesson := range lessons.All() {
		t.Run(lesson.Name, func(t *testing.T) {
			s, err := console.NewLesson(t.Context(), lesson.Name, console.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if s.CheckLesson().Passed() {
				t.Error("the goal is met at the start")
			}
			if out, _ := run(t, s, lesson.Solution); !s.CheckLesson().Passed() {
				t.Errorf("%v after:\n%s", s.CheckLesson(), out)
			}
		})
	}
}
