package advise

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/sim"
)

func (c *checker) rollout() (tests suite) {
	keys := map[string]kube.Key{}
	var paused []string
	for _, obj := range c.settled.List(kube.Deployment.Name, c.Namespace) {
		d := obj.(*appsv1.Deployment)
		switch name := d.Namespace + "/" + d.Name; {
		case !c.covers(d.Namespace, d.Spec.Template.Labels) && !c.covers(d.Namespace, d.Labels), ptr.Deref(d.Spec.Replicas, 1) == 0:
		case d.Spec.Paused:
			paused = append(paused, name)
		default:
			tests.cases, keys[name] = append(tests.cases, name), kube.KeyOf(d)
		}
	}
	if len(paused) > 0 {
		tests.remark = "paused, and so not tried: " + words.Some(paused, 5)
	}
	// A Deployment is chosen as a whole, whatever labels its pods have.
	unselective := *c
	unselective.Selector = nil
	tests.try = func(s *sim.Simulator, name string) (*outcome, error) { return unselective.restart(s, keys[name]) }
	return tests
}

func deploymentIn(s *sim.Simulator, key kube.Key) *appsv1.Deployment {
	obj, _ := s.Get(key.Kind, key.Namespace, key.Name)
	d, _ := obj.(*appsv1.Deployment)
	return d
}

// restart does what kubectl rollout restart does, and waits for the outcome.
func (c *checker) restart(s *sim.Simulator, key kube.Key) (*outcome, error) {
	d := deploymentIn(s, key).DeepCopy()
	metav1.SetMetaDataAnnotation(&d.Spec.Template.ObjectMeta, "kubectl.kubernetes.io/restartedAt", s.Now().Format(time.RFC3339))
	if _, err := s.Update(d); err != nil {
		return nil, err
	}
	// One that is being deleted has no rollout left to finish.
	finished := func() bool {
		if d = deploymentIn(s, key); d == nil || d.DeletionTimestamp != nil {
			return true
		}
		want := ptr.Deref(d.Spec.Replicas, 1)
		return d.Status.UpdatedReplicas == want && d.Status.Replicas == want && d.Status.AvailableReplicas == want
	}
	timedOut := func(condition appsv1.DeploymentCondition) bool { return condition.Reason == "ProgressDeadlineExceeded" }
	waited, err := await(s, func() bool { return finished() || slices.ContainsFunc(d.Status.Conditions, timedOut) })
	o := &outcome{}
	if err != nil || finished() {
		return o, err
	}

	var own []*corev1.Pod
	err = c.judge(s, o, func(pod *corev1.Pod) bool {
		set := kube.Controller(pod)
		obj, err := s.Get(set.Kind, set.Namespace, set.Name)
		if err != nil || kube.Controller(obj.(kube.Object)) != key {
			return false
		}
		own = append(own, pod)
		return true
	}, noExcuse)
	if err != nil {
		return nil, err
	}
	o.summary = "The rollout of " + key.String() + " never finishes"
	refused := slices.IndexFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == appsv1.DeploymentReplicaFailure })
	switch {
	case len(o.stuck) > 0:
		o.summary += ": " + stay(len(o.stuck)) + " Pending"
	case refused >= 0:
		o.summary += ": " + d.Status.Conditions[refused].Message
	case len(own) > 0:
		o.summary = ""
		o.note("rollout not judged: it waits for a gate, or for a scheduler that is not simulated", own[0])
	}
	target := "deployment/" + key.Name
	o.script = []string{
		words.Command("kubectl", "rollout", "restart", target, "-n", key.Namespace),
		words.Command("kubectl", "rollout", "status", target, "-n", key.Namespace, timeout(waited)),
		c.showPending(key.Namespace),
	}
	o.cure = func() []Fix { return c.retireFirst(key) }
	return o, nil
}

// retireFirst returns the fix of taking an old pod away before adding a new one, if the rollout then finishes.
func (c *checker) retireFirst(key kube.Key) []Fix {
	change := func(d *appsv1.Deployment) *appsv1.Deployment {
		d = d.DeepCopy()
		d.Spec.Strategy = appsv1.DeploymentStrategy{
			Type:          appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))},
		}
		return d
	}
	s, given := c.settled.Fork(), find[*appsv1.Deployment](c.input(), key.Namespace, key.Name)
	if _, err := s.Update(change(deploymentIn(s, key))); err != nil || given == nil || !passes(c.restart(s, key)) {
		return nil
	}
	fixed := change(given)
	return patchFix(Change{ChangeStrategy, "set maxSurge: 0 and maxUnavailable: 1, so that an old pod makes way for each new one"}, fixed,
		object{"strategy": fixed.Spec.Strategy})
}

// patchFix returns the fix that makes one change to one object's spec.
func patchFix(change Change, fixed kube.Object, spec object) []Fix {
	return []Fix{{
		Summary: summarise(change), Changes: []Change{change}, Objects: whole(fixed),
		Commands: []string{kubectl("patch", kube.KeyOf(fixed), "-p", encode(object{"spec": spec}))},
	}}
}
