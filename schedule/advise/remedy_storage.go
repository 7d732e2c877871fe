package advise

import (
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/affinity"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule"
	"github.com/podfit/podfit/schedule/admit"
	"github.com/podfit/podfit/schedule/internal/volumes"
	"github.com/podfit/podfit/schedule/sim"
)

// mostClassesTried bounds the StorageClasses that are tried for a claim.
const mostClassesTried = 4

func (s site) forVolume(c schedule.VolumeProblem, predicate string) (steps []step) {
	claim := find[*corev1.PersistentVolumeClaim](s.stored(), s.pod.Namespace, c.Claim)
	switch {
	case c.Claim == "":
	case claim == nil:
		steps = s.forMissingClaim(c.Claim)
	case predicate == schedule.VolumeRestrictions{}.Name():
		for _, pod := range s.pods() {
			if pod.Namespace == s.pod.Namespace && pod.Spec.NodeName != "" && slices.ContainsFunc(pod.Spec.Volumes, uses(c.Claim)) {
				steps = append(steps, deletePod(pod)...)
			}
		}
	case claim.Spec.VolumeName == "" && metav1.GetControllerOfNoCopy(claim) == nil: // it holds no data yet
		steps = s.provide(claim, true)
	case s.isNew:
		steps = s.reach(find[*corev1.PersistentVolume](s.stored(), "", c.Volume))
	}
	if drop, ok := s.dropVolume(c.Claim); ok {
		drop.dropsData = true
		steps = append(steps, drop)
	}
	return steps
}

// reach returns the steps that put a node that is still to be added where a volume is, one label at a time.
func (s site) reach(volume *corev1.PersistentVolume) (steps []step) {
	if volume == nil {
		return nil
	}
	wanted := map[string]string{}
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion} {
		if values, ok := volume.Labels[key]; ok {
			wanted[key], _, _ = strings.Cut(values, "__")
		}
	}
	if a := volume.Spec.NodeAffinity; a != nil {
		rules, _ := affinity.CompileNodeAffinity(&corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: a.Required})
		if witness, ok := rules.Satisfiable(); ok && !rules.Match(s.node) {
			maps.Copy(wanted, witness.Labels)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		// A volume on one machine stays there.
		if s.node.Labels[key] != wanted[key] && !s.nodeLabels().values[metav1.ObjectNameField][wanted[key]] {
			return s.relabel(key, wanted[key], true)
		}
	}
	return nil
}

func uses(claim string) func(corev1.Volume) bool {
	return func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
	}
}

func (s site) forMissingClaim(name string) []step {
	if !slices.ContainsFunc(s.current.Spec.Volumes, uses(name)) {
		return nil // an ephemeral volume's claim is its controller's to make
	}
	namespace := kube.KeyOf(s.pod).Namespace
	var names []string
	for _, claim := range list[*corev1.PersistentVolumeClaim](s.stored()) {
		if kube.KeyOf(claim).Namespace == namespace {
			names = append(names, claim.Name)
		}
	}
	steps := s.provide(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, false)
	if meant := likeliest(name, names, 2); meant != "" {
		steps = append(steps, podStep(Correct, costCorrect, func(spec *corev1.PodSpec) bool {
			i := slices.IndexFunc(spec.Volumes, uses(name))
			if i >= 0 {
				spec.Volumes[i].PersistentVolumeClaim.ClaimName = meant
			}
			return i >= 0
		}, "correct claimName %s to %s", name, meant))
	}
	return steps
}

