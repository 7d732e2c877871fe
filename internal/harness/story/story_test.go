package story

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/schedule/advise"
)

func storiesIn(t *testing.T, pattern string) (all []Story) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	for _, path := range paths {
		for s, err := range harness.Read[Story](path) {
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, s)
		}
	}
	if len(all) == 0 {
		t.Fatalf("no story in %s", pattern)
	}
	return all
}

func TestRecordedStories(t *testing.T) {
	for _, s := range storiesIn(t, "*.jsonl*") {
		t.Run(s.Name, func(t *testing.T) {
			want := advise.StatusPassed
			if s.EverFailed() {
				want = advise.StatusFailed
			}
			if v, err := Ask(t.Context(), s); err != nil || v.Status != want {
				t.Errorf("%s\n%s: got %v, %v; the real plays had %+v", s.About, s.Event, v, err, s.Plays)
			}
		})
	}
}

func TestASeedAlwaysWritesTheSameValidWorkloads(t *testing.T) {
	// A node's conditions tell the time.
	withoutNodes := func(all []json.RawMessage) []json.RawMessage {
		return slices.DeleteFunc(all, func(raw json.RawMessage) bool { key, _ := head(raw); return key.Kind == kube.Node.Name })
	}
	for seed := range int64(100) {
		cluster := newAuthor(seed).cluster()
		if _, err := input(cluster, nil); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
		if !reflect.DeepEqual(withoutNodes(cluster), withoutNodes(newAuthor(seed).cluster())) {
			t.Errorf("seed %d gives two clusters", seed)
		}
	}
}

// running returns the state of a StatefulSet of two replicas that has a pod on each of the nodes. On "" it is Pending.
func running(image string, nodes ...string) *harness.State {
	set := appsv1.StatefulSet{ObjectMeta: named(shop, "db"), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}}
	set.UID, set.Spec.Template.Spec.Containers = "db", []corev1.Container{{Image: image}}
	s := &harness.State{Nodes: []corev1.Node{{ObjectMeta: named("", "a")}, {ObjectMeta: named("", "b")}}}
	for i, node := range nodes {
		name := "db-" + strconv.Itoa(i)
		pod := corev1.Pod{ObjectMeta: named(shop, name), Spec: corev1.PodSpec{NodeName: node, Priority: new(int32(0))}}
		pod.OwnerReferences = []metav1.OwnerReference{{UID: set.UID, Controller: new(true)}}
		pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
		s.Pods = append(s.Pods, pod)
		set.Status.Replicas++
		set.Status.UpdatedReplicas++
		if node != "" {
			set.Status.AvailableReplicas++
		}
	}
	s.StatefulSets = []appsv1.StatefulSet{set}
	return s
}

func TestFaultsAreReadFromTheCluster(t *testing.T) {
	whole, pending, short := running("1", "a", "b"), running("1", "", "b"), running("1", "b")
	tied := running("1", "a", "b")
	tied.Volumes = []corev1.PersistentVolume{*localVolume("a", 0)}
	tied.Volumes[0].Spec.ClaimRef = &corev1.ObjectReference{Namespace: shop, Name: "db-0"}
	lose, restart := Event{nodeLoss, "a"}, Event{rollout, "StatefulSet shop/db"}
	for name, c := range map[string]struct {
		event Event
		seen  Seen
		want  []string
	}{
		"a pod moves":              {lose, Seen{Changed: whole, Ended: running("1", "b", "b")}, nil},
		"a pod stays Pending":      {lose, Seen{Changed: whole, Ended: pending}, []string{nodeLoss}},
		"a pod does not come back": {lose, Seen{Changed: whole, Ended: short}, []string{nodeLoss}},
		"a local volume excuses":   {lose, Seen{Changed: tied, Ended: pending}, nil},
		"it was Pending already":   {lose, Seen{Changed: pending, Ended: pending}, []string{fits}},
		"the change is refused":    {lose, Seen{Refusal: "no", Changed: whole, Ended: whole}, []string{fits}},
		"the change hangs":         {lose, Seen{Changed: running("2", "a", ""), Ended: running("2", "b", "")}, []string{rollout}},
		"a restart ends":           {restart, Seen{Changed: whole, Ended: whole}, nil},
		"a restart hangs":          {restart, Seen{Changed: whole, Ended: pending}, []string{rollout}},
		"a drain strands a pod":    {Event{drain, "a"}, Seen{Changed: whole, Ended: pending}, nil},
		"a drain is held up":       {Event{drain, "a"}, Seen{Changed: whole, Ended: whole, Unevicted: map[string]string{"shop/db-0": "no"}}, []string{drain}},
	} {
		c.seen.Before = whole
		var got []string
		for _, fault := range (Story{Event: c.event}).faults(&c.seen) {
			got = append(got, fault.Check)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got faults of %v, want %v", name, got, c.want)
		}
	}
}

func TestShrinkKeepsWhatTheDisagreementNeeds(t *testing.T) {
	stories := storiesIn(t, "sample.jsonl.gz")
	s := stories[slices.IndexFunc(stories, func(s Story) bool { return !s.EverFailed() && s.Event.Check == drain && len(s.parts()) > 5 })]
	needed := s.parts()[slices.IndexFunc(s.parts(), func(key kube.Key) bool { return key.Kind == kube.Deployment.Name })]
	// This cluster fails, unlike podfit, for as long as it has one Deployment.
	replay := func(s Story) (play Play, _ error) {
		if slices.Contains(s.parts(), needed) {
			play.Faults = []Fault{{Check: fits}}
		}
		return play, nil
	}
	s.Plays = []Play{{Faults: []Fault{{Check: fits}}}}
	small, err := Shrink(t.Context(), s, replay)
	if err != nil || !slices.Contains(small.parts(), needed) || len(small.parts()) >= len(s.parts()) {
		t.Errorf("shrunk %v to %v, which should be less and have %s: %v", s.parts(), small.parts(), needed, err)
	}
}

// With two new nodes the real cluster let other displaced pods take their room. With three the fix held.
func TestAFixDoesNotRestOnWinningARace(t *testing.T) {
	s := storiesIn(t, "race-for-new-nodes.jsonl.gz")[0]
	v, err := Ask(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	var added []int
	for _, offer := range v.Offers(s) {
		if offer.Check == zoneLoss && offer.Workload.Name == "web" && offer.Kind() == "add-node+relax" {
			added = append(added, strings.Count(offer.Commands[0], `"kind":"Node"`))
		}
	}
	if len(added) == 0 || slices.Min(added) < 3 {
		t.Errorf("the fixes add %v nodes, want 3 or more", added)
	}
}
