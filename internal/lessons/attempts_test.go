package lessons_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/podfit/podfit/internal/lessons"
)

// An attempt is a script, in which "solve" runs the lesson's solution after passing it through sed with its arguments.
// It passes if its mistake is "".
type attempt struct{ mistake, script string }

const (
	helpers = `solve() { podfit lesson solution | sed -e '' "$@" > /tmp/s.sh; source /tmp/s.sh; }
spec() { kubectl patch deployment "$1" -p "spec: {${3}template: {spec: $2}}"; }
anew() { kubectl delete pod "$1" --ignore-not-found; echo "{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {$2, containers: [{name: main, image: app, resources: {requests: {$3}}}]}}" | kubectl apply -f -; }
required=requiredDuringSchedulingIgnoredDuringExecution preferred=preferredDuringSchedulingIgnoredDuringExecution
recreate='strategy: {type: Recreate, rollingUpdate: null}, '
term() { echo "{topologyKey: $1, labelSelector: {matchLabels: {app: $2}}}"; }
host=kubernetes.io/hostname zone=topology.kubernetes.io/zone
`
	impatient = `spec checkout '{tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}]}'; `
)

var attempts = map[string][]attempt{
	"node-selector": {
		{"label-elsewhere", "kubectl label node --all storage=nvme"},
		{"rule-dropped", `anew indexer "nodeSelector: {$host: cedar}"; kubectl label node cedar storage=nvme`},
		{"", `kubectl patch node cedar -p 'metadata: {labels: {storage: nvme}}'`},
	},
	"node-affinity": {
		{"nodes-changed", "kubectl label node birch power=solar"},
		{"prefers-nothing", "solve -e s/solar/wind/"},
		{"rule-dropped", `kubectl cordon alder; solve -e 's/Gt, values: .*/Exists}/'`},
		{"still-required", "kubectl replace --force -f encoder-2.yaml"},
		{"", `solve -e 's/Gt, values: .*/In, values: ["5", "6"]}/' -e 's/In, values: .solar.}/Exists}/'`},
	},
	"or-and": {
		{"one-term", `spec records "{affinity: {nodeAffinity: {$required: {nodeSelectorTerms: [{matchExpressions: [{key: region, operator: In, values: [europe]}, {key: certified, operator: Exists}]}]}}}}"`},
		{"split-terms", `solve -e 's/  - {key: storage\(.*\)/- matchExpressions: [{key: storage\1]/'`},
		{"names-nodes", `spec records "{affinity: {nodeAffinity: {$required: {nodeSelectorTerms: [{matchExpressions: [{key: $host, operator: In, values: [cedar, dogwood]}]}]}}}}"; sleep 60`},
		{"", `kubectl delete deployment records; solve -e 's/operator: Exists/operator: In, values: ["true"]/'`},
	},
	"ignored-during-execution": {
		{"not-replaced", "kubectl label node alder tier-; kubectl label node birch tier=edge; sleep 600"},
		{"label-elsewhere", "kubectl label node birch tier=edge; kubectl drain alder"},
		{"rule-dropped", `kubectl label node alder tier-; kubectl label node birch tier=edge; spec gateway "{affinity: null, nodeSelector: {$host: birch}}"; sleep 60`},
		{"", "kubectl label node birch tier=edge; kubectl label node alder tier=core --overwrite; kubectl delete pods -l app=gateway"},
	},
	"pod-affinity": {
		{"names-nodes", `spec search "{nodeSelector: {$host: cedar}}"; sleep 60`},
		{"only-preferred", `spec search "{affinity: {podAffinity: {$preferred: [{weight: 100, podAffinityTerm: $(term $host cache)}]}}}"; sleep 60`},
		{"selects-nothing", `spec search "{affinity: {podAffinity: {$required: [$(term $host search)]}}}"; sleep 60`},
		{"", `spec search "{affinity: {podAffinity: {$required: [{topologyKey: $host, labelSelector: {matchExpressions: [{key: app, operator: In, values: [cache]}]}}]}}}" "$recreate"; sleep 60`},
	},
	"anti-affinity-hosts": {
		{"only-preferred", `spec shop "{affinity: {podAntiAffinity: {$preferred: [{weight: 100, podAffinityTerm: $(term $host shop)}]}}}"; sleep 60`},
		{"selects-nothing", `solve -e 's/          - topologyKey.*/&\n            namespaces: [other]/'`},
		{"old-pods", `spec shop "{affinity: {podAntiAffinity: {$required: [$(term $host shop)]}}}"; sleep 600`},
		{"", `spec shop "{affinity: {podAntiAffinity: {$required: [$(term $host shop)]}}}" "$recreate"; sleep 60`},
	},
	"anti-affinity-zones": {
		{"wrong-key", `spec ledger "{affinity: {podAntiAffinity: {$required: [$(term zone ledger)]}}}" "$recreate"; sleep 60`},
		{"old-pods", `sed "s|$host|$zone|" ledger.yaml | kubectl apply -f -; sleep 600`},
		{"", `spec ledger "{affinity: {podAntiAffinity: {$required: [$(term $host ledger), $(term $zone ledger)]}}}" "$recreate"; sleep 60`},
	},
	"taint-effects": {
		{"wrong-effect", "solve -e s/soon:NoSchedule/soon:NoExecute/"},
		{"by-hand", "solve -e 's/^sleep 150/kubectl delete pod backup/'"},
		{"", "kubectl taint node cedar repair:NoExecute; kubectl wait --for=delete pod/backup --timeout=5m; kubectl taint node birch repair:NoSchedule; kubectl taint node alder repair:PreferNoSchedule"},
	},
	"node-failure": {
		{"tolerated-late", "podfit fail node alder; sleep 400; " + impatient + "sleep 60"},
		{"left-early", impatient + "sleep 60; kubectl drain alder; podfit fail node alder; sleep 400"},
		{"left-early", impatient + "sleep 60; podfit fail node alder; sleep 60; kubectl delete pod --all --force; sleep 400"},
		{"", "podfit fail node alder; sleep 400; podfit recover node alder; sleep 60; kubectl rollout restart deployment blog; " + impatient + "sleep 60; podfit fail node alder; sleep 400"},
	},
	"dedicated-node": {
		{"nodes-changed", "kubectl delete node alder birch; sleep 60; kubectl apply -f postgres.yaml"},
		{"only-tolerates", "kubectl cordon alder birch; kubectl delete pod postgres; kubectl apply -f postgres.yaml"},
		{"pinned", "solve -e 's/^spec:/&\\n  nodeName: vault/'"},
		{"", `anew postgres "tolerations: [{key: dedicated, operator: Exists}], affinity: {nodeAffinity: {$required: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}}}"`},
	},
	"diagnose-pending": {
		{"nodes-changed", "kubectl taint node birch accelerator-; solve"},
		{"request-cut", `solve -e 's/500m/"0"/'`},
		{"rule-dropped", "anew archive 'priority: 0'"},
		{"", `anew trainer 'nodeSelector: {accelerator: gpu}, tolerations: [{key: accelerator, value: gpu}]'; anew archive 'nodeSelector: {storage: ssd}'; anew thumbnails 'priority: 0' 'cpu: 0.5'`},
	},
	"preemption": {
		{"by-hand", "kubectl delete deployment render; sleep 30; solve"},
		{"by-hand", "kubectl scale deployment render --replicas=0; sleep 30; solve"},
		{"low-class", "solve -e s/100000/50/"},
		{"request-cut", "solve -e s/1500m/1000m/"},
		{"", "kubectl create priorityclass essential --value=101 --global-default; kubectl replace --force -f payments.yaml; sleep 30"},
	},
	"never-preempt": {
		{"may-preempt", "solve -e 's/ --preemption-policy=Never//'"},
		{"freed-early", "kubectl delete pod import; solve -e '/delete/d'"},
		{"rival-removed", "kubectl delete -f work.yaml; solve -e '/delete/d' -e /describe/d; kubectl apply -f work.yaml"},
		{"", "kubectl create priorityclass next-in-line --value=1 --preemption-policy=Never; kubectl delete pod import --wait=false; kubectl apply -f forecast.yaml; sleep 60"},
	},
	"global-default": {
		{"old-priority", "kubectl create priorityclass standard --value=1000 --global-default"},
		{"class-named", "kubectl create priorityclass standard --value=1000 --global-default; spec website '{priorityClassName: standard}'; sleep 60; kubectl apply -f crawler.yaml"},
		{"not-default", "solve -e 's/ --global-default//'"},
		{"", "kubectl create priorityclass standard --value=11 --global-default; kubectl delete pods -l app=website; kubectl apply -f crawler.yaml"},
	},
	"priority-quota": {
		{"unscoped", "kubectl create quota few --hard=pods=2 -n marketing; kubectl apply -f banners.yaml -f newsletter.yaml"},
		{"quota-late", "kubectl apply -f banners.yaml; solve -e /events/d"},
		{"scaled", "sed -i 's/replicas: 5/replicas: 2/' banners.yaml; solve"},
		{"", "kubectl apply -f banners.yaml; solve -e /events/d; kubectl delete pods -n marketing -l app=banners; sleep 600"},
	},
	"priority-and-qos": {
		{"evicted-early", "kubectl apply -f preview.yaml; sleep 300; podfit memory preview 1200Mi; solve -e /preview/d"},
		{"request-small", "solve -e s/900Mi/100Mi/"},
		{"", "sleep 300; kubectl apply -f preview.yaml; podfit memory preview 300Mi; anew orders 'priority: 0' 'memory: 850Mi'; podfit memory orders 850Mi"},
	},
	"device-claims": {
		{"scaled", "kubectl scale deployment render --replicas=0; sleep 60"},
		{"claim-dropped", "solve -e '/claims: /d' -e '/resourceClaims/d' -e '/resourceClaimTemplateName/d'"},
		{"", `spec render "{nodeSelector: {$host: birch}}" "$recreate"; sleep 120`},
	},
	"exam": {
		{"old-pods", `kubectl create deployment catalog --image=app --replicas=2; solve -e '/^---/,/image: catalog/d'; spec catalog "{affinity: {podAntiAffinity: {$required: [$(term $host catalog)]}}}"`},
		{"any-value", "solve -e 's/In, values: .pci.}/Exists}/'"},
		{"selects-nothing", `solve -e 's/          - topologyKey.*/&\n            namespaces: [other]/'`},
		{"", `solve -e 's/value: cards, effect: NoSchedule/operator: Exists/' -e '/answer.txt/d'; echo worker-3 > answer.txt`},
	},
}

