package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/sim"
)

var abbreviations = strings.NewReplacer(
	"EXPORTED", "namespace: default, uid: u, creationTimestamp: '2026-01-01T00:00:00Z'",
	"WEB", "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}",
	"ONE", "{spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}",
	"RUNNING", "spec: {nodeName: pool1-1, containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}, status: {phase: Running}",
)

// doc is one document, on a line of its own. kind is as in "apps/v1 Deployment".
func doc(kind, metadata, rest string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return abbreviations.Replace(fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest))
}

func controlled(kind, name string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return fmt.Sprintf("EXPORTED, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: u, controller: true}]", apiVersion, kind, name)
}

var roomy = Options{NodePools: []string{"count=3,cpu=16,memory=64Gi,zones=a/b/c"}}

// census tells the pods by controller and requests, the claims, and the budgets.
func census(r *Result) string {
	counts := map[string]int{}
	var rest []string
	for _, obj := range r.Admitted.Objects {
		switch o := obj.(type) {
		case *corev1.Pod:
			owner, requests := kube.Controller(o), corev1.ResourceList{}
			if owner.Kind == kube.ReplicaSet.Name {
				owner.Name = owner.Name[:strings.LastIndexByte(owner.Name, '-')]
			}
			for _, c := range o.Spec.Containers {
				for name, q := range c.Resources.Requests {
					q.Add(requests[name])
					requests[name] = q
				}
			}
			counts[fmt.Sprintf("%s %v/%v", owner.Name, requests.Cpu(), requests.Memory())]++
		case *corev1.PersistentVolumeClaim:
			rest = append(rest, fmt.Sprint(o.Name, "=", o.Spec.Resources.Requests.Storage()))
		case *policyv1.PodDisruptionBudget:
			rest = append(rest, fmt.Sprint(o.Name, " keeps ", o.Status.DesiredHealthy, " of ", o.Status.ExpectedPods))
		}
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, fmt.Sprint(counts[key], " ", key))
	}
	return strings.Join(append(lines, rest...), ", ")
}

func gaps(r *Result) string {
	var all []string
	for _, gap := range r.Admitted.Gaps {
		all = append(all, gap.Cause+" "+gap.Object)
	}
	return strings.Join(all, ", ")
}

