package index

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/podfit/podfit/schedule/internal/cow"
)

func TestMeanMayReachKeepsEveryNodeThatDoesAndFewOthers(t *testing.T) {
	random, o := rand.New(rand.NewPCG(1, 2)), cow.NewOwner()
	var reaching, kept int
	for range 3000 {
		var resources [2]Resource
		var requests [2]int64
		for i := range resources {
			unit := []int64{1, 7, 1000, 1 << 30, 1 << 36}[random.IntN(5)]
			spread := []int64{1, 50}[random.IntN(2)] // the bound is tightest where all are of one size
			for node := range int32(cow.PageSize) {
				size := unit * (50 + random.Int64N(spread))
				resources[i].Add(o, node, size, 0, random.Int64N(size*5/4))
			}
			requests[i] = random.Int64N(unit * []int64{1, 10, 10, 200}[random.IntN(4)])
		}
		used, floor := random.IntN(2) == 0, random.Int64N(101)
		got := MeanMayReach(resources[0].Page(0), resources[1].Page(0), requests[0], requests[1], used, floor)
		kept += bits.OnesCount64(got)
		for lane := range cow.PageSize {
			var sum int64
			for i := range resources {
				p := resources[i].Page(0)
				part := max(p.ScoredFree[lane]-requests[i], 0)
				if used {
					part = p.Allocatable[lane] - part
				}
				sum += part * 100 / p.Allocatable[lane]
			}
			if sum/2 < floor {
				continue
			}
			if reaching++; got&(1<<lane) == 0 {
				t.Fatalf("a node with a mean of %d was ruled out of %d (requests %v, used %v)", sum/2, floor, requests, used)
			}
		}
	}
	if kept > reaching*11/10 {
		t.Errorf("it kept %d nodes, of which only %d reach the floor", kept, reaching)
	}
}

func TestMeanMayReachKeepsNodesThatItCannotJudge(t *testing.T) {
	var a, b Resource
	o := cow.NewOwner()
	for node, size := range []int64{10, 0, absurd} {
		a.Add(o, int32(node), 10, 0, 10)
		b.Add(o, int32(node), size, 0, size)
	}
	if got := MeanMayReach(a.Page(0), b.Page(0), 1, 1, false, 50) & 0b111; got != 0b110 {
		t.Errorf("kept %03b, want 110", got)
	}
}
