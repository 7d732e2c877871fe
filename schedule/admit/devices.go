package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/internal/claims"
)

// dropDeviceFeatures removes, as the API server silently does, the fields of the device features that are off. It names them.
func dropDeviceFeatures(obj kube.Object, gates kube.DeviceGates) (dropped []string) {
	drop := func(field string, set bool, unset func()) {
		if set && !gates.Advanced {
			if unset(); !slices.Contains(dropped, field) {
				dropped = append(dropped, field)
			}
		}
	}
	switch o := obj.(type) {
	case *resourcev1.DeviceClass:
		drop("extendedResourceName", o.Spec.ExtendedResourceName != nil && !gates.BackResources, func() { o.Spec.ExtendedResourceName = nil })
	case *resourcev1.ResourceSlice:
		drop("sharedCounters", o.Spec.SharedCounters != nil, func() { o.Spec.SharedCounters = nil })
		drop("perDeviceNodeSelection", o.Spec.PerDeviceNodeSelection != nil, func() { o.Spec.PerDeviceNodeSelection = nil })
		for i := range o.Spec.Devices {
			d := &o.Spec.Devices[i]
			drop("taints", d.Taints != nil, func() { d.Taints = nil })
			drop("consumesCounters", d.ConsumesCounters != nil, func() { d.ConsumesCounters = nil })
			drop("allowMultipleAllocations", d.AllowMultipleAllocations != nil, func() { d.AllowMultipleAllocations = nil })
			drop("bindingConditions", d.BindingConditions != nil, func() { d.BindingConditions, d.BindingFailureConditions, d.BindsToNode = nil, nil, nil })
		}
	}
	if spec := claims.Spec(obj); spec != nil {
		request := func(tolerations *[]resourcev1.DeviceToleration, capacity **resourcev1.CapacityRequirements) {
			drop("tolerations", *tolerations != nil, func() { *tolerations = nil })
			drop("capacity", *capacity != nil, func() { *capacity = nil })
		}
		for _, r := range spec.Devices.Requests {
			if r.Exactly != nil {
				request(&r.Exactly.Tolerations, &r.Exactly.Capacity)
			}
			for i := range r.FirstAvailable {
				request(&r.FirstAvailable[i].Tolerations, &r.FirstAvailable[i].Capacity)
			}
		}
		for i := range spec.Devices.Constraints {
			c := &spec.Devices.Constraints[i]
			drop("distinctAttribute", c.DistinctAttribute != nil, func() { c.DistinctAttribute = nil })
		}
	}
	return dropped
}

// checkAdminAccess refuses a claim for devices that are in use, outside the namespaces that are marked for that.
func (a Admitter) checkAdminAccess(obj kube.Object) field.ErrorList {
	spec, namespace := claims.Spec(obj), named(a.namespaces, obj.GetNamespace())
	if spec == nil || !a.behaviour().Devices.ByDefault || namespace != nil && namespace.Labels[resourcev1.DRAAdminNamespaceLabelKey] == "true" {
		return nil
	}
	p := field.NewPath("spec")
	if kube.KindOf(obj) == kube.ResourceClaimTemplate {
		p = p.Child("spec")
	}
	for i, r := range spec.Devices.Requests {
		if r.Exactly != nil && ptr.Deref(r.Exactly.AdminAccess, false) {
			return field.ErrorList{field.Forbidden(p.Child("devices", "requests").Index(i).Child("adminAccess"),
				"admin access to devices requires the `"+resourcev1.DRAAdminNamespaceLabelKey+": true` label on the containing namespace")}
		}
	}
	return nil
}

// noteDeviceFeatures tells of the objects that use what the version has off by default. Their cluster may have it on.
func (b *batch) noteDeviceFeatures() {
	gates := b.admitter.behaviour().Devices
	for _, kind := range []*kube.Kind{kube.DeviceClass, kube.ResourceSlice, kube.ResourceClaimTemplate, kube.ResourceClaim} {
		for _, e := range b.byKind[kind] {
			if gates.Advanced || e.dropped {
				continue
			}
			if dropped := dropDeviceFeatures(e.obj.DeepCopyObject().(kube.Object), gates); dropped != nil {
				message := fmt.Sprintf("it sets %s, which Kubernetes %s has off by default: the answer is for a cluster that keeps it off", strings.Join(dropped, " and "), b.admitter.Version.Nearest())
				b.gaps = append(b.gaps, Gap{Problem: e.problem("", message), Cause: "device-gates"})
				break // a driver's slices are all alike
			}
		}
	}
}

