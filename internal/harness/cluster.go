package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

// A Cluster is a control plane with kube-scheduler, kube-controller-manager and a stand-in for the
// kubelets, in which workloads run. It serves one goroutine at a time.
type Cluster struct {
	// Version is the API server's, such as "1.34.3".
	Version string
	// Patient makes [Cluster.Settle] outwait the scheduler's periodic retry of every waiting pod.
	Patient bool

	plane                  *ControlPlane
	scheduler, controllers client // for their metrics
	kubelet                *kubelet
	stop                   context.CancelFunc
	standing               map[kube.Key]bool // the namespaces and classes that have been made
	nudges                 int
}

const controllers = "deployment,replicaset,statefulset,daemonset,job,disruption,resourcequota,garbagecollector," +
	"nodelifecycle,taint-eviction-controller,persistentvolume-binder"

// StartCluster starts a cluster without nodes. The caller must Close it.
func StartCluster(ctx context.Context) (*Cluster, error) {
	plane, err := StartAs(ctx, kube.Upstream, "GOMAXPROCS=1") // a small cluster gains nothing from threads, and several run at once
	if err != nil {
		return nil, err
	}
	c := &Cluster{Version: plane.Version, plane: plane, standing: map[kube.Key]bool{}}
	ctx, c.stop = context.WithCancel(ctx)
	c.kubelet = startKubelet(ctx, plane.api)
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close stops the cluster and removes its files.
func (c *Cluster) Close() {
	c.stop()
	c.plane.Close()
}

func (c *Cluster) start(ctx context.Context) error {
	cp := c.plane
	ports, err := freePorts(2)
	if err != nil {
		return err
	}
	kubeconfig := object{
		"apiVersion": "v1", "kind": "Config", "current-context": "harness",
		"clusters": []object{{"name": "harness", "cluster": object{"server": "https://" + cp.api.host, "insecure-skip-tls-verify": true}}},
		"users":    []object{{"name": "harness", "user": object{"token": cp.api.token}}},
		"contexts": []object{{"name": "harness", "context": object{"cluster": "harness", "user": "harness"}}},
	}
	config := object{
		"apiVersion": configAPIVersion, "kind": configKind, "leaderElection": object{"leaderElect": false},
		"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1,
		"clientConnection": object{"kubeconfig": cp.path("kubeconfig"), "qps": 1000, "burst": 1000},
	}
	if err := errors.Join(cp.write("kubeconfig", encode(kubeconfig)), cp.write("scheduler", encode(config))); err != nil {
		return err
	}
	serving := func(port string) []string {
		return []string{"--bind-address=" + loopback, "--secure-port=" + port, "--authorization-always-allow-paths=/metrics"}
	}
	scheduler, err := cp.daemon(ctx, "kube-scheduler", append(serving(ports[0]),
		"--config="+cp.path("scheduler"), "--pod-max-in-unschedulable-pods-duration=1s")...)
	if err != nil {
		return err
	}
	manager, err := cp.daemon(ctx, "kube-controller-manager", append(serving(ports[1]),
		"--kubeconfig="+cp.path("kubeconfig"), "--leader-elect=false", "--controllers="+controllers,
		"--kube-api-qps=1000", "--kube-api-burst=1000", "--flex-volume-plugin-dir="+cp.path("flex"),
		"--node-monitor-period=1s", "--node-monitor-grace-period=24h", // see Lose
		"--node-eviction-rate=100", "--secondary-node-eviction-rate=100",
		"--pvclaimbinder-sync-period=5s", "--resource-quota-sync-period=5s")...)
	if err != nil {
		return err
	}
	c.scheduler, c.controllers = client{host: loopback + ":" + ports[0]}, client{host: loopback + ":" + ports[1]}
	return errors.Join(
		scheduler.await(ctx, func() error { return c.scheduler.do(ctx, http.MethodGet, "/metrics", nil, nil) }),
		manager.await(ctx, func() error { return c.controllers.do(ctx, http.MethodGet, "/metrics", nil, nil) }))
}

// A CommandError is a shell line that ran and failed.
type CommandError struct{ Line, Stderr string }

func (e *CommandError) Error() string { return e.Line + ": " + e.Stderr }

// Shell runs a line of bash in which kubectl is the real one, aimed at this cluster, and returns its output.
func (c *Cluster) Shell(ctx context.Context, line string, stdin []byte) ([]byte, error) {
	if _, err := exec.LookPath(filepath.Join(c.plane.assets, "kubectl")); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", line)
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = c.plane.dir, bytes.NewReader(stdin), &stderr, time.Second
	// Nothing else is inherited, so no setting can lead kubectl to another cluster.
	cmd.Env = []string{
		"PATH=" + c.plane.assets + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + c.plane.dir, "KUBECONFIG=" + c.plane.path("kubeconfig"), "KUBE_EDITOR=false", "GOGC=400", "GOMAXPROCS=1",
	}
	out, err := cmd.Output()
	if _, failed := errors.AsType[*exec.ExitError](err); failed && ctx.Err() == nil {
		err = &CommandError{line, strings.TrimSpace(stderr.String())}
	}
	return out, err
}

// Dump returns what a user takes with the documented command, and the ControllerRevisions that [Cluster.Restore] needs.
func (c *Cluster) Dump(ctx context.Context) ([]json.RawMessage, error) {
	names := []string{kube.ControllerRevision.Plural}
	for _, kind := range kube.InputKinds() {
		if kind != kube.ControllerRevision && !kind.OfDevices() {
			names = append(names, kind.Plural)
		}
	}
	out, err := c.Shell(ctx, "kubectl get -A -o json "+strings.Join(names, ","), nil)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []json.RawMessage }
	err = json.Unmarshal(out, &list)
	return list.Items, err
}

