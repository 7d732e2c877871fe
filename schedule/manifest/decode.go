package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// A decoder fills API types from a tree as the API server's JSON decoder would.
// Unlike that decoder it goes on after an error, and knows the line of each.
type decoder struct {
	tree
	*result

	// About the object being decoded.
	object   string
	exported bool
	older    string // the API version of a device object that is not v1
	trim     trimming
	path     []step

	strings map[string]string
	values  map[string]any
	key     []byte
}

// A step leads into a struct (owner is set), a map (only name is) or a slice.
type step struct {
	owner *plan
	name  []byte
	index int
	inMap bool
}

func pathString(path []step) string {
	var b strings.Builder
	for _, s := range path {
		switch {
		case s.inMap:
			fmt.Fprintf(&b, "[%s]", shorten(s.name))
		case s.name == nil:
			fmt.Fprintf(&b, "[%d]", s.index)
		default:
			b.WriteString("." + shorten(s.name))
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

func (d *decoder) problem(v int32, message string) Problem {
	return Problem{Position: d.position(v), Object: d.object, Field: pathString(d.path), Message: message}
}

func (d *decoder) fail(v int32, message string) {
	if s := lookalike(inSyntax, d.bytes(v)); s != "" {
		message += "; the text " + s
	}
	if len(d.errors) <= maxErrors {
		d.errors = append(d.errors, d.problem(v, message))
	}
}

// warns reports whether a doubtful field of this object is worth a warning.
func (d *decoder) warns() bool { return !d.exported && len(d.warnings) < maxErrors }

func (d *decoder) enter(s step) { d.path = append(d.path, s) }
func (d *decoder) leave()       { d.path = d.path[:len(d.path)-1] }

// decode sets target, which is zero, from v.
func (d *decoder) decode(v int32, target reflect.Value, p *plan) {
	switch {
	case d.tokens[v].shape == null:
	case p.shared && d.trim == trimBound:
		d.decodeShared(v, target, p)
	default:
		d.decodeByPlan(v, target, p)
	}
}

func (d *decoder) decodeByPlan(v int32, target reflect.Value, p *plan) {
	switch s, kind := d.tokens[v].shape, target.Kind(); {
	case p.custom != nil:
		p.custom(d, v, target)
	case kind == reflect.Pointer:
		target.Set(reflect.New(p.elem.goType))
		d.decode(v, target.Elem(), p.elem)
	case d.older != "" && d.decodeOlder(v, target, p):
	case s != shapeOf[kind]:
		d.fail(v, d.mismatch(v, shapeOf[kind]))
	case s == text:
		target.SetString(d.intern(d.bytes(v)))
		if d.warns() {
			d.warnOfLookalike(v)
		}
	case s == boolean:
		target.SetBool(canonicalBool(d.bytes(v)) == "true")
	case s == number:
		d.decodeInteger(v, target)
	case s == sequence:
		d.decodeSlice(v, target, p)
	case kind == reflect.Map:
		d.decodeMap(v, target, p)
	default:
		d.decodeStruct(v, target, p)
	}
}

// shapeOf has the shape of each kind that a plan leaves to the decoder.
var shapeOf = [reflect.UnsafePointer]shape{
	reflect.String: text, reflect.Bool: boolean, reflect.Int32: number, reflect.Int64: number,
	reflect.Slice: sequence, reflect.Map: mapping, reflect.Struct: mapping,
}

const repeated = "written more than once; the last one counts"

func (d *decoder) decodeStruct(v int32, target reflect.Value, p *plan) {
	var seen uint64 // no API type has more fields than this has bits
	for key, value := range d.entries(v) {
		name := d.bytes(key)
		d.enter(step{owner: p, name: name})
		switch f := p.fields[string(name)]; {
		case f == nil:
			if d.warns() {
				d.warnUnknown(key, value)
			}
		case f.droppedAt == keepAll || f.droppedAt > d.trim:
			field := target.FieldByIndex(f.index)
			if seen&(1<<f.ordinal) != 0 {
				field.SetZero()
				d.warn(key, repeated)
			}
			seen |= 1 << f.ordinal
			d.decode(value, field, f.plan)
		}
		d.leave()
	}
}

func (d *decoder) warn(v int32, message string) {
	if d.warns() {
		d.warnings = append(d.warnings, d.problem(v, message))
	}
}

func (d *decoder) decodeMap(v int32, target reflect.Value, p *plan) {
	target.Set(reflect.MakeMap(p.goType))
	name, element := reflect.New(p.goType.Key()).Elem(), reflect.New(p.elem.goType).Elem()
	for key, value := range d.entries(v) {
		if d.dropsEntry(value) {
			continue
		}
		d.enter(step{name: d.bytes(key), inMap: true})
		name.SetString(d.intern(d.bytes(key)))
		element.SetZero()
		d.decode(value, element, p.elem)
		before := target.Len()
		if target.SetMapIndex(name, element); target.Len() == before {
			d.warn(key, repeated)
		}
		d.leave()
	}
}

func (d *decoder) decodeSlice(v int32, target reflect.Value, p *plan) {
	kept := 0
	for _, item := range d.items(v) {
		if !d.dropsItem(item, p.elem) {
			kept++
		}
	}
	if kept > maxFieldItems {
		d.fail(v, fmt.Sprintf("the list has more than the limit of %d items", maxFieldItems))
		return
	}
	target.Set(reflect.MakeSlice(p.goType, kept, kept))
	kept = 0
	for i, item := range d.items(v) {
		if !d.dropsItem(item, p.elem) {
			d.enter(step{index: i})
			d.decode(item, target.Index(kept), p.elem)
			d.leave()
			kept++
		}
	}
}

func (d *decoder) decodeInteger(v int32, target reflect.Value) {
	n, err := strconv.ParseInt(canonicalNumber(string(d.bytes(v))), 10, target.Type().Bits())
	if err != nil {
		d.fail(v, fmt.Sprintf("expected a whole number that fits in %d bits, found %s",
			target.Type().Bits(), d.excerpt(v)))
	}
	target.SetInt(n)
}

func (d *decoder) decodeQuantity(v int32, target reflect.Value) {
	spelling := string(d.bytes(v))
	if s := d.tokens[v].shape; s == number {
		spelling = canonicalNumber(spelling)
	} else if s != text {
		d.fail(v, "expected a quantity, found "+d.excerpt(v))
		return
	}
	q, err := words.ParseQuantity(spelling)
	if err != nil {
		d.fail(v, err.Error())
	} else if why := kube.OutOfRange(corev1.ResourceName(d.path[len(d.path)-1].name), q); why != "" {
		d.fail(v, fmt.Sprintf("the quantity %q is %s", spelling, why))
	}
	*target.Addr().Interface().(*resource.Quantity) = q
}

func (d *decoder) decodeTime(v int32, target reflect.Value) {
	var t time.Time
	if t.UnmarshalText(d.bytes(v)) != nil {
		d.fail(v, fmt.Sprintf("expected a time like 2025-01-31T12:00:00Z, found %s", d.excerpt(v)))
	}
	target.Addr().Interface().(*metav1.Time).Time = t.UTC()
}

func (d *decoder) decodeJSON(v int32, target reflect.Value) {
	err := json.Unmarshal(d.appendJSON(nil, v), target.Addr().Interface())
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("cannot unmarshal %s into Go value of type %s", mismatch.Value, mismatch.Type)
	}
	if err != nil {
		d.fail(v, fmt.Sprintf("%s is not valid here: %v", d.excerpt(v), err))
	}
}
