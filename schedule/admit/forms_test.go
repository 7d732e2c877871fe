package admit_test

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
)

func TestListsAndUnstructuredObjectsAreAdmitted(t *testing.T) {
	untyped := func(text string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: fixture.Of[map[string]any](text)}
	}
	nodes := new(fixture.Of[corev1.NodeList]("items: [{metadata: {name: a}}, {metadata: {name: b}}]"))
	team := untyped("{apiVersion: example.com/v1, kind: Team, metadata: {name: red}}")
	r := fixture.Must(admit.All(schedule.Version{}, nodes, team, untyped("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}")))
	var got []string
	for i, obj := range r.Objects {
		got = append(got, fmt.Sprint(kube.AnyKey(obj), " ", r.Origins[i].Index))
	}
	fixture.Equal(t, "the objects", got, []string{"Node a 0", "Node b 0", "Pod default/p 2", "Team default/red 1"})

	for _, bad := range []string{"{apiVersion: v1, kind: Pod, metadata: {name: p}}", "{apiVersion: v1, kind: Pod, spec: {priority: high}}", "{kind: Pod}"} {
		_, err := admit.All(schedule.Version{}, nodes, untyped(bad))
		if problems, _ := errors.AsType[admit.Problems](err); len(problems) == 0 || problems[0].Index != 1 {
			t.Errorf("%s: got %#v", bad, err)
		}
	}
}