func TestLessonsJudgeWhatHappened(t *testing.T) {
	hints := map[lessons.Language]map[string]string{}
	for _, language := range []lessons.Language{lessons.English, lessons.Spanish} {
		text, err := os.ReadFile("mistakes." + string(language) + ".md")
		if err != nil {
			t.Fatal(err)
		}
		hints[language] = map[string]string{}
		for _, entry := range regexp.MustCompile(`(?m)^- (\S+): (.+)`).FindAllStringSubmatch(string(text), -1) {
			hints[language][entry[1]] = entry[2]
		}
	}
	tried := map[string]bool{}
	for _, lesson := range lessons.All() {
		if slices.ContainsFunc(begin(t, lesson.Name).CheckLesson(), func(c lessons.Criterion) bool { return c.Hint != "" }) {
			t.Errorf("%s finds a mistake before anything is done", lesson.Name)
		}
		right, wrong := 0, 0
		for _, a := range attempts[lesson.Name] {
			l := begin(t, lesson.Name)
			var out strings.Builder
			l.Run(t.Context(), helpers+a.script, &out, &out)
			if tried[a.mistake] = true; a.mistake == "" {
				if right++; !l.CheckLesson().Passed() {
					t.Errorf("%s: %s\ngives %+v, after\n%s", lesson.Name, a.script, l.CheckLesson(), &out)
				}
				continue
			}
			wrong++
			for language, texts := range hints {
				l.SetLanguage(string(language))
				if report := l.CheckLesson(); report.Passed() || !slices.ContainsFunc(report, func(c lessons.Criterion) bool { return c.Hint != "" && c.Hint == texts[a.mistake] }) {
					t.Errorf("%s: %s\ngives %+v, and not %s, after\n%s", lesson.Name, a.script, report, a.mistake, &out)
					break
				}
			}
		}
		if right < 1 || wrong < 2 {
			t.Errorf("%s has %d right and %d wrong attempts", lesson.Name, right, wrong)
		}
	}
	for mistake := range hints[lessons.English] {
		if !tried[mistake] {
			t.Errorf("no attempt makes the mistake %s", mistake)
		}
	}
}

func TestAPassStaysAPassAndALateOneIsNone(t *testing.T) {
	early, late := begin(t, "exam"), begin(t, "exam")
	if early.run(helpers + "solve; sleep 2000; kubectl delete pods --all"); !early.CheckLesson().Passed() {
		t.Errorf("the pass was lost: %q", early.unmet())
	}
	if late.run(helpers + "sleep 901; solve"); !slices.Equal(late.unmet(), []string{"The time limit was kept"}) {
		t.Errorf("after the time, unmet are %q", late.unmet())
	}
}
