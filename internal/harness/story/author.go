package story

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
)

// An author writes one story from a seed. It looks at the running cluster between its parts,
// so that a quota can be nearly full and an event can strike a node that has pods.
type author struct {
	*rand.Rand
	nodes   []*corev1.Node
	apps    []*app
	budgets []*policyv1.PodDisruptionBudget
	quota   *corev1.ResourceQuota
	// share is the CPU that a usual pod asks for, in millicores.
	share int64
	named int
}

func newAuthor(seed int64) *author { return &author{Rand: rand.New(rand.NewPCG(uint64(seed), 12))} }

func (a *author) chance(percent int) bool { return a.IntN(100) < percent }

func pick[T any](a *author, among ...T) T { return among[a.IntN(len(among))] }

const (
	shop, tools = "shop", "tools"
	dedicated   = "dedicated"
)

// written returns obj as a person would write it: with its kind and, unless it is a node, without a status.
func written(obj kube.Object) json.RawMessage {
	obj.GetObjectKind().SetGroupVersionKind(kube.KindOf(obj).GVK())
	key, fields := head(encode(obj))
	if key.Kind != kube.Node.Name {
		delete(fields, "status")
	}
	return encode(fields)
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func cpu(millicores int64) resource.Quantity {
	return *resource.NewMilliQuantity(millicores, resource.DecimalSI)
}
func mebibytes(n int64) resource.Quantity { return *resource.NewQuantity(n<<20, resource.BinarySI) }
func count(n int64) resource.Quantity     { return *resource.NewQuantity(n, resource.DecimalSI) }

// cluster returns the nodes, the classes and the workloads.
func (a *author) cluster() (all []json.RawMessage) {
	add := func(obj kube.Object) { all = append(all, written(obj)) }
	add(&corev1.Namespace{ObjectMeta: named("", shop)})
	add(&corev1.Namespace{ObjectMeta: named("", tools)})

	zones, size, room := pick(a, 2, 2, 3), pick[int64](a, 2000, 4000), int64(0)
	for i := range pick(a, 2, 3, 3, 4, 4, 5, 6) {
		node := a.node(i, zones, size)
		a.nodes, room = append(a.nodes, node), room+node.Status.Allocatable.Cpu().MilliValue()
		add(node)
	}
	pods := int64(0)
	for range pick(a, 2, 3, 3, 4) {
		a.apps = append(a.apps, a.app())
		pods += int64(a.apps[len(a.apps)-1].replicas)
	}
	a.share = min(room*pick[int64](a, 30, 45, 60, 70, 80, 90)/100/pods, size*6/10)
	for _, app := range a.apps {
		a.size(app)
	}

	for _, class := range []schedulingv1.PriorityClass{
		{ObjectMeta: named("", "spare"), Value: -10},
		{ObjectMeta: named("", "usual"), Value: 100},
		{ObjectMeta: named("", "urgent"), Value: 1000},
		{ObjectMeta: named("", "polite"), Value: 2000, PreemptionPolicy: new(corev1.PreemptNever)},
	} {
		add(&class)
	}
	late := new(storagev1.VolumeBindingWaitForFirstConsumer)
	add(&storagev1.StorageClass{ObjectMeta: named("", "zonal"), Provisioner: harness.ZonalProvisioner, VolumeBindingMode: late})
	if slices.ContainsFunc(a.apps, func(app *app) bool { return app.storage == "local" }) {
		add(&storagev1.StorageClass{ObjectMeta: named("", "local"), Provisioner: "kubernetes.io/no-provisioner", VolumeBindingMode: late})
		for _, node := range a.nodes {
			for i := range pick(a, 1, 1, 2) {
				add(localVolume(node.Name, i))
			}
		}
	}
	for _, app := range a.apps {
		all = append(all, app.manifest())
	}
	return all
}

func (a *author) node(i, zones int, size int64) *corev1.Node {
	name := fmt.Sprintf("node-%d", i+1)
	room := corev1.ResourceList{"cpu": cpu(size * pick[int64](a, 1, 1, 1, 2)), "memory": mebibytes(8192), "pods": count(110)}
	if a.chance(5) {
		room["pods"] = count(3)
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelTopologyZone: "zone-" + string(rune('a'+i%zones)),
			"disk": pick(a, "ssd", "ssd", "hdd"),
		}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: harness.NodeIsReady()},
	}
	if i >= 2 && a.chance(18) {
		node.Spec.Taints = []corev1.Taint{{Key: dedicated, Value: "db", Effect: pick(a, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule)}}
	} else if i >= 2 && a.chance(5) {
		node.Spec.Unschedulable = true
	}
	return node
}

