// Package operators turns the resources of operators into stand-ins: plain workloads and budgets that make the
// pods which the operator would. table.yaml says where each kind keeps its count and template, and what takes
// arithmetic or a second resource is in a file for each operator.
package operators

import (
	_ "embed"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/kube"
)

// GVK identifies the documents that decode into a [Table].
var GVK = schema.GroupVersionKind{Group: "podfit", Version: "v1", Kind: "OperatorTable"}

// A Table is a document that describes kinds. docs/charts.md explains its fields.
type Table struct {
	metav1.TypeMeta `json:",inline"`
	// Metadata means nothing. Tools such as Kustomize want a name.
	Metadata  runtime.RawExtension `json:"metadata,omitzero"`
	Resources []Row                `json:"resources"`
}

// A Row describes kinds of one group.
type Row struct {
	Group string   `json:"group"`
	Kinds []string `json:"kinds"`
	// Scale says whether they have a scale subresource, if that is known.
	Scale     *bool      `json:"scale,omitempty"`
	Workloads []Workload `json:"workloads,omitempty"`

	shipped bool
}

// A Workload describes one stand-in, or one for each item of a list.
type Workload struct {
	Each       string            `json:"each,omitempty"`
	Kind       string            `json:"kind,omitempty"`
	Name       string            `json:"name,omitempty"`
	Count      string            `json:"count,omitempty"`
	Template   string            `json:"template,omitempty"`
	PodFields  string            `json:"podFields,omitempty"`
	Containers []Container       `json:"containers,omitempty"`
	Claims     string            `json:"claims,omitempty"`
	Fields     map[string]string `json:"fields,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	PodOwner   *Owner            `json:"podOwner,omitempty"`

	Defaults runtime.RawExtension `json:"defaults,omitzero"`
}

// A Container is one that the operator adds, or completes if the template has it.
type Container struct {
	Name      string `json:"name"`
	If        string `json:"if,omitempty"`
	Image     string `json:"image,omitempty"`
	Resources string `json:"resources,omitempty"`
}

// An Owner is the custom resource that controls the pods, where no workload of Kubernetes' own does.
type Owner struct {
	// Kind may be followed by a dot and its group. Name is a pattern of [path.Match]. Each defaults to the resource's.
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
}

// DeepCopyObject makes a Table a [runtime.Object]. The copy shares its rows, which nothing changes.
func (t *Table) DeepCopyObject() runtime.Object { return new(*t) }

var standInKinds = []string{kube.Deployment.Name, kube.StatefulSet.Name, kube.DaemonSet.Name, kube.Job.Name}

// Validate returns what is wrong with a table.
func (t *Table) Validate() (errs field.ErrorList) {
	for i, row := range t.Resources {
		at := field.NewPath("resources").Index(i)
		if row.Group == "" {
			errs = append(errs, field.Required(at.Child("group"), "the apiVersion less its version, such as example.com"))
		}
		if len(row.Kinds) == 0 {
			errs = append(errs, field.Required(at.Child("kinds"), ""))
		}
		for j, w := range row.Workloads {
			at := at.Child("workloads").Index(j)
			if w.Kind != "" && !slices.Contains(standInKinds, w.Kind) {
				errs = append(errs, field.NotSupported(at.Child("kind"), w.Kind, standInKinds))
			}
			if w.Template == "" && len(w.Containers) == 0 && len(w.Fields) == 0 {
				errs = append(errs, field.Required(at.Child("template"), "or else containers"))
			}
			if w.Name == "" && (w.Each != "" || len(row.Workloads) > 1) {
				errs = append(errs, field.Required(at.Child("name"), "it tells the workloads of one resource apart"))
			}
			if raw := w.Defaults.Raw; len(raw) > 0 && raw[0] != '{' {
				errs = append(errs, field.Invalid(at.Child("defaults"), string(raw), "must be a mapping"))
			}
		}
	}
	return errs
}

// An Index finds the row of a kind.
type Index map[schema.GroupKind]*Row

//go:embed table.yaml
var shippedText []byte

var shipped = sync.OnceValue(func() Index {
	var t Table
	if err := yaml.Unmarshal(shippedText, &t); err != nil {
		panic(err) // the tests read it
	}
	for i := range t.Resources {
		t.Resources[i].shipped = true
	}
	return Index{}.with(&t)
})

// IndexOf returns the shipped rows, and in their place those of the tables among the objects.
func IndexOf(objects []runtime.Object) Index {
	index := maps.Clone(shipped())
	for _, obj := range objects {
		if t, ok := obj.(*Table); ok && t != nil {
			index.with(t)
		}
	}
	return index
}

func (x Index) with(t *Table) Index {
	for i, row := range t.Resources {
		for _, kind := range row.Kinds {
			x[schema.GroupKind{Group: row.Group, Kind: kind}] = &t.Resources[i]
		}
	}
	return x
}
