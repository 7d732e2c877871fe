package validate

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/internal/workload"
)

var (
	selectorPath = specPath.Child("selector")
	templatePath = specPath.Child("template")
)

// workload checks the replicas, selector and template of any kind that has a template, as far as it has them.
func (c *checker) workload(obj kube.Object) {
	t, path := kube.Template(obj)
	if t == nil {
		return
	}
	if replicas := kube.Replicas(obj); replicas != nil {
		nonNegative(c, *replicas, specPath.Child("replicas"))
	}
	switch written := kube.SelectorField(obj).(type) {
	case **metav1.LabelSelector:
		c.selectsTemplate(c.ownSelector(*written, kube.KindOf(obj).Singular()), t)
	case *map[string]string:
		c.selectsTemplate(kube.Selector(obj), t)
	}
	c.template(t, field.NewPath(path))
}

// ownSelector checks a workload's selector, and returns it compiled unless it is malformed.
func (c *checker) ownSelector(s *metav1.LabelSelector, noun string) labels.Selector {
	if s == nil {
		c.required(selectorPath, "")
	} else if c.selector(s, selectorPath); len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		c.invalid(selectorPath, s, "empty selector is invalid for "+noun)
	}
	compiled, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		c.invalid(selectorPath, s, "invalid label selector")
	}
	return compiled
}

func (c *checker) selectsTemplate(selector labels.Selector, t *corev1.PodTemplateSpec) {
	if selector != nil && !selector.Matches(labels.Set(t.Labels)) {
		c.invalid(templatePath.Child("metadata", "labels"), t.Labels, "`selector` does not match template `labels`")
	}
}

// serviceTemplate checks the template of a workload whose pods run for ever.
func (c *checker) serviceTemplate(selector labels.Selector, t *corev1.PodTemplateSpec, kind string) {
	c.selectsTemplate(selector, t)
	if kind != "StatefulSet" || c.StatefulTemplatesValidated {
		c.template(t, templatePath)
	}
	c.runsForEver(t, kind)
}

func (c *checker) runsForEver(t *corev1.PodTemplateSpec, kind string) {
	oneOf(c, t.Spec.RestartPolicy, templatePath.Child("spec", "restartPolicy"), corev1.RestartPolicyAlways)
	if t.Spec.ActiveDeadlineSeconds != nil {
		c.forbidden(templatePath.Child("spec", "activeDeadlineSeconds"), "activeDeadlineSeconds in "+kind+" is not Supported")
	}
}

func (c *checker) replicaSet(spec *appsv1.ReplicaSetSpec) {
	nonNegative(c, spec.Replicas, specPath.Child("replicas"))
	nonNegative(c, &spec.MinReadySeconds, specPath.Child("minReadySeconds"))
	c.serviceTemplate(c.ownSelector(spec.Selector, "deployment"), &spec.Template, "ReplicaSet")
}

func (c *checker) replicationController(spec *corev1.ReplicationControllerSpec) {
	if len(spec.Selector) == 0 {
		c.required(selectorPath, "")
	}
	nonNegative(c, spec.Replicas, specPath.Child("replicas"))
	if spec.Template == nil {
		c.required(templatePath, "")
		return
	}
	c.serviceTemplate(labels.SelectorFromValidatedSet(spec.Selector), spec.Template, "ReplicationController")
}

