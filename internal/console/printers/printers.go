// Package printers writes objects in kubectl's output formats.
package printers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
)

// Options are the flags that shape output.
type Options struct {
	Format        string // the value of -o
	NoHeaders     bool
	ShowLabels    bool
	ShowKind      bool
	WithNamespace bool
	ManagedFields bool
	LabelColumns  []string
	Now           func() time.Time
}

// A Printer writes objects in one format. It remembers what it has written, so that later rows of a watch line up.
type Printer struct {
	Options
	w       io.Writer
	format  string
	path    *Path    // for jsonpath
	columns []column // for custom-columns
	grid    grid
	kind    *kube.Kind // of the table under way
	printed bool
}

type column struct {
	header string
	path   *Path
}

// New returns a printer, or says what is wrong with the options.
func New(w io.Writer, o Options) (*Printer, error) {
	format, spec, _ := strings.Cut(o.Format, "=")
	p := &Printer{Options: o, w: w, format: strings.ToLower(format)}
	if o.ShowLabels && !p.IsTable() {
		return nil, fmt.Errorf("--show-labels option cannot be used with %s printer", o.Format)
	}
	var err error
	switch p.format {
	case "", "wide", "name", "json", "yaml":
	case "jsonpath", "jsonpath-as-json":
		if spec == "" {
			return nil, errors.New("template format specified but no template given")
		}
		if p.path, err = ParsePath(spec); err != nil {
			return nil, fmt.Errorf("error parsing jsonpath %s, %w", spec, err)
		}
	case "custom-columns":
		p.columns, err = parseColumns(spec)
	default:
		err = fmt.Errorf("unable to match a printer suitable for the output format %q, allowed formats are: custom-columns,json,jsonpath,jsonpath-as-json,name,wide,yaml", o.Format)
	}
	return p, err
}

func parseColumns(spec string) (columns []column, err error) {
	if spec == "" {
		return nil, errors.New("custom-columns format specified but no custom columns given")
	}
	for part := range strings.SplitSeq(spec, ",") {
		header, field, ok := strings.Cut(part, ":")
		if !ok {
			return nil, fmt.Errorf("unexpected custom-columns spec: %s, expected <header>:<json-path-expr>", part)
		}
		path, err := ParseField(field)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column{header, path})
	}
	return columns, nil
}

// IsTable reports whether the format is the default table, wide or not.
func (p *Printer) IsTable() bool { return p.format == "" || p.format == "wide" }

// Unstructured returns a fresh copy of obj as decoded JSON.
func Unstructured(obj kube.Object) map[string]any {
	data, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		panic(err) // every API type converts
	}
	kind := kube.KindOf(obj)
	data["apiVersion"], data["kind"] = kind.APIVersion(), kind.Name
	return data
}

// Name returns "pod/web" or "deployment.apps/web".
func Name(obj kube.Object) string { return kube.KindOf(obj).Qualified() + "/" + obj.GetName() }

// List prints objects as one list.
func (p *Printer) List(objects []kube.Object) error {
	switch p.format {
	case "", "wide":
		p.table(objects, row.fill)
	case "custom-columns":
		return p.customColumns(objects)
	case "name":
		for _, obj := range objects {
			fmt.Fprintln(p.w, Name(obj))
		}
	default:
		items := make([]any, len(objects))
		for i, obj := range objects {
			items[i] = p.data(obj)
		}
		return p.document(map[string]any{"apiVersion": "v1", "kind": "List", "items": items, "metadata": map[string]any{"resourceVersion": ""}})
	}
	return nil
}

// Object prints an object by itself.
func (p *Printer) Object(obj kube.Object) error {
	if p.IsTable() || p.columns != nil || p.format == "name" {
		return p.List([]kube.Object{obj})
	}
	return p.document(p.data(obj))
}

// Typed is Object for what kubectl holds as a Go struct, whose JSON keeps the order of the fields.
func (p *Printer) Typed(obj kube.Object) error {
	if p.format != "json" {
		return p.Object(obj)
	}
	obj = obj.DeepCopyObject().(kube.Object)
	obj.GetObjectKind().SetGroupVersionKind(kube.KindOf(obj).GVK())
	return p.json(obj)
}

func (p *Printer) data(obj kube.Object) map[string]any {
	data := Unstructured(obj)
	if metadata, ok := data["metadata"].(map[string]any); ok && !p.ManagedFields {
		delete(metadata, "managedFields")
	}
	return data
}

func (p *Printer) document(data map[string]any) error {
	switch p.format {
	case "yaml":
		if p.printed {
			fmt.Fprintln(p.w, "---")
		}
		return p.write(yaml.Marshal(data))
	case "json":
		return p.json(data)
	case "jsonpath-as-json":
		values, err := p.path.Find(data)
		if err != nil {
			return err
		}
		return p.json(append([]any{}, values...))
	}
	text, err := p.path.Format(data)
	if err != nil {
		return fmt.Errorf("error executing jsonpath %q: Error executing template: %w. "+
			"Printing more information for debugging the template:\n\ttemplate was:\n\t\t%[1]v\n"+
			"\tobject given to jsonpath engine was:\n\t\t%#[3]v\n\n%[4]s", p.path.text, err, data, "\n")
	}
	return p.write([]byte(escape(text)), nil)
}

func (p *Printer) json(data any) error {
	out, err := json.MarshalIndent(data, "", "    ")
	return p.write(append(escapeInJSON(out), '\n'), err)
}

// write prints a document, unless encoding it failed.
func (p *Printer) write(out []byte, err error) error {
	if err == nil {
		p.printed = true
		_, err = p.w.Write(out)
	}
	return err
}

func (p *Printer) customColumns(objects []kube.Object) error {
	var rows [][]string
	if !p.NoHeaders && !p.printed {
		rows = append(rows, Texts(p.columns, func(c column) string { return c.header }))
	}
	for _, obj := range objects {
		data := p.data(obj)
		var row []string
		for _, c := range p.columns {
			values, err := c.path.Find(data)
			if err != nil {
				return err
			}
			if len(values) == 0 {
				values = []any{none}
			}
			row = append(row, strings.Join(Texts(values, func(v any) string { return fmt.Sprint(v) }), ","))
		}
		rows = append(rows, row)
	}
	p.printed = true
	p.grid.write(p.w, rows)
	return nil
}
