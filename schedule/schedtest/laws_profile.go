package schedtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/podfit/podfit/priority"
	"github.com/podfit/podfit/schedule"
)

// CheckProfile asserts the laws of a profile's Order, MayEvict, CompareCandidates and Gang, of which it must have one.
// docs/testing.md lists them. It logs in how many runs each was put to the test, and fails if one never was.
func CheckProfile(t TB, profile schedule.Profile, scenarios Generator[Scenario], options ...Option) {
	t.Helper()
	var laws []law
	if profile.Order != nil {
		laws = append(laws, law{"Order is an order", "have several pods that it tells apart", func(at situation) (proof, error) {
			return isOrder(append(at.rivals, at.pod), nameOf, func(a, b *corev1.Pod) int { return profile.Order(at.c, a, b) })
		}})
	}
	if profile.CompareCandidates != nil {
		laws = append(laws, law{"CompareCandidates is an order", "have pods that it tells apart run on several nodes", func(at situation) (proof, error) {
			name := func(c priority.Candidate) string { return "node " + c.Node }
			return isOrder(candidates(at), name, func(a, b priority.Candidate) int { return profile.CompareCandidates(at.c, a, b) })
		}})
	}
	if profile.MayEvict != nil {
		laws = append(laws, law{"MayEvict is deterministic", "have pods run that it spares", func(at situation) (proof, error) { return sparesAlike(profile, at) }})
	}
	if profile.Gang != nil {
		laws = append(laws, law{"a gang's members agree on it", "give several pods the labels of one gang", func(at situation) (proof, error) { return gangsAgree(profile, at) }})
	}
	if laws == nil {
		t.Fatalf("nothing to try: the profile has no Order, MayEvict, CompareCandidates or Gang")
		return
	}
	s := settingsOf(options)
	if counts, kept := checkLaws(t, "profile "+cmp.Or(profile.Name, corev1.DefaultSchedulerName), scenarios, s, nil, laws...); kept {
		conclude(t, "the profile", s.runs, profile.Caveats, counts...)
	}
}

// isOrder asks for what sorting needs: the same answer each time, its opposite for the pair reversed, and no circle, through ties either.
func isOrder[T any](items []T, name func(T) string, compare func(a, b T) int) (proof, error) {
	p, sign := untested, func(a, b T) int { return cmp.Compare(compare(a, b), 0) }
	for _, a := range items {
		for _, b := range items {
			ab := sign(a, b)
			if p = max(p, testedIf(ab != 0)); ab != -sign(b, a) {
				return p, fmt.Errorf("%s against %s gives %d, and the other way round %d", name(a), name(b), ab, sign(b, a))
			}
			for _, c := range items {
				if bc := sign(b, c); ab <= 0 && bc <= 0 && sign(a, c) != min(ab, bc) {
					return p, fmt.Errorf("%s against %s gives %d, and that against %s %d, but the first against the last %d", name(a), name(b), ab, name(c), bc, sign(a, c))
				}
			}
		}
	}
	return p, nil
}

// candidates returns those of a pod that needs a node to itself.
func candidates(at situation) []priority.Candidate {
	alone := schedule.PredicateFunc("Alone", func(_ *corev1.Pod, node schedule.Node) bool { return len(node.Pods()) == 0 })
	s, _ := schedule.New(schedule.Profile{Predicates: []schedule.Predicate{alone}, IgnoreGates: true}) // it is valid
	c := at.c.Fork()
	for _, node := range at.c.Nodes() {
		if len(node.Pods()) == 0 {
			c.Remove(node.Object())
		}
	}
	d, err := s.Explain(c, urgent(at.pod))
	if err != nil {
		return nil
	}
	return d.Candidates
}

func sparesAlike(profile schedule.Profile, at situation) (proof, error) {
	pod, may, p := urgent(at.pod), map[*corev1.Pod]bool{}, untested
	for _, victim := range running(at.c) {
		may[victim] = profile.MayEvict(at.c, pod, victim)
	}
	for _, victim := range reversed(running(at.c)) {
		if p = max(p, testedIf(!may[victim])); may[victim] != profile.MayEvict(at.c, pod, victim) {
			return p, fmt.Errorf("for %s it gives %t at first, and then the opposite", nameOf(victim), may[victim])
		}
	}
	return p, nil
}

func gangsAgree(profile schedule.Profile, at situation) (proof, error) {
	members, size := profile.Gang(at.c, at.pod)
	isMember := func(pod *corev1.Pod) bool {
		return pod.Namespace == at.pod.Namespace && labels.SelectorFromSet(members).Matches(labels.Set(pod.Labels))
	}
	if len(members) == 0 {
		return untested, nil
	} else if !isMember(at.pod) || size < 1 {
		return tested, fmt.Errorf("its gang is %d of %v, which must include it", size, members)
	}
	others := slices.DeleteFunc(slices.Concat(at.rivals, at.c.Pods()), func(pod *corev1.Pod) bool { return !isMember(pod) })
	for _, other := range others {
		if theirs, n := profile.Gang(at.c, other); n != size || !maps.Equal(theirs, members) {
			return tested, fmt.Errorf("its gang is %d of %v, but that of its member %s is %d of %v", size, members, nameOf(other), n, theirs)
		}
	}
	return testedIf(len(others) > 0), nil
}
