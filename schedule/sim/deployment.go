package sim

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

const (
	revisionAnnotation        = "deployment.kubernetes.io/revision"
	revisionHistoryAnnotation = "deployment.kubernetes.io/revision-history"
	desiredAnnotation         = "deployment.kubernetes.io/desired-replicas"
	maxReplicasAnnotation     = "deployment.kubernetes.io/max-replicas"

	defaultHistory = 10
)

// A rollout is one pass of the Deployment controller.
type rollout struct {
	*Simulator
	d       *appsv1.Deployment // a copy, stored at the end if it has changed
	want    int32
	sets    []*appsv1.ReplicaSet // oldest first
	current int                  // the index of the set with d's template, or -1
	// surge and unavailable are how far the pods may number above and below want.
	surge, unavailable int32
}

func (s *Simulator) syncDeployment(d *appsv1.Deployment) {
	r := &rollout{Simulator: s, d: edit(d), want: replicasOf(d), sets: controlled[*appsv1.ReplicaSet](s, d)}
	r.d.Status.Conditions = slices.Clone(d.Status.Conditions)
	slices.SortStableFunc(r.sets, func(a, b *appsv1.ReplicaSet) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(revisionOf(a), revisionOf(b)))
	})
	r.surge, r.unavailable = rollingBounds(d)
	r.findCurrent()
	r.notePause()

	rescaled := slices.ContainsFunc(r.sets, func(rs *appsv1.ReplicaSet) bool {
		desired, recorded := rs.Annotations[desiredAnnotation]
		return recorded && replicasOf(rs) > 0 && desired != strconv.Itoa(int(r.want))
	})
	switch {
	case d.Spec.Paused || rescaled:
		r.rescale()
	case d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		r.recreate()
	default:
		r.roll()
	}
	r.report(d)
}

func scaled(v *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(v, int(total), roundUp) // absent or malformed is 0
	return int32(min(n, math.MaxInt32/2))
}

func rollingBounds(d *appsv1.Deployment) (surge, unavailable int32) {
	rolling, want := d.Spec.Strategy.RollingUpdate, replicasOf(d)
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 0, 0
	}
	if rolling != nil {
		surge, unavailable = scaled(rolling.MaxSurge, want, true), scaled(rolling.MaxUnavailable, want, false)
	}
	if surge == 0 && unavailable == 0 {
		unavailable = 1 // or nothing could ever move
	}
	return surge, min(unavailable, want)
}

func revisionOf(rs *appsv1.ReplicaSet) int64 {
	n, _ := strconv.ParseInt(rs.Annotations[revisionAnnotation], 10, 64) // absent is 0
	return n
}

// findCurrent looks for the set with d's template and makes it the newest revision.
// Comparing templates is slow, so the answer is kept for as long as the generation.
func (r *rollout) findCurrent() {
	known, _ := r.revisions.Get(kube.KeyOf(r.d))
	r.current = slices.IndexFunc(r.sets, func(rs *appsv1.ReplicaSet) bool { return known == revision{r.d.Generation, rs.Name} })
	if r.current >= 0 {
		return
	}
	r.current = slices.IndexFunc(r.sets, func(rs *appsv1.ReplicaSet) bool { return kube.SameTemplate(&rs.Spec.Template, &r.d.Spec.Template) })
	if r.current < 0 {
		return
	}
	was := r.sets[r.current]
	rs := edit(was)
	r.promote(rs)
	if rs.Spec.MinReadySeconds = r.d.Spec.MinReadySeconds; rs.Spec.MinReadySeconds != was.Spec.MinReadySeconds {
		rs.Generation++
	}
	if rs.Generation != was.Generation || !maps.Equal(rs.Annotations, was.Annotations) {
		r.put(rs)
		r.sets[r.current] = rs
	}
	if r.condition(appsv1.DeploymentProgressing) == nil {
		r.progress(corev1.ConditionTrue, "FoundNewReplicaSet", "Found new replica set %q", rs.Name)
	}
}

