package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/pools"
	"github.com/podfit/podfit/schedule/manifest"
	"github.com/podfit/podfit/taints"
)

// PoolExample shows the syntax of [Options.NodePools].
const PoolExample = "count=6,cpu=4,memory=16Gi,zones=a/b/c"

// A pool is a number of like nodes, dealt out over zones.
type pool struct {
	name  string
	count int
	zones []string
	model *corev1.Node
	// devices are what each node has of each driver.
	devices []*resourcev1.ResourceSlice
	// max and price may be nil.
	max   *int
	price *pools.Price
	delay time.Duration
	// described is set if the line says what its nodes are like. Otherwise it is about a group of the input.
	described bool
}

// poolSources returns the nodes of the pools, and the declarations of those that have a maximum or a price.
func poolSources(specs []string) (sources []Source, declared []declaration, problems manifest.Problems) {
	var names []string
	for i, spec := range specs {
		source := Source{Name: "--nodes " + spec}
		p, err := parsePool(spec, "pool"+strconv.Itoa(i+1))
		if err == nil && slices.Contains(names, p.name) {
			err = fmt.Errorf("another pool is named %s", p.name)
		}
		if err != nil {
			problems = append(problems, source.problems(err)...)
			continue
		}
		if p.isDeclared() {
			declared = append(declared, declaration{p.declare(), source})
		}
		for n := 0; n < p.count && p.described; n++ {
			node := p.node(n)
			source.objects = append(append(source.objects, node), p.slices(node.Name)...)
		}
		names, sources = append(names, p.name), append(sources, source)
	}
	return sources, declared, problems
}

