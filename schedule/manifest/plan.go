package manifest

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A plan is what decoding needs to know of a Go type, worked out once.
type plan struct {
	goType reflect.Type
	custom func(*decoder, int32, reflect.Value) // for a type that is not decoded by its kind
	elem   *plan                                // of a pointer, slice or map
	fields map[string]*fieldPlan
	names  []string // of the fields, in their order
	shared bool     // trimmed pods share equal values of this type
}

type fieldPlan struct {
	*plan
	index     []int
	ordinal   int
	droppedAt trimming // the least trimming that drops the field; keepAll for none
}

var (
	planMutex sync.Mutex
	plans     = map[reflect.Type]*plan{}
)

func planFor(t reflect.Type) *plan {
	planMutex.Lock()
	defer planMutex.Unlock()
	return buildPlan(t)
}

func buildPlan(t reflect.Type) *plan {
	if p := plans[t]; p != nil {
		return p
	}
	p := &plan{goType: t, shared: sharedTypes[t]}
	plans[t] = p
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[resource.Quantity]():
		p.custom = (*decoder).decodeQuantity
	case t == reflect.TypeFor[metav1.Time]():
		p.custom = (*decoder).decodeTime
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()), t == reflect.TypeFor[[]byte]():
		p.custom = (*decoder).decodeJSON
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		p.elem = buildPlan(t.Elem())
	case kind == reflect.Struct:
		p.fields = map[string]*fieldPlan{}
		p.addFields(t, nil)
	case kind != reflect.String && kind != reflect.Bool && kind != reflect.Int32 && kind != reflect.Int64:
		p.custom = (*decoder).decodeJSON
	}
	return p
}

func (p *plan) addFields(t reflect.Type, prefix []int) {
	for f := range t.Fields() {
		index := slices.Concat(prefix, f.Index)
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "":
			p.addFields(f.Type, index)
		case f.IsExported() && name != "-" && name != "":
			p.fields[name] = &fieldPlan{buildPlan(f.Type), index, len(p.names), droppedAt(t, name)}
			p.names = append(p.names, name)
		}
	}
}

// contents returns the plan of the struct or scalar that p leads to through pointers and slices.
func (p *plan) contents() *plan {
	for p.elem != nil && p.goType.Kind() != reflect.Map {
		p = p.elem
	}
	return p
}