// promote gives an edited or new set the Deployment's annotations and the highest revision.
func (r *rollout) promote(rs *appsv1.ReplicaSet) {
	annotations := map[string]string{}
	maps.Copy(annotations, rs.Annotations)
	for key, value := range r.d.Annotations {
		if !slices.Contains([]string{corev1.LastAppliedConfigAnnotation, revisionAnnotation, revisionHistoryAnnotation, desiredAnnotation, maxReplicasAnnotation}, key) {
			annotations[key] = value
		}
	}
	var newest int64
	for _, other := range r.sets {
		if other.Name != rs.Name {
			newest = max(newest, revisionOf(other))
		}
	}
	if revisionOf(rs) <= newest {
		if was := annotations[revisionAnnotation]; was != "" {
			if history := annotations[revisionHistoryAnnotation]; history != "" {
				was = history + "," + was
			}
			annotations[revisionHistoryAnnotation] = was
		}
		annotations[revisionAnnotation] = strconv.FormatInt(newest+1, 10)
	}
	rs.Annotations = annotations
	r.d.Annotations = with(r.d.Annotations, revisionAnnotation, annotations[revisionAnnotation])
	r.revisions.Set(r.own, kube.KeyOf(r.d), revision{r.d.Generation, rs.Name})
}

// createCurrent makes the set for d's template, and reports whether it was admitted.
func (r *rollout) createCurrent(replicas int32) bool {
	var rs *appsv1.ReplicaSet
	for collisions := 0; rs == nil || r.find(kube.KeyOf(rs)) != nil; collisions++ {
		rs = workload.ReplicaSet(r.d, kube.TemplateHash(&r.d.Spec.Template, collisions))
	}
	r.promote(rs)
	r.size(rs, replicas)
	created, err := r.createFor(on(reconcile, r.d), rs, r.admitter.Create, 1)
	if err != nil {
		const format = "Failed to create new replica set %q: %v"
		r.progress(corev1.ConditionFalse, reasonNoReplicaSet, format, rs.Name, err)
		r.warn(deploymentController, r.d, reasonNoReplicaSet, format, rs.Name, err)
		return false
	}
	r.sets, r.current = append(r.sets, created.(*appsv1.ReplicaSet)), len(r.sets)
	r.progress(corev1.ConditionTrue, "NewReplicaSetCreated", "Created new replica set %q", rs.Name)
	if replicas > 0 {
		r.note(deploymentController, r.d, "ScalingReplicaSet", "Scaled up replica set %s from 0 to %d", rs.Name, replicas)
	}
	return true
}

// size sets the replicas of an edited set, and records what the Deployment wanted then.
func (r *rollout) size(rs *appsv1.ReplicaSet, replicas int32) {
	rs.Spec.Replicas = &replicas
	rs.Annotations = with(rs.Annotations, desiredAnnotation, strconv.Itoa(int(r.want)))
	rs.Annotations[maxReplicasAnnotation] = strconv.Itoa(int(r.want + r.surge))
}

// scale sets the replicas of one set, and reports whether their number changed.
func (r *rollout) scale(i int, replicas int32) bool {
	was := r.sets[i]
	before := replicasOf(was)
	if before == replicas && (replicas == 0 || was.Annotations[desiredAnnotation] == strconv.Itoa(int(r.want))) {
		return false
	}
	rs := edit(was)
	r.size(rs, replicas)
	r.sets[i] = rs
	if before == replicas {
		r.put(rs)
		return false
	}
	rs.Generation++
	r.put(rs)
	direction := "up"
	if replicas < before {
		direction = "down"
	}
	r.note(deploymentController, r.d, "ScalingReplicaSet", "Scaled %s replica set %s from %d to %d", direction, rs.Name, before, replicas)
	return true
}

func (r *rollout) sum(of func(*appsv1.ReplicaSet) int32) (total int32) {
	for _, rs := range r.sets {
		total += of(rs)
	}
	return total
}

func wanted(rs *appsv1.ReplicaSet) int32    { return replicasOf(rs) }
func available(rs *appsv1.ReplicaSet) int32 { return rs.Status.AvailableReplicas }

