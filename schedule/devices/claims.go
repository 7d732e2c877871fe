package devices

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// A claim is one of the pod's. It may be yet to be made.
type claim struct {
	*resourcev1.ResourceClaim
	// own is the pod's name for it.
	own string
	// reach has the nodes that its devices serve, once it has some.
	reach affinity.NodeRules
}

// A resource is an extended one of the pod's that devices can stand in for.
type resource struct {
	name    corev1.ResourceName
	request resourcev1.DeviceRequest
}

func gatesOf(c *schedule.Cluster) kube.DeviceGates {
	v := c.Version().Nearest()
	return kube.BehaviourOf(v.Minor(), v.Patch()).Devices
}

// newFilter returns nil for a pod that wants no device, which must cost next to nothing.
func (p plugin) newFilter(c *schedule.Cluster, pod *corev1.Pod) *filter {
	if pod == nil || len(pod.Spec.ResourceClaims) == 0 && c.Count(kube.DeviceClass.Name) == 0 {
		return nil
	}
	resources := backedResources(c, pod)
	if len(pod.Spec.ResourceClaims)+len(resources) == 0 {
		return nil
	}
	f := &filter{plugin: p, cluster: c, pod: pod, gates: gatesOf(c), resources: resources}
	unseen := c.Count(kube.ResourceSlice.Name) == 0
	if unseen && !f.gates.ByDefault {
		f.caveat("the pod's device claims are taken to fit every node: before 1.34 they need a feature gate, and the input has no ResourceSlice to show that it is on")
		return f
	}
	if f.findClaims(); f.refusal == nil && unseen && len(f.wanted)+len(f.resources) > 0 {
		f.caveat("the input has no ResourceSlice, so the pod's device claims are taken to fit every node: add the cluster's resourceslices")
		f.wanted, f.resources = nil, nil
	}
	if f.refusal == nil {
		f.findClasses()
	}
	return f
}

func backedResources(c *schedule.Cluster, pod *corev1.Pod) (backed []resource) {
	names := kube.OtherResources(pod)
	if len(names) == 0 || !gatesOf(c).BackResources {
		return nil
	}
	classes, amounts := c.List(kube.DeviceClass.Name, ""), c.Requests(pod)
	for _, name := range names {
		if class, amount := claims.Backing(classes, name), amounts[name]; class != nil && amount.Sign() > 0 {
			exactly := &resourcev1.ExactDeviceRequest{DeviceClassName: class.Name, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: amount.Value()}
			backed = append(backed, resource{name, resourcev1.DeviceRequest{Name: "request-" + strconv.Itoa(len(backed)), Exactly: exactly}})
		}
	}
	return backed
}

func (f *filter) refuse(own, message, problem string) {
	cause := schedule.DeviceProblem{Claim: own, Kind: missing, Problem: problem}
	f.refusal = &schedule.Reason{Message: message, Unresolvable: true, Cause: cause}
}

// findClaims sorts the pod's claims into those that have their devices and those that want some.
func (f *filter) findClaims() {
	for i := range f.pod.Spec.ResourceClaims {
		own := &f.pod.Spec.ResourceClaims[i]
		found := f.find(own)
		same := func(c claim) bool { return c.Name == found.Name }
		switch {
		case f.refusal != nil:
			return
		case found == nil || slices.ContainsFunc(f.held, same) || slices.ContainsFunc(f.wanted, same):
		case found.Annotations[schedule.AssumedAnnotation] != "":
			f.caveat(found.Annotations[schedule.AssumedAnnotation])
		case found.Status.Allocation == nil:
			f.wanted = append(f.wanted, claim{ResourceClaim: found, own: own.Name})
		default:
			reach, err := affinity.CompileNodeAffinity(&corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: found.Status.Allocation.NodeSelector})
			if err != nil {
				reach.Selector.None = true
			}
			f.held = append(f.held, claim{found, own.Name, reach})
		}
	}
	for _, c := range f.held {
		if users := len(claims.Others(c.ResourceClaim, f.pod)); users >= f.gates.MostUsers {
			f.refuse(c.own, "resourceclaim in use", words.Say("ResourceClaim %s has %d users, and may have no more", c.Name, users))
		}
	}
}

// find returns the ResourceClaim behind one of the pod's claims. It is nil if the pod needs none, or is refused.
func (f *filter) find(own *corev1.PodResourceClaim) *resourcev1.ResourceClaim {
	pod := kube.KeyOf(f.pod)
	name, made := claims.Name(f.pod, own)
	if !made {
		wanted := ptr.Deref(own.ResourceClaimTemplateName, "")
		template, ok := f.cluster.Get(kube.ResourceClaimTemplate.Name, pod.Namespace, wanted).(*resourcev1.ResourceClaimTemplate)
		if !ok {
			f.refuse(own.Name, claims.NotMade(f.pod), words.Say("claim %s is made from ResourceClaimTemplate %s, which does not exist", own.Name, wanted))
			return nil
		}
		return claims.FromTemplate(f.pod, own.Name, template)
	}
	switch found, ok := f.cluster.Get(kube.ResourceClaim.Name, pod.Namespace, name).(*resourcev1.ResourceClaim); {
	case name == "":
	case !ok:
		f.refuse(own.Name, fmt.Sprintf("could not find ResourceClaim %q", pod.Namespace+"/"+name), words.Say("ResourceClaim %s does not exist", name))
	case found.DeletionTimestamp != nil:
		f.refuse(own.Name, fmt.Sprintf("resourceclaim %q is being deleted", name), words.Say("ResourceClaim %s is being deleted", name))
	case own.ResourceClaimName == nil && !claims.MadeFor(found, f.pod):
		message := fmt.Sprintf("ResourceClaim %s/%s was not created for pod %[1]s/%[3]s (pod is not owner)", pod.Namespace, name, pod.Name)
		f.refuse(own.Name, message, words.Say("ResourceClaim %s was made for another pod", name))
	default:
		return found
	}
	return nil
}

func (f *filter) findClasses() {
	add := func(name string) bool {
		class, ok := f.cluster.Get(kube.DeviceClass.Name, "", name).(*resourcev1.DeviceClass)
		if ok && !slices.Contains(f.classes, class) {
			f.classes = append(f.classes, class)
		}
		return ok
	}
	for _, r := range f.resources {
		add(r.request.Exactly.DeviceClassName)
	}
	for _, c := range f.wanted {
		for _, request := range c.Spec.Devices.Requests {
			for _, way := range claims.Alternatives(&request) {
				if !add(way.DeviceClassName) {
					message := fmt.Sprintf("request %s: device class %s does not exist", requestName(request, way), way.DeviceClassName)
					f.refuse(c.own, message, words.Say("claim %s, %s", c.own, message))
					return
				}
			}
		}
	}
}

func requestName(request resourcev1.DeviceRequest, way resourcev1.DeviceSubRequest) string {
	if way.Name == "" {
		return request.Name
	}
	return request.Name + "/" + way.Name
}
