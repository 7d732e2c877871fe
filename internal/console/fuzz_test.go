package console_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/podfit/podfit/internal/console"
	"github.com/podfit/podfit/schedule/sim"
)

// commands are what random scripts are made of. Each <a|b> is a choice.
var commands = []string{
	`kubectl run <p|q|r|s> --image=app --overrides='{"spec":{"priorityClassName":"<|low|high>","containers":[{"name":"c","image":"app","resources":{"requests":{"cpu":"<500m|1500m>"}}}]}}'`,
	`kubectl create deployment <d|e> --image=app --replicas=<1|3|6>`,
	`kubectl create priorityclass <low --value=1|high --value=9>`,
	`kubectl create pdb <b|c> --selector=app=<d|e> --min-available=<1|50%>`,
	`kubectl create job <j|k> --image=app -- sleep <5|100>`,
	`kubectl set resources deployment <d|e|--all> --requests=cpu=<300m|900m>,memory=<1Gi|2Gi>`,
	`kubectl set image deployment/<d|e> app=app:<1|2>`,
	`kubectl scale deployment <d|e> --replicas=<0|2|5>`,
	`kubectl rollout <restart|undo|status|history> deployment/<d|e>`,
	`kubectl taint nodes <east|west|--all> <a|b>:<NoSchedule|NoExecute|PreferNoSchedule><|->`,
	`kubectl label <nodes|pods> --all <x=1 y=2|x-|app=d> --overwrite`,
	`kubectl <cordon|uncordon|drain --force|drain --timeout=20s> <east|west>`,
	`kubectl delete <pod p|pods --all|deployment d|pdb --all> <--wait=false|--timeout=1m>`,
	`kubectl get <pods|nodes|all|events> <-o wide|--show-labels|-o yaml|-o jsonpath={..labels.*}>`,
	`kubectl get pods -w <|-o name> &`,
	`kubectl describe <pods|nodes|deployments>`,
	`kubectl get pods -o name | sort -r | head -1 | xargs -r kubectl delete <&|>`,
	`podfit <fail|recover> <node east|zone b>`,
	`podfit <memory p 5Gi|memory q 1Gi|finish r 1|explain>`,
	`sleep <1|31|400|$((RANDOM % 60))>`,
}

var choices = regexp.MustCompile(`<[^<>]*>`)

func randomScript(seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var script strings.Builder
	for range 40 {
		fmt.Fprintln(&script, choices.ReplaceAllStringFunc(commands[random.IntN(len(commands))], func(choice string) string {
			options := strings.Split(choice[1:len(choice)-1], "|")
			return options[random.IntN(len(options))]
		}))
	}
	return script.String() + "wait; kubectl get all,events -o json\n"
}

func TestSameScriptSameBytes(t *testing.T) {
	for seed := range uint64(20) {
		script := randomScript(seed)
		first, status := run(t, newSession(t, sim.Limits{}, console.Options{}), script)
		if status != 0 {
			t.Errorf("seed %d: status %d after\n%s\n%s", seed, status, script, first[max(0, len(first)-500):])
		}
		if second, _ := run(t, newSession(t, sim.Limits{}, console.Options{}), script); first != second {
			t.Errorf("seed %d: two runs differ on\n%s", seed, script)
		}
	}
}

// budget is a context that ends after so many steps, which keeps each input quick and repeatable.
type budget struct {
	context.Context
	steps *int
}

func (b budget) Err() error {
	if *b.steps--; *b.steps < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

// FuzzConsole holds that no script panics, hangs, or spoils the session for the next one.
func FuzzConsole(f *testing.F) {
	// Short seeds keep each run, and the shrinking of each find, quick.
	f.Add(read(f, "testdata/labs/selectors.sh"))
	for _, script := range []string{"testdata/labs/writing.sh", "tools/testdata/language.sh"} {
		for line := range strings.Lines(read(f, script)) {
			f.Add(onEast + line)
		}
	}
	for line := range strings.Lines(randomScript(1)) {
		f.Add(onEast + line)
	}
	for _, script := range []string{
		`echo a:b | sed -E 's/(.):(.)/\2&/g; 1,$p' | awk -F: '$1 ~ /a/ {printf "%5s", $NF}' | tr -s a-c | cut -c2- | sort -k1,1n | grep -A1 -o .`,
		onEast + `kubectl patch pod p -p '{"spec":{"containers":[{"name":"p","$patch":"delete"}],"$retainKeys":["a"]}}'`,
		onEast + `kubectl get pods -o jsonpath='{range .items[?(@.a>1)]}{.b[1:-1:2]}{end}' | yq '.a[0] | keys'`,
		`f() { eval "$@" & wait; }; f f 'cat <(timeout 1 sleep 2)'`,
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		s := newSession(t, sim.Limits{Pods: 200, Steps: 2000}, console.Options{})
		var out strings.Builder
		s.Complete(script)
		console.Incomplete(script)
		s.Run(budget{t.Context(), new(5000)}, script, &out, &out)
		defer s.Close(io.Discard, io.Discard)
		if _, crash, found := strings.Cut(out.String(), "internal error: "); found && !strings.Contains(script, "internal") {
			t.Fatal(crash)
		}
		if _, status := run(t, s, "if"); status != 2 {
			t.Fatalf("a syntax error then gave the status %d", status)
		}
	})
}