// roll takes one step of a rolling update: grow the new set as far as the surge
// allows, or else shrink the old ones as far as availability does.
func (r *rollout) roll() {
	room := max(0, r.want+r.surge-r.sum(wanted))
	if r.current < 0 {
		if !r.createCurrent(min(room, r.want)) {
			return
		}
	} else if r.scale(r.current, min(r.want, wanted(r.sets[r.current])+room)) {
		return
	}

	least, current := r.want-r.unavailable, r.sets[r.current]
	// New pods that are not available yet may never be, so no old pod goes on their account.
	spare := r.sum(wanted) - least - (wanted(current) - available(current))
	if spare <= 0 || r.d.Annotations[workload.SideBySideAnnotation] != "" && available(current) < r.want {
		return
	}
	r.shrinkOld(spare, func(rs *appsv1.ReplicaSet) int32 { return wanted(rs) - available(rs) })
	r.shrinkOld(r.sum(func(rs *appsv1.ReplicaSet) int32 { return min(available(rs), wanted(rs)) })-least, wanted)
}

// shrinkOld takes up to n replicas from the old sets, oldest first, and from each at most what it offers.
func (r *rollout) shrinkOld(n int32, offers func(*appsv1.ReplicaSet) int32) {
	for i, rs := range r.sets {
		if take := min(n, offers(rs)); i != r.current && take > 0 {
			r.scale(i, wanted(rs)-take)
			n -= take
		}
	}
}

// recreate starts the new pods only when every old one is gone.
func (r *rollout) recreate() {
	r.shrinkOld(math.MaxInt32, wanted)
	for i, rs := range r.sets {
		if i != r.current && r.censusOf(rs).unfinished() > 0 {
			return
		}
	}
	if r.current < 0 {
		r.createCurrent(r.want)
	} else {
		r.scale(r.current, r.want)
	}
}

// rescale follows a change of replicas without moving the rollout on:
// in the middle of one, each set keeps its share.
func (r *rollout) rescale() {
	var active []int
	for i, rs := range slices.Backward(r.sets) {
		if wanted(rs) > 0 {
			active = append(active, i)
		}
	}
	switch {
	case len(active) == 1:
		r.scale(active[0], r.want)
	case len(active) == 0 && r.current >= 0:
		r.scale(r.current, r.want)
	case len(active) == 0 && len(r.sets) > 0:
		r.scale(len(r.sets)-1, r.want)
	case len(active) > 1:
		r.share(active)
	}
}

// share divides the replicas among the active sets, given newest first.
func (r *rollout) share(active []int) {
	total := r.sum(wanted)
	allowed := (r.want + r.surge) * count(r.want > 0)
	if allowed < total {
		slices.Reverse(active) // of equal sets, the older shrinks first
	}
	slices.SortStableFunc(active, func(i, j int) int { return cmp.Compare(wanted(r.sets[j]), wanted(r.sets[i])) })
	sizes, left := make([]int32, len(active)), allowed-total
	for n, i := range active {
		size := wanted(r.sets[i])
		before, err := strconv.Atoi(r.sets[i].Annotations[maxReplicasAnnotation])
		if err != nil || before <= 0 {
			before = int(total)
		}
		change := int32(math.Round(float64(size)*float64(allowed)/float64(before))) - size
		change = min(max(change, min(left, 0)), max(left, 0))
		sizes[n], left = size+change, left-change
	}
	sizes[0] = max(0, sizes[0]+left)
	for n, i := range active {
		r.scale(i, sizes[n])
	}
}

// trimHistory deletes the oldest empty sets beyond revisionHistoryLimit.
func (r *rollout) trimHistory() {
	excess := len(r.sets) - 1 - int(ptr.Deref(r.d.Spec.RevisionHistoryLimit, defaultHistory))
	if excess <= 0 {
		return
	}
	old := slices.Delete(slices.Clone(r.sets), r.current, r.current+1)
	slices.SortStableFunc(old, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	for _, rs := range old[:min(excess, len(old))] {
		if wanted(rs) == 0 && rs.Status.Replicas == 0 {
			r.delete(rs, nil)
		}
	}
}