// Create stores objects in order, each with the record of itself that kubectl apply would leave.
func (c *Cluster) Create(ctx context.Context, manifests ...json.RawMessage) error {
	for _, raw := range manifests {
		var obj object
		doc, err := parseDocument(raw)
		if err = errors.Join(err, json.Unmarshal(raw, &obj)); err != nil {
			return err
		}
		if !doc.is(kube.Node, kube.PersistentVolume) {
			child(child(obj, "metadata"), "annotations")[corev1.LastAppliedConfigAnnotation] = string(raw) + "\n"
		}
		if err := c.post(ctx, doc, obj); err != nil {
			return err
		}
	}
	return nil
}

// post creates an object. A namespace or a PriorityClass is made once, since admission knows it through a cache that lags.
func (c *Cluster) post(ctx context.Context, doc document, body any) error {
	if !doc.is(kube.Namespace, kube.PriorityClass) {
		return c.plane.api.do(ctx, http.MethodPost, collectionPath(doc.key), body, nil)
	}
	if c.standing[doc.key] || strings.HasPrefix(doc.key.Name, "system-") {
		return nil
	}
	c.standing[doc.key] = true
	err := c.plane.api.do(ctx, http.MethodPost, collectionPath(doc.key), body, nil)
	if apierrors.IsAlreadyExists(err) { // the API server makes some namespaces itself
		return nil
	} else if err == nil && doc.is(kube.PriorityClass) {
		return c.plane.awaitPriorityClass(ctx, doc.key.Name)
	}
	return err
}

// Patch applies a merge patch to an object.
func (c *Cluster) Patch(ctx context.Context, key kube.Key, patch any) error {
	return c.plane.api.do(ctx, http.MethodPatch, objectPath(key), patch, nil)
}

// Delete deletes an object as kubectl does, without waiting.
func (c *Cluster) Delete(ctx context.Context, key kube.Key) error {
	return c.plane.api.do(ctx, http.MethodDelete, objectPath(key), object{"propagationPolicy": metav1.DeletePropagationBackground}, nil)
}

// Evict asks the eviction API for a pod. It returns the words of a refusal, or "" if the pod is gone or going.
func (c *Cluster) Evict(ctx context.Context, pod *corev1.Pod) (string, error) {
	eviction := object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"name": pod.Name},
		"deleteOptions": metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	}
	err := c.plane.api.do(ctx, http.MethodPost, objectPath(kube.KeyOf(pod))+"/eviction", eviction, nil)
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !refused:
		return "", err
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
		return "", nil
	}
	return refusal.Error(), nil
}

