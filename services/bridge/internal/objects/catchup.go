package objects

import (
	"cmp"
	"context"
	"slices"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// catchUp publishes the intents that are due, in order, with their finalizers put on side by side
// a little ahead. Whatever fails is left to the queues, which get every key afterwards.
func (s *Syncer) catchUp(ctx context.Context) {
	type job struct {
		state
		step
		patched chan bool
	}
	ahead := make(chan job, s.bus.Workers)
	go func() {
		defer close(ahead)
		for _, st := range s.backlog() {
			// The backlog may be minutes old by now.
			st = s.observe(st.key)
			if j := (job{st, st.decide(time.Now()), make(chan bool, 1)}); j.intent != nil && ctx.Err() == nil {
				ahead <- j
				go func() {
					ok, _ := s.patch(ctx, j.state, j.step)
					j.patched <- ok
				}()
			}
		}
	}()
	for j := range ahead {
		if <-j.patched {
			_ = s.publish(ctx, j.state, j.step)
		}
	}
}

func (s *Syncer) backlog() (due []state) {
	for _, key := range s.keys() {
		if st := s.observe(key); st.resource != nil && st.decide(time.Now()).intent != nil {
			due = append(due, st)
		}
	}
	slices.SortFunc(due, precedence)
	return due
}

// precedence puts Providers before their users, and the older resource first, since it wins conflicts.
func precedence(a, b state) int {
	return cmp.Or(cmp.Compare(a.stage(), b.stage()), a.resource.CreationTimestamp.Compare(b.resource.CreationTimestamp), a.key.Compare(b.key))
}

var provider = api.KindFor[*v1alpha1.Provider]().Token

func (s state) stage() int {
	switch {
	case s.key.Kind != provider:
		return 1
	case s.resource.DeletionTimestamp.IsZero():
		return 0
	}
	return 2
}
