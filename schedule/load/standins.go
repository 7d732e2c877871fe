package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/operators"
	"github.com/podfit/podfit/schedule/manifest"
)

// A standIn is a workload or budget in place of what an operator makes of its resource.
type standIn struct {
	*operators.StandIn
	value    kube.Object
	resource custom.Object
	document manifest.Object // the resource's
	// allBudgets is that of its [operators.Translation].
	allBudgets bool
}

// placed tells a problem with a field of the stand-in as one with the resource.
func (s standIn) placed(path, message string) manifest.Problem {
	source := s.Source(path)
	return manifest.Problem{Position: s.document.Locate(source), Object: s.resource.Key().String(), Field: source, Message: message}
}

// faulted is placed for an error, which also names a field that the resource does not have.
func (s standIn) faulted(path, message string) manifest.Problem {
	if s.Source(path) == "" && path != "" {
		message = fmt.Sprintf("in what its operator makes, %s: %s", path, message)
	}
	return s.placed(path, message)
}

// A translator is the state of [Result.addStandIns].
type translator struct {
	*Result
	table operators.Index
	input operators.Input
	// latest has the position in Documents of the last object with each key.
	latest func() map[kube.Key]int
	// rescaled has the targets of written autoscalers.
	rescaled map[kube.Key]bool
	// parents are the custom kinds that control an exported pod or workload.
	parents func() map[schema.GroupKind]bool

	// Both are by the position of the resource.
	made     map[int][]standIn
	gaps     []admit.Gap
	problems manifest.Problems
}

// addStandIns puts after each operator's resource what stands in for it, and returns the gaps that the others leave.
func (r *Result) addStandIns() ([]admit.Gap, manifest.Problems) {
	objects := r.Objects()
	t := r.newTranslator(objects)
	if len(t.problems) > 0 {
		return nil, t.problems
	}
	for o, previous := range custom.All(objects) {
		row := t.table[o.Kind]
		if o.IsAutoscaler() || row != nil && len(row.Workloads) > 0 {
			r.unskip(o.Kind.Kind)
		}
		switch hook, isHook := custom.HookOf(o.Unstructured); {
		case isHook && hook.Phases == 0:
		case row != nil:
			t.translate(row, o, previous)
		case o.Written() && (previous == nil || !equality.Semantic.DeepEqual(o.At("spec").Value, previous.At("spec").Value)):
			t.suspect(o)
		}
	}
	t.adopt()
	t.relaxBudgets()
	t.insert()
	return t.gaps, t.problems
}

func (r *Result) newTranslator(objects []runtime.Object) *translator {
	t := &translator{Result: r, table: operators.IndexOf(objects), rescaled: map[kube.Key]bool{}, made: map[int][]standIn{}}
	for _, document := range r.Documents {
		if table, ok := document.Value.(*operators.Table); ok && table != nil {
			t.problems = append(t.problems, fieldProblems(table.Validate().ToAggregate(), operators.GVK.Kind, document.Locate)...)
		}
	}
	t.latest = sync.OnceValue(func() map[kube.Key]int {
		latest := map[kube.Key]int{}
		for i, obj := range objects {
			if key := kube.KeyOf(obj); key.Name != "" && key.Kind != kube.Pod.Name {
				latest[key] = i
			}
		}
		return latest
	})
	t.parents = sync.OnceValue(func() map[schema.GroupKind]bool {
		parents := map[schema.GroupKind]bool{}
		for _, obj := range objects {
			if kube.KeyOf(obj).Name == "" || kube.Spec(obj) == nil {
				continue
			}
			if kind, ok := custom.ControllerKind(obj.(kube.Object)); ok {
				parents[kind] = true
			}
		}
		return parents
	})
	t.input = operators.Input{Resources: map[schema.GroupKind][]custom.Object{}, Find: t.find}
	for o := range custom.All(objects) {
		t.input.Resources[o.Kind] = append(t.input.Resources[o.Kind], o)
	}
	for _, a := range custom.Autoscalers(objects) {
		t.rescaled[a.Target] = a.Written()
	}
	return t
}

func (t *translator) find(key kube.Key) kube.Object {
	if i, ok := t.latest()[key]; ok {
		obj, _ := t.Documents[i].Value.(kube.Object)
		return obj
	}
	return nil
}

func (r *Result) unskip(kind string) {
	if r.Skipped[kind]--; r.Skipped[kind] <= 0 {
		delete(r.Skipped, kind)
	}
}

