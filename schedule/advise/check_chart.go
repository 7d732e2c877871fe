package advise

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/load"
	"github.com/podfit/podfit/schedule/sim"
)

// addDemands notes in the standings what a chart will ask for later: its autoscalers' maximums, and the hooks of its next upgrade.
func (c *checker) addDemands(of func(kube.Key) *standing) {
	covered := func(obj kube.Object) bool {
		if template, _ := kube.Template(obj); template != nil {
			return c.covers(kube.KeyOf(obj).Namespace, template.Labels)
		}
		return c.covers(kube.KeyOf(obj).Namespace, obj.GetLabels())
	}
	for _, a := range custom.Autoscalers(c.objects) {
		if obj := acts.ObjectIn(c.settled, a.Target); kube.Replicas(obj) != nil && covered(obj) && !a.IsOffAt(c.wants(a.Target)) {
			of(a.Target).scaler = &a
		}
	}
	for _, obj := range c.objects {
		if obj, ok := obj.(kube.Object); ok && hasEnded(obj) && obj.GetAnnotations()[custom.FailedAnnotation] == "" {
			if hook, _ := custom.HookOf(obj); hook.Phases&custom.PreUpgrade != 0 && covered(obj) {
				of(kube.KeyOf(obj)).hook = obj
			}
		}
	}
}

func hasEnded(obj kube.Object) bool {
	return kube.KeyOf(obj).Name != "" && obj.GetAnnotations()[custom.EndedAnnotation] != "" && !kube.Exported(obj)
}

// judgeDemands warns if what a workload that fits will ask for later does not fit.
func (c *checker) judgeDemands(s *sim.Simulator, o *outcome, st *standing) error {
	switch {
	case st.scaler != nil:
		return c.judgeMaximum(s, o, st.owner, st.scaler)
	case st.hook == nil:
		return nil
	}
	hook := kube.ShallowCopy(st.hook)
	hook.SetNamespace(st.owner.Namespace)
	why, err := "", error(nil)
	if _, refusal := s.Create(hook); refusal != nil {
		why = refusal.Error()
	} else if why, err = c.lackOfRoom(s, st.owner); err != nil {
		return err
	}
	if why != "" {
		o.fault(SeverityWarning, causeNextUpgrade, st.owner).summary = words.Say("The hook %s would not fit beside this release's pods, before the next upgrade: %s", st.owner, why)
	}
	return nil
}

// judgeMaximum doubles the replicas until they reach the maximum, which may be far more than any cluster holds, or some do not run.
func (c *checker) judgeMaximum(s *sim.Simulator, o *outcome, owner kube.Key, scaler *custom.Autoscaler) error {
	for replicas := c.wants(owner); replicas < scaler.Max; {
		replicas += min(max(1, replicas), scaler.Max-replicas)
		scaled := kube.ShallowCopy(acts.ObjectIn(s, owner))
		*kube.Replicas(scaled) = new(replicas)
		if _, err := s.Update(scaled); err != nil {
			return err
		}
		why, err := c.lackOfRoom(s, owner)
		if err != nil {
			return err
		}
		if why != "" {
			placed := slices.DeleteFunc(acts.PodsOf(s, acts.ObjectIn(s, owner)), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
			o.fault(SeverityWarning, causeMaximum, owner).summary = words.Say("%s may scale %s to %s, and there is room for %d: %s",
				scaler.Key(), c.nameOf(owner), words.Count(int(scaler.Max), "pod"), len(placed), why)
			return nil
		}
	}
	return nil
}

// lackOfRoom lets the cluster settle, and says why a pod of the workload does not run, or "".
func (c *checker) lackOfRoom(s *sim.Simulator, owner kube.Key) (string, error) {
	w := c.observe(s)
	defer w.stop()
	if _, err := w.calm(); err != nil {
		return "", err
	}
	for _, x := range c.obstacles(s) {
		if x.owner == owner {
			return x.Message, nil
		}
	}
	for _, pod := range s.Pending() {
		if c.ownerOf(pod) == owner {
			d, err := c.scheduler.Schedule(s.Cluster(), pod)
			if err != nil {
				return "", err
			}
			if d.Outcome == schedule.Pending {
				return d.Message, nil
			}
		}
	}
	return "", nil
}

// withHooksRun returns a running cluster and a change to it, whose hooks have been tried beside the cluster's pods. Loading has
// tried them beside exported ones alone.
func withHooksRun(ctx context.Context, like *admit.Result, running, change []runtime.Object) ([]runtime.Object, error) {
	objects, again := slices.Concat(running, change), map[kube.Key]int{}
	for i := len(running); i < len(objects); i++ {
		if obj, ok := objects[i].(kube.Object); ok && hasEnded(obj) {
			objects[i], again[kube.KeyOf(obj)] = custom.Unended(obj), i
		}
	}
	if len(again) == 0 {
		return objects, nil
	}
	loaded, err := load.Load([]load.Source{load.Objects(objects...)}, load.Options{Version: like.Version, Platform: like.Platform, Context: ctx})
	if err != nil {
		return nil, err
	}
	for _, obj := range loaded.Objects() {
		if i, isHook := again[kube.KeyOf(obj)]; isHook {
			objects[i] = obj
		}
	}
	return objects, nil
}
