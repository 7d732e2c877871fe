package manifest

import (
	"reflect"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
)

// The versions in which Kubernetes 1.31, 1.32 and 1.33 serve the kinds of device claims. The last has the shape of v1.
const alpha3, beta1, beta2 = "v1alpha3", "v1beta1", "v1beta2"

// olderDeviceVersion returns the version of a type if it is one of those, or else "".
func olderDeviceVersion(gvk schema.GroupVersionKind) string {
	if gvk.Group == resourcev1.GroupName && kube.KindNamed(gvk.Kind).OfDevices() && slices.Contains([]string{alpha3, beta1, beta2}, gvk.Version) {
		return gvk.Version
	}
	return ""
}

// decodeOlder reads into its v1 type a part that has another shape in the object's version. It reports whether v is one.
func (d *decoder) decodeOlder(v int32, target reflect.Value, p *plan) bool {
	if d.older == beta2 {
		return false
	}
	into := func(value any) {
		target := reflect.ValueOf(value).Elem()
		d.decode(v, target, planFor(target.Type()))
	}
	switch isMapping := d.tokens[v].shape == mapping; {
	case p.goType == reflect.TypeFor[resourcev1.DeviceCapacity]() && d.older == alpha3 && !isMapping:
		into(&target.Addr().Interface().(*resourcev1.DeviceCapacity).Value)
	case p.goType == reflect.TypeFor[resourcev1.Device]():
		var old struct {
			Name  string      `json:"name"`
			Basic basicDevice `json:"basic"`
		}
		into(&old)
		old.Basic.Name = old.Name
		target.Set(reflect.ValueOf(resourcev1.Device(old.Basic)))
	case p.goType == reflect.TypeFor[resourcev1.DeviceRequest]():
		var old struct {
			Name string `json:"name"`
			resourcev1.ExactDeviceRequest
			FirstAvailable []resourcev1.DeviceSubRequest `json:"firstAvailable"`
		}
		into(&old)
		request := resourcev1.DeviceRequest{Name: old.Name, FirstAvailable: old.FirstAvailable}
		if old.FirstAvailable == nil || old.DeviceClassName != "" {
			request.Exactly = &old.ExactDeviceRequest
		}
		target.Set(reflect.ValueOf(request))
	default:
		return false
	}
	return true
}

type basicDevice resourcev1.Device
