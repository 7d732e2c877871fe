package schedtest_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	st "github.com/podfit/podfit/schedule/schedtest"
)

func digest[T any](g st.Generator[T]) string {
	sum := sha256.New()
	for seed := range int64(100) {
		bytes := sha256.Sum256([]byte{byte(seed)})
		writeSet(sum, "", reflect.ValueOf([]T{g.FromSeed(seed), g.FromBytes(bytes[:])}))
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// writeSet writes the fields of v that are set, by name. Their JSON would not do: it
// changes with the version of k8s.io/api that the importer has.
func writeSet(w io.Writer, path string, v reflect.Value) {
	if v.IsZero() {
		return
	}
	switch leaf := v.Interface().(type) {
	case resource.Quantity:
		fmt.Fprintln(w, path, leaf.String())
		return
	case time.Time:
		fmt.Fprintln(w, path, leaf.UnixNano())
		return
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		fmt.Fprintln(w, path)
		writeSet(w, path, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			fmt.Fprintln(w, path, i)
			writeSet(w, path, v.Index(i))
		}
	case reflect.Map:
		for _, key := range slices.SortedFunc(slices.Values(v.MapKeys()), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			fmt.Fprintln(w, path, key)
			writeSet(w, path, v.MapIndex(key))
		}
	case reflect.Struct:
		for _, field := range slices.SortedFunc(v.Type().Fields(), func(a, b reflect.StructField) int { return cmp.Compare(a.Name, b.Name) }) {
			if field.IsExported() {
				writeSet(w, path+"."+field.Name, v.FieldByIndex(field.Index))
			}
		}
	default:
		fmt.Fprintf(w, "%s %#v\n", path, v)
	}
}

// The digests are those that the first release gives. Users keep seeds in their tests, so none may change.
func TestReleasedSeedsGiveTheSameValues(t *testing.T) {
	var sp st.Space
	own := st.SpaceOf(st.Node(t, "a").Zone("a").Taint("gpu:NoSchedule").Build(), st.Pod(t, "shop/cart").Label("team", "sales").Build())
	got := fmt.Sprintln(
		digest(sp.Scenarios()), digest(st.Space{Features: st.AllFeatures}.Scenarios()), digest(own.Scenarios()), digest(own.Around(st.Node(t, "b").Build())),
		digest(sp.Nodes()), digest(sp.Pods()), digest(sp.PriorityClasses()), digest(sp.Labels()), digest(sp.Taints()), digest(sp.Tolerations()),
		digest(sp.NodeSelectorTerms()), digest(sp.PodAffinityTerms()), digest(sp.SpreadConstraints()), digest(sp.Disruptions(5)),
	)
	if want := "c76aafd7d29f 6f4561decdf7 d3db673f0c4f a1cb7f4b05bf ce16d425b4af 872fb0429024 df9020578539 0c797f027e35 a0f6661786c0 0123c6c58cf9 f8c46e7cf996 1c063493c499 27a27d00d1ef 550602173789\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