// loadsTo holds the input to a census, its objects to the same when they are loaded again, and a simulator to as many pods.
func loadsTo(t *testing.T, input, want string) *Result {
	t.Helper()
	r := mustLoad(t, roomy, input)
	fixture.Equal(t, "census", census(r), want)
	fixture.Equal(t, "census of the objects", census(fixture.Must(Load([]Source{Objects(r.Objects()...)}, Options{}))), want)
	s, _, err := Simulate([]Source{Text("f", input)}, roomy, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	active := slices.DeleteFunc(slices.Clone(s.Cluster().Pods()), func(pod *corev1.Pod) bool { return !kube.Active(pod) })
	fixture.Equal(t, "simulated pods", len(active), len(r.Cluster.Pods()))
	return r
}

const (
	rollout    = "argoproj.io/v1alpha1 Rollout"
	rayCluster = "ray.io/v1 RayCluster"
	postgres   = "postgresql.cnpg.io/v1 Cluster"
	prometheus = "monitoring.coreos.com/v1 Prometheus"
	kafka      = "kafka.strimzi.io/v1 Kafka"
	elastic    = "elasticsearch.k8s.elastic.co/v1 Elasticsearch"
	cache      = "example.com/v1 Cache"
	deploy     = "apps/v1 Deployment"
	budget     = "policy/v1 PodDisruptionBudget"
)

func TestOperators(t *testing.T) {
	const groups = "headGroupSpec: {template: ONE}, workerGroupSpecs: [{groupName: a, replicas: 1, minReplicas: 2, template: ONE}, {groupName: b, replicas: 9, maxReplicas: 2, numOfHosts: 2, template: ONE}]"
	pool := func(name, spec string) string {
		return doc(kafka+"NodePool", "name: "+name+", labels: {strimzi.io/cluster: k}", "spec: {"+spec+"}")
	}
	for name, c := range map[string]struct{ input, want string }{
		"Rollout": {doc(rollout, "name: web", "spec: {replicas: 3, WEB}"), "3 web 1/0"},
		"workloadRef": {doc(deploy, "name: web", "spec: {replicas: 1, WEB}") +
			doc(rollout, "name: web", "spec: {replicas: 3, workloadRef: {kind: Deployment, name: web}}"), "1 web 1/0, 3 web-rollout 1/0"},
		"scaleDown": {doc(deploy, "name: old", "spec: {replicas: 5, WEB}") +
			doc(rollout, "name: web", "spec: {replicas: 2, workloadRef: {kind: Deployment, name: old, scaleDown: onsuccess}}"), "2 web 1/0"},
		"RayCluster": {doc(rayCluster, "name: r", "spec: {enableInTreeAutoscaling: true, "+groups+"}"), "2 r-a-worker 1/0, 4 r-b-worker 1/0, 1 r-head 1500m/512Mi"},
		"RayJob":     {doc("ray.io/v1 RayJob", "name: r", "spec: {rayClusterSpec: {headGroupSpec: {template: ONE}}}"), "1 r 500m/200Mi, 1 r-head 1/0"},
		"suspended":  {doc("ray.io/v1 RayJob", "name: r", "spec: {suspend: true, rayClusterSpec: {"+groups+"}}"), ""},
		"RayService": {doc("ray.io/v1 RayService", "name: r", "spec: {rayClusterConfig: {headGroupSpec: {template: ONE}}}"), "1 r-head 1/0"},
		"Prometheus": {doc(prometheus, "name: p", "spec: {shards: 2, resources: {requests: {cpu: 1}}, storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: 5Gi}}}}}}"),
			"1 prometheus-p 1010m/50Mi, 1 prometheus-p-shard-1 1010m/50Mi, prometheus-p-db-prometheus-p-0=5Gi, prometheus-p-db-prometheus-p-shard-1-0=5Gi"},
		"PrometheusAgent": {doc(prometheus+"Agent", "name: p", "spec: {mode: DaemonSet}"), "3 prom-agent-p 10m/50Mi"},
		"Alertmanager":    {doc("monitoring.coreos.com/v1 Alertmanager", "name: a", "spec: {replicas: 3, resources: {requests: {cpu: 1}}}"), "3 alertmanager-a 1010m/250Mi"},
		"ThanosRuler":     {doc("monitoring.coreos.com/v1 ThanosRuler", "name: a", "spec: {containers: [{name: thanos-ruler, resources: {requests: {memory: 1Gi}}}]}"), "1 thanos-ruler-a 10m/1074Mi"},
		"CloudNativePG": {doc(postgres, "name: pg", "spec: {instances: 2, resources: {limits: {cpu: 2}}, storage: {size: 3Gi}, walStorage: {size: 2Gi}}"),
			"2 pg 2/0, pg-1=3Gi, pg-1-wal=2Gi, pg-2=3Gi, pg-2-wal=2Gi, pg keeps 1 of 2"},
		"one instance": {doc(postgres, "name: pg", "spec: {}"), "1 pg 0/0, pg keeps 1 of 1"},
		"node pools": {pool("a", "replicas: 2") + pool("b", "replicas: 1, resources: {requests: {cpu: 2}}, storage: {type: jbod, volumes: [{id: 4, type: persistent-claim, size: 9Gi}]}") +
			doc(kafka, "name: k", "spec: {kafka: {resources: {requests: {cpu: 1}}}, entityOperator: {userOperator: {resources: {requests: {cpu: 3}}}}}"),
			"2 k-a 1/0, 1 k-b 2/0, 1 k-entity-operator 3/0, data-4-k-b-0=9Gi, k-kafka keeps 2 of 3"},
		"ZooKeeper":    {doc(kafka, "name: k", "spec: {kafka: {replicas: 2}, zookeeper: {replicas: 3}}"), "2 k-kafka 0/0, 3 k-zookeeper 0/0, k-kafka keeps 1 of 2, k-zookeeper keeps 2 of 3"},
		"KafkaConnect": {doc(kafka+"Connect", "name: k", "spec: {replicas: 2}") + doc(kafka+"Topic", "name: t", "spec: {replicas: 3}"), "2 k-connect 0/0, k-connect keeps 1 of 2"},
		"Elasticsearch": {doc(elastic, "name: e", "spec: {nodeSets: [{name: a, count: 2}]}"),
			"2 e-es-a 0/2Gi, elasticsearch-data-e-es-a-0=1Gi, elasticsearch-data-e-es-a-1=1Gi, e-es-default keeps 1 of 2"},
		"one master": {doc(elastic, "name: e", `spec: {nodeSets: [
  {name: m, count: 1, config: {node.roles: [master]}, podTemplate: &t {spec: {volumes: [{name: elasticsearch-data, emptyDir: {}}], containers: [{name: elasticsearch, resources: {limits: {cpu: 1}}}]}}},
  {name: d, count: 2, config: {node: {roles: [data_hot]}}, podTemplate: *t}]}`), "2 e-es-d 1/0, 1 e-es-m 1/0, e-es-default keeps 3 of 3"},
		"Kibana and Beat": {doc("kibana.k8s.elastic.co/v1 Kibana", "name: k", "spec: {count: 1}") + doc("beat.k8s.elastic.co/v1beta1 Beat", "name: b", "spec: {type: filebeat, daemonSet: {}}"),
			"3 b-beat-filebeat 100m/300Mi, 1 k-kb 0/2Gi"},
		"a user's table": {doc(cache, "name: c", "spec: {size: 2, resources: {requests: {cpu: 3}}}") + doc("podfit/v1 OperatorTable", "",
			"resources: [{group: example.com, kinds: [Cache], workloads: [{count: spec.size, podFields: spec, containers: [{name: cache, resources: spec.resources}]}]}]"), "2 c 3/0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := loadsTo(t, c.input, c.want)
			fixture.Equal(t, "warnings", fmt.Sprint(r.Warnings), "[]")
		})
	}
}

