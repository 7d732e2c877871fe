package schedtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// A Scenario is a cluster and some pods to place on it. An API server would accept a generated
// one's objects in the order given, and [schedule.NewCluster] takes them without admission too.
type Scenario struct {
	// Objects are the cluster: nodes, running and nominated pods, and all that they refer to.
	Objects []runtime.Object
	// Pending are the pods to place.
	Pending []*corev1.Pod
}

// String returns the scenario as YAML that podfit explain and the playground accept.
func (s Scenario) String() string {
	var documents []string
	for _, object := range s.all() {
		documents = append(documents, toYAML(terse(typed(object))))
	}
	return strings.Join(documents, "---\n")
}

// typed returns the object with its apiVersion and kind.
func typed(object runtime.Object) runtime.Object {
	if kind := kube.KindOf(object); kind != nil {
		object = object.DeepCopyObject()
		object.GetObjectKind().SetGroupVersionKind(kind.GVK())
	}
	return object
}

func (s Scenario) all() []runtime.Object {
	objects := slices.Clone(s.Objects)
	for _, pod := range s.Pending {
		objects = append(objects, pod)
	}
	return objects
}

// with returns s with objects in place of their namesakes.
func (s Scenario) with(objects ...runtime.Object) Scenario {
	replaced := map[kube.Key]bool{}
	for _, object := range objects {
		replaced[kube.KeyOf(object)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(s.Objects), func(o runtime.Object) bool { return replaced[kube.KeyOf(o)] })
	return Scenario{Objects: append(kept, objects...), Pending: s.Pending}
}

// snapshot returns c as a dump, so that reading it back admits nothing twice.
func snapshot(c *schedule.Cluster) (s Scenario) {
	for _, object := range c.Objects() {
		object = object.DeepCopyObject()
		if meta, ok := object.(metav1.Object); ok && !kube.Exported(meta) {
			meta.SetAnnotations(labels.Merge(meta.GetAnnotations(), labels.Set{kube.ExportedAnnotation: "true"}))
		}
		s.Objects = append(s.Objects, object)
	}
	return s
}

// terse returns object without the empty fields that its Go type cannot leave out.
func terse(object runtime.Object) any {
	var fields map[string]any
	if text, err := json.Marshal(object); err != nil || utiljson.Unmarshal(text, &fields) != nil {
		return object
	}
	prune(fields, false)
	// A status that was written, and allows nothing, is not the same as none.
	if budget, ok := object.(*policyv1.PodDisruptionBudget); ok && budget.Status.Conditions != nil && fields["status"] == nil {
		fields["status"] = map[string]any{"disruptionsAllowed": 0}
	}
	return fields
}

// prune is careful outside a status, where an empty selector or label value has a meaning.
func prune(value any, inStatus bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			prune(item, inStatus)
		}
	case map[string]any:
		for key, field := range value {
			prune(field, inStatus || key == "status")
			nested, isMap := field.(map[string]any)
			empty := isMap && len(nested) == 0
			if inStatus {
				// A container's status with empty resources says that it has none, and so counts in a resize.
				empty = empty && key != "resources" || field == "" || field == int64(0) || field == false
			} else {
				empty = empty && slices.Contains([]string{"metadata", "spec", "status", "resources", "strategy", "updateStrategy"}, key)
			}
			if empty || field == nil {
				delete(value, key)
			}
		}
	}
}

func toYAML(value any) string {
	text, err := yaml.Marshal(value)
	if err != nil {
		return fmt.Sprintf("%+v\n", value)
	}
	return string(text)
}
