package store

import (
	"fmt"
	goruntime "runtime"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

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

func compileAll(objects []runtime.Object, accounting kube.Accounting) []compiled {
	batch := make([]compiled, len(objects))
	if len(objects) < parallelBatch {
		compileRange(batch, objects, 0, len(objects), accounting)
		return batch
	}
	var wg sync.WaitGroup
	workers := goruntime.GOMAXPROCS(0)
	for w := range workers {
		wg.Go(func() { compileRange(batch, objects, w*len(objects)/workers, (w+1)*len(objects)/workers, accounting) })
	}
	wg.Wait()
	return batch
}

func compileRange(batch []compiled, objects []runtime.Object, from, to int, accounting kube.Accounting) {
	for i := from; i < to; i++ {
		c := &batch[i]
		key, err := keyOf(objects[i])
		if err != nil {
			c.err = fmt.Errorf("object %d: %w", i, err)
			continue
		}
		switch object := objects[i].(type) {
		case *corev1.Pod:
			c.pod, err = NewPod(object, accounting)
		case *corev1.Node:
			c.node, err = object, checkNode(object)
		default:
			if key.Kind != "" {
				c.record, err = newRecord(key, object)
			}
		}
		if err != nil {
			c.err = kube.ErrorIn(objects[i], err)
		}
	}
}
