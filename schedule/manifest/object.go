package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/config"
	"github.com/podfit/podfit/schedule/internal/custom"
	"github.com/podfit/podfit/schedule/internal/operators"
)

// A worker turns pieces into objects, one at a time, reusing its memory.
type worker struct {
	Reader
	decoder
	places  []place
	foreign typeMeta // the last that was skipped
	// kindless is set when a list item has no kind, and its list has not given it one.
	kindless bool
}

type typeMeta struct{ apiVersion, kind string }

func (t *tree) typeMeta(v int32) typeMeta {
	return typeMeta{t.textField(v, "apiVersion"), t.textField(v, "kind")}
}

// ofItems returns the type that a list such as PodList gives to items that name none.
func (m typeMeta) ofItems() typeMeta {
	if kind, ok := strings.CutSuffix(m.kind, "List"); ok && kind != "" {
		return typeMeta{m.apiVersion, kind}
	}
	return typeMeta{}
}

// decodePiece fills res from p. Unless this is the final attempt, which comes
// after all other pieces, it defers a batch that cannot be read by itself.
func (w *worker) decodePiece(p *piece, res *result, final bool) {
	w.result, w.kindless = res, false
	var items typeMeta
	var earlier anchors
	if p.batch && final {
		items, earlier = p.list.shell.ofItems(), p.list.anchors
	} else if p.batch {
		items = w.announcedType(p).ofItems()
	}
	problem := w.parse(p, earlier)
	switch {
	case problem != nil:
		res.errors = append(res.errors, *problem)
	case p.batch:
		w.decodeItems(0, items)
	default:
		if p.list != nil {
			p.list.shell = w.typeMeta(0)
		}
		w.decodeValue(0, typeMeta{})
	}
	for i := range res.errors {
		if res.errors[i].Line >= p.gapAt {
			res.errors[i].Line += p.gap
		}
	}
	if p.batch && !final && (w.kindless || w.unknownAnchor) {
		*res = result{deferred: p}
	}
}

func (w *worker) parse(p *piece, earlier anchors) (problem *Problem) {
	w.unknownAnchor = false
	switch {
	case p.json:
		return w.parseJSON(p)
	case w.parseBlock(p):
		return w.lookalikeInKeys()
	}
	if w.anchors, problem = w.parseYAML(p, earlier); problem == nil {
		return w.lookalikeInKeys()
	}
	if p.looksJSON {
		return cmp.Or(w.parseJSON(p), problem)
	}
	return problem
}

// announcedType returns the type of a batch's list as far as the text before the items tells it.
func (w *worker) announcedType(batch *piece) typeMeta {
	head := piece{data: batch.list.head, json: batch.json}
	if head.json {
		head.data = slices.Concat(head.data, []byte("]}"))
	}
	if w.parse(&head, nil) != nil || w.typeMeta(0).apiVersion == "" {
		return typeMeta{}
	}
	return w.typeMeta(0)
}

func (w *worker) decodeItems(v int32, implied typeMeta) {
	for _, item := range w.items(v) {
		w.decodeValue(item, implied)
	}
}

// decodeValue reads a document or list item, which has the implied type unless it names its own.
func (w *worker) decodeValue(v int32, implied typeMeta) {
	w.object, w.path = "", w.path[:0]
	switch s := w.tokens[v].shape; {
	case s == null, s == mapping && w.tokens[v].next == v+1: // kubectl takes {} for an empty document
		return
	case s == sequence:
		w.decodeItems(v, implied)
		return
	case s != mapping:
		w.fail(v, fmt.Sprintf("expected a Kubernetes object, found %s: %s", s, w.excerpt(v)))
		return
	}
	if again := w.repeatedKind(v); again != absent {
		w.fail(again, `a second "kind" in one document: is a "---" missing above?`)
		return
	}
	meta := w.typeMeta(v)
	meta = typeMeta{cmp.Or(meta.apiVersion, implied.apiVersion), cmp.Or(meta.kind, implied.kind)}
	items := w.field(v, "items")
	switch { // as in kubectl, whatever has items is a list
	case items == absent:
		w.decodeObject(v, meta)
	case w.tokens[items].shape == sequence:
		w.decodeItems(items, meta.ofItems())
	case w.tokens[items].shape != null:
		w.fail(items, "items: expected a list, found "+w.tokens[items].shape.String())
	}
}

func (w *worker) repeatedKind(v int32) int32 {
	seen := false
	for key := range w.entries(v) {
		if string(w.bytes(key)) == "kind" {
			if seen {
				return key
			}
			seen = true
		}
	}
	return absent
}