func TestOperatorsRules(t *testing.T) {
	for input, want := range map[string]int{
		doc(postgres, "name: pg", "spec: {instances: 4}"):                                               0,
		doc(postgres, "name: pg", "spec: {instances: 4, affinity: {podAntiAffinityType: required}}"):    1,
		doc(postgres, "name: pg", "spec: {instances: 2, affinity: {nodeSelector: {a: b}}}"):             2,
		doc(kafka, "name: k", "spec: {kafka: {replicas: 3, rack: {topologyKey: rack}}}"):                3,
		doc(elastic, "name: e", "spec: {nodeSets: [{name: a, count: 2, zoneAwareness: {zones: [z]}}]}"): 2,
		doc(prometheus, "name: p", "spec: {nodeSelector: {a: b}}"):                                      1,
	} {
		r, pending := mustLoad(t, roomy, input), 0
		for _, d := range fixture.Must(r.Scheduler.ScheduleAll(r.Cluster)) {
			if !d.Placed() {
				pending++
			}
		}
		fixture.Equal(t, input, pending, want)
	}
}

func TestResourcesMeetADump(t *testing.T) {
	running := func(name, labels, kind, owner string) string {
		return doc("v1 Pod", "name: "+name+", labels: {"+labels+"}, "+controlled(kind, owner), "RUNNING")
	}
	const (
		worker   = "ray.io/is-ray-node: 'yes', ray.io/node-type: worker, ray.io/group: a, ray.io/cluster: r"
		instance = "cnpg.io/cluster: pg, cnpg.io/podRole: instance, cnpg.io/instanceRole: "
	)
	ray := func(metadata string, n int) string {
		return doc(rayCluster, "name: r"+metadata, fmt.Sprintf("spec: {workerGroupSpecs: [{groupName: a, replicas: %d, template: ONE}]}", n))
	}
	rays := running("x", worker, rayCluster, "r") + running("y1", worker, rayCluster, "r")
	revision := doc("apps/v1 ReplicaSet", "name: web-abc, labels: {app: web}, "+controlled(rollout, "web"), "spec: {replicas: 1, WEB}") + running("x", "app: web", "apps/v1 ReplicaSet", "web-abc")
	primary := running("pg-2", instance+"primary", postgres, "pg") + doc("v1 PersistentVolumeClaim", "name: pg-2, EXPORTED", "spec: {resources: {requests: {storage: 7Gi}}}") +
		doc(budget, "name: pg-primary, "+controlled(postgres, "pg"), "spec: {minAvailable: 1, selector: {matchLabels: {cnpg.io/instanceRole: primary}}}")
	for name, c := range map[string]struct{ input, want string }{
		"exported":                 {rays + ray(", EXPORTED", 2), "2 r 1/0"},
		"unchanged":                {rays + ray(", EXPORTED", 2) + ray("", 2), "2 r 1/0"},
		"grown":                    {rays + ray(", EXPORTED", 2) + ray("", 3), "3 r-a-worker 1/0"},
		"shrunk":                   {rays + ray("", 1), "1 r-a-worker 1/0"},
		"a Rollout's revision":     {revision + doc(rollout, "name: web", "spec: {replicas: 2, WEB}"), "2 web 1/0"},
		"instances keep claims":    {strings.Replace(primary, "name: c,", "name: postgres,", 1) + doc(postgres, "name: pg", "spec: {instances: 2, resources: {requests: {cpu: 2}}, storage: {size: 1Gi}}"), "2 pg 2/0, pg-2=7Gi, pg-3=1Gi, pg keeps 1 of 2"},
		"a lone primary stays":     {primary, "1 pg 1/0, pg-2=7Gi, pg-primary keeps 1 of 1"},
		"a primary is handed over": {primary + running("pg-3", instance+"replica", postgres, "pg"), "2 pg 1/0, pg-2=7Gi"},
		"the operator's own set": {doc("apps/v1 StatefulSet", "name: prometheus-p, "+controlled(prometheus, "p"), "spec: {serviceName: s, replicas: 1, WEB}") +
			running("prometheus-p-0", "app: web", "apps/v1 StatefulSet", "prometheus-p") + doc(prometheus, "name: p", "spec: {replicas: 2}"), "2 prometheus-p 10m/50Mi"},
	} {
		t.Run(name, func(t *testing.T) { fixture.Equal(t, "census", census(mustLoad(t, roomy, c.input)), c.want) })
	}
}

