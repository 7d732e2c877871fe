package advise

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/internal/workload"
	"github.com/podfit/podfit/taints"
)

// kubectl returns the command line that applies a verb of one or more words to an object.
func kubectl(verb string, key kube.Key, arguments ...string) string {
	command := append(strings.Fields("kubectl "+verb), strings.ToLower(key.Kind), key.Name)
	if key.Namespace != "" {
		command = append(command, "-n", key.Namespace)
	}
	return words.Command(append(command, arguments...)...)
}

func create(objects ...runtime.Object) string { return piped("create", objects...) }

// piped returns the command line that gives objects to a verb of kubectl.
func piped(verb string, objects ...runtime.Object) string {
	command := []string{"printf", `%s\n`}
	for _, obj := range whole(objects...) {
		command = append(command, encode(pruned(decode(obj))))
	}
	return words.Command(command...) + " | kubectl " + verb + " -f -"
}

// commandsOf returns the commands that make the steps. The pod comes last, so that it meets the changed cluster.
func (p *patient) commandsOf(w *world, steps plan) (commands []string) {
	for _, s := range steps {
		if s.model != "" {
			commands = append(commands, create(w.newNodes()...))
		} else if s.node == nil || s.name != w.added || s.Kind == OwnRemedy { // a new node is created as it should be
			commands = append(commands, s.commands...)
		}
	}
	if steps.editsPod() || steps.has(ChangeStrategy) {
		commands = append(commands, p.podCommands(steps)...)
	}
	return commands
}

// podCommands returns the commands that change the pod's spec, by way of its owner.
func (p *patient) podCommands(steps plan) []string {
	kind := kube.KindNamed(p.owner.Kind)
	if kind == kube.Pod {
		return []string{p.barePodCommand(steps)}
	}
	if command := editAtSource(p.holder); command != "" {
		return []string{command}
	}
	path := ""
	if kind != nil {
		path = kind.TemplatePath
	}
	before := p.template()
	after := before.DeepCopy()
	if path == "" || !steps.edit(after) { // its template is not known, or is not where the pod got the rule
		return []string{kubectl("edit", p.owner)}
	}
	change := difference(decode(before), decode(after))
	patch := object{"spec": object{}}
	if len(change) > 0 {
		patch = nested(path+".spec", change)
	}
	for _, s := range steps {
		maps.Copy(patch["spec"].(object), s.patch)
	}

	switch strategy := workload.Of(cmp.Or(p.holder, kind.New())).Strategy(); {
	case strategy == workload.Recreate:
		return []string{p.recreateJob(change)}
	case kind == kube.CronJob && !p.expanded: // the run that waits has a template of its own
		return []string{kubectl("patch", p.owner, "-p", encode(patch)), p.recreateJob(change)}
	case strategy == workload.Patch:
		return []string{kubectl("patch", p.owner, "-p", encode(patch))}
	}
	replace := kubectl("delete", kube.KeyOf(p.pod))
	if selector := kube.Selector(p.holder).String(); selector != "" { // an expanded pod has another name in a cluster
		replace = words.Command("kubectl", "delete", "pods", "-n", p.owner.Namespace, "-l", selector, "--field-selector", "spec.nodeName=")
	}
	return []string{kubectl("patch", p.owner, "-p", encode(patch)), replace}
}

// editAtSource returns the command that edits the operator's resource from which an object, which may be nil,
// is made or for which it stands. The operator would undo a change to the object itself. It returns "" for any other.
func editAtSource(obj kube.Object) string {
	if obj == nil {
		return ""
	}
	source, standsIn := kube.StandsFor(obj)
	if !standsIn {
		source = kube.Controller(obj)
	}
	if source == (kube.Key{}) {
		return ""
	}
	return kubectl("edit", source)
}

// recreateJob returns the command that makes the pod's Job again, since its template cannot change.
func (p *patient) recreateJob(change object) string {
	key := family(p.pod)
	template := object{"spec": change}
	spec := object{"template": template}
	if job := find[*batchv1.Job](p.input(), key.Namespace, key.Name); job == nil || !ptr.Deref(job.Spec.ManualSelector, false) {
		spec["selector"] = nil // it names the Job's UID
		template["metadata"] = object{"labels": object{"controller-uid": nil, batchv1.ControllerUidLabel: nil}}
	}
	return recreate(key, object{"spec": spec})
}

