package kubectl

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// fieldNotes has a line for each type or field that bears on placement: "Type" or "Type.field", a tab, and what it means.
//
//go:embed explain.tsv
var fieldNotes string

func noteOn(name string) string {
	_, rest, _ := strings.Cut("\n"+fieldNotes, "\n"+name+"\t")
	note, _, _ := strings.Cut(rest, "\n")
	return note
}

// An apiField is one of an API type, or with no name the type itself.
type apiField struct {
	name, note string
	reflect.Type
}

// element returns the type within any pointers, lists and maps.
func (f apiField) element() reflect.Type {
	t := f.Type
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t
}

// fields returns those within f, by name. A type that writes its own JSON, such as a quantity, has none.
func (f apiField) fields() (all []apiField) {
	t := f.element()
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()) {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := apiField{name, noteOn(t.Name() + "." + name), field.Type}
		if name == "" {
			all = append(all, inner.fields()...)
		} else if name != "-" {
			all = append(all, inner)
		}
	}
	slices.SortFunc(all, func(a, b apiField) int { return strings.Compare(a.name, b.name) })
	return all
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.Slice:
		return "[]" + typeName(t.Elem())
	case reflect.Map:
		return "map[string]" + typeName(t.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.Int32, reflect.Int64:
		return "integer"
	case reflect.Struct:
		if t != reflect.TypeFor[metav1.Time]() {
			return t.Name()
		}
	}
	return "string"
}

// explain lists the fields of any type, and describes those that bear on placement.
func explain(c *command) func([]string) error {
	recursive := c.flags.Bool("recursive", false, "")
	return func(args []string) error {
		if len(args) != 1 {
			return c.usagef("give one type, or a field of it, such as pod.spec.tolerations")
		}
		path := strings.Split(args[0], ".")
		kind := kube.FindKind(path[0])
		if kind == nil {
			return fmt.Errorf("the server doesn't have a resource type %q", path[0])
		}
		field := apiField{note: noteOn(kind.Name), Type: kind.Type()}
		for _, name := range path[1:] {
			fields := field.fields()
			i := slices.IndexFunc(fields, func(f apiField) bool { return f.name == name })
			if i < 0 {
				return fmt.Errorf("field %q does not exist", name)
			}
			field = fields[i]
		}
		if kind.GVK().Group != "" {
			fmt.Fprintf(c.Stdout, "GROUP:      %s\n", kind.GVK().Group)
		}
		fmt.Fprintf(c.Stdout, "KIND:       %s\nVERSION:    %s\n\n", kind.Name, kind.GVK().Version)
		if field.name != "" {
			fmt.Fprintf(c.Stdout, "FIELD: %s <%s>\n\n", field.name, typeName(field.Type))
		}
		fmt.Fprintf(c.Stdout, "DESCRIPTION:\n%s", words.Wrap(cmp.Or(field.note, "podfit describes only the fields that bear on placement."), 80, "    ", "    ")+"\n")
		if field.fields() != nil {
			fmt.Fprintln(c.Stdout, "\nFIELDS:")
			c.listFields(field, "  ", *recursive)
		}
		return nil
	}
}

func (c *command) listFields(of apiField, indent string, recursive bool) {
	for _, f := range of.fields() {
		fmt.Fprintf(c.Stdout, "%s%s\t<%s>\n", indent, f.name, typeName(f.Type))
		if recursive {
			c.listFields(f, indent+"  ", true)
		} else if f.note != "" {
			fmt.Fprintln(c.Stdout, words.Wrap(f.note, 80, "    ", "    ")+"\n")
		}
	}
}