// provide returns steps that create the claim, or create it again, in each of a few of the input's classes.
func (s site) provide(claim *corev1.PersistentVolumeClaim, exists bool) (steps []step) {
	classes := list[*storagev1.StorageClass](s.input())
	var choices []*string
	if !exists {
		choices = append(choices, nil) // the default class
	}
	for _, class := range classes {
		if class.Name != volumes.ClaimClass(claim) && class.Provisioner != volumes.NoProvisioner {
			choices = append(choices, &class.Name)
		}
	}
	choices = choices[:min(len(choices), mostClassesTried)]
	twin := waitingTwin(classes)
	if twin != nil {
		classes, choices = append(classes, twin), append(choices, &twin.Name)
	}
	for _, class := range choices {
		written := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name, Labels: claim.Labels}, Spec: claim.Spec}
		written.Spec.StorageClassName = class
		change := step{Change: Change{ChangeStorage, words.Say("create claim %s", claim.Name)}, cost: costFineTune, commands: []string{create(written)}}
		if exists {
			change.Summary, change.cost = words.Say("create the unbound claim %s again", claim.Name), costStorage
			change.commands = slices.Insert(change.commands, 0, kubectl("delete", kube.KeyOf(claim)))
			written.Annotations = map[string]string{kube.RecreatedAnnotation: "true"}
		}
		admitted, err := s.admitClaims(classes, written)
		if err != nil {
			continue
		}
		name := volumes.ClaimClass(admitted[0].(*corev1.PersistentVolumeClaim))
		if name != "" {
			change.Summary = words.Say("%s with class %s", change.Summary, name)
		} else if len(classes) > 0 {
			continue // none of them is the default
		}
		change.objects, change.admitted = []runtime.Object{written}, admitted
		if twin != nil && name == twin.Name {
			change.Summary, change.cost = words.Say("%s, a new one that waits for the first consumer", change.Summary), change.cost+costFineTune
			change.objects, change.admitted = append(change.objects, twin), append(change.admitted, twin)
			change.commands = slices.Insert(change.commands, 0, create(twin))
		}
		change.play = func(s *sim.Simulator) (err error) {
			for _, obj := range slices.Backward(change.objects) { // a class before its claim
				err = errors.Join(err, replace(s, obj))
			}
			return err
		}
		steps = append(steps, change)
	}
	return steps
}

// waitingTwin returns a copy of the first class that provisions, made to wait for a pod. It is nil if there already is such a class.
func waitingTwin(classes []*storagev1.StorageClass) (twin *storagev1.StorageClass) {
	for _, class := range slices.Backward(classes) {
		switch mode := class.VolumeBindingMode; {
		case class.Provisioner == volumes.NoProvisioner:
		case mode != nil && *mode == storagev1.VolumeBindingWaitForFirstConsumer:
			return nil
		default:
			twin = class.DeepCopy()
			twin.ObjectMeta, twin.VolumeBindingMode = metav1.ObjectMeta{Name: class.Name + "-wait"}, new(storagev1.VolumeBindingWaitForFirstConsumer)
		}
	}
	return twin
}

// dropVolume returns the step that takes out the volume of this claim or, if none is to blame, the last that needs a disk.
func (s site) dropVolume(claim string) (step, bool) {
	for _, v := range slices.Backward(s.current.Spec.Volumes) {
		needsDisk := v.PersistentVolumeClaim != nil || v.Ephemeral != nil ||
			v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil
		if blamed := uses(claim)(v) || v.Ephemeral != nil && s.pod.Name+"-"+v.Name == claim; !blamed && (claim != "" || !needsDisk) {
			continue
		}
		return podStep(ChangeStorage, costLastResort+costStorage, func(spec *corev1.PodSpec) bool {
			before := len(spec.Volumes)
			spec.Volumes = slices.DeleteFunc(spec.Volumes, func(own corev1.Volume) bool { return own.Name == v.Name })
			for c := range kube.Containers(spec) {
				c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name })
				c.VolumeDevices = slices.DeleteFunc(c.VolumeDevices, func(d corev1.VolumeDevice) bool { return d.Name == v.Name })
			}
			return len(spec.Volumes) < before
		}, "run without volume %s and its data", v.Name), true
	}
	return step{}, false
}

// admitClaims returns new claims as they would be had they come in one input with these classes.
func (a *Advisor) admitClaims(classes []*storagev1.StorageClass, claims ...runtime.Object) ([]runtime.Object, error) {
	var objects []runtime.Object
	for _, class := range classes {
		objects = append(objects, class)
	}
	result, err := admit.All(a.version(), append(objects, claims...)...)
	if err != nil {
		return nil, err
	}
	return result.Objects[len(objects):], nil
}
