//go:build !podfit_noallocator

package allocator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/claims"
)

const cachedExpressions = 512

// expressions has the compiled ones, without the advanced features and with them. Making either takes milliseconds.
var expressions = map[bool]func() *cel.Cache{
	false: sync.OnceValue(func() *cel.Cache { return cel.NewCache(cachedExpressions, cel.Features{}) }),
	true: sync.OnceValue(func() *cel.Cache {
		return cel.NewCache(cachedExpressions, cel.Features{EnableConsumableCapacity: true})
	}),
}

// checked has the verdicts of [Check]: a workload's claims repeat their template's expressions.
var checked = lru.New(cachedExpressions)

// Check returns the API server's objection to a selector's expression, or nil.
func Check(expression string, advanced bool, p *field.Path) *field.Error {
	if len(expression) > resourcev1.CELSelectorExpressionMaxLength {
		return field.TooLong(p, "", resourcev1.CELSelectorExpressionMaxLength)
	}
	key := strconv.FormatBool(advanced) + expression
	known, ok := checked.Get(key)
	if !ok {
		known = cel.GetCompiler(cel.Features{EnableConsumableCapacity: advanced}).CompileCELExpression(expression, cel.Options{})
		checked.Add(key, known)
	}
	switch result := known.(cel.CompilationResult); {
	case result.Error != nil:
		return field.Invalid(p, expression, result.Error.Detail)
	case result.MaxCost > resourcev1.CELSelectorExpressionMaxCost:
		return field.Forbidden(p, "too complex, exceeds cost limit")
	}
	return nil
}

// Selects reports whether a driver's device passes all of the selectors. One that fails to run passes none.
func (s *Search) Selects(selectors []resourcev1.DeviceSelector, driver string, d *resourcev1.Device) bool {
	device := cel.Device{Driver: driver, AllowMultipleAllocations: d.AllowMultipleAllocations, Attributes: d.Attributes, Capacity: d.Capacity}
	return !slices.ContainsFunc(selectors, func(selector resourcev1.DeviceSelector) bool {
		compiled := expressions[s.Advanced]().GetOrCompile(ptr.Deref(selector.CEL, resourcev1.CELDeviceSelector{}).Expression)
		if compiled.Error != nil {
			return true
		}
		matches, _, _ := compiled.DeviceMatches(context.Background(), device)
		return !matches
	})
}

// Reaches reports whether a device of a slice can serve the node.
func (s *Search) Reaches(slice *resourcev1.ResourceSliceSpec, d *resourcev1.Device) bool {
	name, all, selector := slice.NodeName, slice.AllNodes, slice.NodeSelector
	if ptr.Deref(slice.PerDeviceNodeSelection, false) {
		name, all, selector = d.NodeName, d.AllNodes, d.NodeSelector
	}
	reaches, _ := structured.NodeMatches(s.features(), s.Node, ptr.Deref(name, ""), ptr.Deref(all, false), selector)
	return reaches
}

func (s *Search) features() structured.Features {
	return structured.Features{
		AdminAccess: true, PrioritizedList: true,
		DeviceTaints: s.Advanced, PartitionableDevices: s.Advanced, ConsumableCapacity: s.Advanced, DeviceBindingAndStatus: s.Advanced,
	}
}

// Allocate returns an allocation for each of the claims, whose defaults are filled in, or none if the node cannot meet them all.
func (s *Search) Allocate(wanted ...*resourcev1.ResourceClaim) ([]resourcev1.AllocationResult, error) {
	ctx := &steps{Context: context.Background()}
	allocator, err := structured.NewAllocator(ctx, s.features(), s.taken(), classes(s.Classes), s.Slices, expressions[s.Advanced]())
	if err != nil {
		return nil, err
	}
	found, err := allocator.Allocate(ctx, s.Node, wanted)
	if errors.Is(err, structured.ErrFailedAllocationOnNode) {
		return nil, NodeError{err}
	}
	for i := range found {
		for j := range found[i].Devices.Results {
			if device := &found[i].Devices.Results[j]; device.ShareID != nil { // upstream's is random
				device.ShareID = new(kube.UID(fmt.Sprint(kube.KeyOf(wanted[i]), j)))
			}
		}
	}
	return found, err
}

func (s *Search) taken() structured.AllocatedState {
	state := structured.AllocatedState{
		AllocatedDevices: sets.New[structured.DeviceID](), AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection(),
	}
	for _, claim := range s.Holders {
		for _, device := range claims.Results(claim) {
			switch id := structured.MakeDeviceID(device.Driver, device.Pool, device.Device); {
			case ptr.Deref(device.AdminAccess, false):
			case s.Advanced && device.ShareID != nil:
				state.AllocatedSharedDeviceIDs.Insert(structured.MakeSharedDeviceID(id, device.ShareID))
				state.AggregatedCapacity.Insert(structured.NewDeviceConsumedCapacity(id, device.ConsumedCapacity))
			default:
				state.AllocatedDevices.Insert(id)
			}
		}
	}
	return state
}

// steps is a context that ends once it has been asked often enough. The allocator asks at every step of its search.
type steps struct {
	context.Context
	taken int
}

func (s *steps) Err() error {
	if s.taken++; s.taken > MostSteps {
		return ErrUnknown
	}
	return nil
}

type classes []*resourcev1.DeviceClass

func (c classes) List() ([]*resourcev1.DeviceClass, error) { return c, nil }

func (c classes) Get(name string) (*resourcev1.DeviceClass, error) {
	if i := slices.IndexFunc(c, func(class *resourcev1.DeviceClass) bool { return class.Name == name }); i >= 0 {
		return c[i], nil
	}
	return nil, fmt.Errorf("device class %s does not exist", name)
}
