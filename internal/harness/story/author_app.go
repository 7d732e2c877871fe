package story

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// An app is a workload of any kind, as its author thinks of it.
type app struct {
	kind            *kube.Kind
	namespace, name string
	replicas        int32
	// unscaled leaves replicas out of the manifest.
	unscaled bool
	pod      corev1.PodSpec

	// strategy is "" for the default. The rest are "" or 0 where they do not apply.
	strategy           string
	surge, unavailable string
	partition          int32
	minReadySeconds    int32
	parallel           bool
	storage            string
	retries            int32
}

var appNames = []string{"web", "api", "cart", "search", "ledger", "mail", "feed", "auth"}

func (app *app) key() kube.Key { return app.kind.Key(app.namespace, app.name) }
func (app *app) scales() bool  { return app.kind == kube.Deployment || app.kind == kube.StatefulSet }
func (app *app) rolls() bool   { return app.scales() || app.kind == kube.DaemonSet }

func (app *app) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app.name}}
}

// app returns a new workload, which has yet to be given its size.
func (a *author) app() *app {
	d, s := kube.Deployment, kube.StatefulSet
	app := &app{
		kind:      pick(a, d, d, d, d, d, d, d, d, s, s, s, s, kube.DaemonSet, kube.DaemonSet, kube.Job, kube.Pod),
		namespace: pick(a, shop, shop, shop, tools), name: appNames[a.named], replicas: 1,
		pod: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app:1"}}},
	}
	a.named++
	switch app.kind {
	case kube.Deployment:
		app.replicas = pick[int32](a, 1, 2, 2, 3, 3, 4, 5)
	case kube.StatefulSet:
		app.replicas, app.parallel, app.storage = pick[int32](a, 1, 2, 3, 3), a.chance(40), pick(a, "", "", "zonal", "zonal", "local")
	case kube.Job:
		app.retries, app.pod.RestartPolicy = pick[int32](a, 0, 6), corev1.RestartPolicyNever
	}
	a.setStrategy(app)
	for range pick(a, 0, 0, 1, 1, 2) {
		a.addRule(app)
	}
	if a.chance(35) {
		a.setPriority(app)
	}
	if a.chance(30) {
		app.pod.Tolerations = []corev1.Toleration{{Key: dedicated, Operator: corev1.TolerationOpExists}}
	}
	if app.kind == kube.DaemonSet && a.chance(30) {
		app.pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	}
	if a.chance(30) {
		app.pod.TerminationGracePeriodSeconds = new(pick[int64](a, 5, 60))
	}
	return app
}

func (a *author) size(app *app) {
	if a.chance(6) {
		return
	}
	millicores := max(50, a.share*pick[int64](a, 50, 75, 100, 100, 125, 150)/100/50*50)
	if app.kind == kube.DaemonSet {
		millicores = pick[int64](a, 100, 200, 400)
	}
	resources := &app.pod.Containers[0].Resources
	resources.Requests = corev1.ResourceList{"cpu": cpu(millicores), "memory": mebibytes(pick[int64](a, 256, 512, 512, 1024, 3072))}
	if a.chance(40) {
		resources.Limits = corev1.ResourceList{"memory": resources.Requests["memory"]}
	}
	if a.chance(8) {
		app.pod.InitContainers = []corev1.Container{{
			Name: "proxy", Image: "proxy:1", RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": cpu(100)}},
		}}
	}
}

func (a *author) setPriority(app *app) {
	app.pod.PriorityClassName = pick(a, "usual", "usual", "urgent", "urgent", "urgent", "polite", "spare")
}

func (a *author) setStrategy(app *app) {
	app.strategy, app.surge, app.unavailable, app.partition, app.minReadySeconds = "", "", "", 0, 0
	if app.rolls() && a.chance(10) {
		app.minReadySeconds = 1
	}
	var pace [2]string
	switch {
	case !app.rolls(), a.chance(35):
		return
	case app.kind == kube.Deployment && a.chance(18):
		app.strategy = "Recreate"
		return
	case app.kind == kube.Deployment:
		pace = pick(a, [][2]string{{"1", "0"}, {"1", "0"}, {"0", "1"}, {"1", "1"}, {"2", "0"}, {"100%", "0"}, {"50%", "50%"}, {"0", "25%"}, {"0", "100%"}}...)
	case a.chance(25):
		app.strategy = "OnDelete"
		return
	case app.kind == kube.DaemonSet:
		pace = pick(a, [][2]string{{"1", "0"}, {"50%", "0"}, {"0", "2"}, {"0", "50%"}}...)
	default:
		app.partition = pick[int32](a, 0, 1, 2)
	}
	app.strategy, app.surge, app.unavailable = "RollingUpdate", pace[0], pace[1]
}