func (c *checker) deployment(d *appsv1.Deployment) {
	spec := &d.Spec
	c.workload(d)
	c.runsForEver(&spec.Template, "ReplicaSet")

	p, rolling := specPath.Child("strategy"), spec.Strategy.RollingUpdate
	switch spec.Strategy.Type {
	case appsv1.RecreateDeploymentStrategyType:
		if rolling != nil {
			c.forbidden(p.Child("rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'")
		}
	case appsv1.RollingUpdateDeploymentStrategyType:
		p = p.Child("rollingUpdate")
		unavailable := c.countOrPercent(rolling.MaxUnavailable, p.Child("maxUnavailable"))
		if surge := c.countOrPercent(rolling.MaxSurge, p.Child("maxSurge")); surge == 0 && unavailable == 0 {
			c.invalid(p.Child("maxUnavailable"), rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
		c.atMostAll(rolling.MaxUnavailable, p.Child("maxUnavailable"))
	default:
		c.add(field.NotSupported(p, spec.Strategy, []appsv1.DeploymentStrategyType{appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType}))
	}
	nonNegative(c, &spec.MinReadySeconds, specPath.Child("minReadySeconds"))
	nonNegative(c, spec.RevisionHistoryLimit, specPath.Child("revisionHistoryLimit"))
	nonNegative(c, spec.ProgressDeadlineSeconds, specPath.Child("progressDeadlineSeconds"))
	if *spec.ProgressDeadlineSeconds <= spec.MinReadySeconds {
		c.invalid(specPath.Child("progressDeadlineSeconds"), *spec.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
	}
}

// countOrPercent checks v and returns its number.
func (c *checker) countOrPercent(v *intstr.IntOrString, p *field.Path) int {
	if v.Type == intstr.Int {
		nonNegative(c, &v.IntVal, p)
		return int(v.IntVal)
	}
	c.invalid(p, v, validation.IsValidPercent(v.StrVal)...)
	return percent(v)
}

func percent(v *intstr.IntOrString) int {
	n, _ := strconv.Atoi(strings.TrimSuffix(v.StrVal, "%")) // malformed is reported apart
	return n
}

func (c *checker) atMostAll(v *intstr.IntOrString, p *field.Path) {
	if strings.HasSuffix(v.StrVal, "%") && percent(v) > 100 {
		c.invalid(p, v, "must not be greater than 100%")
	}
}

func (c *checker) statefulSet(spec *appsv1.StatefulSetSpec) {
	if policy := spec.PodManagementPolicy; policy != appsv1.OrderedReadyPodManagement && policy != appsv1.ParallelPodManagement {
		c.invalid(specPath.Child("podManagementPolicy"), policy, "must be 'OrderedReady' or 'Parallel'")
	}
	p, rolling := specPath.Child("updateStrategy"), spec.UpdateStrategy.RollingUpdate
	switch spec.UpdateStrategy.Type {
	case appsv1.OnDeleteStatefulSetStrategyType:
		if rolling != nil {
			c.invalid(p.Child("rollingUpdate"), rolling, "only allowed for updateStrategy 'RollingUpdate'")
		}
	case appsv1.RollingUpdateStatefulSetStrategyType:
		if rolling != nil {
			nonNegative(c, rolling.Partition, p.Child("rollingUpdate", "partition"))
			if most, at := rolling.MaxUnavailable, p.Child("rollingUpdate", "maxUnavailable"); most != nil && c.StatefulMaxUnavailable {
				if c.countOrPercent(most, at) == 0 {
					c.invalid(at, most, "cannot be 0")
				}
				c.atMostAll(most, at)
			}
		}
	default:
		c.invalid(p, spec.UpdateStrategy, "must be 'RollingUpdate' or 'OnDelete'")
	}
	for i := range spec.VolumeClaimTemplates {
		if c.StatefulTemplatesValidated {
			c.claimSpec(&spec.VolumeClaimTemplates[i].Spec, specPath.Child("volumeClaimTemplates").Index(i).Child("spec"))
		}
	}
	nonNegative(c, spec.Replicas, specPath.Child("replicas"))
	nonNegative(c, &spec.MinReadySeconds, specPath.Child("minReadySeconds"))
	if spec.Ordinals != nil {
		nonNegative(c, &spec.Ordinals.Start, specPath.Child("ordinals.start"))
	}
	if c.ServiceNameValidated {
		optional(c.dnsLabel, spec.ServiceName, specPath, "serviceName")
	}

	// The controller sets these three on each pod, whatever the template says.
	t := spec.Template
	t.Spec.Hostname, t.Spec.Subdomain = "", ""
	t.Spec.Volumes = workload.StatefulVolumes(&appsv1.StatefulSet{Spec: *spec}, "pod")
	c.serviceTemplate(c.ownSelector(spec.Selector, "statefulset"), &t, "StatefulSet")
}

func (c *checker) daemonSet(spec *appsv1.DaemonSetSpec) {
	c.selector(spec.Selector, selectorPath)
	selector, _ := metav1.LabelSelectorAsSelector(spec.Selector) // nil if malformed, which is reported above
	if selector != nil && selector.Empty() {
		c.invalid(selectorPath, spec.Selector, "empty selector is invalid for daemonset")
	}
	c.serviceTemplate(selector, &spec.Template, "DaemonSet")
	nonNegative(c, &spec.MinReadySeconds, specPath.Child("minReadySeconds"))

	p, rolling := specPath.Child("updateStrategy"), spec.UpdateStrategy.RollingUpdate
	switch spec.UpdateStrategy.Type {
	case appsv1.OnDeleteDaemonSetStrategyType:
	case appsv1.RollingUpdateDaemonSetStrategyType:
		p = p.Child("rollingUpdate")
		unavailable := c.countOrPercent(rolling.MaxUnavailable, p.Child("maxUnavailable"))
		surge := c.countOrPercent(rolling.MaxSurge, p.Child("maxSurge"))
		c.atMostAll(rolling.MaxUnavailable, p.Child("maxUnavailable"))
		c.atMostAll(rolling.MaxSurge, p.Child("maxSurge"))
		if unavailable != 0 && surge != 0 {
			c.invalid(p.Child("maxSurge"), rolling.MaxSurge, "may not be set when maxUnavailable is non-zero")
		} else if unavailable == 0 && surge == 0 {
			c.required(p.Child("maxUnavailable"), "cannot be 0 when maxSurge is 0")
		}
	default:
		c.add(field.NotSupported(p, spec.UpdateStrategy, []appsv1.DaemonSetUpdateStrategyType{appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType}))
	}
}

func (c *checker) job(job *batchv1.Job) {
	spec := &job.Spec
	if !*spec.ManualSelector && !kube.Selector(job).Matches(workload.JobLabels(job)) {
		c.invalid(selectorPath, spec.Selector, "`selector` not auto-generated")
	}
	c.jobSpec(spec, specPath)
	if spec.Selector == nil {
		c.required(selectorPath, "")
	}
	c.selector(spec.Selector, selectorPath)
	selector, _ := metav1.LabelSelectorAsSelector(spec.Selector) // nil if malformed, which is reported above
	c.selectsTemplate(selector, &spec.Template)
}

func (c *checker) jobSpec(spec *batchv1.JobSpec, p *field.Path) {
	nonNegative(c, spec.Parallelism, p.Child("parallelism"))
	nonNegative(c, spec.Completions, p.Child("completions"))
	nonNegative(c, spec.ActiveDeadlineSeconds, p.Child("activeDeadlineSeconds"))
	nonNegative(c, spec.BackoffLimit, p.Child("backoffLimit"))
	nonNegative(c, spec.TTLSecondsAfterFinished, p.Child("ttlSecondsAfterFinished"))
	if mode := spec.CompletionMode; mode != nil {
		oneOf(c, *mode, p.Child("completionMode"), batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
		if *mode == batchv1.IndexedCompletion && spec.Completions == nil {
			c.required(p.Child("completions"), "when completion mode is Indexed")
		}
	}
	c.template(&spec.Template, p.Child("template"))
	if at := p.Child("template", "spec", "restartPolicy"); spec.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		c.required(at, `valid values: "OnFailure", "Never"`)
	} else {
		oneOf(c, spec.Template.Spec.RestartPolicy, at, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	}
}

func (c *checker) cronJob(job *batchv1.CronJob) {
	const fields, longestName = 5, 52 // a run's name adds 11 characters

	spec := &job.Spec
	switch words := strings.Fields(spec.Schedule); {
	case spec.Schedule == "":
		c.required(specPath.Child("schedule"), "")
	case len(words) != fields && !strings.ContainsAny(spec.Schedule, "@="):
		c.invalid(specPath.Child("schedule"), spec.Schedule, fmt.Sprintf("expected exactly %d fields, found %d: %s", fields, len(words), words))
	}
	oneOf(c, spec.ConcurrencyPolicy, specPath.Child("concurrencyPolicy"), batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	p := specPath.Child("jobTemplate", "spec")
	c.jobSpec(&spec.JobTemplate.Spec, p)
	if s := spec.JobTemplate.Spec.Selector; s != nil {
		c.invalid(p.Child("selector"), s, "`selector` will be auto-generated")
	}
	if len(job.Name) > longestName {
		c.invalid(metaPath.Child("name"), job.Name, fmt.Sprintf("must be no more than %d characters", longestName))
	}
}

func (c *checker) budget(spec *policyv1.PodDisruptionBudgetSpec) {
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		c.invalid(specPath, spec, "minAvailable and maxUnavailable cannot be both set")
	}
	check := func(v *intstr.IntOrString, p *field.Path) {
		if v != nil {
			c.countOrPercent(v, p)
			c.atMostAll(v, p)
		}
	}
	check(spec.MinAvailable, specPath.Child("minAvailable"))
	check(spec.MaxUnavailable, specPath.Child("maxUnavailable"))
	c.selector(spec.Selector, selectorPath)
	if policy := spec.UnhealthyPodEvictionPolicy; policy != nil {
		oneOf(c, *policy, specPath.Child("unhealthyPodEvictionPolicy"), policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
	}
}
