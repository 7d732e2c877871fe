// Command plans carries out podfit's plans and upgrades on the binaries in KUBEBUILDER_ASSETS. It exits with 1 if the cluster disagrees.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/harness/story"
)

func main() {
	seed := flag.Int64("seed", 1, "the seed of the first story")
	plans := flag.Int("plans", 20, "how many plans to carry out")
	upgrades := flag.Int("upgrades", 10, "how many upgrades to play")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var rounds sync.WaitGroup
	var errs [2]error
	rounds.Go(func() { errs[0] = round(ctx, story.TryPlan, *seed, *plans) })
	rounds.Go(func() { errs[1] = round(ctx, story.TryUpgrade, *seed, *upgrades) })
	rounds.Wait()
	stop()
	if err := errors.Join(errs[:]...); err != nil {
		fmt.Fprintln(os.Stderr, "plans:", err)
		os.Exit(1)
	}
}

// round tries one seed after another, until so many have given podfit something to say.
func round(ctx context.Context, try func(context.Context, *harness.Cluster, int64) (story.Outcome, error), seed int64, n int) (wrong error) {
	if n == 0 {
		return nil
	}
	c, err := harness.StartCluster(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	kinds, last := map[string]int{}, seed+10*int64(n)
	for ; n > 0 && seed < last; seed++ {
		switch t, err := try(ctx, c, seed); {
		case errors.Is(err, harness.ErrSpoilt) || apierrors.IsTimeout(err):
			fmt.Printf("seed %d: %v\n", seed, err)
		case err != nil:
			return errors.Join(wrong, fmt.Errorf("seed %d: %w", seed, err))
		case t.Kind != "":
			kinds[t.Kind]++
			if n--; t.Wrong != "" {
				wrong = errors.Join(wrong, fmt.Errorf("seed %d, %s: %s", seed, t.Kind, t.Wrong))
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Printf("%3d  %s\n", kinds[kind], kind)
	}
	if n > 0 {
		return errors.Join(wrong, errors.New("too few stories gave podfit something to say"))
	}
	return wrong
}
