package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

// maxExpanded limits the pods and claims that the written workloads of one input may
// ask for. Kubernetes supports 150,000 pods.
const maxExpanded = 500_000

// An expansion brings the pods of one written workload to what its controller would settle on.
type expansion struct {
	*batch
	ownership
	source  *entry
	retired int // exported pods that it would delete
}

func (b *batch) expand() {
	var (
		sources    []*entry
		namespaces = map[string]bool{}
		total      int64
	)
	for _, e := range b.entries {
		if template, _ := kube.Template(e.obj); template == nil || e.dropped || e.refused || !e.written() {
			continue
		}
		n, path := b.size(e.obj)
		if total += n; total > maxExpanded {
			b.errors = append(b.errors, e.problem(path, fmt.Sprintf("the workloads up to here ask for %d pods and claims, and the limit is %d", total, maxExpanded)))
			return
		}
		ensureUID(e.obj)
		sources, namespaces[e.obj.GetNamespace()] = append(sources, e), true
	}
	if len(sources) == 0 {
		return
	}
	owners := b.ownership(namespaces)
	for _, e := range sources {
		x := expansion{batch: b, ownership: owners, source: e}
		if e.autoscaled {
			// kubectl apply would leave the count as it is.
			exported := slices.DeleteFunc(x.current(x.members(e.obj), never), (*entry).written)
			**kube.Replicas(e.obj) = max(1, int32(len(exported)))
		}
		x.run()
		if x.retired > 0 {
			b.warn(e, "", fmt.Sprintf("applying it would replace or remove %d of its exported pods, so they are left out", x.retired))
		}
	}
}

// size returns how many pods and claims a workload may expand into, and the field that says so.
func (b *batch) size(obj kube.Object) (n int64, path string) {
	template, _ := kube.Template(obj)
	each := int64(1)
	for i := range template.Spec.Volumes {
		if template.Spec.Volumes[i].Ephemeral != nil {
			each++
		}
	}
	switch o := obj.(type) {
	case *appsv1.DaemonSet:
		daemon := workload.NewDaemon(o)
		for _, e := range b.byKind[kube.Node] {
			if start, _ := daemon.Wants(e.obj.(*corev1.Node)); start {
				n += each
			}
		}
		return n, ""
	case *batchv1.Job:
		return each * int64(workload.JobWants(o)), "spec.parallelism"
	case *batchv1.CronJob:
		return each * int64(workload.JobWants(workload.Job(o, ""))), "spec.jobTemplate.spec.parallelism"
	case *appsv1.StatefulSet:
		each += int64(len(o.Spec.VolumeClaimTemplates))
	}
	return each * int64(**kube.Replicas(obj)), "spec.replicas"
}

func (x *expansion) run() {
	switch o := x.source.obj.(type) {
	case *appsv1.Deployment:
		x.deployment(o)
	case *appsv1.ReplicaSet, *corev1.ReplicationController:
		x.replicaSet()
	case *appsv1.StatefulSet:
		x.statefulSet(o)
	case *appsv1.DaemonSet:
		x.daemonSet(o)
	case *batchv1.Job:
		x.job(o)
	case *batchv1.CronJob:
		x.cronJob(o)
	}
}

// retire leaves out a pod that the controller would delete. A pod that a person wrote always stays.
func (x *expansion) retire(e *entry) bool {
	if e.exported {
		e.dropped = true
		x.retired++
	}
	return e.exported
}

// current returns the active members, having retired those that the test finds outdated.
func (x *expansion) current(members []*entry, outdated func(*entry) bool) []*entry {
	return slices.DeleteFunc(members, func(e *entry) bool {
		return !kube.Active(podOf(e)) || outdated(e) && x.retire(e)
	})
}

func never(*entry) bool { return false }

// shrink retires members until no more than want are left.
func (x *expansion) shrink(members []*entry, want int) []*entry {
	slices.SortFunc(members, func(e, f *entry) int { return workload.CompareForDeletion(podOf(e), podOf(f)) })
	surplus := len(members) - want
	return slices.DeleteFunc(members, func(e *entry) bool {
		if surplus <= 0 || !x.retire(e) {
			return false
		}
		surplus--
		return true
	})
}

// admit admits an object made from the source, and blames the source if it is refused.
func (x *expansion) admit(obj kube.Object, under string) bool {
	err := x.admitter.create(obj)
	if err != nil {
		x.refused(x.source, under, err)
	}
	return err == nil
}

func (x *expansion) admitPod(pod *corev1.Pod) bool {
	_, path := kube.Template(x.source.obj)
	settle(pod)
	return x.admit(pod, path)
}

func (x *expansion) podNamed(name string) *entry {
	return x.find(kube.Pod.Key(x.source.obj.GetNamespace(), name))
}