func TestFaultsAreFoundInTheResource(t *testing.T) {
	const input = `apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: pg}
spec:
  instances: %s
  affinity:
    tolerations:
    - operator: %s
`
	r := mustLoad(t, roomy, fmt.Sprintf(input, "1", "Exists"))
	pod := r.Cluster.Queue()[0]
	fixture.Equal(t, "position", r.Locate(pod, "spec.tolerations[0].operator").String(), "f0:8:7")
	fixture.Equal(t, "mark", r.Owner(pod).(kube.Object).GetAnnotations()[kube.StandsForAnnotation], "Cluster default/pg")
	for text, want := range map[string]string{
		fmt.Sprintf(input, "three", "Exists"): "f:5:3: Cluster default/pg: spec.instances: expected a number",
		fmt.Sprintf(input, "1", "Maybe"):      "f:8:7: Cluster default/pg: spec.affinity.tolerations[0].operator: ",
		doc(rayCluster, "", "spec: {}"):       "RayCluster: metadata.name: Required value",
		doc(rayCluster, "name: r", "spec: {headGroupSpec: {template: {spec: {containers: 3}}}}"): "spec.headGroupSpec.template.spec.containers: expected a list",
		doc("podfit/v1 OperatorTable", "", "resources: [{kinds: [A]}]"):                          "OperatorTable: resources[0].group: Required value",
		doc("podfit/v2 OperatorTable", "", "resources: []"):                                      "write podfit/v1",
		doc("autoscaling/v2 HorizontalPodAutoscaler", "name: a", "spec: {minReplicas: 2}"):       "spec.maxReplicas: Required value",
	} {
		_, err := Load([]Source{Text("f", text)}, roomy)
		fixture.Fails(t, err, want)
	}
}