func (w *worker) decodeObject(v int32, meta typeMeta) {
	metadata := w.field(v, "metadata")
	name, namespace := w.textField(metadata, "name"), w.textField(metadata, "namespace")
	w.object = strings.TrimSpace(meta.kind + " " + name)
	if meta.kind == "" || meta.apiVersion == "" {
		w.kindless = true
		w.fail(v, w.missingType(v, meta))
		return
	}
	w.exported = w.textField(metadata, "uid") != "" && w.textField(metadata, "creationTimestamp") != ""
	gvk := schema.FromAPIVersionAndKind(meta.apiVersion, meta.kind)
	if w.older = olderDeviceVersion(gvk); w.older != "" {
		gvk.Version = resourcev1.SchemeGroupVersion.Version
	}
	var value runtime.Object
	if kind := kube.KindFor(gvk); kind.IsInput() {
		obj := kind.New()
		if namespace == "" && kind.Namespaced {
			namespace = w.Namespace
			defer obj.SetNamespace(namespace)
		}
		if value = obj; name != "" {
			w.object = kind.Key(namespace, name).String()
		}
	} else if gvk == config.GVK {
		value = &config.Configuration{}
	} else if gvk == operators.GVK && w.Custom {
		value = &operators.Table{}
	} else if field, message := w.misnamed(meta, gvk); message != "" {
		w.path = append(w.path, step{name: []byte(field)})
		w.fail(max(w.field(v, field), v), message)
		return
	} else {
		w.skip(v, gvk)
		return
	}
	w.fill(v, value)
}

// skip counts an object of a foreign kind. It keeps it if asked to, or else warns if it plainly stands for pods.
func (w *worker) skip(v int32, gvk schema.GroupVersionKind) {
	w.skipped = append(w.skipped, w.intern([]byte(gvk.Kind)))
	if w.Custom && custom.MayBear(gvk.GroupKind()) {
		w.keepCustom(v, gvk)
	} else if w.field(w.field(w.field(w.field(v, "spec"), "template"), "spec"), "containers") != absent {
		w.warn(v, "this kind is not known, so the pods of its template are not counted")
	}
}

// fill decodes v into value, which becomes one of the results unless it is at fault.
func (w *worker) fill(v int32, value runtime.Object) {
	w.trim = keepAll
	if w.Trim && w.exported && !w.needsManagers(v, kube.KindOf(value)) {
		w.trim = trimExported
		if kube.KindOf(value) == kube.Pod && w.textField(w.field(v, "spec"), "nodeName") != "" {
			w.trim = trimBound
		}
	}
	faults := len(w.errors)
	target := reflect.ValueOf(value).Elem()
	w.decode(v, target, planFor(target.Type()))
	if len(w.errors) > faults {
		return
	}
	if w.older != "" {
		value.GetObjectKind().SetGroupVersionKind(kube.KindOf(value).GVK())
	}
	if budget, ok := value.(*policyv1.PodDisruptionBudget); ok && budget.Status.Conditions == nil {
		// Admission keeps a status that was given, and this tells one of all zeros from none.
		if status := w.field(v, "status"); status != absent && w.tokens[status].next > status+1 {
			budget.Status.Conditions = []metav1.Condition{}
		}
	}
	object := Object{Value: value, Position: w.position(v)}
	if w.trim != trimBound {
		w.places = w.appendPlaces(w.places[:0], v, rootPath)
		object.fields = slices.Clone(w.places)
	}
	w.objects = append(w.objects, object)
}

func (w *worker) missingType(v int32, meta typeMeta) string {
	missing := "kind"
	if meta.kind != "" {
		missing = "apiVersion"
	}
	for key, value := range w.entries(v) {
		if name := string(w.bytes(key)); name == missing {
			return fmt.Sprintf("%s must be a name, not %s", missing, w.tokens[value].shape)
		} else if words.Nearest(name, missing) != "" {
			return fmt.Sprintf("%s is not set; is %q a misspelling of it?", missing, name)
		}
	}
	if kind := kube.KindNamed(meta.kind); kind != nil {
		return "apiVersion is not set; write " + kind.APIVersion()
	}
	return missing + " is not set; is this a Kubernetes manifest?"
}

// misnamed is misnamedType, skipping the search for a run of one foreign type, such as a dump's events.
func (w *worker) misnamed(meta typeMeta, gvk schema.GroupVersionKind) (field, message string) {
	if meta != w.foreign {
		if field, message = misnamedType(meta, gvk); message == "" {
			w.foreign = meta
		}
	}
	return field, message
}

// misnamedType explains a type that no cluster serves and that is nearly a known
// one. Skipping such an object as foreign would silently lose its pods.
func misnamedType(meta typeMeta, gvk schema.GroupVersionKind) (field, message string) {
	known := []schema.GroupVersionKind{config.GVK}
	if gvk != operators.GVK {
		known = append(known, operators.GVK)
	}
	for _, kind := range kube.InputKinds() {
		known = append(known, kind.GVK())
	}
	for _, k := range known {
		// A custom resource may reuse a kind's name, but its group always has a dot.
		if k.Kind == gvk.Kind && (k.Group == gvk.Group || !strings.Contains(gvk.Group, ".")) {
			return "apiVersion", fmt.Sprintf("%s is not served as %q; write %s",
				k.Kind, meta.apiVersion, k.GroupVersion())
		}
	}
	for _, k := range known {
		if k.Group == gvk.Group && words.Nearest(gvk.Kind, k.Kind) != "" {
			return "kind", fmt.Sprintf("%s has no kind %q; did you mean %s?", meta.apiVersion, gvk.Kind, k.Kind)
		}
	}
	if !kindSyntax.MatchString(gvk.Kind) {
		return "kind", fmt.Sprintf("%+q is not a kind, which has only ASCII letters and digits",
			shorten([]byte(gvk.Kind)))
	}
	return "", ""
}

var kindSyntax = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]*$`)