// grow adds pods like the given one until the members number want. A written pod with one of
// the names that these would get stands in for its namesake, whatever its labels and owner.
func (x *expansion) grow(members []*entry, want int, like *corev1.Pod) {
	nth := kube.GeneratedNames(like.GenerateName, kube.KeyOf(x.source.obj).String())
	counted := make(map[*entry]bool, len(members))
	for _, e := range members {
		counted[e] = true
	}
	for i := range want {
		if e := x.podNamed(nth(i)); e != nil && e.written() && kube.Active(podOf(e)) {
			counted[e] = true
		}
	}
	missing := want - len(counted)
	if like.Name = nth(0); missing <= 0 || !x.admitPod(like) {
		return
	}
	for i := 0; missing > 0; i++ {
		if name := nth(i); x.podNamed(name) == nil {
			pod := *like // replicas differ only in name, so they share the rest
			pod.Name = name
			x.derive(x.source, &pod)
			missing--
		}
	}
}

func (x *expansion) replicaSet() {
	obj := x.source.obj
	if manager := x.find(kube.Controller(obj)); manager != nil && manager.written() && kube.KindOf(manager.obj) == kube.Deployment {
		return
	}
	want := int(**kube.Replicas(obj))
	members := x.current(x.members(obj), never) // a new template does not reach running pods
	if x.source.previous != nil {
		// Otherwise it may be there only to give its pods a selector.
		members = x.shrink(members, want)
	}
	template, _ := kube.Template(obj)
	x.grow(members, want, workload.Pod(obj, template))
}

func (x *expansion) deployment(d *appsv1.Deployment) {
	outdated := x.outdated(x.source)
	if d.Spec.Paused {
		outdated = never
	}
	want := int(*d.Spec.Replicas)
	members := x.shrink(x.current(x.members(d), outdated), want)

	set := x.revision(d, members)
	ensureUID(set)
	x.derive(x.source, set)
	for _, e := range x.sets[kube.KeyOf(d)] {
		hasPods := slices.ContainsFunc(x.pods[kube.KeyOf(e.obj)], func(p *entry) bool { return !p.dropped && kube.Active(podOf(p)) })
		if old, ok := e.obj.(*appsv1.ReplicaSet); ok && e.exported && !hasPods && kube.Controller(old) == kube.KeyOf(d) && ptr.Deref(old.Spec.Replicas, 1) > 0 {
			edit(e, old).Spec.Replicas = new(int32(0))
		}
	}
	x.grow(members, want, workload.Pod(set, &set.Spec.Template))
}

// revision returns the ReplicaSet for a Deployment's template. It carries on one that
// the input has or refers to, so that new pods spread with their siblings. A new one's
// hash depends on the Deployment's name alone: editing a template renames no pod.
func (x *expansion) revision(d *appsv1.Deployment, members []*entry) *appsv1.ReplicaSet {
	const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	key := kube.KeyOf(d)
	for _, e := range x.sets[key] {
		if old, ok := e.obj.(*appsv1.ReplicaSet); ok && old.Spec.Template.Labels[hashLabel] != "" && sameShape(old, &d.Spec.Template) {
			set := workload.ReplicaSet(d, old.Spec.Template.Labels[hashLabel])
			set.Name, set.UID, set.Annotations = old.Name, old.UID, old.Annotations
			return set
		}
	}
	for _, e := range members {
		owner, hash := metav1.GetControllerOfNoCopy(e.obj), e.obj.GetLabels()[hashLabel]
		if owner != nil && hash != "" && owner.Name == kube.RevisionName(d.Name, hash) && x.find(kube.Controller(e.obj)) == nil {
			set := workload.ReplicaSet(d, hash)
			set.UID = owner.UID
			return set
		}
	}
	for collisions := 0; ; collisions++ {
		if set := workload.ReplicaSet(d, kube.Hash(key.String(), collisions)); x.find(kube.KeyOf(set)) == nil {
			return set
		}
	}
}

