package printers

import (
	"errors"
	"fmt"
	"sort"
	"strings"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
)

// ErrNoField says that no object has the field to sort by.
var ErrNoField = errors.New("couldn't find any field")

// Sort orders objects as --sort-by does. Those that lack the field come first.
func Sort(objects []kube.Object, field string) error {
	path, err := ParseField(field)
	if err != nil || len(objects) < 2 {
		return err
	}
	keys := make(map[kube.Object]any, len(objects))
	for _, obj := range objects {
		values, err := path.Find(Unstructured(obj))
		if err != nil {
			return err
		}
		if len(values) > 0 {
			keys[obj] = values[0]
		}
	}
	if len(keys) == 0 {
		return fmt.Errorf("%w with path %q in the list of objects", ErrNoField, path.text)
	}
	// kubectl's own algorithm leaves ties as it does. Events tie all the time here, so theirs keep their order.
	order := sort.Slice
	if kube.KindOf(objects[0]) == kube.Event {
		order = sort.SliceStable
	}
	order(objects, func(i, j int) bool { return compareKeys(keys[objects[i]], keys[objects[j]]) < 0 })
	return nil
}

func compareKeys(a, b any) int {
	switch {
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	x, aIsText := a.(string)
	y, bIsText := b.(string)
	if !aIsText || !bIsText {
		order, _ := compareScalars(a, b)
		return order
	}
	if p, err := words.ParseQuantity(x); err == nil {
		if q, err := words.ParseQuantity(y); err == nil {
			return p.Cmp(q)
		}
	}
	return strings.Compare(x, y)
}
