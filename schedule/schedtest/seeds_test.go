package schedtest_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"testing"

	st "github.com/podfit/podfit/schedule/schedtest"
)

func digest[T any](g st.Generator[T]) string {
	sum := sha256.New()
	for seed := range int64(100) {
		bytes := sha256.Sum256([]byte{byte(seed)})
		if err := json.NewEncoder(sum).Encode([]T{g.FromSeed(seed), g.FromBytes(bytes[:])}); err != nil {
			return err.Error()
		}
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

// The digests are those that the first release gives. Users keep seeds in their tests, so none may change.
func TestReleasedSeedsGiveTheSameValues(t *testing.T) {
	var sp st.Space
	own := st.SpaceOf(st.Node(t, "a").Zone("a").Taint("gpu:NoSchedule").Build(), st.Pod(t, "shop/cart").Label("team", "sales").Build())
	got := fmt.Sprintln(
		digest(sp.Scenarios()), digest(st.Space{Features: st.AllFeatures}.Scenarios()), digest(own.Scenarios()), digest(own.Around(st.Node(t, "b").Build())),
		digest(sp.Nodes()), digest(sp.Pods()), digest(sp.PriorityClasses()), digest(sp.Labels()), digest(sp.Taints()), digest(sp.Tolerations()),
		digest(sp.NodeSelectorTerms()), digest(sp.PodAffinityTerms()), digest(sp.SpreadConstraints()), digest(sp.Disruptions(5)),
	)
	if want := "e723719247f9 ba9efdebd607 af8cdeee943f dbd1276527c0 e22739d6d6c9 26c7bfdc70b5 63e5785b2d87 2121df2d0bb4 e2ab3a04d503 e67b9a1481e8 f8c587dd2891 932d871583d7 147aae9e7acf d6d8c7a83ac0\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
