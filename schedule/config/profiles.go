package config

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/schedule"
)

// Profiles returns the profiles of c, for [schedule.New]. A nil or empty
// configuration gives the default profile.
//
// The error lists every fault. It is a k8s.io/apimachinery/pkg/util/errors.Aggregate of [*field.Error].
func Profiles(c *Configuration) ([]schedule.Profile, error) { return Registry(nil).Profiles(c) }

// Profiles is the function [Profiles], for a configuration that may also name the registry's plugins.
func (r Registry) Profiles(c *Configuration) ([]schedule.Profile, error) {
	if errs := r.check(); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	c = cmp.Or(c, &Configuration{})
	written := slices.Clone(c.Profiles)
	if len(written) == 0 {
		written = []Profile{{}}
	}
	if len(written) == 1 {
		written[0].SchedulerName = cmp.Or(written[0].SchedulerName, corev1.DefaultSchedulerName)
	}

	errs := checkPercentage(c.PercentageOfNodesToScore, field.NewPath("percentageOfNodesToScore"))
	var profiles []schedule.Profile
	for i, w := range written {
		p := field.NewPath("profiles").Index(i)
		if w.SchedulerName == "" {
			errs = append(errs, field.Required(p.Child("schedulerName"), ""))
		} else if slices.ContainsFunc(written[:i], func(earlier Profile) bool { return earlier.SchedulerName == w.SchedulerName }) {
			errs = append(errs, field.Duplicate(p.Child("schedulerName"), w.SchedulerName))
		}
		errs = append(errs, checkPercentage(w.PercentageOfNodesToScore, p.Child("percentageOfNodesToScore"))...)

		profile, faults := r.build(w, p)
		errs = append(errs, faults...)
		profile.ScoresEveryNode = ptr.Deref(cmp.Or(w.PercentageOfNodesToScore, c.PercentageOfNodesToScore), 0) == 100
		if len(c.Extenders) > 0 {
			profile.Caveats = append(profile.Caveats, "the scheduler's extenders are not called: they may rule out nodes or change their ranking")
		}
		profiles = append(profiles, profile)
	}
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return profiles, nil
}

func checkPercentage(percentage *int32, p *field.Path) field.ErrorList {
	if percentage != nil && (*percentage < 0 || *percentage > 100) {
		return field.ErrorList{field.Invalid(p, *percentage, "not in valid range [0-100]")}
	}
	return nil
}

// rules holds the predicate and the scorer of each plugin that has one.
type rules struct {
	predicates map[string]schedule.Predicate
	scorers    map[string]schedule.Scorer
}

func (r Registry) build(w Profile, p *field.Path) (schedule.Profile, field.ErrorList) {
	own, errs := r.instantiate(w, p)
	if len(errs) > 0 {
		return schedule.Profile{}, errs
	}
	return own.build(w, p)
}

func (own catalogue) build(w Profile, p *field.Path) (schedule.Profile, field.ErrorList) {
	r, weights := rules{map[string]schedule.Predicate{}, map[string]schedule.Scorer{}}, map[string]int32{dynamicResources: 2}
	standard := schedule.DefaultProfile()
	for _, predicate := range standard.Predicates {
		r.predicates[predicate.Name()] = predicate
	}
	for _, s := range standard.Scorers {
		r.scorers[s.Scorer.Name()], weights[s.Scorer.Name()] = s.Scorer, int32(s.Weight)
	}
	foreign, errs := own.checkPlugins(w.Plugins, p.Child("plugins"))
	errs = append(errs, r.configure(w.PluginConfig, p.Child("pluginConfig"))...)

	multi := everywhere(w.Plugins[multiPoint], weights)
	enabled := func(point string) []Plugin { return own.at(point, w.Plugins[point], multi) }
	profile := schedule.Profile{
		Name:         w.SchedulerName,
		IgnoreGates:  !has(enabled(preEnqueue), gates),
		NoPreemption: !has(enabled(postFilter), preemption),
	}
	for _, plugin := range enabled(filter) {
		if predicate := r.predicates[plugin.Name]; predicate != nil {
			profile.Predicates = append(profile.Predicates, predicate)
		}
		profile.Predicates = append(profile.Predicates, own[plugin.Name].Predicates...)
	}
	for _, plugin := range enabled(score) {
		profile.Scorers = append(profile.Scorers, own.weighted(plugin)...)
		if scorer := r.scorers[plugin.Name]; scorer != nil {
			profile.Scorers = append(profile.Scorers, schedule.Weighted{Scorer: scorer, Weight: int64(max(1, plugin.Weight))})
		}
	}
	if name := (schedule.NodeAffinity{}).Name(); len(profile.Scorers) > 0 && has(enabled(preScore), name) && !has(enabled(score), name) {
		profile.Scorers = append(profile.Scorers, schedule.Weighted{Scorer: unheard{r.scorers[name]}, Weight: 1})
	}

	own.supply(&profile, enabled)
	for _, name := range foreign {
		profile.Caveats = append(profile.Caveats, fmt.Sprintf("plugin %s is not modelled", name))
	}
	profile.Caveats = append(profile.Caveats, halfEnabled(enabled)...)

	// A foreign plugin under multiPoint may be the one that sorts or binds.
	mayServe := slices.ContainsFunc(multi, func(plugin Plugin) bool { return slices.Contains(foreign, plugin.Name) })
	if n := len(enabled(queueSort)); n > 1 || n == 0 && !mayServe {
		errs = append(errs, field.Invalid(p.Child("plugins", queueSort), n, "only one queue sort plugin required"))
	}
	if len(enabled(bind)) == 0 && !mayServe {
		errs = append(errs, field.Required(p.Child("plugins", bind), "at least one bind plugin is needed"))
	}
	return profile, errs
}

// An unheard scorer is enabled at preScore but not at score: it gives no points, yet can fail the cycle.
type unheard struct{ schedule.Scorer }

func (u unheard) Prepare(c *schedule.Cluster, pod *corev1.Pod, feasible schedule.NodeSet) (schedule.Ranking, error) {
	_, err := u.Scorer.Prepare(c, pod, feasible)
	return nil, err
}

// halfEnabled returns caveats for plugins that run at only one of two extension
// points that work together. Here a plugin filters or scores either whole or not at all.
func halfEnabled(enabled func(point string) []Plugin) (caveats []string) {
	for _, pair := range [][2]string{{preFilter, filter}, {preScore, score}} {
		prepared := enabled(pair[0])
		for _, plugin := range enabled(pair[1]) {
			// These two have nothing to do, or did not always prepare.
			idle := plugin.Name == dynamicResources || plugin.Name == "VolumeBinding" && pair[0] == preScore
			if _, prepares := catalogue(nil).extends(plugin.Name, pair[0]); prepares && !idle && !has(prepared, plugin.Name) {
				caveats = append(caveats, fmt.Sprintf("plugin %s is enabled at %s but not at %s, which can make kube-scheduler fail: it is taken to be enabled at both",
					plugin.Name, pair[1], pair[0]))
			}
		}
	}
	for _, name := range []string{"NodeAffinity", "VolumeRestrictions", "VolumeBinding", "VolumeZone"} {
		if has(enabled(preFilter), name) && !has(enabled(filter), name) {
			caveats = append(caveats, fmt.Sprintf("plugin %s is disabled at filter but not at preFilter, where it can still rule out nodes: it is taken to be disabled at both", name))
		}
	}
	return caveats
}
