package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/admit"
)

// uncounted returns a gap for each quota that the skipped objects could overdraw, such as a chart's Secrets.
// Of those only the number is known, and not their namespaces, nor which of them are there already.
func (r *Result) uncounted() (gaps []admit.Gap) {
	kinds := slices.Sorted(maps.Keys(r.Skipped))
	for i, obj := range r.Admitted.Objects {
		quota, ok := obj.(*corev1.ResourceQuota)
		if !ok {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			resource, _, _ := strings.Cut(strings.TrimPrefix(string(name), "count/"), ".")
			at := slices.IndexFunc(kinds, func(kind string) bool {
				plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
				return plural.Resource == resource
			})
			hard, used := quota.Spec.Hard[name], quota.Status.Used[name]
			if room := hard.Value() - used.Value(); at >= 0 && int64(r.Skipped[kinds[at]]) > room {
				gaps = append(gaps, admit.Gap{Cause: "uncounted", Namespace: quota.Namespace, Problem: admit.Problem{
					Index: r.Admitted.Origins[i].Index, Object: kube.KeyOf(quota).String(), Field: "spec.hard",
					Message: fmt.Sprintf("it has room for %d more %s, and the input has %d, which podfit does not count: some could be refused", max(0, room), resource, r.Skipped[kinds[at]]),
				}})
			}
		}
	}
	return gaps
}
