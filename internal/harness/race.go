package harness

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/podfit/podfit/internal/kube"
)

// Store creates objects for good. Nodes and running pods go in side by side, in no set order;
// all else, the queue included, goes in the order given.
func (cp *ControlPlane) Store(ctx context.Context, objects []runtime.Object) error {
	const writers = 16
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	store := func(o runtime.Object) {
		o = o.DeepCopyObject()
		if kind := kube.KindOf(o); kind != nil {
			o.GetObjectKind().SetGroupVersionKind(kind.GVK())
		}
		doc, err := parseDocument(encode(o)) // this refuses any other kind
		if err == nil {
			err = cp.create(ctx, doc)
		}
		if err != nil {
			fail(err)
		}
	}
	var wg sync.WaitGroup
	slots := make(chan struct{}, writers)
	for _, o := range objects {
		if ctx.Err() != nil {
			break
		}
		if pod, ok := o.(*corev1.Pod); kube.KindOf(o) != kube.Node && (!ok || pod.Spec.NodeName == "") {
			store(o)
			continue
		}
		slots <- struct{}{}
		wg.Go(func() {
			store(o)
			<-slots
		})
	}
	wg.Wait()
	return context.Cause(ctx)
}

// TimeScheduler starts a kube-scheduler on the stored objects, and returns the mean of its own
// scheduler_scheduling_algorithm_duration_seconds once it has tried that many pods. A percentage
// of 0 is its default sampling. Its client is held to 3 requests a second, so that binding does not
// compete for the processor, and its writes stop at the relay, so the next run meets the same cluster.
func (cp *ControlPlane) TimeScheduler(ctx context.Context, percentageOfNodesToScore, pods int) (time.Duration, error) {
	ports, err := freePorts(1)
	if err != nil {
		return 0, err
	}
	r := startRelay(cp.api, true, func(fact) {})
	defer r.Close()
	config := object{"percentageOfNodesToScore": percentageOfNodesToScore}
	config["clientConnection"] = object{"qps": 3, "burst": 20}
	scheduler, err := cp.scheduler(ctx, r, config, []string{},
		[]string{"--bind-address=" + loopback, "--secure-port=" + ports[0], "--authorization-always-allow-paths=/metrics"})
	if err != nil {
		return 0, err
	}
	defer scheduler.stop()

	metrics := client{host: loopback + ":" + ports[0]}
	var seconds float64
	for tried := 0; tried < pods; {
		time.Sleep(time.Second) // reading the metrics takes the scheduler's time too
		err := scheduler.await(ctx, func() error {
			var text []byte
			if err := metrics.do(ctx, http.MethodGet, "/metrics", nil, &text); err != nil {
				return err
			}
			sum, count := algorithmTime(text)
			if count <= tried {
				return errors.New("it has stopped trying pods")
			}
			seconds, tried = sum/float64(count), count
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return time.Duration(seconds * float64(time.Second)), nil
}

var algorithmMetric = regexp.MustCompile(`(?m)^scheduler_scheduling_algorithm_duration_seconds_sum (\S+)\n\w+_count (\d+)$`)

// algorithmTime returns zeros if the metric is not there yet.
func algorithmTime(metrics []byte) (seconds float64, count int) {
	if m := algorithmMetric.FindSubmatch(metrics); m != nil {
		seconds, _ = strconv.ParseFloat(string(m[1]), 64)
		count, _ = strconv.Atoi(string(m[2]))
	}
	return seconds, count
}