func (x *expansion) statefulSet(set *appsv1.StatefulSet) {
	first, end := workload.Ordinals(set)
	strategy, outdated := set.Spec.UpdateStrategy, x.outdated(x.source)
	partition := first
	if strategy.RollingUpdate != nil {
		partition += int(*strategy.RollingUpdate.Partition)
	}
	x.current(x.members(set), func(e *entry) bool {
		n, ok := workload.Ordinal(set, podOf(e))
		return ok && (n < first || n >= end || strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && n >= partition && outdated(e))
	})

	for n := first; n < end; n++ {
		_, old := x.slot(kube.Pod.Key(set.Namespace, workload.StatefulName(set, n)))
		stays := old != nil && !old.dropped && !kube.Finished(podOf(old))
		if stays && old.exported {
			continue
		}
		for i, claim := range workload.StatefulClaims(set, n) {
			if x.find(kube.KeyOf(claim)) != nil {
				continue
			}
			if !x.admit(claim, fmt.Sprintf("spec.volumeClaimTemplates[%d]", i)) {
				return
			}
			x.derive(x.source, claim)
		}
		if stays {
			continue
		}
		pod := workload.StatefulPod(set, n)
		if old != nil {
			pod.UID = old.obj.GetUID() // so that it owns its namesake's ephemeral claims
		}
		if !x.admitPod(pod) {
			return
		}
		x.derive(x.source, pod)
	}
}

func (x *expansion) daemonSet(set *appsv1.DaemonSet) {
	daemon, outdated := workload.NewDaemon(set), x.outdated(x.source)
	served := map[string]bool{}
	for _, e := range x.current(x.members(set), func(e *entry) bool {
		if node := x.find(kube.Node.Key("", workload.DaemonNode(podOf(e)))); node != nil {
			if _, keep := daemon.Wants(node.obj.(*corev1.Node)); !keep {
				return true
			}
		}
		return set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType && outdated(e)
	}) {
		served[workload.DaemonNode(podOf(e))] = true
	}

	for _, node := range each[*corev1.Node](x.batch) {
		if start, _ := daemon.Wants(node); !start || served[node.Name] {
			continue
		}
		standsIn := func(pod *corev1.Pod) bool { return cmp.Or(workload.DaemonNode(pod), node.Name) == node.Name }
		if !x.addUnique(daemon.Pod(node.Name), node.Name, standsIn) {
			return
		}
	}
}

// addUnique names, admits and adds the one pod for a node or an index, unless a written pod stands in for it.
func (x *expansion) addUnique(pod *corev1.Pod, id string, standsIn func(*corev1.Pod) bool) bool {
	for n := 0; ; n++ {
		pod.Name = kube.GeneratedName(pod.GenerateName, kube.KeyOf(x.source.obj).String()+" "+id, n)
		e := x.podNamed(pod.Name)
		if e == nil {
			break
		}
		if e.written() && standsIn(podOf(e)) {
			return true
		}
	}
	if !x.admitPod(pod) {
		return false
	}
	x.derive(x.source, pod)
	return true
}

func (x *expansion) job(job *batchv1.Job) {
	members, outdated := x.members(job), x.outdated(x.source)
	// A Job's template cannot change, so a different one means a new run under the same name.
	progress := *job
	if old, ok := x.source.previous.(*batchv1.Job); ok && sameShape(old, &job.Spec.Template) {
		job.Status, progress.Status = old.Status, old.Status
	}
	taken, succeeded := map[string]bool{}, int32(0)
	for _, e := range members {
		if podOf(e).Status.Phase == corev1.PodSucceeded && !outdated(e) {
			taken[completionIndex(e)] = true
			succeeded++
		}
	}
	progress.Status.Succeeded = max(progress.Status.Succeeded, succeeded)
	want := workload.JobWants(&progress)
	members = x.current(members, outdated)

	if *job.Spec.CompletionMode != batchv1.IndexedCompletion {
		x.grow(members, want, workload.JobPod(job, 0))
		return
	}
	for _, e := range members {
		taken[completionIndex(e)] = true
	}
	for index, missing := 0, want-len(members); missing > 0 && index < int(*job.Spec.Completions); index++ {
		if taken[strconv.Itoa(index)] {
			continue
		}
		if missing--; !x.addUnique(workload.JobPod(job, index), "", kube.Active) {
			return
		}
	}
}

func completionIndex(e *entry) string {
	return e.obj.GetAnnotations()[batchv1.JobCompletionIndexAnnotation]
}

// cronJob adds one run, unless the input has one under way.
func (x *expansion) cronJob(c *batchv1.CronJob) {
	// A run is named for its minute since 1970. This one is the start of 2026.
	const firstMinute = 29_453_760

	key := kube.KeyOf(c)
	running := func(e *entry) bool { return e.exported && kube.Active(podOf(e)) }
	if *c.Spec.Suspend || slices.ContainsFunc(x.pods[key], running) || slices.ContainsFunc(x.sets[key], (*entry).written) {
		return
	}
	for minute := firstMinute; ; minute++ {
		job := workload.Job(c, c.Name+"-"+strconv.Itoa(minute))
		if x.find(kube.KeyOf(job)) != nil {
			continue
		}
		if ensureUID(job); x.admit(job, "spec.jobTemplate") {
			x.derive(x.source, job)
			x.job(job)
		}
		return
	}
}
