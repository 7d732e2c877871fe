package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/kube"
)

const (
	configAPIVersion = "kubescheduler.config.k8s.io/v1"
	configKind       = "KubeSchedulerConfiguration"
)

// Record returns c with Kubernetes' answers. Each case gets a new kube-scheduler,
// which reads the whole cluster before it decides anything.
func (cp *ControlPlane) Record(ctx context.Context, c Case) (recorded Case, err error) {
	var docs []document
	defer func() {
		if ctx.Err() == nil { // otherwise the control plane is going too
			err = errors.Join(err, cp.clear(ctx, docs))
		}
		if err != nil {
			err = fmt.Errorf("case %s: %w", c.Name, err)
		}
	}()
	config := object{}
	for _, raw := range c.Cluster {
		doc, err := parseDocument(raw)
		switch {
		case err != nil:
		case doc.key == kube.Key{}:
			err = json.Unmarshal(raw, &config)
		default:
			docs = append(docs, doc)
			err = cp.create(ctx, doc)
		}
		if err != nil {
			return Case{}, err
		}
	}

	watching, stop := context.WithCancel(ctx)
	defer stop()
	s := &subject{facts: make(chan fact, 256), inCycle: cp.before(33)}
	s.relay = startRelay(cp.api, c.Sequence, func(f fact) {
		select {
		case s.facts <- f:
		case <-watching.Done():
		}
	})
	defer s.relay.Close()
	// One thread and lazy collection: the clusters are small and the process short-lived.
	env, args := []string{"GOMAXPROCS=1", "GOGC=800"}, []string{"--secure-port=0", traceFlag}
	if s.process, err = cp.scheduler(ctx, s.relay, forRecording(config, slices.ContainsFunc(docs, func(d document) bool { return d.is(kube.ResourceSlice) })), env, args); err != nil {
		return Case{}, err
	}
	defer s.process.stop()
	defer stop() // first, since the log and the relay may be waiting to be heard
	recorded = c
	if recorded.Kubernetes, recorded.Probes = cp.Version, nil; cp.platform.Name != kube.Upstream {
		recorded.Platform = cp.platform.Name
	}
	for _, probe := range c.Probes {
		if probe.Want, err = cp.ask(ctx, s, probe.Pod); err != nil {
			return Case{}, err
		}
		recorded.Probes = append(recorded.Probes, probe)
	}
	return recorded, nil
}

func (cp *ControlPlane) ask(ctx context.Context, s *subject, raw json.RawMessage) (Answer, error) {
	var written corev1.Pod
	if err := json.Unmarshal(raw, &written); err != nil {
		return Answer{}, err
	}
	pod, err := cp.admit(ctx, written.Namespace, raw)
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || err != nil && strings.HasSuffix(err.Error(), "whitelist") { // that one is a plain error
		refused := Answer{Outcome: Rejected, Message: errors.Unwrap(err).Error()}
		if _, words, ok := strings.Cut(refused.Message, " with its "); ok && cp.platform.Name != kube.Upstream {
			refused.Names = words // which of the plugins it was
		}
		return refused, nil
	} else if err != nil {
		return Answer{}, err
	}
	// Creation drops these, which the case means the pod to have.
	pod.Status.NominatedNodeName = written.Status.NominatedNodeName
	pod.Status.ResourceClaimStatuses = written.Status.ResourceClaimStatuses
	if written.UID != "" {
		pod.UID = written.UID
	}
	answer, err := s.decide(ctx, pod)
	if cp.platform.Name != kube.Upstream {
		answer.Tolerations, answer.NodeSelector = pod.Spec.Tolerations, pod.Spec.NodeSelector
	}
	return answer, err
}

// A subject is a kube-scheduler under observation.
type subject struct {
	process *process
	relay   *relay
	facts   chan fact
	inCycle bool // see [trace]
}

// forRecording makes a configuration score every node and try no pod twice. It leaves out DynamicResources, which on 1.34 adds remarks to the
// messages of pods that claim no device. For a case with devices it leaves out only the plugin's silent wait for a missing claim.
func forRecording(config object, devices bool) object {
	point := "multiPoint"
	if devices {
		point = "preEnqueue"
	}
	delete(config, "metadata")
	config["clientConnection"] = object{
		"qps": -1, "contentType": "application/json",
		"acceptContentTypes": "application/vnd.kubernetes.protobuf,application/json",
	}
	config["percentageOfNodesToScore"] = 100
	config["podInitialBackoffSeconds"], config["podMaxBackoffSeconds"] = 3600, 3600
	profiles, _ := config["profiles"].([]any)
	if len(profiles) == 0 {
		profiles = []any{object{"schedulerName": corev1.DefaultSchedulerName}}
	}
	for _, profile := range profiles {
		if profile, ok := profile.(object); ok {
			set := child(child(profile, "plugins"), point)
			disabled, _ := set["disabled"].([]any)
			set["disabled"] = append(disabled, object{"name": "DynamicResources"})
		}
	}
	config["profiles"] = profiles
	return config
}

// child returns the object under key, which it makes if need be.
func child(parent object, key string) object {
	if _, ok := parent[key].(object); !ok {
		parent[key] = object{}
	}
	return parent[key].(object)
}

// decide shows pod to the scheduler, and takes it away again unless it was bound.
func (s *subject) decide(ctx context.Context, pod *corev1.Pod) (Answer, error) {
	name := pod.Namespace + "/" + pod.Name
	s.relay.announce("ADDED", pod)
	t := trace{inCycle: s.inCycle}
	for timeout := time.After(patience); !t.complete(); {
		select {
		case f := <-s.facts:
			if f.pod == name || f.pod == "" {
				if err := t.add(f); err != nil {
					return Answer{}, err
				}
			}
		case <-timeout:
			return Answer{}, s.process.failure(fmt.Errorf("no decision on %s", name))
		case <-s.process.exited:
			return Answer{}, s.process.failure(os.ErrProcessDone)
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		}
	}
	if !t.seen[podBound] {
		s.relay.announce("DELETED", pod)
	}
	return t.answer(), nil
}
