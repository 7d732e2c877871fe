package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/load"
)

func choosePods(in *load.Result, options Options) ([]*corev1.Pod, error) {
	if len(options.Pods) == 0 {
		return slices.DeleteFunc(slices.Clone(in.Cluster.Queue()), func(pod *corev1.Pod) bool { return !options.covers(pod) }), nil
	}
	var pods []*corev1.Pod
	var errs []error
	chosen := map[*corev1.Pod]bool{}
	for _, name := range options.Pods {
		found, err := FindPods(in, name, options.Namespace)
		errs = append(errs, err)
		for _, pod := range found {
			if !chosen[pod] {
				chosen[pod], pods = true, append(pods, pod)
			}
		}
	}
	return pods, errors.Join(errs...)
}

// FindObject returns the admitted pod or workload that an argument names: NAME or
// NAMESPACE/NAME for a pod, and KIND/NAME or KIND/NAMESPACE/NAME for either.
// Where neither the argument nor namespace says, the name is sought in "default" and then everywhere.
func FindObject(in *load.Result, argument, namespace string) (kube.Object, error) {
	switch found := standInsFor(in, argument, namespace); len(found) {
	case 0:
	case 1:
		return found[0], nil
	default:
		names := each(found, func(obj kube.Object) string {
			return kube.KindOf(obj).Singular() + "/" + obj.GetNamespace() + "/" + obj.GetName()
		})
		return nil, fmt.Errorf("several workloads stand in for %s: choose one of %s", words.Printable(argument), words.Some(names, 10))
	}
	kind, name := kube.Pod, argument
	if first, rest, ok := strings.Cut(argument, "/"); ok && kube.FindKind(first) != nil && in.Cluster.Pod(first, rest) == nil {
		kind, name = kube.FindKind(first), rest
	}
	if first, rest, ok := strings.Cut(name, "/"); ok {
		namespace, name = first, rest
	}
	var matches []kube.Object
	var names, elsewhere []string
	objects := slices.Clip(in.Admitted.Objects)
	for _, refusal := range in.Admitted.Refusals {
		if !slices.Contains(objects, refusal.Subject) {
			objects = append(objects, refusal.Subject)
		}
	}
	for _, obj := range objects {
		switch key := kube.KeyOf(obj); {
		case namespace != "" && key.Namespace != namespace, key.Kind != kind.Name:
			if template, _ := kube.Template(obj); key.Name == name && (template != nil || key.Kind == kind.Name) {
				elsewhere = append(elsewhere, strings.ToLower(key.Kind)+"/"+key.Namespace+"/"+name)
			}
		case key.Name != name:
			names = append(names, key.Name)
		case key.Namespace == cmp.Or(namespace, metav1.NamespaceDefault):
			return obj.(kube.Object), nil
		default:
			matches = append(matches, obj.(kube.Object))
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("%d namespaces have a %s named %q, %s and %s among them: choose one with --namespace",
			len(matches), kind.Singular(), name, matches[0].GetNamespace(), matches[1].GetNamespace())
	}
	for _, obj := range in.Objects() {
		if key := kube.KeyOf(obj); key.Kind == kind.Name && key.Name == name && cmp.Or(namespace, key.Namespace) == key.Namespace && in.Skipped[kind.Name+" hook"] > 0 {
			return nil, fmt.Errorf("%s is a hook that has found room in its phase, or has no part in a release", words.Printable(key.String()))
		}
	}
	message := fmt.Sprintf("the input has no %s named %q", kind.Singular(), name)
	if namespace != "" {
		message += fmt.Sprintf(" in namespace %q", namespace)
	}
	if hint := cmp.Or(append(elsewhere, words.Nearest(name, names...))...); hint != "" {
		message += fmt.Sprintf("; did you mean %s?", words.Printable(hint))
	}
	return nil, errors.New(message)
}

// standInsFor returns the workloads that stand in for the operator's resource that an argument of [FindObject] names.
func standInsFor(in *load.Result, argument, namespace string) (found []kube.Object) {
	kind, name, _ := strings.Cut(argument, "/")
	if first, rest, ok := strings.Cut(name, "/"); ok {
		namespace, name = first, rest
	}
	for _, obj := range in.Admitted.Objects {
		resource, standsIn := kube.StandsFor(obj.(kube.Object))
		if standsIn && kube.Spec(obj) != nil && kube.Controller(obj.(kube.Object)) == (kube.Key{}) &&
			strings.EqualFold(resource.Kind, kind) && resource.Name == name && cmp.Or(namespace, resource.Namespace) == resource.Namespace {
			found = append(found, obj.(kube.Object))
		}
	}
	return found
}

// FindPods returns the pod that an argument of [FindObject] names or, for a
// workload, its unbound pods, or its first pod if all have nodes and none was refused.
func FindPods(in *load.Result, argument, namespace string) ([]*corev1.Pod, error) {
	obj, err := FindObject(in, argument, namespace)
	if err != nil {
		return nil, err
	}
	key := kube.KeyOf(obj)
	owned := ownedBy(in, key)
	refused := slices.ContainsFunc(in.Admitted.Refusals, func(r admit.Refusal) bool { return owned[kube.KeyOf(r.Subject)] })
	if key.Kind == kube.Pod.Name {
		if pod := in.Cluster.Pod(key.Namespace, key.Name); pod != nil {
			return []*corev1.Pod{pod}, nil
		}
		if !refused {
			return nil, fmt.Errorf("%s has finished, so the scheduler no longer sees it", words.Printable(key.String()))
		}
	}
	isForeign := func(pod *corev1.Pod) bool { return !owned[kube.Controller(pod)] && kube.KeyOf(in.Owner(pod)) != key }
	if pods := slices.DeleteFunc(slices.Clone(in.Cluster.Queue()), isForeign); len(pods) > 0 || refused {
		return pods, nil
	}
	if pods := slices.DeleteFunc(slices.Clone(in.Cluster.Pods()), isForeign); len(pods) > 0 {
		return pods[:1], nil
	}
	return nil, fmt.Errorf("%s has no pods in the input", words.Printable(key.String()))
}

// ownedBy returns key, and the keys of the ReplicaSets and Jobs that it controls.
func ownedBy(in *load.Result, key kube.Key) map[kube.Key]bool {
	owned := map[kube.Key]bool{key: true}
	for _, obj := range in.Admitted.Objects {
		if kube.KeyOf(obj).Manager() != nil && kube.Controller(obj.(kube.Object)) == key {
			owned[kube.KeyOf(obj)] = true
		}
	}
	return owned
}

// PodArguments returns the shortest arguments that name the unbound pods, for shell completion.
func PodArguments(in *load.Result, namespace string) []string {
	var arguments []string
	for _, pod := range in.Cluster.Queue() {
		argument := pod.Name
		if owner := in.Owner(pod); owner != nil {
			argument = kube.KindOf(owner).Singular() + "/" + kube.KeyOf(owner).Name
		}
		if (Options{Namespace: namespace}).covers(pod) {
			arguments = append(arguments, words.Printable(argument))
		}
	}
	slices.Sort(arguments)
	return slices.Compact(arguments)
}