// addRule gives the pods one more rule on where they may run.
func (a *author) addRule(own *app) {
	pod := &own.pod
	topology := pick(a, corev1.LabelHostname, corev1.LabelHostname, corev1.LabelTopologyZone)
	term := corev1.PodAffinityTerm{LabelSelector: own.selector(), TopologyKey: topology}
	others := slices.DeleteFunc(slices.Clone(a.apps), func(other *app) bool { return other == own || other.namespace != own.namespace })
	var perRevision []string
	if own.kind == kube.Deployment && a.chance(30) {
		perRevision = []string{appsv1.DefaultDeploymentUniqueLabelKey}
	}
	rule := pick(a, "port", "port", "selector", "selector", "apart", "apart", "apart", "rather apart", "spread", "spread", "spread", "spread", "beside", "away")
	if own.kind == kube.DaemonSet {
		rule = pick(a, "port", "selector")
	}
	switch {
	case rule == "port":
		port := pick[int32](a, 8080, 8080, 9090, 9100)
		pod.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: port, HostPort: port}}
	case rule == "selector":
		pod.NodeSelector = pick(a, map[string]string{"disk": "ssd"}, map[string]string{"disk": "ssd"}, map[string]string{corev1.LabelTopologyZone: "zone-a"})
	case rule == "apart":
		term.MatchLabelKeys = perRevision
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	case rule == "rather apart":
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: term}},
		}}
	case rule == "spread" || len(others) == 0:
		constraint := corev1.TopologySpreadConstraint{
			MaxSkew: pick[int32](a, 1, 1, 2), TopologyKey: pick(a, topology, corev1.LabelTopologyZone), LabelSelector: own.selector(), MatchLabelKeys: perRevision,
			WhenUnsatisfiable: pick(a, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		}
		if a.chance(40) {
			constraint.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		}
		pod.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{constraint}
	case rule == "beside":
		term.LabelSelector = pick(a, others...).selector()
		pod.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	default:
		term.LabelSelector, term.TopologyKey = pick(a, others...).selector(), corev1.LabelHostname
		pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term}}}
	}
}

func (app *app) manifest() json.RawMessage {
	meta, replicas := named(app.namespace, app.name), &app.replicas
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: app.selector().MatchLabels}, Spec: app.pod}
	if app.unscaled {
		replicas = nil
	}
	switch app.kind {
	case kube.Deployment:
		spec := appsv1.DeploymentSpec{Replicas: replicas, Selector: app.selector(), Template: template, MinReadySeconds: app.minReadySeconds}
		if spec.Strategy.Type = appsv1.DeploymentStrategyType(app.strategy); app.surge != "" {
			spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: amount(app.surge), MaxUnavailable: amount(app.unavailable)}
		}
		return written(&appsv1.Deployment{ObjectMeta: meta, Spec: spec})
	case kube.DaemonSet:
		spec := appsv1.DaemonSetSpec{Selector: app.selector(), Template: template, MinReadySeconds: app.minReadySeconds}
		if spec.UpdateStrategy.Type = appsv1.DaemonSetUpdateStrategyType(app.strategy); app.surge != "" {
			spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxSurge: amount(app.surge), MaxUnavailable: amount(app.unavailable)}
		}
		return written(&appsv1.DaemonSet{ObjectMeta: meta, Spec: spec})
	case kube.StatefulSet:
		return written(&appsv1.StatefulSet{ObjectMeta: meta, Spec: app.statefulSet(replicas, template)})
	case kube.Job:
		return written(&batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{BackoffLimit: &app.retries, Template: template}})
	}
	meta.Labels = template.Labels
	return written(&corev1.Pod{ObjectMeta: meta, Spec: app.pod})
}

func (app *app) statefulSet(replicas *int32, template corev1.PodTemplateSpec) appsv1.StatefulSetSpec {
	spec := appsv1.StatefulSetSpec{Replicas: replicas, Selector: app.selector(), ServiceName: app.name, Template: *template.DeepCopy(), MinReadySeconds: app.minReadySeconds}
	if spec.UpdateStrategy.Type = appsv1.StatefulSetUpdateStrategyType(app.strategy); app.partition > 0 {
		spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &app.partition}
	}
	if app.parallel {
		spec.PodManagementPolicy = appsv1.ParallelPodManagement
	}
	if app.storage != "" {
		spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: named("", "data"), Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: &app.storage,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": mebibytes(1024)}},
		}}}
	}
	return spec
}
