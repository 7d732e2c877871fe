package schedtest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podfit/podfit/internal/kube"
	"github.com/podfit/podfit/internal/kube/words"
	"github.com/podfit/podfit/schedule/advise"
	"github.com/podfit/podfit/schedule/internal/acts"
	"github.com/podfit/podfit/taints"
)

// An Expectation is an assertion of [Workload], as podfit test's flag of that Name takes it: docs/testing.md lists them.
type Expectation struct {
	// Workload is one of the input's objects.
	Workload    runtime.Object
	Name, Value string
	// Rival is, for never-preempted-by, the input's pod, workload or PriorityClass that Value names.
	Rival runtime.Object
}

// String returns the flag.
func (e Expectation) String() string {
	if e.Value == "" {
		return "--" + e.Name
	}
	return words.Command("--"+e.Name, e.Value)
}

// Validate returns what is wrong with it, whatever the cluster.
func (e Expectation) Validate() error {
	_, err := e.compile()
	return err
}

var readers = map[string]func(Expectation) (expectation, error){
	"schedules": func(e Expectation) (expectation, error) {
		if e.Value != "" {
			return expectation{}, errors.New("it takes no value")
		}
		return schedules(), nil
	},
	"only-on": func(e Expectation) (expectation, error) {
		selector, err := selectorOf(e.Value)
		return onlyOn(selector), err
	},
	"never-beside": func(e Expectation) (expectation, error) {
		text, key, err := overKey(e.Value, corev1.LabelHostname)
		selector, bad := selectorOf(text)
		return neverBeside(selector, key), cmp.Or(err, bad)
	},
	"spread-over": func(e Expectation) (expectation, error) {
		text, key, err := overKey(e.Value, corev1.LabelTopologyZone)
		n, bad := countOf(text)
		return spreadOver(n, key), cmp.Or(err, bad)
	},
	"never-preempted-by": func(e Expectation) (expectation, error) {
		rival := e.Rival
		if class, ok := rival.(*schedulingv1.PriorityClass); ok && kube.Spec(e.Workload) != nil {
			rival = strangerOfClass(e.Workload, class.Name)
		} else if kube.Spec(rival) == nil || kube.KeyOf(rival) == kube.KeyOf(e.Workload) {
			return expectation{}, errors.New("it must name another pod or workload, or a PriorityClass")
		}
		compiled := neverPreemptedBy([]runtime.Object{anew(rival)})
		compiled.says = "is never preempted by " + kube.Known(e.Rival).String()
		return compiled, nil
	},
	"survives": func(e Expectation) (expectation, error) {
		var known []string
		for _, check := range advise.Checks()[1:] {
			if known = append(known, string(check)); string(check) == e.Value {
				return passesCheck(check), nil
			}
		}
		return expectation{}, unknown(e.Value, "thing to survive", known)
	},
	"min-ready": func(e Expectation) (expectation, error) {
		n, err := countOf(e.Value)
		return keepsReady(n), err
	},
	"leaves-tainted": func(e Expectation) (expectation, error) {
		text, after, _ := strings.Cut(e.Value, "@")
		taint, err := taints.Parse(text)
		within, bad := time.ParseDuration(after)
		if err == nil && (bad != nil || within < 0 || within > acts.Patience) {
			err = errors.New("write a taint and a time of up to 24h, as in spot:NoExecute@60s")
		}
		return leavesTainted(taint, within), err
	},
}

func (e Expectation) compile() (expectation, error) {
	read, known := readers[e.Name]
	if !known {
		return expectation{}, unknown(e.Name, "expectation", slices.Sorted(maps.Keys(readers)))
	}
	if kube.Spec(e.Workload) == nil {
		return expectation{}, fmt.Errorf("%s is for a pod or a workload, and %s is neither", e, kube.KeyOf(e.Workload))
	}
	compiled, err := read(e)
	if err != nil {
		return compiled, fmt.Errorf("%s: %w", e, err)
	}
	return compiled, nil
}

func unknown(word, noun string, known []string) error {
	if nearest := words.Nearest(word, known...); nearest != "" {
		return fmt.Errorf("%q is no %s; did you mean %s?", word, noun, nearest)
	}
	return fmt.Errorf("%q is no %s; use %s", word, noun, strings.Join(known, ", "))
}

func selectorOf(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil || selector.Empty() {
		return labels.Nothing(), cmp.Or(err, errors.New("it needs a label selector, such as pool=db"))
	}
	return selector, nil
}

func countOf(text string) (int, error) {
	if n, err := strconv.Atoi(text); err == nil && n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("%q is not a whole number above 0", text)
}

// overKey splits off the topology key that follows an @.
func overKey(value, usual string) (text, key string, _ error) {
	text, key, given := strings.Cut(value, "@")
	if !given {
		return text, usual, nil
	}
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		return text, key, fmt.Errorf("%q is no label's key", key)
	}
	return text, key, nil
}

// strangerOfClass returns a pod that may go wherever the workload's do, and is as large.
func strangerOfClass(workload runtime.Object, class string) *corev1.Pod {
	pod, spec := newPod(kube.KeyOf(workload).Namespace, "rival"), kube.Spec(workload).DeepCopy()
	pod.Spec.PriorityClassName, pod.Spec.Tolerations = class, spec.Tolerations
	if len(spec.Containers) > 0 {
		pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: spec.Containers[0].Resources.Requests, Limits: spec.Containers[0].Resources.Limits}
	}
	return pod
}