func (t *translator) gap(o custom.Object, cause, path, message string) {
	problem := admit.Problem{Index: o.Index, Object: o.Key().String(), Field: path, Message: message}
	t.gaps = append(t.gaps, admit.Gap{Problem: problem, Cause: cause, Namespace: o.Key().Namespace})
}

// suspect notes a gap if a resource of an unknown kind looks as if it made pods.
func (t *translator) suspect(o custom.Object) {
	if sign := o.SignOfPods(); sign != "" || t.parents()[o.Kind] {
		t.gap(o, "unknown-kind", sign, fmt.Sprintf("the kind %s is not known, so the pods that it seems to make are not counted; an %s can describe it", o.Kind, operators.GVK.Kind))
	}
}

// translate makes the stand-ins for a resource, unless the dump already shows what it comes to.
func (t *translator) translate(row *operators.Row, o custom.Object, previous *custom.Object) {
	if prefix := o.GetGenerateName(); o.GetName() == "" && prefix != "" {
		o.Unstructured = o.DeepCopy()
		o.SetName(kube.GeneratedName(prefix, o.Key().String(), o.Index))
		o.Value = o.Object
	} else if o.GetName() == "" && len(row.Workloads) > 0 {
		t.problems = append(t.problems, t.placed(admit.Problem{Index: o.Index, Object: o.Kind.Kind, Field: "metadata.name", Message: "Required value: name or generateName is required"}))
		return
	}
	now := row.Translate(o, t.input)
	unchanged := !o.Written() || previous != nil && len(t.parents()) > 0 && slices.EqualFunc(now.StandIns, row.Translate(*previous, t.input).StandIns,
		func(a, b *operators.StandIn) bool { return equality.Semantic.DeepEqual(a.Object, b.Object) })
	if unchanged && !now.Affected && !t.rescaled[o.Key()] {
		return
	}
	for _, gap := range now.Gaps {
		t.gap(o, "operator", gap.Field, gap.Message)
	}
	if retired := t.find(now.Retired); retired != nil && kube.Replicas(retired) != nil && !kube.Exported(retired) {
		*kube.Replicas(t.edit(t.latest()[now.Retired])) = new(int32(0))
	}
	for _, made := range now.StandIns {
		s := standIn{StandIn: made, resource: o, document: t.Documents[o.Index], allBudgets: now.AllBudgets}
		if s.value = t.decode(s); s.value != nil {
			t.made[o.Index] = append(t.made[o.Index], s)
		}
	}
}

// edit returns a copy of a document's object that takes its place, and whose own fields may be set.
func (r *Result) edit(index int) kube.Object {
	obj := kube.ShallowCopy(r.Documents[index].Value.(kube.Object))
	r.Documents[index].Value = obj
	return obj
}

// decode reads a stand-in as any manifest is read, so that a resource gets the same errors and warnings.
func (t *translator) decode(s standIn) kube.Object {
	encoded, err := json.Marshal(s.Object)
	if err != nil { // a Go program has put something in the resource that JSON cannot hold
		t.problems = append(t.problems, s.placed("", err.Error()))
		return nil
	}
	file, err := manifest.Reader{}.Read("", bytes.NewReader(encoded))
	problems, _ := errors.AsType[manifest.Problems](err)
	for _, p := range problems {
		t.problems = append(t.problems, s.faulted(p.Field, p.Message))
	}
	for _, p := range file.Warnings {
		if s.Source(p.Field) != "" && s.resource.Written() {
			t.Warnings = append(t.Warnings, s.placed(p.Field, p.Message))
		}
	}
	if err != nil {
		return nil
	}
	return file.Objects[0].Value.(kube.Object)
}

// insert puts the stand-ins among the documents, from which it drops those that have no value left.
func (t *translator) insert() {
	documents := make([]manifest.Object, 0, len(t.Documents))
	moved := map[int]int{}
	t.standIns = map[int]standIn{}
	for i, document := range t.Documents {
		if document.Value == nil {
			continue
		}
		if kube.KindOf(document.Value) == nil {
			moved[i] = len(documents)
		}
		documents = append(documents, document)
		for _, s := range t.made[i] {
			t.standIns[len(documents)] = s
			documents = append(documents, manifest.Object{Value: s.value, Position: document.Position})
		}
	}
	for i := range t.gaps {
		t.gaps[i].Index = moved[t.gaps[i].Index]
	}
	t.Documents = documents
}
