package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/internal/kube"
)

// selection holds the flags that pick objects.
type selection struct {
	files          []string
	recursive      bool
	labels, fields string
	all            bool // a type without names means all its objects
	allNamespaces  bool
	ignoreNotFound bool
}

// A query asks for one object or, without a name, for all of a kind that the selectors match.
type query struct {
	kind            *kube.Kind
	namespace, name string
	source          string // the file that named it
}

// categoryAll is what "kubectl get all" lists: pods, services and every kind of workload.
var categoryAll = slices.DeleteFunc(kube.Kinds(), func(k *kube.Kind) bool {
	return k != kube.Pod && k != kube.Service && k.TemplatePath == ""
})

func findKinds(list string) (found []*kube.Kind, err error) {
	for word := range strings.SplitSeq(list, ",") {
		switch kind := kube.FindKind(word); {
		case word == "all":
			found = append(found, categoryAll...)
		case kind == nil:
			name, _, _ := strings.Cut(word, ".")
			return nil, unknownKind(fmt.Errorf("the server doesn't have a resource type %q", name))
		case !slices.Contains(found, kind):
			found = append(found, kind)
		}
	}
	return found, nil
}

//nolint:staticcheck // kubectl's words
var errNoResources = errors.New("You must provide one or more resources by argument or filename.\n" +
	"Example resource specifications include:\n   '-f rsrc.yaml'\n   '--filename=rsrc.json'\n   '<resource> <name>'\n   '<resource>'")

// queries reads TYPE[,TYPE…] [NAME…], TYPE/NAME… or the files of -f.
func (c *command) queries(args []string) (queries []query, err error) {
	s := c.selection
	switch {
	case len(s.files) > 0 && len(args) > 0:
		return nil, errors.New("when paths, URLs, or stdin is provided as input, you may not specify resource arguments as well")
	case len(s.files) > 0:
		for _, m := range c.manifests() {
			queries = append(queries, query{m.kind, m.namespace, m.name, m.source})
		}
		return queries, nil
	case len(args) == 0:
		return nil, errNoResources
	}
	if queries, err = c.parseQueries(args); err != nil {
		return nil, err
	}
	switch named := queries[0].name != ""; {
	case named && s.labels+s.fields != "":
		return nil, errors.New("name cannot be provided when a selector is specified")
	case named && s.allNamespaces && queries[0].kind.Namespaced:
		return nil, errors.New("a resource cannot be retrieved by name across all namespaces")
	case !named && !s.all && s.labels+s.fields == "":
		return nil, errors.New("resource(s) were provided, but no name was specified")
	}
	return queries, nil
}

func (c *command) parseQueries(args []string) (queries []query, err error) {
	hasSlash := func(arg string) bool { return strings.Contains(arg, "/") }
	namespace := c.namespace()
	if c.selection.allNamespaces {
		namespace = ""
	}
	add := func(types string, names ...string) error {
		found, err := findKinds(types)
		for _, kind := range found {
			for _, name := range names {
				queries = append(queries, query{kind: kind, namespace: namespace, name: name})
			}
		}
		return err
	}
	switch {
	case slices.Contains(args[1:], ""):
		return nil, errors.New("resource name may not be empty")
	case !slices.ContainsFunc(args, hasSlash) && len(args) == 1:
		err = add(args[0], "")
		return queries, err
	case !slices.ContainsFunc(args, hasSlash):
		err = add(args[0], args[1:]...)
		return queries, err
	}
	for _, arg := range args {
		switch kind, name, ok := strings.Cut(arg, "/"); {
		case !ok:
			return nil, errors.New("there is no need to specify a resource type as a separate argument when passing arguments in resource/name form " +
				"(e.g. 'kubectl get resource/<resource_name>' instead of 'kubectl get resource resource/<resource_name>'")
		case hasSlash(name):
			return nil, errors.New("arguments in resource/name form may not have more than one slash")
		case kind == "" || name == "" || strings.Contains(kind, ","):
			return nil, errors.New("arguments in resource/name form must have a single resource and name")
		default:
			if err := add(kind, name); err != nil {
				return nil, err
			}
		}
	}
	return queries, nil
}

// fetch returns the objects that the queries find, and records an error for each one that is missing.
func (c *command) fetch(queries []query) (objects []kube.Object) {
	for _, q := range queries {
		found, err := c.find(q)
		if !apierrors.IsNotFound(err) || !c.selection.ignoreNotFound {
			c.fail(err)
		}
		objects = append(objects, found...)
	}
	return objects
}

// selected returns the objects that args and the flags pick.
func (c *command) selected(args []string) []kube.Object {
	queries, err := c.queries(args)
	c.fail(err)
	return c.fetch(queries)
}