// template returns the spec in the owner's template, worked out from the pod if the input lacks the owner.
func (p *patient) template() *corev1.PodSpec {
	if p.holder != nil {
		template, _ := kube.Template(p.holder)
		return &template.Spec
	}
	spec := &anew(p.pod).Spec
	spec.Tolerations = slices.DeleteFunc(spec.Tolerations, func(t corev1.Toleration) bool {
		return slices.ContainsFunc(taints.WithDefaults(nil), func(added corev1.Toleration) bool { return reflect.DeepEqual(added, t) })
	})
	return spec
}

func (p *patient) barePodCommand(steps plan) string {
	after := p.pod.Spec.DeepCopy()
	steps.edit(after)
	patch := func() object { return object{"spec": difference(decode(&p.pod.Spec), decode(after))} }
	if steps.onlyTolerates() {
		return kubectl("patch", p.owner, "-p", encode(patch()))
	}
	workload.UnmergeLabelKeys(after)
	return recreate(p.owner, patch())
}

func recreate(key kube.Key, patch object) string {
	return kubectl("patch", key, "--dry-run=client", "-o", "yaml", "-p", encode(patch)) + " | kubectl replace --force -f -"
}

// An object is decoded JSON.
type object = map[string]any

func decode(v any) (decoded object) {
	decoder := json.NewDecoder(strings.NewReader(encode(v)))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded) // it was encoded a moment ago
	return decoded
}

func encode(v any) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // API types and decoded JSON always encode
	return strings.TrimSpace(b.String())
}

// pruned drops the empty fields that Go's API types write out. Labels may be empty, and stay.
func pruned(o object) object {
	for key, value := range o {
		child, isObject := value.(object)
		if value == nil || value == "" || key == "daemonEndpoints" || isObject && key != "labels" && len(pruned(child)) == 0 {
			delete(o, key)
		}
	}
	return o
}

func nested(path string, inner object) object {
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		inner = object{key: inner}
	}
	return inner
}

// mergeKeys has the lists that fixes edit and that a strategic merge patch merges, by this field, rather than replaces.
var mergeKeys = map[string]string{
	"containers": "name", "initContainers": "name", "volumes": "name", "volumeMounts": "mountPath",
	"volumeDevices": "devicePath", "ports": "containerPort", "topologySpreadConstraints": "topologyKey",
}

// difference returns the strategic merge patch that turns before into after. It names only
// what differs, so it also suits an object of which the input holds just a part.
func difference(before, after object) object {
	patch := object{}
	for key := range before {
		if _, kept := after[key]; !kept {
			patch[key] = nil
		}
	}
	for key, now := range after {
		was := before[key]
		wasObject, isObject := was.(object)
		wasList, isList := was.([]any)
		switch {
		case reflect.DeepEqual(was, now):
		case isObject:
			patch[key] = difference(wasObject, now.(object))
		case isList && mergeKeys[key] != "":
			patch[key] = listDifference(wasList, now.([]any), mergeKeys[key])
		default:
			patch[key] = now
		}
	}
	// A list that has lost its last known element may have others that the input leaves out.
	for _, key := range []string{"volumes", "volumeMounts", "volumeDevices"} {
		if was, isList := before[key].([]any); isList && after[key] == nil {
			patch[key] = listDifference(was, nil, mergeKeys[key])
		}
	}
	return patch
}

func listDifference(before, after []any, key string) (patch []any) {
	index := func(list []any) map[any]object {
		byKey := map[any]object{}
		for _, element := range list {
			byKey[element.(object)[key]] = element.(object)
		}
		return byKey
	}
	was, now := index(before), index(after)
	if len(was) < len(before) || len(now) < len(after) { // the key does not tell the elements apart
		return append(slices.Clip(after), object{"$patch": "replace"})
	}
	for _, element := range after {
		id := element.(object)[key]
		if changed := difference(was[id], now[id]); len(changed) > 0 {
			changed[key] = id
			patch = append(patch, changed)
		}
	}
	for _, element := range before {
		if id := element.(object)[key]; now[id] == nil {
			patch = append(patch, object{key: id, "$patch": "delete"})
		}
	}
	return patch
}