// createDeviceClaims makes, from their templates, those of a pod that comes from source, or is source.
func (b *batch) createDeviceClaims(source *entry, pod *corev1.Pod) {
	for own, key := range claims.Unmade(pod) {
		template := b.find(key)
		if template == nil || template.refused || kube.Finished(pod) {
			continue
		}
		ensureUID(pod)
		claim := claims.FromTemplate(pod, own, template.obj.(*resourcev1.ResourceClaimTemplate))
		// A pod whose claim is refused names it all the same, and so waits for it.
		claims.Record(pod, claim)
		if err := b.charge(claim); err != nil {
			b.refuse(source, strings.TrimPrefix(kube.KindOf(source.obj).TemplatePath+".spec.resourceClaims", "."), "lacks a claim: "+err.Error())
		} else {
			b.derive(source, claim)
		}
	}
}

// assumeDumpedClaims keeps a dump that leaves out device claims or their templates from blocking its pods.
// Where the dump has the kind, an object that it lacks really is missing.
func (b *batch) assumeDumpedClaims() {
	lacks := map[*kube.Kind]*entry{}
	assume := func(user *entry, key kube.Key, owner *corev1.Pod) {
		kind := kube.KindNamed(key.Kind)
		if b.dumped[kind] || b.find(key) != nil {
			return
		}
		obj, note := kind.New(), map[string]string{schedule.AssumedAnnotation: fmt.Sprintf("%s %s is not in the dump, so it is taken to fit every node", key.Kind, key.Name)}
		obj.SetNamespace(key.Namespace)
		obj.SetName(key.Name)
		if template, ok := obj.(*resourcev1.ResourceClaimTemplate); ok {
			template.Spec.Annotations = note
		} else if obj.SetAnnotations(note); owner != nil {
			obj.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, kube.Pod.GVK())})
		}
		b.derive(user, obj)
		lacks[kind] = cmp.Or(lacks[kind], user)
	}
	for e, pod := range each[*corev1.Pod](b) {
		for i := 0; i < len(pod.Spec.ResourceClaims) && e.Exported && !kube.Finished(pod); i++ {
			own, owner := &pod.Spec.ResourceClaims[i], (*corev1.Pod)(nil)
			if own.ResourceClaimTemplateName != nil {
				owner = pod
				assume(e, kube.ResourceClaimTemplate.Key(pod.Namespace, *own.ResourceClaimTemplateName), nil)
			}
			if name, _ := claims.Name(pod, own); name != "" {
				assume(e, kube.ResourceClaim.Key(pod.Namespace, name), owner)
			}
		}
	}
	for _, kind := range []*kube.Kind{kube.ResourceClaim, kube.ResourceClaimTemplate} {
		if user := lacks[kind]; user != nil {
			message := fmt.Sprintf("the dump has no %s, so it is not known which devices its pods have and need: add %q to kubectl get", kind.Plural, kind.Plural)
			b.gaps = append(b.gaps, Gap{Problem: user.problem("", message), Cause: "missing-" + kind.Plural})
		}
	}
}

// releaseDevices does what the claim controller would for the exported pods that have ended, or that the change retires.
func (b *batch) releaseDevices() {
	for _, e := range b.byKind[kube.Pod] {
		pod := podOf(e)
		if !e.retired && (e.dropped || !kube.Finished(pod)) {
			continue
		}
		for key := range claims.Keys(pod) {
			if at := b.find(key); at != nil {
				claim := at.obj.(*resourcev1.ResourceClaim)
				if claims.MadeFor(claim, pod) {
					at.dropped, at.retired = true, true
				} else if claims.UsedBy(claim, pod) {
					at.obj = claims.Released(claim, pod)
				}
			}
		}
	}
}

// settleDeviceClaims counts each written pod that has its node among the users of its claims, and tells of what is lacking.
func (b *batch) settleDeviceClaims() {
	var claimant, unserved *entry
	for e, pod := range each[*corev1.Pod](b) {
		if len(pod.Spec.ResourceClaims) == 0 || kube.Finished(pod) {
			continue
		}
		claimant = cmp.Or(claimant, e)
		for key := range claims.Keys(pod) {
			at := b.find(key)
			if at == nil || e.Exported || pod.Spec.NodeName == "" {
				continue
			}
			if claim := at.obj.(*resourcev1.ResourceClaim); claim.Status.Allocation != nil {
				at.obj = claims.Reserved(claim, pod)
			} else {
				unserved = cmp.Or(unserved, e)
			}
		}
	}
	switch {
	case claimant != nil && len(b.byKind[kube.ResourceSlice]) == 0:
		const message = `it claims devices, and the input has no ResourceSlice to say which there are: add "resourceslices" to kubectl get, or "devices=" to --nodes`
		b.gaps = append(b.gaps, Gap{Problem: claimant.problem("", message), Cause: "missing-" + kube.ResourceSlice.Plural})
	case unserved != nil:
		const message = "it names its node, so no scheduler allocates its claim: it holds no device here, and a kubelet would not start it"
		b.gaps = append(b.gaps, Gap{Problem: unserved.problem("", message), Cause: "unallocated-claim", Namespace: unserved.obj.GetNamespace()})
	}
}
