// Command stories holds podfit's checks and fixes against real controllers.
//
//	stories [flags]               play fresh stories on the binaries in KUBEBUILDER_ASSETS
//	stories [flags] RECORDING...  judge recorded ones; only -again, -fixes and -shrink need the binaries
//
// It exits with 1 if podfit passes a story that fails, fails more than 2% wrongly, or offers a fix that does not hold.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/podfit/podfit/internal/harness"
	"github.com/podfit/podfit/internal/harness/story"
)

type round struct {
	seed                            int64
	stories, clusters, again, fixes int
	record, brief, shrinkTo, only   string
	patient                         bool

	mu sync.Mutex // for the tally, the output and the files
	tally
	fixTally
}

func main() {
	r := round{tally: newTally(), fixTally: newFixTally()}
	flag.Int64Var(&r.seed, "seed", 1, "the seed of the first story")
	flag.IntVar(&r.stories, "stories", 12, "how many stories to write")
	flag.IntVar(&r.clusters, "clusters", 2, "how many clusters play at once")
	flag.IntVar(&r.again, "again", 0, "play a story up to this many `times` more, if it passed and podfit fails it in only some draws")
	flag.IntVar(&r.fixes, "fixes", 0, "apply up to this many of the fixes that podfit offers, and see whether they hold")
	flag.BoolVar(&r.patient, "patient", false, "outwait the scheduler's periodic retry before a pod counts as Pending")
	flag.StringVar(&r.only, "only", "", "take only the recorded stories with these `names`, separated by commas")
	flag.StringVar(&r.record, "record", "", "append the stories and all that was seen to this `file` (.jsonl or .jsonl.gz)")
	flag.StringVar(&r.brief, "brief", "", "append the stories to this `file` as they are kept for tests")
	flag.StringVar(&r.shrinkTo, "shrink", "", "shrink each story on which podfit is wrong, and append it to this `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.run(ctx, flag.Args())
	stop()
	fmt.Print(&r.tally)
	if r.fixes > 0 {
		fmt.Print(r.summary())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "stories:", err)
		os.Exit(2)
	}
	if !r.met() || sum(r.broken) > 0 {
		os.Exit(1)
	}
}

// A stage is one worker's cluster, which starts when it is first needed.
type stage struct {
	cluster *harness.Cluster
}

// attempts is how often a play is tried that the machine's load spoils.
const attempts = 3

func (r *round) on(ctx context.Context, st *stage, play func(*harness.Cluster) error) (err error) {
	if st.cluster == nil {
		if st.cluster, err = harness.StartCluster(ctx); err != nil {
			return err
		}
		st.cluster.Patient = r.patient
	}
	for range attempts {
		if err = play(st.cluster); apierrors.IsTimeout(err) {
			err = fmt.Errorf("%w: %w", harness.ErrSpoilt, err)
		}
		if !errors.Is(err, harness.ErrSpoilt) {
			break
		}
		r.say(func() { r.spoilt++ }, "%v\n", err)
	}
	return err
}

// say counts something and prints it.
func (r *round) say(count func(), format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count()
	fmt.Printf(format, args...)
}

func (r *round) run(ctx context.Context, recordings []string) error {
	var failures []error // a long round goes on after one
	jobs := make(chan func(*stage) (story.Story, error))
	var workers sync.WaitGroup
	for range r.clusters {
		workers.Go(func() {
			var st stage
			for job := range jobs {
				s, err := job(&st)
				if err == nil {
					err = r.judge(ctx, &st, s)
				}
				if errors.Is(err, harness.ErrSpoilt) {
					r.say(func() { r.abandoned++ }, "%s: abandoned\n", s.Name)
				} else if err != nil && ctx.Err() == nil {
					r.say(func() { failures = append(failures, fmt.Errorf("%s: %w", s.Name, err)) }, "%s: %v\n", s.Name, err)
				}
			}
			if st.cluster != nil {
				st.cluster.Close()
			}
		})
	}
	for i := 0; len(recordings) == 0 && i < r.stories && ctx.Err() == nil; i++ {
		jobs <- func(st *stage) (s story.Story, err error) {
			err = r.on(ctx, st, func(c *harness.Cluster) (err error) {
				s, err = story.Tell(ctx, c, r.seed+int64(i))
				return err
			})
			return s, err
		}
	}
	for _, path := range recordings {
		for s, err := range harness.Read[story.Story](path) {
			if ctx.Err() == nil && (err != nil || r.only == "" || slices.Contains(strings.Split(r.only, ","), s.Name)) {
				s.Reread()
				jobs <- func(*stage) (story.Story, error) { return s, err }
			}
		}
	}
	close(jobs)
	workers.Wait()
	if r.total == 0 {
		failures = append(failures, errors.New("no story was judged"))
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func (r *round) judge(ctx context.Context, st *stage, s story.Story) error {
	verdict, err := story.Ask(ctx, s)
	if err != nil {
		return err
	}
	replay := func(s story.Story) (play story.Play, err error) {
		err = r.on(ctx, st, func(c *harness.Cluster) (err error) {
			play, err = story.Replay(ctx, c, s)
			return err
		})
		return play, err
	}
	certain := false
	if verdict.Against(s.Plays[0].Failed()) == story.FalseAlarm {
		if certain, err = story.FailsEveryDraw(ctx, s, verdict.Draws); err != nil {
			return err
		}
	}
	for !certain && len(s.Plays) <= r.again && verdict.Against(s.EverFailed()) == story.FalseAlarm {
		play, err := replay(s)
		if err != nil {
			return err
		}
		s.Plays = append(s.Plays, play)
	}
	r.say(func() { r.add(s, verdict, certain) }, "%s", remarks(s, verdict))
	if err := errors.Join(r.keep(r.record, s), r.keep(r.brief, s.Brief())); err != nil {
		return err
	}
	if r.shrinkTo != "" && verdict.Against(s.EverFailed()) != story.Agreed {
		small, err := story.Shrink(ctx, s, replay)
		return errors.Join(err, r.keep(r.shrinkTo, small.Brief()))
	}
	return r.tryFixes(ctx, st, s, verdict)
}

func (r *round) keep(path string, s story.Story) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if path == "" {
		return nil
	}
	return harness.Append(path, s)
}