func (c *command) find(q query) (objects []kube.Object, err error) {
	if !q.kind.Namespaced {
		q.namespace = ""
	}
	if q.name != "" {
		obj, err := c.Sim.Get(q.kind.Name, q.namespace, q.name)
		if err == nil {
			return []kube.Object{obj.(kube.Object)}, nil
		}
		if q.namespace != "" && c.verb == "get" {
			if _, missing := c.Sim.Get(kube.Namespace.Name, "", q.namespace); missing != nil {
				return nil, missing
			}
		}
		return nil, err
	}
	matches, err := c.matcher(q)
	if err != nil {
		return nil, err
	}
	for _, obj := range c.Sim.List(q.kind.Name, q.namespace) {
		if obj := obj.(kube.Object); matches(obj) {
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

// current returns obj as it is now, or nil if it has gone or a namesake has replaced it.
func (c *command) current(obj kube.Object) kube.Object {
	found, err := c.Sim.Get(kube.KindOf(obj).Name, obj.GetNamespace(), obj.GetName())
	if err != nil || found.(kube.Object).GetUID() != obj.GetUID() {
		return nil
	}
	return found.(kube.Object)
}

// matcher returns the test of whether an object answers q and the selectors.
func (c *command) matcher(q query) (func(kube.Object) bool, error) {
	s := c.selection
	refuse := func(err error) error {
		return apierrors.NewBadRequest(fmt.Sprintf("Unable to find %q that match label selector %q, field selector %q: %v",
			q.kind.GVK().GroupVersion().WithResource(q.kind.Plural), s.labels, s.fields, err))
	}
	byLabel, err := labels.Parse(s.labels)
	if err != nil {
		return nil, refuse(err)
	}
	byField, err := fields.ParseSelector(s.fields)
	if err != nil {
		return nil, refuse(err)
	}
	known := selectableFields(q.kind.New())
	for _, r := range byField.Requirements() {
		switch {
		case known.Has(r.Field):
		case len(known) > 2:
			return nil, refuse(fmt.Errorf("field label not supported: %s", r.Field))
		default:
			return nil, refuse(fmt.Errorf(`%q is not a known field selector: only "metadata.name", "metadata.namespace"`, r.Field))
		}
	}
	return func(obj kube.Object) bool {
		return kube.KindOf(obj) == q.kind && (q.name == "" || q.name == obj.GetName()) &&
			(!q.kind.Namespaced || q.namespace == "" || q.namespace == obj.GetNamespace()) &&
			byLabel.Matches(labels.Set(obj.GetLabels())) && (byField.Empty() || byField.Matches(selectableFields(obj)))
	}, nil
}

func selectableFields(obj kube.Object) fields.Set {
	set := fields.Set{}
	switch o := obj.(type) {
	case *corev1.Pod:
		set = fields.Set{
			"spec.nodeName": o.Spec.NodeName, "spec.restartPolicy": string(o.Spec.RestartPolicy), "spec.schedulerName": o.Spec.SchedulerName,
			"spec.serviceAccountName": o.Spec.ServiceAccountName, "spec.hostNetwork": strconv.FormatBool(o.Spec.HostNetwork),
			"status.phase": string(o.Status.Phase), "status.podIP": o.Status.PodIP, "status.nominatedNodeName": o.Status.NominatedNodeName,
		}
	case *corev1.Event:
		about := o.InvolvedObject
		set = fields.Set{
			"involvedObject.kind": about.Kind, "involvedObject.namespace": about.Namespace, "involvedObject.name": about.Name,
			"involvedObject.uid": string(about.UID), "involvedObject.apiVersion": about.APIVersion,
			"involvedObject.resourceVersion": about.ResourceVersion, "involvedObject.fieldPath": about.FieldPath,
			"reason": o.Reason, "reportingComponent": o.ReportingController, "type": o.Type,
			"source": cmp.Or(o.Source.Component, o.ReportingController),
		}
	case *corev1.Node:
		set["spec.unschedulable"] = strconv.FormatBool(o.Spec.Unschedulable)
	case *corev1.Namespace:
		set["status.phase"] = string(o.Status.Phase)
	case *corev1.Service:
		set = fields.Set{"spec.clusterIP": o.Spec.ClusterIP, "spec.type": string(o.Spec.Type)}
	case *appsv1.ReplicaSet:
		set["status.replicas"] = fmt.Sprint(o.Status.Replicas)
	case *batchv1.Job:
		set["status.successful"] = fmt.Sprint(o.Status.Succeeded)
	}
	set["metadata.name"], set["metadata.namespace"] = obj.GetName(), obj.GetNamespace()
	return set
}

// splitChanges divides the arguments of label, annotate, taint and set image into those that pick objects and those that change them.
func splitChanges(args []string, what string, isChange func(string) bool) (resources, changes []string, err error) {
	for _, arg := range args {
		switch {
		case isChange(arg):
			changes = append(changes, arg)
		case changes != nil:
			return nil, nil, fmt.Errorf("all resources must be specified before %s changes: %s", what, arg)
		default:
			resources = append(resources, arg)
		}
	}
	return resources, changes, nil
}

func isPair(arg string) bool {
	return strings.Index(arg, "=") > 0 || len(arg) > 1 && strings.HasSuffix(arg, "-")
}
