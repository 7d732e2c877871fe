package sim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Now returns the time on the virtual clock.
func (s *Simulator) Now() time.Time { return s.now }

// NextDue returns when something next happens by itself, and false if nothing ever will.
func (s *Simulator) NextDue() (time.Time, bool) {
	next, ok := s.timers.first()
	return next.at, ok
}

// Advance moves the clock forward by d, doing in order all that falls due.
func (s *Simulator) Advance(d time.Duration) error {
	if d < 0 {
		return fmt.Errorf("cannot advance by %v: the clock does not run backwards", d)
	}
	end := s.now.Add(d)
	if end.After(s.endOfTime()) {
		return limitf("the clock stops 100 years after its start")
	}
	return s.runUntil(end, func() { s.now = end })
}

// Settle moves the clock forward until nothing more is due.
func (s *Simulator) Settle() error { return s.runUntil(s.endOfTime(), func() {}) }

func (s *Simulator) endOfTime() time.Time { return s.opts.Start.Add(horizon) }

func (s *Simulator) runUntil(end time.Time, arrive func()) error {
	if s.call.depth > 0 {
		return errors.New("the clock cannot move inside a batch")
	}
	return s.Batch(func() error {
		for s.settle(); s.call.err == nil; s.settle() {
			at, ok := s.NextDue()
			if !ok || at.After(end) {
				arrive()
				break
			}
			s.now = at
			s.call.events = 0
			clear(s.call.churn)
			for next, ok := at, true; ok && next.Equal(at); next, ok = s.NextDue() {
				t := s.timers.pop(s.own)
				s.due.Delete(s.own, t.task)
				s.enqueue(t.task)
			}
		}
		return nil
	})
}

// A timer is a task put off until a time.
type timer struct {
	task
	at time.Time
}

// setTimer runs t at the given time, in place of any time set before.
func (s *Simulator) setTimer(t task, at time.Time) {
	s.cancel(t)
	switch {
	case !at.After(s.now):
		s.enqueue(t)
	case !at.After(s.endOfTime()):
		key := ordered(uint64(at.Sub(s.opts.Start))) + ordered(s.ticket())
		s.timers.set(s.own, key, timer{t, at})
		s.due.Set(s.own, t, key)
		s.timed |= 1 << t.action
	}
}

// cancel stops the timer of t, and reports whether it had one.
func (s *Simulator) cancel(t task) bool {
	if s.timed&(1<<t.action) == 0 {
		return false
	}
	key, ok := s.due.Get(t)
	if ok {
		s.due.Delete(s.own, t)
		s.timers.drop(s.own, key)
	}
	return ok
}

func (s *Simulator) timerOf(t task) (time.Time, bool) {
	key, ok := s.due.Get(t)
	if !ok {
		return time.Time{}, false
	}
	set, _ := s.timers.get(key)
	return set.at, true
}

// stamp is the present as objects record it. The API keeps whole seconds, so an
// object that goes through YAML and back is unchanged.
func (s *Simulator) stamp() metav1.Time { return metav1.NewTime(s.now.Truncate(time.Second)) }

// seconds converts a count from a spec, which may be too large for a Duration.
func seconds[N int32 | int64](n N) time.Duration {
	return time.Duration(max(0, min(int64(n), int64(2*horizon/time.Second)))) * time.Second
}

// ordered encodes n so that the strings sort as the numbers do.
func ordered(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }
