package admit

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
)

// The annotations of a namespace that the platforms' admission plugins read.
const (
	nodeSelectorAnnotation    = "scheduler.alpha.kubernetes.io/node-selector"
	projectSelectorAnnotation = "openshift.io/node-selector"
	tolerationsAnnotation     = "scheduler.alpha.kubernetes.io/defaultTolerations"
	whitelistAnnotation       = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
)

// bearsOnAdmission reports whether an [Admitter] has any use for a namespace. Few are, so a cluster's many cost nothing.
func bearsOnAdmission(ns *corev1.Namespace) bool {
	return ns.Labels[resourcev1.DRAAdminNamespaceLabelKey] != "" ||
		slices.ContainsFunc([]string{nodeSelectorAnnotation, projectSelectorAnnotation, tolerationsAnnotation, whitelistAnnotation}, func(key string) bool {
			_, set := ns.Annotations[key]
			return set
		})
}

func (a Admitter) platform() *kube.Platform {
	p, _ := kube.PlatformNamed(a.Platform) // every way in has refused an unknown one
	return p
}

func (a Admitter) annotation(namespace, key string) (value string, set bool) {
	if ns := named(a.namespaces, namespace); ns != nil {
		value, set = ns.Annotations[key]
	}
	return value, set
}

// namespaceSelector returns the node selector that a namespace gives its pods, and what the plugin that does so calls a namespace.
func (a Admitter) namespaceSelector(namespace string) (selector labels.Set, noun string, err error) {
	text, set := a.annotation(namespace, nodeSelectorAnnotation)
	switch p := a.platform(); {
	case set && p.PodNodeSelector:
		noun = "namespace"
	case p.ProjectSelector:
		text, _ = a.annotation(namespace, projectSelectorAnnotation)
		noun = "project"
	default:
		return nil, "", nil
	}
	selector, err = labels.ConvertSelectorToLabelsMap(text)
	return selector, noun, err
}

// applyNamespaceSelector is PodNodeSelector, and OpenShift's like of it.
func (a Admitter) applyNamespaceSelector(pod *corev1.Pod) error {
	switch selector, noun, err := a.namespaceSelector(pod.Namespace); {
	case err != nil:
		return forbidden(pod, "metadata.namespace", fmt.Sprintf("the node selector of %s %s does not parse: %v", noun, pod.Namespace, err))
	case labels.Conflicts(selector, pod.Spec.NodeSelector):
		return forbidden(pod, "spec.nodeSelector", "pod node label selector conflicts with its "+noun+" node label selector")
	case len(selector) > 0:
		pod.Spec.NodeSelector = labels.Merge(selector, pod.Spec.NodeSelector)
	}
	return nil
}

func (a Admitter) namespaceTolerations(pod *corev1.Pod, key string) (tolerations []corev1.Toleration, _ error) {
	if text, _ := a.annotation(pod.Namespace, key); text != "" {
		if err := json.Unmarshal([]byte(text), &tolerations); err != nil {
			return nil, forbidden(pod, "metadata.namespace", fmt.Sprintf("annotation %s of namespace %s does not parse: %v", key, pod.Namespace, err))
		}
	}
	return tolerations, nil
}

