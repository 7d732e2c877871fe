package advise

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/schedule/sim"
)

// rollable returns the workloads of the kinds that have rollouts.
func (c *checker) rollable() (all []kube.Object) {
	for _, kind := range []*kube.Kind{kube.Deployment, kube.StatefulSet, kube.DaemonSet} {
		for _, obj := range c.settled.List(kind.Name, c.Namespace) {
			if obj := obj.(kube.Object); obj.GetDeletionTimestamp() == nil {
				all = append(all, obj)
			}
		}
	}
	return all
}

func (c *checker) rollout() (tests suite) {
	keys, tried := map[string]kube.Key{}, map[kube.Key]bool{}
	var paused []string
	for _, obj := range c.rollable() {
		key, name := kube.KeyOf(obj), obj.GetNamespace()+"/"+obj.GetName()
		template, _ := kube.Template(obj)
		d, isDeployment := obj.(*appsv1.Deployment)
		if !isDeployment {
			name = key.String()
		}
		switch replicas := kube.Replicas(obj); {
		case !c.covers(key.Namespace, template.Labels) && !c.covers(key.Namespace, labels.Merge(template.Labels, obj.GetLabels())):
		case replicas != nil && ptr.Deref(*replicas, 1) == 0:
		case isDeployment && d.Spec.Paused:
			paused = append(paused, name)
			tests.skipped = append(tests.skipped, &fault{severity: SeverityUnjudged, cause: causePaused, owner: key, summary: "It is paused, so its rollout was not tried"})
		default:
			tests.cases, keys[name], tried[key] = append(tests.cases, name), key, true
		}
	}
	if len(paused) > 0 {
		tests.remark = "paused, and so not tried: " + words.Some(paused, 5)
	}
	tests.moves = func(pod *corev1.Pod) bool { return tried[c.ownerOf(pod)] }
	tests.try = func(s *sim.Simulator, name string) (*outcome, error) { return c.roll(s, keys[name]) }
	return tests
}

// roll judges the rollout that the input has started, or else that of a restart.
func (c *checker) roll(s *sim.Simulator, key kube.Key) (*outcome, error) {
	// A workload is chosen as a whole, whatever labels its pods have.
	whole := *c
	whole.Selector, whole.MinAvailable = nil, nil
	o, w := &outcome{lead: words.Say("The rollout of %s never finishes: ", c.nameOf(key))}, whole.observe(s)
	for _, r := range s.Refusals() {
		if r.Update && kube.KeyOf(r.Subject) == key {
			o.lack(SeverityError, causeRefused, key, c.obstacle(r).Stuck).summary = c.nameOf(key) + " " + r.Message
			return o, nil
		}
	}
	if o.certain = c.foresight().rolls(key); o.certain {
		return o, nil
	}
	if acts.IsOnDelete(acts.ObjectIn(s, key)) {
		return o, w.replaceEach(o, key)
	}
	status := func(waited time.Duration) string {
		return words.Command("kubectl", "rollout", "status", acts.Target(key), "-n", key.Namespace, acts.Timeout(waited))
	}
	if c.updated[key] {
		if _, err := acts.RollOut(s, key); err != nil {
			return nil, err
		}
		if _, done := acts.Progress(acts.ObjectIn(s, key)); !done {
			o.script = []string{status(0)}
			return o, whole.judgeStall(s, o, key)
		}
	}

	if err := acts.Restart(s, key); err != nil {
		return nil, err
	}
	waited, err := acts.RollOut(s, key)
	if err != nil {
		return nil, err
	}
	o.script = []string{acts.RestartCommand(key), status(waited)}
	if _, done := acts.Progress(acts.ObjectIn(s, key)); done {
		return o, w.judgeVictims(o, key)
	}
	err = whole.judgeStall(s, o, key)
	if c.updated[key] {
		o.soften(causeNextRollout, words.Say("This change rolls out, but the next rollout of %s would never finish: ", c.nameOf(key)))
	}
	return o, err
}

// soften makes the errors of a case that nothing has set off yet into warnings with this cause.
func (o *outcome) soften(cause, lead string) {
	for _, f := range o.faults {
		if f.severity == SeverityError {
			f.summary = words.Say("%s%s", lead, f.text())
			f.severity, f.cause = SeverityWarning, cause
		}
	}
}

// judgeStall records why a workload gets no further.
func (c *checker) judgeStall(s *sim.Simulator, o *outcome, key kube.Key) error {
	pods := acts.PodsOf(s, acts.ObjectIn(s, key))
	if err := c.judgePending(s, o, SeverityError, pods, noExcuse); err != nil {
		return err
	}
	for _, x := range c.obstacles(s) {
		if x.owner == key {
			o.lack(SeverityError, x.cause, key, x.Stuck)
		}
	}
	waiting := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
	switch {
	case slices.ContainsFunc(o.faults, func(f *fault) bool { return f.missing }):
	case waiting >= 0:
		o.faults, o.byOwner, o.lead = nil, nil, ""
		c.remark(o, SeverityUnjudged, causeGated, pods[waiting], "not judged in a rollout, for a gate or a scheduler that is not simulated")
	case !o.judgeHeld(SeverityError, key, pods, nil):
		o.fault(SeverityError, causeHeld, key).because = "its controller waits for a pod that never stops or never gets available"
	}
	return nil
}

// judgeVictims warns of the pods that a rollout has evicted and that do not run again.
func (w *observer) judgeVictims(o *outcome, key kube.Key) error {
	if _, err := w.calm(); err != nil {
		return err
	}
	err := w.judge(o, SeverityError, func(pod *corev1.Pod) bool { return w.ownerOf(pod) == key })
	o.soften(causeEvicted, words.Say("After the rollout of %s has evicted its pods, ", w.nameOf(key)))
	return err
}

// replaceEach deletes the pods of a workload that rolls only by hand, one at a time, until one does not come back.
func (w *observer) replaceEach(o *outcome, key kube.Key) error {
	for _, pod := range slices.Backward(acts.PodsOf(w.s, acts.ObjectIn(w.s, key))) {
		if !kube.Ready(pod) || w.s.Pod(pod.Namespace, pod.Name) == nil {
			continue
		}
		before := ready(acts.PodsOf(w.s, acts.ObjectIn(w.s, key)))
		if err := w.s.Delete(kube.Pod.Name, pod.Namespace, pod.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		if _, err := w.calm(); err != nil {
			return err
		}
		if ready(acts.PodsOf(w.s, acts.ObjectIn(w.s, key))) < before {
			err := w.judgeStall(w.s, o, key)
			o.soften(causeOnDelete, words.Say("Nothing rolls under OnDelete, but %s does not come back once it is deleted: ", pod.Name))
			return err
		}
	}
	return nil
}

func ready(pods []*corev1.Pod) int {
	return len(slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !kube.Ready(pod) }))
}