func TestAutoscalers(t *testing.T) {
	web := func(replicas string) string { return doc(deploy, "name: web", "spec: {"+replicas+" WEB}") }
	scaler := func(kind, metadata, target, bounds string) string {
		return doc(kind, "name: a"+metadata, "spec: {scaleTargetRef: {"+target+" name: web}, "+bounds+"}")
	}
	const hpa, keda, bounds = "autoscaling/v2 HorizontalPodAutoscaler", "keda.sh/v1alpha1 ScaledObject", "minReplicas: 3, maxReplicas: 5"
	dump := doc(deploy, "name: web, EXPORTED", "spec: {replicas: 1, WEB}")
	for input, want := range map[string]int{
		web("") + scaler(hpa, "", "kind: Deployment,", bounds):                                                        3,
		web("replicas: 1,") + scaler("autoscaling/v1 HorizontalPodAutoscaler", "", "kind: Deployment,", bounds):       3,
		web("replicas: 4,") + scaler(hpa, "", "kind: Deployment,", bounds):                                            4,
		web("replicas: 9,") + scaler(hpa, "", "kind: Deployment,", bounds):                                            5,
		web("replicas: 0,") + scaler(hpa, "", "kind: Deployment,", bounds):                                            0,
		web("") + scaler(hpa, "", "kind: StatefulSet,", bounds):                                                       1,
		web("") + scaler(hpa, ", namespace: other", "kind: Deployment,", bounds):                                      1,
		web("") + scaler(keda, "", "", "minReplicaCount: 0"):                                                          1,
		web("replicas: 0,") + scaler(keda, "", "", "minReplicaCount: 2"):                                              2,
		web("") + scaler(keda, ", annotations: {autoscaling.keda.sh/paused-replicas: '4'}", "", ""):                   4,
		web("") + scaler(keda, "", "", "minReplicaCount: 2") + scaler(hpa, ", EXPORTED", "kind: Deployment,", bounds): 2,
		dump + scaler(hpa, "", "kind: Deployment,", bounds):                                                           3,
		dump + scaler(hpa, ", EXPORTED", "kind: Deployment,", bounds):                                                 0,
		doc(rollout, "name: web", "spec: {WEB}") + scaler(hpa, "", "kind: Rollout,", bounds):                          3,
		doc(rollout, "name: web, EXPORTED", "spec: {replicas: 1, WEB}") + scaler(hpa, "", "kind: Rollout,", bounds):   3,
	} {
		fixture.Equal(t, input, len(mustLoad(t, roomy, input).Cluster.Pods()), want)
	}
}

func TestHooks(t *testing.T) {
	job := func(name, metadata string, cpu int) string {
		return doc("batch/v1 Job", "name: "+name+", "+metadata, fmt.Sprintf("spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: {cpu: %d}}}]}}}", cpu))
	}
	helm := func(name, phases string, cpu int) string {
		return job(name, "annotations: {helm.sh/hook: '"+phases+"'}", cpu)
	}
	argo := func(name, phase string, wave, cpu int) string {
		return job(name, fmt.Sprintf("annotations: {argocd.argoproj.io/hook: %s, argocd.argoproj.io/sync-wave: '%d'}", phase, wave), cpu)
	}
	web := doc(deploy, "name: web", "spec: {replicas: 2, WEB}")
	running := doc(deploy, "name: web, EXPORTED", "spec: {replicas: 1, WEB}") + doc("v1 Pod", "name: x, labels: {app: web}, "+controlled("apps/v1 ReplicaSet", "web-a"), "RUNNING")
	lastRun := job("a", "EXPORTED", 1) + doc("v1 Pod", "name: z, "+controlled("batch/v1 Job", "a"), "RUNNING")
	for name, c := range map[string]struct{ input, want string }{
		"no part of a release":   {web + helm("a", "test", 9) + helm("b", "pre-delete,post-rollback", 9) + argo("c", "SyncFail", 0, 9) + argo("d", "Skip", 0, 9), ""},
		"before, one by one":     {web + helm("a", "pre-install", 3) + helm("b", "pre-install", 3), ""},
		"before, too large":      {web + helm("a", "post-delete, pre-install", 4), "refused Job default/a"},
		"before, beside old":     {running + web + helm("a", "pre-upgrade", 3), "refused Job default/a"},
		"not on an upgrade":      {running + web + helm("a", "pre-install", 3), ""},
		"after, one by one":      {helm("a", "post-install", 1) + helm("b", "post-install", 1) + web, ""},
		"after, too large":       {helm("a", "post-install", 2) + web, "pending Job default/a"},
		"one wave":               {web + argo("a", "PreSync", 0, 2) + argo("b", "PreSync", 0, 2), "refused Job default/b"},
		"two waves":              {web + argo("a", "PreSync", 0, 2) + argo("b", "PreSync", 1, 2), ""},
		"with the others":        {web + argo("a", "Sync", 0, 2), "pending Job default/a"},
		"its last run is gone":   {lastRun + web + helm("a", "pre-install", 3), ""},
		"and is never an update": {lastRun + web + argo("a", "Sync", 0, 1), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := mustLoad(t, Options{NodePools: []string{"cpu=3,memory=1Gi"}}, c.input)
			var got []string
			for _, refusal := range r.Refused {
				got = append(got, "refused "+refusal.Object)
			}
			for _, d := range fixture.Must(r.Scheduler.ScheduleAll(r.Cluster)) {
				if !d.Placed() {
					got = append(got, fmt.Sprint("pending ", kube.KeyOf(r.Owner(d.Pod))))
				}
			}
			fixture.Equal(t, "faults", strings.Join(got, ", "), c.want)
		})
	}
}

