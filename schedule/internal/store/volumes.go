package store

import (
	"errors"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// A ClaimRef is a pod's volume that stands for a claim.
type ClaimRef struct {
	ObjectName
	Ephemeral bool
}

// ClaimsOf yields the claims that a pod mounts.
func ClaimsOf(pod *corev1.Pod) iter.Seq[ClaimRef] {
	return func(yield func(ClaimRef) bool) {
		for i := range pod.Spec.Volumes {
			v := &pod.Spec.Volumes[i]
			if c := v.PersistentVolumeClaim; c != nil && !yield(ClaimRef{NameIn(pod.Namespace, c.ClaimName), false}) {
				return
			}
			if v.Ephemeral != nil && !yield(ClaimRef{NameIn(pod.Namespace, pod.Name+"-"+v.Name), true}) {
				return
			}
		}
	}
}

// Claim returns a claim, or nil.
func (s *Objects) Claim(ref ClaimRef) *corev1.PersistentVolumeClaim {
	return Lookup[*corev1.PersistentVolumeClaim](s.Find(kube.PersistentVolumeClaim.Key(ref.namespace, ref.Name)))
}

// Volume returns a volume, or nil.
func (s *Objects) Volume(name string) *corev1.PersistentVolume {
	return Lookup[*corev1.PersistentVolume](s.Find(kube.PersistentVolume.Key("", name)))
}

// ClassOf returns a claim's class, or nil.
func (s *Objects) ClassOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return Lookup[*storagev1.StorageClass](s.Find(kube.StorageClass.Key("", volumes.ClaimClass(claim))))
}

// Driver returns a CSI driver, or nil.
func (s *Objects) Driver(name string) *storagev1.CSIDriver {
	return Lookup[*storagev1.CSIDriver](s.Find(kube.CSIDriver.Key("", name)))
}

// A VolumeKey is where volumes are filed: by class, and by the claim that they are reserved for, if any.
type VolumeKey struct {
	Class string
	Claim ObjectName
}

func volumeKeyOf(pv *corev1.PersistentVolume) VolumeKey {
	s := VolumeKey{Class: volumes.VolumeClass(pv)}
	if ref := pv.Spec.ClaimRef; ref != nil {
		s.Claim = NameIn(ref.Namespace, ref.Name)
	}
	return s
}

// volumeReach compiles a volume's node affinity. The scheduler tests it on labels alone, so matchFields pass.
func volumeReach(pv *corev1.PersistentVolume) (affinity.NodeRules, error) {
	if pv.Spec.NodeAffinity == nil {
		return affinity.NodeRules{}, nil
	}
	asPods := corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: pv.Spec.NodeAffinity.Required}
	rules, err := affinity.CompileNodeAffinity(&asPods)
	if fieldErr, ok := errors.AsType[*field.Error](err); ok {
		fieldErr.Field = strings.Replace(fieldErr.Field, "DuringSchedulingIgnoredDuringExecution", "", 1)
	}
	return workload.WithoutNames(rules), err
}

// classReach states a class's allowedTopologies as node affinity.
func classReach(class *storagev1.StorageClass) (rules affinity.NodeRules) {
	for _, topology := range class.AllowedTopologies {
		var term affinity.NodeTerm
		for _, e := range topology.MatchLabelExpressions {
			in := affinity.Requirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values}
			term.Requirements = append(term.Requirements, in)
		}
		rules.Required = append(rules.Required, term)
	}
	return rules
}
