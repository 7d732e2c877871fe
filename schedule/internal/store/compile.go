package store

import (
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/podfit/podfit/internal/kube"
)

// compiled is an object ready to be stored. At most one field is set, and none for a kind that is ignored.
type compiled struct {
	pod    *Pod
	node   *corev1.Node
	record *Record
	err    error
}

// parallelBatch is the number of objects from which more goroutines pay for themselves.
const parallelBatch = 2048

// compile unwraps the objects, names the pods that leave that to the API server, and compiles them all. generated is for the store.
func (c *Store) compile(given []runtime.Object) (batch []compiled, generated int) {
	objects, generated := given, c.generated
	var faults []compiled
	if slices.ContainsFunc(given, func(obj runtime.Object) bool { return kube.KeyOf(obj).Name == "" }) {
		objects = make([]runtime.Object, 0, len(given))
		for i, obj := range given {
			from := len(objects)
			unwrapped, err := kube.Unwrap(objects, obj)
			for j := from; j < len(unwrapped) && err == nil; j++ {
				unwrapped[j] = c.named(unwrapped[j], &generated)
				err = checkName(unwrapped[j])
			}
			if err != nil {
				faults = append(faults, compiled{err: fmt.Errorf("object %d: %w", i, err)})
			} else {
				objects = unwrapped
			}
		}
	}
	batch, accounting := make([]compiled, len(objects)), c.Rules.Accounting
	if len(objects) < parallelBatch {
		compileEach(batch, objects, accounting)
		return append(batch, faults...), generated
	}
	var wg sync.WaitGroup
	workers := goruntime.GOMAXPROCS(0)
	for w := range workers {
		from, to := w*len(objects)/workers, (w+1)*len(objects)/workers
		wg.Go(func() { compileEach(batch[from:to], objects[from:to], accounting) })
	}
	wg.Wait()
	return append(batch, faults...), generated
}

// Named returns the pod or, if it has only a generateName, a copy with a name that is free.
func (c *Store) Named(pod *corev1.Pod) *corev1.Pod {
	return c.named(pod, new(c.generated)).(*corev1.Pod)
}

func (c *Store) named(obj runtime.Object, generated *int) runtime.Object {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod == nil || pod.Name != "" || pod.GenerateName == "" {
		return obj
	}
	for pod = new(*pod); pod.Name == "" || c.Pods.Find(pod.Namespace, pod.Name) != nil; *generated++ {
		pod.Name = kube.GeneratedName(pod.GenerateName, "", *generated)
	}
	return pod
}

func checkName(obj runtime.Object) error {
	if kube.IsNil(obj) {
		return errors.New("is nil")
	}
	if key := kube.AnyKey(obj); Keeps(obj) && key.Name == "" {
		return fmt.Errorf("%s: %w", key.Kind, field.Required(field.NewPath("metadata", "name"), ""))
	}
	return nil
}

func compileEach(batch []compiled, objects []runtime.Object, accounting kube.Accounting) {
	for i := range objects {
		var err error
		switch object := objects[i].(type) {
		case *corev1.Pod:
			batch[i].pod, err = NewPod(object, accounting)
		case *corev1.Node:
			batch[i].node, err = object, checkNode(object)
		default:
			if Keeps(object) {
				batch[i].record, err = newRecord(kube.AnyKey(object), object)
			}
		}
		if err != nil {
			batch[i].err = kube.ErrorIn(objects[i], err)
		}
	}
}

// checkRenamed refuses an object that was added and then given another name in place, since the store would hold it twice.
// To know every bound pod by its address would cost too much, so those are only looked for on the pod's own node.
func (c *Store) checkRenamed(b *compiled) error {
	var obj runtime.Object
	held := false
	switch {
	case b.node != nil:
		_, held = c.addresses.Get(b.node)
		obj = b.node
	case b.record != nil:
		_, held = c.addresses.Get(b.record.object)
		obj = b.record.object
	case b.pod != nil:
		_, held = c.addresses.Get(b.pod.Object)
		if id, ok := c.Nodes.IDs.Get(b.pod.Object.Spec.NodeName); ok && !held {
			held = slices.ContainsFunc(c.Nodes.Residents(id), func(p *Pod) bool { return p.Object == b.pod.Object })
		}
		obj = b.pod.Object
	}
	if held && c.Find(kube.AnyKey(obj)) != obj {
		return kube.ErrorIn(obj, errors.New("it is in the cluster already, under the name that it had before it was changed in place: add a copy"))
	}
	return nil
}

// noteAddress says whether the store holds an object, for checkRenamed.
func (c *Store) noteAddress(obj runtime.Object, held bool) {
	if held {
		c.addresses.Set(c.writer(), obj, struct{}{})
	} else {
		c.addresses.Delete(c.writer(), obj)
	}
}
