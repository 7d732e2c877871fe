package advise

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/store"
	"github.com/podfit/podfit/schedule/internal/volumes"
)

const sharedDisk WarningKind = "shared-disk"

// sharedDisks warns of a new pod that the scheduler is free to part from the others that use its ReadWriteOnce volume.
func (in *inspection) sharedDisks() {
	for i, v := range in.pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil || kube.Exported(in.pod) && len(in.waiting()[family(in.pod)]) == 0 {
			continue
		}
		key := kube.PersistentVolumeClaim.Key(in.pod.Namespace, v.PersistentVolumeClaim.ClaimName)
		if users := in.usersOf(key); len(users) > 1 && in.isDisk(key) && in.mayPart(users) {
			in.warn(sharedDisk, fmt.Sprintf("spec.volumes[%d]", i),
				"%d pods share the ReadWriteOnce claim %s, so any that gets another node than the first never starts", len(users), key.Name)
		}
	}
}

func (in *inspection) usersOf(claim kube.Key) []*corev1.Pod {
	if in.users == nil {
		in.users = map[kube.Key][]*corev1.Pod{}
		for _, pod := range in.pods() {
			for ref := range store.ClaimsOf(pod) {
				if key := kube.PersistentVolumeClaim.Key(pod.Namespace, ref.Name); kube.Active(pod) {
					in.users[key] = append(in.users[key], pod)
				}
			}
		}
	}
	return in.users[claim]
}

// isDisk reports whether the volume that a claim has, or would get, can be reached from several nodes and attached to one.
func (in *inspection) isDisk(key kube.Key) bool {
	claim := find[*corev1.PersistentVolumeClaim](in.stored(), key.Namespace, key.Name)
	if claim == nil || !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOnce) {
		return false
	}
	volume := find[*corev1.PersistentVolume](in.stored(), "", claim.Spec.VolumeName)
	if class := find[*storagev1.StorageClass](in.stored(), "", volumes.ClaimClass(claim)); volume == nil && class != nil {
		if volumes.IsLocal(class) {
			return false
		}
		volume = volumes.Provision(claim, class, nil)
	}
	return volumes.AttachesToOneNode(claim, volume, func(name string) *storagev1.CSIDriver { return find[*storagev1.CSIDriver](in.stored(), "", name) })
}

// mayPart reports whether the pods have or could get more than one node among them. One that must share a host is taken to follow the others.
func (in *inspection) mayPart(pods []*corev1.Pod) bool {
	sameHost := func(term corev1.PodAffinityTerm) bool { return term.TopologyKey == corev1.LabelHostname }
	// A full node may come free, and a pod's companion may arrive.
	lasting := func(r schedule.Reason) bool {
		return r.Unresolvable && r.Predicate != schedule.InterPodAffinity{}.Name()
	}
	nodes := sets.New[string]()
	for _, pod := range pods {
		switch a := pod.Spec.Affinity; {
		case nodes.Len() > 1:
		case pod.Spec.NodeName != "":
			nodes.Insert(pod.Spec.NodeName)
		case a == nil || a.PodAffinity == nil || !slices.ContainsFunc(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, sameHost):
			d, err := in.explain(pod)
			if err != nil {
				return false // its decision says why
			}
			for _, v := range d.Nodes {
				if !slices.ContainsFunc(v.Reasons, lasting) {
					nodes.Insert(v.Node)
				}
			}
		}
	}
	return nodes.Len() > 1
}
