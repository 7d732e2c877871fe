package advise

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
)

// forDevices frees a device, mends a name, or gives up a claim. A claim's own requests cannot be edited, and a node that has the devices is tried in any case.
func (s site) forDevices(problem schedule.DeviceProblem) (steps []step) {
	for _, holder := range problem.Holders {
		if users := holder.Status.ReservedFor; len(users) == 1 && len(steps) < mostHoldersTried {
			steps = append(steps, deletePod(s.cluster.Pod(holder.Namespace, users[0].Name))...)
		}
	}
	i := slices.IndexFunc(s.current.Spec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == problem.Claim })
	if i < 0 {
		if claims := s.current.Spec.ResourceClaims; problem.Claim == "" && len(claims) > 0 { // they are too many together
			steps = append(steps, dropClaim(claims[len(claims)-1].Name))
		}
		return steps
	}
	steps = append(steps, dropClaim(problem.Claim))
	kind, field := kube.ResourceClaim, func(spec *corev1.PodSpec) **string { return &spec.ResourceClaims[i].ResourceClaimName }
	if *field(&s.current.Spec) == nil {
		kind, field = kube.ResourceClaimTemplate, func(spec *corev1.PodSpec) **string { return &spec.ResourceClaims[i].ResourceClaimTemplateName }
	}
	var names []string
	for _, obj := range s.cluster.List(kind.Name, kube.KeyOf(s.current).Namespace) {
		names = append(names, kube.KeyOf(obj).Name)
	}
	written := *field(&s.current.Spec)
	if written == nil || slices.Contains(names, *written) {
		return steps
	}
	if meant := likeliest(*written, names, 2); meant != "" {
		steps = append(steps, podStep(Correct, costCorrect, func(spec *corev1.PodSpec) bool {
			found := i < len(spec.ResourceClaims) && *field(spec) != nil
			if found {
				*field(spec) = &meant
			}
			return found
		}, "correct the name of %s %s to %s", kind.Name, *written, meant))
	}
	return steps
}

func dropClaim(name string) step {
	return podStep(Relax, costLastResort+costStorage, func(spec *corev1.PodSpec) bool {
		before := len(spec.ResourceClaims)
		spec.ResourceClaims = slices.DeleteFunc(spec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.Name == name })
		for c := range kube.Containers(spec) {
			c.Resources.Claims = slices.DeleteFunc(c.Resources.Claims, func(used corev1.ResourceClaim) bool { return used.Name == name })
		}
		return len(spec.ResourceClaims) < before
	}, "run without claim %s and its devices", name)
}

// mostHoldersTried bounds the pods that are each tried as the one to delete: any that frees a device is as good as another.
const mostHoldersTried = 2
