package load

import (
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/manifest"
)

// typeOwnKinds gives the custom resources of the caller's own kinds their Go types.
func (r *Result) typeOwnKinds(kinds []runtime.Object) (problems manifest.Problems) {
	for i, kind := range kinds {
		if _, untyped := kind.(runtime.Unstructured); untyped || !kube.IsOwn(kind) || reflect.TypeOf(kind).Kind() != reflect.Pointer {
			problems = append(problems, manifest.Problem{Message: fmt.Sprintf("kind %d is a %T, and must be a pointer to a type of your own that has ObjectMeta", i, kind)})
			continue
		}
		wanted := kube.OwnKind(kind)
		for j, document := range r.Documents {
			u, ok := document.Value.(*unstructured.Unstructured)
			if !ok || u == nil || u.GetKind() != wanted.Kind || wanted.Group != "" && u.GroupVersionKind().Group != wanted.Group {
				continue
			}
			typed := reflect.New(reflect.TypeOf(kind).Elem()).Interface().(runtime.Object)
			text, err := json.Marshal(u.Object) // unlike apimachinery's converter, this way names the field at fault
			if err == nil {
				err = json.Unmarshal(text, typed)
			}
			if err != nil {
				problems = append(problems, manifest.Problem{Position: document.Position, Object: kube.AnyKey(u).String(), Message: err.Error()})
				continue
			}
			r.Documents[j].Value = typed
			r.unskip(wanted.Kind)
		}
	}
	return problems
}
