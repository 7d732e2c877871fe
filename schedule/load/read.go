package load

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/manifest"
)

// An Input is what the sources held, before admission.
type Input struct {
	// Documents are all the objects in the order read, namesakes included.
	Documents []manifest.Object
	// Warnings are in the order of the input.
	Warnings []manifest.Problem
	// Skipped counts by kind the objects that do not bear on scheduling.
	Skipped map[string]int

	files []string // the names of the sources, in order
}

// Read reads the sources, and then the node pools. If anything is bad, the
// error is a [manifest.Problems] and the Input holds all that was not.
func Read(sources []Source, options Options) (*Input, error) {
	in, problems := read(sources, options)
	if len(problems) > 0 {
		return in, problems
	}
	return in, nil
}

func read(sources []Source, options Options) (*Input, manifest.Problems) {
	pools, problems := poolSources(options.NodePools)
	in := &Input{Skipped: map[string]int{}}
	reader := manifest.Reader{Namespace: options.Namespace, Trim: options.Trim}
	for _, source := range slices.Concat(sources, pools) {
		file, bad := source.read(reader)
		problems = append(problems, bad...)
		in.files = append(in.files, source.Name)
		in.Documents = append(in.Documents, file.Objects...)
		in.Warnings = append(append(in.Warnings, file.Warnings...), repeatedObjects(file.Objects)...)
		for kind, n := range file.Skipped {
			in.Skipped[kind] += n
		}
	}
	return in, problems
}

// repeatedObjects warns where a person wrote two objects of one name into one file, which is seldom meant.
func repeatedObjects(objects []manifest.Object) (warnings []manifest.Problem) {
	lines := map[kube.Key]int{}
	for _, o := range objects {
		key, named := nameOf(o.Value)
		if !named || o.Position.Line == 0 || kube.Exported(o.Value.(kube.Object)) {
			continue
		}
		if line, ok := lines[key]; ok {
			message := fmt.Sprintf("replaces the %s of the same name on line %d", key.Kind, line)
			warnings = append(warnings, manifest.Problem{Position: o.Position, Object: key.String(), Message: message})
		}
		lines[key] = o.Position.Line
	}
	return warnings
}

func nameOf(obj runtime.Object) (kube.Key, bool) {
	key := kube.KeyOf(obj)
	return key, key.Name != ""
}

// Values returns the objects of Documents.
func (in *Input) Values() []runtime.Object {
	values := make([]runtime.Object, len(in.Documents))
	for i, o := range in.Documents {
		values[i] = o.Value
	}
	return values
}

// Latest returns the objects as written, each in the place of its first namesake.
func (in *Input) Latest() []runtime.Object {
	var latest []runtime.Object
	places := make(map[kube.Key]int, len(in.Documents))
	for _, o := range in.Documents {
		key, named := nameOf(o.Value)
		if i, ok := places[key]; ok && named {
			latest[i] = o.Value
			continue
		}
		places[key], latest = len(latest), append(latest, o.Value)
	}
	return latest
}

// inOrder sorts problems by source and line, and drops repeats.
func (in *Input) inOrder(problems []manifest.Problem) []manifest.Problem {
	rank := map[string]int{"": len(in.files)}
	for i, name := range slices.Backward(in.files) {
		rank[name] = i
	}
	slices.SortStableFunc(problems, func(a, b manifest.Problem) int {
		return cmp.Or(cmp.Compare(rank[a.File], rank[b.File]), cmp.Compare(a.Line, b.Line))
	})
	seen := map[manifest.Problem]bool{}
	return slices.DeleteFunc(problems, func(p manifest.Problem) bool {
		repeat := seen[p]
		seen[p] = true
		return repeat
	})
}
