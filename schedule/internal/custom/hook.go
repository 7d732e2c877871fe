package custom

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podfit/podfit/internal/kube"
)

const (
	// EndedAnnotation marks a hook that has had its turn, or gets none. Admission leaves it out.
	EndedAnnotation = "podfit/hook-ended"
	// FailedAnnotation says why such a hook could not run. Admission refuses it.
	FailedAnnotation = "podfit/hook-failed"
)

// Phases is a set of the moments of a release at which a hook runs.
type Phases uint8

// Argo CD's PreSync is both PreInstall and PreUpgrade, and its PostSync likewise. Its Sync is With.
const (
	PreInstall Phases = 1 << iota
	PreUpgrade
	With
	PostInstall
	PostUpgrade

	Before = PreInstall | PreUpgrade
	After  = PostInstall | PostUpgrade
)

// phases lacks the hooks for tests, deletions, rollbacks and failures, which are no part of a release.
var phases = map[string]Phases{
	"pre-install": PreInstall, "pre-upgrade": PreUpgrade, "post-install": PostInstall, "post-upgrade": PostUpgrade,
	"crd-install": With, "PreSync": Before, "Sync": With, "PostSync": After,
}

// A Hook is what the annotations of Helm or Argo CD say of an object.
type Hook struct {
	// Names are the phases as they were written.
	Names  string
	Phases Phases
	// Wave is set for Argo CD, which starts the hooks of one wave together. Helm waits for each.
	Wave *int
	// Ends is set if its pods are gone once its phase is over.
	Ends bool
}

// HookOf returns the hook that obj is, if any. Argo CD's annotation outranks Helm's, as it does there.
func HookOf(obj metav1.Object) (Hook, bool) {
	annotations := obj.GetAnnotations()
	h := Hook{Names: annotations["helm.sh/hook"]}
	if names := annotations["argocd.argoproj.io/hook"]; names != "" {
		wave, _ := strconv.Atoi(annotations["argocd.argoproj.io/sync-wave"]) // else it is 0
		h.Names, h.Wave = names, &wave
	}
	if h.Names == "" {
		return h, false
	}
	for _, name := range listed(h.Names) {
		h.Phases |= phases[name]
	}
	typed, _ := obj.(kube.Object)
	h.Ends = kube.KindOf(typed) == kube.Job || kube.KindOf(typed) == kube.Pod ||
		slices.Contains(listed(annotations["helm.sh/hook-delete-policy"]), "hook-succeeded") ||
		slices.Contains(listed(annotations["argocd.argoproj.io/hook-delete-policy"]), "HookSucceeded")
	return h, true
}

// Unended returns a copy of a hook that is yet to have its turn.
func Unended(hook kube.Object) kube.Object {
	hook = hook.DeepCopyObject().(kube.Object)
	delete(hook.GetAnnotations(), EndedAnnotation)
	delete(hook.GetAnnotations(), FailedAnnotation)
	return hook
}

func listed(names string) []string {
	return strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// IsLate reports whether the hook runs after a release, and not beside it.
func (h Hook) IsLate() bool { return h.Phases&After != 0 && h.Phases&With == 0 }
