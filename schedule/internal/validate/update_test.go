package validate

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
)

func TestAnUpdateAnswersOnlyForNewFaults(t *testing.T) {
	node := func(labels string) *corev1.Node {
		return new(fixture.Of[corev1.Node]("metadata: {name: a, labels: {" + labels + "}}"))
	}
	for labels, want := range map[string]int{
		"old: not valid":                 0,
		"old: not valid, new: valid":     0,
		"old: valid":                     0,
		"old: still not valid":           1,
		"old: not valid, new: nor this":  1,
		"old: not valid, new: not valid": 1, // the same field and value as the old fault
	} {
		if errs := Update(node("old: not valid"), node(labels), kube.Behaviour{}); len(errs) != want {
			t.Errorf("to {%s}: want %d errors, got %v", labels, want, errs)
		}
	}
}