func TestGaps(t *testing.T) {
	web := doc(deploy, "name: web", "spec: {WEB}")
	cached := doc("v1 Pod", "name: x, labels: {app: c}, "+controlled(cache, "c"), "RUNNING")
	instance := func(name string) string {
		return doc("v1 Pod", "name: "+name+", labels: {cnpg.io/cluster: pg, cnpg.io/podRole: instance}, "+controlled(postgres, "pg"), "RUNNING")
	}
	guard := func(metadata, rest string) string {
		return doc(budget, "name: b"+metadata, "spec: {maxUnavailable: 1, selector: {}}"+rest)
	}
	definition := func(subresources string) string {
		return doc("apiextensions.k8s.io/v1 CustomResourceDefinition", "name: d", "spec: {group: example.com, names: {kind: Cache}, versions: [{name: v1, subresources: {"+subresources+"}}]}")
	}
	enforce := func(level string) string {
		return doc("v1 Namespace", "name: default, labels: {pod-security.kubernetes.io/enforce: "+level+"}", "")
	}
	bare := func(spec, container string) string {
		return doc("v1 Pod", "name: p", "spec: {"+spec+" containers: [{name: c, image: i, "+container+"}]}")
	}
	const admission, pods = "admissionregistration.k8s.io/v1 ", "[{apiGroups: [''], operations: [CREATE], resources: [pods]}]"
	webhook := func(metadata, hook string) string {
		return doc(admission+"MutatingWebhookConfiguration", "name: w"+metadata, "webhooks: [{"+hook+"}]")
	}
	validating := doc(admission+"ValidatingAdmissionPolicy", "name: v", "spec: {matchConstraints: {resourceRules: "+pods+"}}")
	binding := func(action string) string {
		return doc(admission+"ValidatingAdmissionPolicyBinding", "name: b", "spec: {policyName: v, validationActions: ["+action+"]}")
	}
	kyverno := func(action, rule string) string {
		return doc("kyverno.io/v1 ClusterPolicy", "name: k", "spec: {validationFailureAction: "+action+", rules: [{match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: ONE}, "+rule+"}]}")
	}
	constraint := func(spec string) string {
		return doc("constraints.gatekeeper.sh/v1beta1 Limits", "name: g", "spec: {"+spec+"}")
	}
	for name, c := range map[string]struct{ input, want string }{
		"a template":         {doc(cache, "name: c", "spec: {a: [{template: ONE}]}"), "unknown-kind Cache default/c"},
		"a count":            {doc(cache, "name: c", "spec: {replicas: 2}"), "unknown-kind Cache default/c"},
		"its kind has pods":  {cached + doc(cache, "name: d", ""), "unknown-kind Cache default/d"},
		"no sign":            {doc(cache, "name: c", "spec: {hosts: [a], resources: [pods]}"), ""},
		"exported":           {cached + doc(cache, "name: c, EXPORTED", "spec: {replicas: 2}") + doc(cache, "name: c", "spec: {replicas: 2}"), ""},
		"said to make none":  {doc(cache, "name: c", "spec: {replicas: 2}") + doc("podfit/v1 OperatorTable", "", "resources: [{group: example.com, kinds: [Cache]}]"), ""},
		"pods not in a row":  {instance("pg-1") + instance("pg-3") + doc(postgres, "name: pg", "spec: {instances: 2, storage: {size: 1Gi}}"), "operator Cluster default/pg"},
		"fewer pods":         {instance("pg-1") + instance("pg-3") + doc(postgres, "name: pg", "spec: {instances: 1, storage: {size: 1Gi}}"), ""},
		"a missing template": {doc(rollout, "name: r", "spec: {workloadRef: {kind: Deployment, name: web}}"), "operator Rollout default/r"},

		"unknown scale":     {cached + guard("", ""), "unknown-scale PodDisruptionBudget default/b"},
		"no scale needed":   {cached + doc(budget, "name: b", "spec: {minAvailable: 1, selector: {}}"), ""},
		"a defined scale":   {cached + guard("", "") + definition("scale: {}"), ""},
		"a counted scale":   {cached + guard(", EXPORTED", ", status: {expectedPods: 1}") + guard("", ""), ""},
		"a tabulated scale": {strings.Replace(cached, "example.com/v1, kind: Cache", "postgresql.cnpg.io/v1, kind: Cluster", 1) + guard("", ""), ""},

		"baseline met":       {enforce("baseline") + web, ""},
		"baseline broken":    {enforce("baseline") + bare("hostPID: true,", ""), "pod-security Pod default/p"},
		"privileged":         {enforce("privileged") + bare("hostPID: true,", ""), ""},
		"restricted broken":  {enforce("restricted") + web, "pod-security Deployment default/web"},
		"restricted met":     {enforce("restricted") + bare("securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},", "securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"), ""},
		"an operator's pods": {enforce("restricted") + doc(postgres, "name: pg", "spec: {}") + doc(rollout, "name: r", "spec: {WEB}"), "pod-security Rollout default/r"},

		"a webhook for pods":     {web + webhook("", "rules: "+pods), "admission-policy MutatingWebhookConfiguration w"},
		"for its own kinds":      {web + webhook("", "rules: [{apiGroups: [example.com], operations: ['*'], resources: ['*']}]"), ""},
		"for other namespaces":   {web + webhook("", "namespaceSelector: {matchLabels: {inject: 'yes'}}, rules: "+pods), ""},
		"for other pods":         {web + webhook("", "objectSelector: {matchLabels: {app: db}}, rules: "+pods), ""},
		"that running pods met":  {doc(deploy, "name: web, EXPORTED", "spec: {WEB}") + webhook(", EXPORTED", "rules: "+pods), ""},
		"with the same template": {doc(deploy, "name: web, EXPORTED", "spec: {WEB}") + web + webhook(", EXPORTED", "rules: "+pods), ""},
		"a policy that denies":   {web + validating + binding("Deny"), "admission-policy ValidatingAdmissionPolicy v"},
		"a policy that warns":    {web + validating + binding("Warn"), ""},
		"Kyverno enforces":       {web + kyverno("Enforce", ""), "admission-policy ClusterPolicy k"},
		"Kyverno audits":         {web + kyverno("Audit", ""), ""},
		"Kyverno excludes":       {web + kyverno("Enforce", "exclude: {any: [{resources: {namespaces: ['def*']}}]}"), ""},
		"Gatekeeper denies":      {web + constraint("match: {kinds: [{kinds: [Pod]}]}"), "admission-policy Limits g"},
		"Gatekeeper, other kind": {web + constraint("match: {kinds: [{kinds: [Ingress]}]}"), ""},
	} {
		t.Run(name, func(t *testing.T) { fixture.Equal(t, "gaps", gaps(mustLoad(t, roomy, c.input)), c.want) })
	}

	t.Run("known to have no scale", func(t *testing.T) {
		for _, input := range []string{cached + definition("status: {}"), doc(rayCluster, "name: r", "spec: {headGroupSpec: {template: ONE}}")} {
			r := mustLoad(t, roomy, input+guard("", ""))
			if gaps(r) != "" || !strings.HasSuffix(census(r), "b keeps 0 of 0") {
				t.Errorf("gaps %q, census %q", gaps(r), census(r))
			}
		}
	})
}
