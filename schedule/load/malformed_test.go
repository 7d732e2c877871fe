package load

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// TestMalformedResourcesNeverPanic puts values of the wrong type all over valid resources. Each must load, or be refused.
func TestMalformedResourcesNeverPanic(t *testing.T) {
	const pod = "containers: [{name: c, resources: {}}], initContainers: [{name: d}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [a]}]"
	samples := []string{
		doc(rollout, "name: a", "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {"+pod+"}}, strategy: {blueGreen: {antiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}}}"),
		doc(prometheus, "name: a, labels: {a: b}", "spec: {shards: 2, "+pod+", storage: {volumeClaimTemplate: {metadata: {name: v}, spec: {}}}}"),
		doc("ray.io/v1 RayJob", "name: a", "spec: {rayClusterSpec: {enableInTreeAutoscaling: true, headGroupSpec: {template: ONE}, workerGroupSpecs: [{groupName: g, replicas: 1, numOfHosts: 1, template: ONE}]}}"),
		doc(postgres, "name: a", "spec: {instances: 2, affinity: {additionalPodAntiAffinity: {}}, storage: {size: 1Gi, pvcTemplate: {}}, tablespaces: [{name: t, storage: {}}]}"),
		doc(kafka, "name: a", "spec: {kafka: {replicas: 1, rack: {topologyKey: z}, template: {pod: {affinity: {}}}, storage: {volumes: [{id: 0, type: persistent-claim}]}}, entityOperator: {userOperator: {}}}"),
		doc(elastic, "name: a", "spec: {podDisruptionBudget: {spec: {minAvailable: 1}}, nodeSets: [{name: s, count: 1, zoneAwareness: {zones: [a]}, podTemplate: {spec: {"+pod+"}}}]}"),
		doc("keda.sh/v1alpha1 ScaledObject", "name: a", "spec: {scaleTargetRef: {name: a}, maxReplicaCount: 2}"),
	}
	wrong := []any{nil, "x", -1, 1e30, true, []any{}, []any{nil, 1}, map[string]any{}, map[string]any{"": nil}}
	random := rand.New(rand.NewPCG(1, 2))
	var spoil func(value any) any
	spoil = func(value any) any {
		list, _ := value.([]any)
		fields, _ := value.(map[string]any)
		switch keys := slices.Sorted(maps.Keys(fields)); {
		case len(list)+len(keys) == 0 || random.IntN(6) == 0:
			return wrong[random.IntN(len(wrong))]
		case len(list) > 0:
			list[0] = spoil(list[0])
		default:
			key := keys[random.IntN(len(keys))]
			fields[key] = spoil(fields[key])
		}
		return value
	}
	refused := 0
	for i := range 400 {
		var resource map[string]any
		if err := yaml.Unmarshal([]byte(strings.TrimPrefix(samples[i%len(samples)], "--- ")), &resource); err != nil {
			t.Fatal(err)
		}
		part := []string{"metadata", "spec", "spec", "spec"}[random.IntN(4)]
		resource[part] = spoil(resource[part])
		text, _ := json.Marshal(resource)
		if _, err := Load([]Source{Text("f", string(text))}, Options{}); err != nil {
			if refused++; !strings.HasPrefix(err.Error(), "f:1:") {
				t.Errorf("%s\nis refused without a place: %v", text, err)
			}
		}
	}
	if refused == 0 {
		t.Error("none was refused")
	}
}
