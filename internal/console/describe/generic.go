package describe

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/console/printers"
	"github.com/podfit/podfit/internal/kube"
)

// generic describes any kind field by field, as kubectl does a custom resource.
func (p page) generic(obj kube.Object) {
	p.identity(obj)
	p.metadata(obj)
	data := printers.Unstructured(obj)
	delete(data, "metadata")
	p.tree(data)
}

// structure describes a pointer to an API struct field by field.
func (p page) structure(value any) {
	data, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(value) // every API type converts
	p.tree(data)
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

func (p page) tree(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			p.tree(element)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			title := key
			if key != "" && !strings.ContainsAny(key, "./-_") {
				title = strings.ToUpper(key[:1]) + wordStart.ReplaceAllString(key, "$1 $2")[1:]
			}
			switch member := value[key].(type) {
			case map[string]any, []any:
				p.section(title).tree(member)
			default:
				p.field(title, member)
			}
		}
	default:
		p.row(value)
	}
}