func newPool(name string) *pool {
	p := &pool{name: name, count: 1, delay: pools.DefaultDelay, model: kube.Node.New().(*corev1.Node)}
	p.model.Labels = map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	p.model.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	resources := corev1.ResourceList{
		corev1.ResourcePods:             resource.MustParse("110"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
	}
	p.model.Status.Allocatable, p.model.Status.Capacity = resources, resources
	return p
}

func parsePool(spec, name string) (*pool, error) {
	p := newPool(name)
	for setting := range strings.SplitSeq(spec, ",") {
		key, value, ok := strings.Cut(strings.TrimSpace(setting), "=")
		if !ok {
			return nil, fmt.Errorf("%q is not key=value; write a pool like %s", setting, PoolExample)
		}
		if err := p.set(key, value); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		p.described = p.described || !slices.Contains([]string{"name", "max", "price", "delay"}, key)
	}
	switch {
	case p.isDeclared() && !p.described:
		return p, nil
	case p.max != nil && *p.max < p.count:
		return nil, fmt.Errorf("max: %d is below the count of %d", *p.max, p.count)
	case p.isDeclared():
		p.model.Labels[pools.Label] = p.name
	}
	return p, p.validate()
}

func (p *pool) validate() error {
	if room := p.model.Status.Allocatable; room.Cpu().IsZero() || room.Memory().IsZero() {
		return errors.New("a pool needs cpu and memory, as in " + PoolExample)
	}
	// One node for each zone shows all that admission could refuse, without repeating it for every node.
	for _, node := range p.templates() {
		if _, err := (admit.Admitter{}).Create(node); err != nil {
			return err
		}
	}
	return nil
}

func (p *pool) templates() (all []*corev1.Node) {
	for n := range max(len(p.zones), 1) {
		all = append(all, p.node(n))
	}
	return all
}

func (p *pool) isDeclared() bool { return p.max != nil || p.price != nil }

// declare returns the pool as the autoscaler and the planner know it. Without a maximum it can only shrink.
func (p *pool) declare() *pools.Pool {
	declared := &pools.Pool{Name: p.name, Key: pools.Key{Group: p.name}, Price: p.price, Grows: p.max != nil, Delay: p.delay}
	declared.Limits = corev1.ResourceList{pools.Count: *resource.NewQuantity(int64(ptr.Deref(p.max, p.count)), resource.DecimalSI)}
	if p.described {
		p.describe(declared)
	}
	return declared
}

// describe gives a declaration the pool's nodes and devices.
func (p *pool) describe(declared *pools.Pool) {
	// No node has this name, so none is taken for the template.
	const name = "template.podfit"
	for _, node := range p.templates() {
		node.Name, node.Labels[corev1.LabelHostname] = name, name
		declared.Templates = append(declared.Templates, node)
	}
	for _, slice := range p.slices(name) {
		declared.Devices = append(declared.Devices, slice.(*resourcev1.ResourceSlice))
	}
}

func (p *pool) set(key, value string) (err error) {
	switch {
	case key == "name":
		p.name = value
	case key == "count", key == "max":
		n, err := strconv.Atoi(value)
		if err != nil || n < 0 || n > pools.MostNodes {
			return fmt.Errorf("%q is not a whole number from 0 to %d", value, pools.MostNodes)
		}
		if key == "max" {
			p.max = &n
		} else {
			p.count = n
		}
	case key == "price":
		p.price = new(pools.Price)
		*p.price, err = pools.ParsePrice(value)
		return err
	case key == "delay":
		if p.delay, err = time.ParseDuration(value); err != nil || p.delay < time.Second || p.delay > time.Hour {
			return fmt.Errorf("%q is not a time from 1s to 1h", value)
		}
	case key == "zones":
		p.zones = strings.Split(value, "/")
	case key == "devices":
		return p.addDevices(value)
	case key == "label":
		label, labelValue, _ := strings.Cut(value, "=")
		p.model.Labels[label] = labelValue
	case key == "taint":
		taint, err := taints.Parse(value)
		p.model.Spec.Taints = append(p.model.Spec.Taints, taint)
		return err
	case isResource(key):
		p.model.Status.Allocatable[corev1.ResourceName(key)], err = words.ParseQuantity(value)
		return err
	default:
		known := slices.Concat([]string{"name", "count", "max", "price", "delay", "zones", "label", "taint", "devices"}, poolResources)
		if nearest := words.Nearest(key, known...); nearest != "" && len(key) > len("gpu") {
			return fmt.Errorf("unknown setting; did you mean %s?", nearest)
		}
		return fmt.Errorf("unknown setting; use %s, or a resource such as nvidia.com/gpu", strings.Join(known, ", "))
	}
	return nil
}

var poolResources = []string{"cpu", "memory", "pods", "ephemeral-storage"}

func isResource(key string) bool {
	return slices.Contains(poolResources, key) || strings.Contains(key, "/") || strings.HasPrefix(key, corev1.ResourceHugePagesPrefix)
}

// node returns the pool's nth node, counting from 0.
func (p *pool) node(n int) *corev1.Node {
	node := *p.model
	node.Name = fmt.Sprintf("%s-%0*d", p.name, len(strconv.Itoa(p.count)), n+1)
	node.Labels = maps.Clone(node.Labels)
	node.Labels[corev1.LabelHostname] = node.Name
	if len(p.zones) > 0 {
		node.Labels[corev1.LabelTopologyZone] = p.zones[n%len(p.zones)]
	}
	return &node
}

const devicesExample = "gpu.example.com:8:model=a100:memory=80Gi"

// addDevices reads a driver, a number of its devices, and their attributes. A quantity with a unit is a capacity.
func (p *pool) addDevices(value string) error {
	parts := append(strings.Split(value, ":"), "")
	count, err := strconv.Atoi(parts[1])
	if len(validation.IsDNS1123Subdomain(parts[0])) > 0 || err != nil || count < 1 || count > resourcev1.ResourceSliceMaxDevices {
		return fmt.Errorf("%q is not a driver and a number from 1 to %d; write it like %s", value, resourcev1.ResourceSliceMaxDevices, devicesExample)
	}
	model := resourcev1.Device{Attributes: map[resourcev1.QualifiedName]resourcev1.DeviceAttribute{}, Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{}}
	for _, part := range parts[2 : len(parts)-1] {
		key, text, ok := strings.Cut(part, "=")
		name := resourcev1.QualifiedName(key)
		if !ok || key == "" {
			return fmt.Errorf("%q is not an attribute's name=value; write it like %s", part, devicesExample)
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			model.Attributes[name] = resourcev1.DeviceAttribute{IntValue: &n}
		} else if q, err := words.ParseQuantity(text); err == nil && text[0] >= '0' && text[0] <= '9' {
			model.Capacity[name] = resourcev1.DeviceCapacity{Value: q}
		} else if text == "true" || text == "false" {
			model.Attributes[name] = resourcev1.DeviceAttribute{BoolValue: new(text == "true")}
		} else if _, err := version.ParseSemantic(text); err == nil && text[0] != 'v' {
			model.Attributes[name] = resourcev1.DeviceAttribute{VersionValue: &text}
		} else {
			model.Attributes[name] = resourcev1.DeviceAttribute{StringValue: &text}
		}
	}
	slice := &resourcev1.ResourceSlice{Spec: resourcev1.ResourceSliceSpec{Driver: parts[0]}}
	for i := range count {
		model.Name = fmt.Sprintf("device-%d-%d", len(p.devices), i)
		slice.Spec.Devices = append(slice.Spec.Devices, model)
	}
	p.devices = append(p.devices, slice)
	return nil
}

// slices returns the ResourceSlices of one of the pool's nodes.
func (p *pool) slices(node string) (all []runtime.Object) {
	for i, model := range p.devices {
		slice := kube.ResourceSlice.New().(*resourcev1.ResourceSlice)
		slice.Name, slice.Spec = fmt.Sprintf("%s-devices-%d", node, i), model.Spec
		slice.Spec.NodeName, slice.Spec.Pool = &node, resourcev1.ResourcePool{Name: slice.Name, Generation: 1, ResourceSliceCount: 1}
		all = append(all, slice)
	}
	return all
}
