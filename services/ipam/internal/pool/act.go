package pool

import (
	"context"
	"fmt"
	"slices"
	"time"

	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

// act carries out some of the steps, and only urgent ones if there are any: a batch of assignments,
// or else the others one by one. A provider's failure goes into the pass; the error is the runtime's.
func (p *pass) act(ctx context.Context, rt Runtime, steps []placement.Step) error {
	if steps[0].Urgent {
		steps = slices.DeleteFunc(steps, func(s placement.Step) bool { return !s.Urgent })
	}
	moves := slices.DeleteFunc(slices.Clone(steps), func(s placement.Step) bool { return s.Verb != placement.Assign })
	if len(moves) > 0 {
		return p.move(ctx, rt, moves[:min(len(moves), parallelMoves)])
	}
	for _, s := range steps {
		failures := len(p.errs)
		if err := p.take(urgentIf(ctx, s.Urgent), rt, s); err != nil {
			return err
		}
		if len(p.errs) > failures || p.overdue() {
			break
		}
	}
	return nil
}

// take carries out one step other than an assignment.
func (p *pass) take(ctx context.Context, rt Runtime, s placement.Step) error {
	if s.Verb == placement.Allocate {
		return p.allocate(ctx, rt)
	}
	site := p.sites[s.IP]
	e, _ := site.Find(s.IP)
	var err error
	// These two cannot be taken back, so no listing is recent enough for them.
	if s.Verb == placement.Detach || s.Verb == placement.Release {
		err = site.Read(ctx, e.Address)
		if e, ok := site.Find(s.IP); err == nil && (!ok || e.Locked || e.Machine != s.From.Machine) {
			return nil
		}
	}
	if err == nil {
		if err := rt.Claim(ctx, p.Status); err != nil {
			return err
		}
		err = p.tend(ctx, site, s, e.Address)
	}
	if err != nil {
		p.fail(s.IP, fmt.Errorf("cannot %s it: %w", s.Verb, err))
	} else if s.Verb == placement.Mark && placement.Allocated(p.Status, s.IP).GetUntagged() {
		// Once it is assigned, nothing but the status says whose it is.
		return rt.Checkpoint(ctx, p.Status)
	}
	return nil
}

// tend makes the calls of a step on an address that the pool has.
func (p *pass) tend(ctx context.Context, site providers.Site, s placement.Step, a cloud.Address) error {
	marker, apart := site.Provider.(cloud.Marker)
	switch s.Verb {
	case placement.Mark:
		entry := placement.Allocated(p.Status, s.IP)
		if apart {
			marked, err := marker.Mark(ctx, s.IP, p.Owner)
			if err != nil {
				return err
			}
			if entry.Untagged = !marked; marked {
				site.Claimed(s.IP, p.Owner.Digest())
			}
		}
		entry.Unmarked = false
		return nil
	case placement.Detach:
		return p.detach(ctx, site, a)
	case placement.Release:
		if err := site.Provider.Release(ctx, a); err != nil {
			return err
		}
		site.Released(s.IP)
		p.gone[s.IP] = true
	}
	if apart {
		if err := marker.Unmark(ctx, s.IP, p.Owner); err != nil {
			return err
		}
	}
	placement.Drop(p.Status, s.IP)
	return nil
}

// detach returns when the address is off its machine, or is locked and so will be read again.
func (p *pass) detach(ctx context.Context, site providers.Site, a cloud.Address) error {
	action, err := site.Provider.Detach(ctx, a)
	if err == nil && action.State == cloud.Confirmed {
		a.Machine = ""
		site.Wrote(a)
		return nil
	}
	running := action.State == cloud.Started
	for polls := 0; err == nil; polls++ {
		if err := site.Read(ctx, a); err != nil {
			return err
		}
		if e, _ := site.Find(a.IP); e.Locked || e.Machine != a.Machine {
			return nil
		}
		if !running || polls == longestFirstPoll {
			return errNoEffect
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(p.Timing.Poll):
		}
		running, err = site.Provider.Running(ctx, a, action.ID)
	}
	return err
}
