// Package config turns a KubeSchedulerConfiguration into the profiles of package schedule.
//
// It refuses what kube-scheduler would refuse to start with. What a configuration
// asks for and podfit cannot reproduce, such as an extender or a plugin that
// is in no [Registry], becomes a caveat on the profile's decisions.
package config

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GVK identifies the documents that decode into a [Configuration].
var GVK = schema.GroupVersionKind{Group: "kubescheduler.config.k8s.io", Version: "v1", Kind: "KubeSchedulerConfiguration"}

// A Configuration is a KubeSchedulerConfiguration as it is written. Decode one
// with encoding/json or sigs.k8s.io/yaml.
type Configuration struct {
	metav1.TypeMeta `json:",inline"`

	// Profiles may be empty, for the default profile alone.
	Profiles []Profile `json:"profiles,omitempty"`
	// PercentageOfNodesToScore applies to the profiles that set none.
	PercentageOfNodesToScore *int32 `json:"percentageOfNodesToScore,omitempty"`
	// Extenders are never called.
	Extenders []runtime.RawExtension `json:"extenders,omitempty"`

	// The rest does not bear on placement, and is here so that strict decoding accepts it.
	Parallelism               int32                `json:"parallelism,omitempty"`
	LeaderElection            runtime.RawExtension `json:"leaderElection,omitzero"`
	ClientConnection          runtime.RawExtension `json:"clientConnection,omitzero"`
	EnableProfiling           bool                 `json:"enableProfiling,omitempty"`
	EnableContentionProfiling bool                 `json:"enableContentionProfiling,omitempty"`
	PodInitialBackoffSeconds  int64                `json:"podInitialBackoffSeconds,omitempty"`
	PodMaxBackoffSeconds      int64                `json:"podMaxBackoffSeconds,omitempty"`
	DelayCacheUntilActive     bool                 `json:"delayCacheUntilActive,omitempty"`
}

// A Profile is one scheduler's changes to the default plugins.
type Profile struct {
	// SchedulerName may be left out of a sole profile, which is then default-scheduler.
	SchedulerName            string `json:"schedulerName,omitempty"`
	PercentageOfNodesToScore *int32 `json:"percentageOfNodesToScore,omitempty"`
	// Plugins is keyed by extension point: "multiPoint", "filter", "score" and so on.
	Plugins      map[string]PluginSet `json:"plugins,omitempty"`
	PluginConfig []PluginConfig       `json:"pluginConfig,omitempty"`
}

// A PluginSet changes the plugins of one extension point. Disabling "*" disables all the defaults.
type PluginSet struct {
	Enabled  []Plugin `json:"enabled,omitempty"`
	Disabled []Plugin `json:"disabled,omitempty"`
}

// A Plugin names a plugin.
type Plugin struct {
	Name string `json:"name"`
	// Weight multiplies its score. Zero means 1, not the plugin's weight in the default profile.
	Weight int32 `json:"weight,omitempty"`
}

// A PluginConfig holds one plugin's arguments.
type PluginConfig struct {
	Name string               `json:"name"`
	Args runtime.RawExtension `json:"args,omitzero"`
}

// DeepCopyObject implements [runtime.Object].
func (c *Configuration) DeepCopyObject() runtime.Object {
	if c == nil {
		return nil
	}
	out := *c
	out.PercentageOfNodesToScore = clonePointer(c.PercentageOfNodesToScore)
	out.LeaderElection, out.ClientConnection = cloneRaw(c.LeaderElection), cloneRaw(c.ClientConnection)
	out.Extenders = cloneEach(c.Extenders, cloneRaw)
	out.Profiles = cloneEach(c.Profiles, func(p Profile) Profile {
		p.PercentageOfNodesToScore = clonePointer(p.PercentageOfNodesToScore)
		p.Plugins = maps.Clone(p.Plugins)
		for point, set := range p.Plugins {
			p.Plugins[point] = PluginSet{Enabled: slices.Clone(set.Enabled), Disabled: slices.Clone(set.Disabled)}
		}
		p.PluginConfig = cloneEach(p.PluginConfig, func(pc PluginConfig) PluginConfig { return PluginConfig{Name: pc.Name, Args: cloneRaw(pc.Args)} })
		return p
	})
	return &out
}

func cloneRaw(raw runtime.RawExtension) runtime.RawExtension { return *raw.DeepCopy() }

func clonePointer[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func cloneEach[T any](list []T, clone func(T) T) []T {
	list = slices.Clone(list)
	for i := range list {
		list[i] = clone(list[i])
	}
	return list
}