// Lose silences the nodes' kubelets, waits until the controllers have tainted the nodes as unreachable,
// and then declares them out of service, as an operator does who knows that they are dead.
//
// It writes the conditions that follow missed heartbeats itself. With a grace period
// short enough to wait for, a busy machine loses nodes that are meant to live.
func (c *Cluster) Lose(ctx context.Context, names ...string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the loss of %v went unnoticed", names))
	defer cancel()
	c.kubelet.silence(names...)
	if err := inParallel(names, func(name string) error { return c.markUnknown(ctx, name) }); err != nil {
		return err
	}
	for _, name := range names {
		for !hasTaint(c.kubelet.node(name), corev1.TaintNodeUnreachable) {
			if err := sleep(ctx, pollPeriod); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		declare := jsonPatch{{"op": "add", "path": "/spec/taints/-", "value": outOfService}}
		if err := c.Patch(ctx, kube.Node.Key("", name), declare); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) markUnknown(ctx context.Context, name string) error {
	conditions := NodeIsReady()
	conditions[0].Status, conditions[0].Reason = corev1.ConditionUnknown, "NodeStatusUnknown"
	var pods []corev1.Pod
	err := errors.Join(list(ctx, c.plane.api, kube.Pod, &pods), c.patchStatus(ctx, kube.Node.Key("", name), object{"conditions": conditions}))
	return errors.Join(err, inParallel(pods, func(pod corev1.Pod) error {
		if pod.Spec.NodeName != name {
			return nil
		}
		return ignoreNotFound(c.patchStatus(ctx, kube.KeyOf(&pod), object{"conditions": runningStatus(&pod, false).Conditions}))
	}))
}

func (c *Cluster) patchStatus(ctx context.Context, key kube.Key, status any) error {
	return c.plane.api.do(ctx, http.MethodPatch, objectPath(key)+"/status", object{"status": status}, nil)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

var outOfService = corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}

// hasTaint reports whether the node, which may be nil, has a taint with this key that evicts.
func hasTaint(node *corev1.Node, key string) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == key && t.Effect == corev1.TaintEffectNoExecute
	})
}

// cleared has the kinds that [Cluster.Reset] deletes, owners first. Namespaces and PriorityClasses stay.
var cleared = [][]*kube.Kind{
	{kube.Deployment, kube.StatefulSet, kube.DaemonSet, kube.Job, kube.PodDisruptionBudget, kube.ResourceQuota, kube.LimitRange, kube.StorageClass},
	{kube.ReplicaSet, kube.ControllerRevision},
	{kube.Pod, kube.PersistentVolumeClaim, kube.PersistentVolume, kube.Node},
}

// Reset empties the cluster, and sets how long its pods take to stop.
func (c *Cluster) Reset(ctx context.Context, stopping time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the cluster could not be emptied"))
	defer cancel()
	c.kubelet.reset(0)
	// A controller may make one more object before it hears that its owner has gone.
	var found atomic.Bool
	for found.Store(true); found.Swap(false); {
		for _, kinds := range cleared {
			err := inParallel(kinds, func(kind *kube.Kind) error {
				var items []metav1.PartialObjectMetadata
				return errors.Join(list(ctx, c.plane.api, kind, &items), inParallel(items, func(item metav1.PartialObjectMetadata) error {
					found.Store(true)
					return c.remove(ctx, kind.Key(item.Namespace, item.Name), len(item.Finalizers) > 0)
				}))
			})
			if err != nil {
				return err
			}
		}
	}
	c.kubelet.reset(stopping)
	return nil
}

func (c *Cluster) remove(ctx context.Context, key kube.Key, finalized bool) error {
	options := object{"gracePeriodSeconds": 0, "propagationPolicy": metav1.DeletePropagationBackground}
	err := c.plane.api.do(ctx, http.MethodDelete, objectPath(key), options, nil)
	if err == nil && finalized {
		err = c.Patch(ctx, key, object{"metadata": object{"finalizers": nil}})
	}
	return ignoreNotFound(err)
}

// inParallel calls do for all items at once. On a busy machine a request spends most of its time waiting for a processor.
func inParallel[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { errs[i] = do(item) })
	}
	wg.Wait()
	return errors.Join(errs...)
}
