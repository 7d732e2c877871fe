package config_test

import (
	"fmt"
	"log"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/podfit/podfit/internal/fixture"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/config"
)

var registry = config.Registry{"FewPods": func(decode func(any) error) (schedule.Profile, error) {
	args := struct {
		Most int `json:"most"`
	}{Most: 110}
	err := decode(&args)
	return schedule.Profile{
		Predicates: []schedule.Predicate{schedule.PredicateFunc("FewPods", func(_ *corev1.Pod, node schedule.Node) bool { return len(node.Pods()) < args.Most })},
		Scorers:    []schedule.Weighted{{Scorer: schedule.ScorerFunc("FewPods", func(*corev1.Pod, schedule.Node) int64 { return 10 })}},
	}, err
}}

func ExampleRegistry() {
	var c config.Configuration
	if err := yaml.Unmarshal([]byte(`profiles:
- plugins: {multiPoint: {enabled: [{name: FewPods, weight: 3}]}}
  pluginConfig: [{name: FewPods, args: {most: 20}}]`), &c); err != nil {
		log.Fatal(err)
	}
	profiles, err := registry.Profiles(&c)
	if err != nil {
		log.Fatal(err)
	}
	last := profiles[0].Scorers[len(profiles[0].Scorers)-1]
	fmt.Println(last.Scorer.Name(), last.Weight, profiles[0].Caveats)
	// Output: FewPods 3 []
}

func TestARegisteredPluginWorksWhereItIsEnabled(t *testing.T) {
	standard := schedule.DefaultProfile()
	for plugins, want := range map[string]string{
		"{}":                                     "0 0 []",
		"{filter: {enabled: [{name: FewPods}]}}": "1 0 []",
		"{multiPoint: {enabled: [{name: FewPods}]}, filter: {disabled: [{name: FewPods}]}}": "0 1 []",
		"{multiPoint: {enabled: [{name: FewPods}, {name: Other}]}}":                         "1 1 [plugin Other is not modelled]",
		"{permit: {enabled: [{name: FewPods}]}}":                                            `profiles[0].plugins.permit.enabled[0].name: Invalid value: "FewPods": does not extend permit`,
	} {
		profiles, err := registry.Profiles(new(fixture.Of[config.Configuration]("profiles: [{plugins: " + plugins + "}]")))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(len(profiles[0].Predicates)-len(standard.Predicates), len(profiles[0].Scorers)-len(standard.Scorers), profiles[0].Caveats)
		}
		fixture.Equal(t, plugins, got, want)
	}
	_, err := config.Registry{"NodeName": registry["FewPods"], "Empty": nil}.Profiles(nil)
	fixture.Fails(t, err, "registry[NodeName]", "registry[Empty]")
}