func localVolume(node string, i int) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: named("", fmt.Sprintf("%s-disk-%d", node, i)), Spec: corev1.PersistentVolumeSpec{
		Capacity: corev1.ResourceList{"storage": mebibytes(int64(2+i) << 10)}, StorageClassName: "local",
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: fmt.Sprintf("/mnt/disk-%d", i)}},
		NodeAffinity:           harness.OnlyOn(corev1.LabelHostname, node),
	}}
}

// policies returns the budgets, quotas and limits, which come after the pods that they bear on.
func (a *author) policies(s *harness.State) (all []json.RawMessage) {
	for _, app := range a.apps {
		if app.scales() && a.chance(50) || a.chance(8) {
			a.budgets = append(a.budgets, a.budget(app, app.name))
			if a.chance(5) {
				a.budgets = append(a.budgets, a.budget(app, app.name+"-too"))
			}
		}
	}
	for _, budget := range a.budgets {
		all = append(all, written(budget))
	}
	if a.chance(12) {
		all = append(all, written(a.limitRange()))
	}
	if a.chance(28) {
		a.quota = a.quotaOver(s)
		all = append(all, written(a.quota))
	}
	return all
}

func (a *author) budget(app *app, name string) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: named(app.namespace, name), Spec: policyv1.PodDisruptionBudgetSpec{Selector: app.selector()}}
	if a.chance(50) {
		budget.Spec.MaxUnavailable = amount(pick(a, "1", "1", "1", "2", "25%", "50%", "0"))
	} else {
		budget.Spec.MinAvailable = amount(pick(a, "1", "2", "50%", "75%", fmt.Sprint(max(app.replicas-1, 0)), fmt.Sprint(max(app.replicas-1, 0))))
	}
	if a.chance(15) {
		budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	return budget
}

func amount(text string) *intstr.IntOrString { return new(intstr.Parse(text)) }

func (a *author) limitRange() *corev1.LimitRange {
	item := corev1.LimitRangeItem{Type: corev1.LimitTypeContainer}
	switch a.IntN(4) {
	case 0:
		item.Max = corev1.ResourceList{"cpu": cpu(a.share * pick[int64](a, 1, 2, 3))}
	case 1:
		item.Default = corev1.ResourceList{"memory": mebibytes(pick[int64](a, 512, 2048, 4096))}
	default:
		item.DefaultRequest = corev1.ResourceList{"cpu": cpu(a.share), "memory": mebibytes(256)}
	}
	return &corev1.LimitRange{ObjectMeta: named(shop, "limits"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}
}

// quotaOver returns a quota that leaves the shop little room, or none, in one resource.
func (a *author) quotaOver(s *harness.State) *corev1.ResourceQuota {
	var pods, millicores int64
	for _, pod := range s.Pods {
		if pod.Namespace == shop {
			pods++
			for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
				millicores += container.Resources.Requests.Cpu().MilliValue()
			}
		}
	}
	// Every quota counts pods, since that is how the harness knows it to be up to date.
	hard, spare := corev1.ResourceList{"pods": count(100)}, pick[int64](a, 0, 1, 1, 2, 4)
	switch a.IntN(10) {
	case 0, 1, 2, 3:
		hard["pods"] = count(pods + spare)
	case 4:
		hard["limits.memory"] = mebibytes(64 << 10)
	default:
		hard["requests.cpu"] = cpu(millicores + spare*a.share)
	}
	return &corev1.ResourceQuota{ObjectMeta: named(shop, "quota"), Spec: corev1.ResourceQuotaSpec{Hard: hard}}
}

// event returns something that strikes running pods.
func (a *author) event(s *harness.State) Event {
	node := a.nodes[0]
	if len(s.Pods) > 0 {
		node = s.Node(pick(a, s.Pods...).Spec.NodeName)
	}
	rolling := slices.DeleteFunc(slices.Clone(a.apps), func(app *app) bool { return !app.rolls() })
	switch check := pick(a, rollout, drain, drain, nodeLoss, zoneLoss, rollout, nodeLoss); {
	case check == zoneLoss:
		return Event{check, node.Labels[corev1.LabelTopologyZone]}
	case check != rollout:
		return Event{check, node.Name}
	case len(rolling) == 0:
		return Event{drain, node.Name}
	}
	return Event{rollout, pick(a, rolling...).key().String()}
}