// applyPlatformTolerations is PodTolerationRestriction and then ExtendedResourceToleration. Only a new pod gets its namespace's.
func (a Admitter) applyPlatformTolerations(pod *corev1.Pod, isNew bool) (err error) {
	if a.platform().PodTolerationRestriction {
		var extra []corev1.Toleration
		if isNew {
			if extra, err = a.namespaceTolerations(pod, tolerationsAnnotation); err != nil {
				return err
			}
		}
		if qosOf(pod, a.behaviour()) != corev1.PodQOSBestEffort {
			extra = append(extra, corev1.Toleration{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		}
		if len(extra) > 0 {
			pod.Spec.Tolerations = withoutRedundant(slices.Concat(pod.Spec.Tolerations, extra))
		}
		if err := a.checkWhitelist(pod); err != nil {
			return err
		}
	}
	if !a.platform().ExtendedResourceToleration {
		return nil
	}
	extended := map[corev1.ResourceName]bool{}
	for c := range kube.Containers(&pod.Spec) {
		for name := range c.Resources.Requests {
			if kube.IsExtended(name) {
				extended[name] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(extended)) {
		t := corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&t) }) {
			pod.Spec.Tolerations = append(slices.Clip(pod.Spec.Tolerations), t)
		}
	}
	return nil
}

// checkWhitelist refuses a toleration that the namespace does not allow, even one that another plugin has added.
func (a Admitter) checkWhitelist(pod *corev1.Pod) error {
	if !a.platform().PodTolerationRestriction {
		return nil
	}
	allowed, err := a.namespaceTolerations(pod, whitelistAnnotation)
	for _, t := range pod.Spec.Tolerations {
		if len(allowed) > 0 && !slices.ContainsFunc(allowed, func(wide corev1.Toleration) bool { return covers(wide, t) }) {
			const message = "pod tolerations (possibly merged with namespace default tolerations) conflict with its namespace whitelist"
			return &apierrors.StatusError{ErrStatus: metav1.Status{ // the plugin's error has no status of its own
				Status: metav1.StatusFailure, Code: 500, Message: message,
				Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseTypeForbidden, Field: "spec.tolerations", Message: message}}},
			}}
		}
	}
	return err
}

// beforePlatform returns an exported pod, or a shallow copy, without what its namespace gave it. A webhook did not, and nor did the template.
func (a Admitter) beforePlatform(pod *corev1.Pod, template *corev1.PodSpec) *corev1.Pod {
	selector, _, _ := a.namespaceSelector(pod.Namespace)
	given, _ := a.namespaceTolerations(pod, tolerationsAnnotation)
	if !a.platform().PodTolerationRestriction {
		given = nil
	}
	if len(selector)+len(given) == 0 {
		return pod
	}
	pod = new(*pod)
	pod.Spec.NodeSelector = maps.Clone(pod.Spec.NodeSelector)
	maps.DeleteFunc(pod.Spec.NodeSelector, func(key, _ string) bool { return selector.Has(key) && !labels.Set(template.NodeSelector).Has(key) })
	pod.Spec.Tolerations = slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), func(t corev1.Toleration) bool {
		matches := func(other corev1.Toleration) bool { return other.MatchToleration(&t) }
		return slices.ContainsFunc(given, matches) && !slices.ContainsFunc(template.Tolerations, matches)
	})
	return pod
}

// notePlatform tells of what the platform's admission reads, and the input does not show.
func (b *batch) notePlatform() {
	p := b.admitter.platform()
	if !p.PodNodeSelector {
		return
	}
	told := map[string]bool{}
	for _, e := range b.entries {
		if e.dropped || !e.written() || kube.Spec(e.obj) == nil || told[e.obj.GetNamespace()] {
			continue
		}
		namespace, message := e.obj.GetNamespace(), ""
		_, own := b.admitter.annotation(namespace, nodeSelectorAnnotation)
		project, hasProject := b.admitter.annotation(namespace, projectSelectorAnnotation)
		_, isDaemonSet := e.obj.(*appsv1.DaemonSet)
		switch {
		case b.dumped[kube.Node] && !b.dumped[kube.Namespace] && b.find(kube.Namespace.Key("", namespace)) == nil:
			message = fmt.Sprintf(`on %s a namespace can give its pods a node selector and tolerations, and the dump has no namespaces, so %s is taken to give none: add "ns" to kubectl get`, p.Name, namespace)
		case p.ProjectSelector && !own && !hasProject:
			message = "project " + namespace + " has no " + projectSelectorAnnotation + ", so its pods get the cluster's defaultNodeSelector, which is taken to be empty"
		case p.ProjectSelector && !own && project != "" && isDaemonSet:
			message = "it is taken to make pods for the nodes outside its project's node selector too, which OpenShift may spare"
		default:
			continue
		}
		told[namespace] = true
		b.gaps = append(b.gaps, Gap{Problem: e.problem("", message), Cause: "platform", Namespace: namespace})
	}
}
