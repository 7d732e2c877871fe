package manifest

import (
	"encoding/binary"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// A trimming is how much of an object [Reader.Trim] leaves out.
type trimming uint8

const (
	keepAll      trimming = iota
	trimExported          // any object from a cluster
	trimBound             // a pod from a cluster that has its node
)

// boundPodDrops names what to leave out rather than what to keep, so that a
// field which comes to bear on placement is never lost by oversight.
var boundPodDrops = map[reflect.Type][]string{
	reflect.TypeFor[corev1.PodSpec](): {"ephemeralContainers", "securityContext", "imagePullSecrets", "dnsConfig", "hostAliases"},
	reflect.TypeFor[corev1.Container](): {"command", "args", "env", "envFrom", "volumeMounts", "volumeDevices",
		"livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "securityContext"},
	reflect.TypeFor[corev1.PodStatus]():       {"ephemeralContainerStatuses", "hostIP", "hostIPs", "podIPs"},
	reflect.TypeFor[corev1.ContainerStatus](): {"lastState", "image", "imageID", "containerID", "volumeMounts", "user"},
}

// configurationVolumes are the volume sources that every node can provide.
var configurationVolumes = []string{"projected", "configMap", "secret", "downwardAPI"}

// longestAnnotation is far above any annotation that steers a scheduler or controller.
const longestAnnotation = 256

// sharedTypes are large, and equal among the replicas of a workload.
var sharedTypes = map[reflect.Type]bool{
	reflect.TypeFor[corev1.ResourceList]():               true,
	reflect.TypeFor[map[string]string]():                 true,
	reflect.TypeFor[[]corev1.Toleration]():               true,
	reflect.TypeFor[*corev1.Affinity]():                  true,
	reflect.TypeFor[[]corev1.TopologySpreadConstraint](): true,
	reflect.TypeFor[[]corev1.ContainerPort]():            true,
	reflect.TypeFor[[]metav1.OwnerReference]():           true,
}

func droppedAt(owner reflect.Type, field string) trimming {
	switch {
	case owner == reflect.TypeFor[metav1.ObjectMeta]() && field == "managedFields":
		return trimExported
	case slices.Contains(boundPodDrops[owner], field):
		return trimBound
	}
	return keepAll
}

// needsManagers reports whether object v was applied server-side. Its managedFields then say what a manifest of it would remove.
func (w *worker) needsManagers(v int32, kind *kube.Kind) bool {
	if kind == kube.Pod || kind == kube.Node {
		return false
	}
	managers := w.field(w.field(v, "metadata"), "managedFields")
	if managers == absent || w.tokens[managers].shape != sequence {
		return false
	}
	for _, manager := range w.items(managers) {
		if w.textField(manager, "operation") == string(metav1.ManagedFieldsOperationApply) && w.textField(manager, "subresource") == "" {
			return true
		}
	}
	return false
}

// dropsItem reports whether trimming leaves out item v of a slice of elem.
func (d *decoder) dropsItem(v int32, elem *plan) bool {
	return d.trim == trimBound && elem.goType == reflect.TypeFor[corev1.Volume]() &&
		slices.ContainsFunc(configurationVolumes, func(source string) bool { return d.field(v, source) != absent })
}

// dropsEntry reports whether trimming leaves out value v of the map being decoded.
// Of the maps in a pod, only the annotations can hold a value so long.
func (d *decoder) dropsEntry(v int32) bool {
	return d.trim == trimBound && d.tokens[v].end-d.tokens[v].start > longestAnnotation &&
		string(d.path[len(d.path)-1].name) == "annotations"
}

// cacheEntries bounds each of a decoder's caches, which start afresh when full.
const cacheEntries = 1 << 15

// decodeShared sets target to an equal value decoded earlier, or decodes and remembers it.
func (d *decoder) decodeShared(v int32, target reflect.Value, p *plan) {
	key := append(d.key[:0], p.goType.String()...)
	for i := v; i < d.tokens[v].next; i++ {
		tok := &d.tokens[i]
		key = binary.AppendUvarint(append(key, byte(tok.shape)), uint64(tok.next-i))
		if !d.dropsEntry(i) {
			key = append(binary.AppendUvarint(key, uint64(tok.end-tok.start)), d.text[tok.start:tok.end]...)
		}
	}
	d.key = key
	if earlier, ok := d.values[string(key)]; ok {
		target.Set(reflect.ValueOf(earlier))
		return
	}
	name, faults := string(key), len(d.errors)
	if d.decodeByPlan(v, target, p); len(d.errors) == faults {
		d.values = remember(d.values, name, target.Interface())
	}
}

// intern returns s as a string, which equal short strings share.
func (d *decoder) intern(s []byte) string {
	const longestShared = 128
	if shared, ok := d.strings[string(s)]; ok {
		return shared
	}
	fresh := string(s)
	if len(s) <= longestShared {
		d.strings = remember(d.strings, fresh, fresh)
	}
	return fresh
}

func remember[V any](cache map[string]V, key string, value V) map[string]V {
	if cache == nil {
		cache = map[string]V{}
	} else if len(cache) >= cacheEntries {
		clear(cache)
	}
	cache[key] = value
	return cache
}
