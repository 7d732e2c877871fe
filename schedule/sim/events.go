package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podfit/podfit/internal/kube"
)

// The components that events name as their source.
const (
	kubelet               = "kubelet"
	nodeController        = "node-controller"
	taintController       = "taint-eviction-controller"
	deploymentController  = "deployment-controller"
	replicaSetController  = "replicaset-controller"
	replicationController = "replication-controller"
	statefulSetController = "statefulset-controller"
	daemonSetController   = "daemonset-controller"
	jobController         = "job-controller"
	budgetController      = "controllermanager"
	volumeController      = "persistentvolume-controller"
	attachController      = "attachdetach-controller"
)

const (
	maxEvents       = 10_000
	maxEventMessage = 1024
)

// Events with the same ID are repeats.
type eventID struct {
	about                      types.UID
	fieldPath, reason, message string
}

// Events returns the last 10,000 events, oldest first. A repeated event is counted, not listed again.
func (s *Simulator) Events() []*corev1.Event {
	var events []*corev1.Event
	for _, key := range s.eventLog.under("") {
		if e, ok := s.find(key).(*corev1.Event); ok {
			events = append(events, e)
		}
	}
	return events
}

// recording is false for the rest of a burst that has filled the log on its own:
// more of it would only push out its beginning. A cluster's recorders drop bursts too.
func (s *Simulator) recording(severity string) bool {
	return !s.opts.NoEvents && s.call.events < maxEvents && (s.call.events < s.opts.Limits.Events || severity == corev1.EventTypeWarning)
}

func (s *Simulator) note(source string, about kube.Object, reason, format string, args ...any) {
	s.record(corev1.EventTypeNormal, source, about, "", reason, format, args...)
}

func (s *Simulator) warn(source string, about kube.Object, reason, format string, args ...any) {
	s.record(corev1.EventTypeWarning, source, about, "", reason, format, args...)
}

func (s *Simulator) record(severity, source string, about kube.Object, fieldPath, reason, format string, args ...any) {
	if !s.recording(severity) {
		return
	}
	s.call.events++
	message := fmt.Sprintf(format, args...)
	if len(message) > maxEventMessage {
		message = message[:maxEventMessage-len(" ...")] + " ..."
	}
	id := eventID{about.GetUID(), fieldPath, reason, message}
	if key, ok := s.eventIDs.Get(id); ok {
		if e, ok := s.find(key).(*corev1.Event); ok {
			e = edit(e)
			e.Count, e.LastTimestamp = e.Count+1, s.stamp()
			s.put(e)
			return
		}
	}
	kind := kube.KindOf(about)
	// As in a cluster, the names of one object's events sort by time.
	name := about.GetName() + "." + strconv.FormatUint(uint64(s.now.UnixNano())+s.serial, 16)
	e := &corev1.Event{
		TypeMeta: metav1.TypeMeta{APIVersion: kube.Event.APIVersion(), Kind: kube.Event.Name},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(about.GetNamespace(), metav1.NamespaceDefault), Name: name,
			UID: kube.UID(name), CreationTimestamp: s.stamp(),
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: kind.APIVersion(), Kind: kind.Name, Namespace: about.GetNamespace(), Name: about.GetName(),
			UID: about.GetUID(), ResourceVersion: about.GetResourceVersion(), FieldPath: fieldPath,
		},
		Type: severity, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: source}, ReportingController: source,
		Count: 1, FirstTimestamp: s.stamp(), LastTimestamp: s.stamp(),
	}
	if source == kubelet {
		e.Source.Host = about.GetName()
		if pod, ok := about.(*corev1.Pod); ok {
			e.Source.Host = pod.Spec.NodeName
		}
		e.ReportingInstance = e.Source.Host
	}
	s.eventIDs.Set(s.own, id, kube.KeyOf(e))
	s.put(e)
}

// logEvent notes a new event, and forgets the oldest if there are too many.
func (s *Simulator) logEvent(key kube.Key) {
	s.eventLog.set(s.own, ordered(s.ticket()), key)
	if s.eventLog.m.Len() <= maxEvents {
		return
	}
	oldest := s.eventLog.pop(s.own)
	if e, ok := s.find(oldest).(*corev1.Event); ok {
		s.objects.Delete(s.own, oldest)
		s.eventIDs.Delete(s.own, eventID{e.InvolvedObject.UID, e.InvolvedObject.FieldPath, e.Reason, e.Message})
	}
}

// listEvents returns the events of one namespace, or of all, by namespace and name.
func (s *Simulator) listEvents(namespace string) []runtime.Object {
	events := slices.DeleteFunc(s.Events(), func(e *corev1.Event) bool { return namespace != "" && e.Namespace != namespace })
	slices.SortFunc(events, func(a, b *corev1.Event) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	var all []runtime.Object
	for _, e := range slices.Compact(events) {
		all = append(all, e)
	}
	return all
}
