package custom

import (
	"cmp"
	"math"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
)

// ScaledAnnotation marks the stand-in whose replicas are the scale of the resource that it stands for.
const ScaledAnnotation = "podfit/scaled"

var (
	horizontal = schema.GroupKind{Group: autoscalingGroup, Kind: "HorizontalPodAutoscaler"}
	keda       = schema.GroupKind{Group: "keda.sh", Kind: "ScaledObject"}
)

// An Autoscaler is a HorizontalPodAutoscaler or a KEDA ScaledObject.
type Autoscaler struct {
	Object
	// Target is the workload that it scales, or that one's stand-in.
	Target   kube.Key
	Min, Max int32
	// Fault is why the API server would refuse it, or nil.
	Fault *field.Error
}

// Replicas returns the count that the autoscaler leaves to a workload that has n.
func (a Autoscaler) Replicas(n int32) int32 {
	if a.IsOffAt(n) {
		return 0
	}
	return min(max(n, a.Min), a.Max)
}

// IsOffAt reports whether the autoscaler leaves alone a workload with so many replicas.
func (a Autoscaler) IsOffAt(n int32) bool { return n == 0 && a.Kind == horizontal }

// IsAutoscaler reports whether o is of one of the two kinds.
func (o Object) IsAutoscaler() bool { return o.Kind == horizontal || o.Kind == keda }

// Autoscalers returns those among the objects. Of several for one target, such as a
// ScaledObject and the autoscaler that KEDA has made for it, the written or else the last one counts.
func Autoscalers(objects []runtime.Object) (all []Autoscaler) {
	position := map[kube.Key]int{}
	for o := range All(objects) {
		if !o.IsAutoscaler() || o.At("metadata.annotations[autoscaling.keda.sh/paused]").Text() == "true" && !pausedAt(o).Present() {
			continue
		}
		a := autoscalerOf(o)
		if i, seen := position[a.Target]; !seen {
			position[a.Target], all = len(all), append(all, a)
		} else if a.Written() || !all[i].Written() {
			all[i] = a
		}
	}
	if len(all) == 0 {
		return nil
	}
	for _, obj := range objects {
		if obj, ok := obj.(kube.Object); ok && kube.KeyOf(obj).Name != "" && obj.GetAnnotations()[ScaledAnnotation] != "" {
			resource, _ := kube.StandsFor(obj)
			if i, scaled := position[resource]; scaled {
				all[i].Target = kube.KeyOf(obj)
			}
		}
	}
	return all
}

func pausedAt(o Object) Field {
	return o.At("metadata.annotations[autoscaling.keda.sh/paused-replicas]")
}

func autoscalerOf(o Object) Autoscaler {
	ref := o.At("spec.scaleTargetRef")
	a := Autoscaler{Object: o, Target: kube.Key{
		Kind: cmp.Or(ref.At("kind").Text(), kube.Deployment.Name), Namespace: o.Key().Namespace, Name: ref.At("name").Text(),
	}}
	if kind, gvk := kube.KindNamed(a.Target.Kind), schema.FromAPIVersionAndKind(ref.At("apiVersion").Text(), ""); kind != nil && gvk.Group != "" && gvk.Group != kind.Group {
		a.Target.Kind += "." + gvk.Group // as kube.Controller tells it from the known kind
	}
	count := func(f Field, fallback int64) int32 {
		n, ok := f.Int()
		if f.Present() && (!ok || n < 0) {
			a.Fault = field.Invalid(field.NewPath(f.Path), f.Value, "must be a whole number from 0 to "+strconv.Itoa(math.MaxInt32))
		}
		return int32(f.IntOr(fallback))
	}
	most := o.At("spec.maxReplicas")
	if o.Kind == horizontal {
		a.Min, a.Max = count(o.At("spec.minReplicas"), 1), count(most, 0)
	} else {
		most = o.At("spec.maxReplicaCount")
		a.Min, a.Max = count(o.At("spec.minReplicaCount"), 0), count(most, 100)
	}
	switch {
	case a.Fault != nil:
	case o.Kind == horizontal && !most.Present():
		a.Fault = field.Required(field.NewPath(most.Path), "")
	case a.Max < a.Min:
		a.Fault = field.Invalid(field.NewPath(most.Path), a.Max, "must be greater than or equal to the minimum")
	}
	if n, err := strconv.ParseUint(pausedAt(o).Text(), 10, 31); err == nil && o.Kind == keda {
		a.Min, a.Max = int32(n), int32(n)
	}
	return a
}
