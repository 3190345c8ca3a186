package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

const (
	// parallelMoves of one pool are asked for at a time.
	parallelMoves = 16
	// mostRefusals is how many nodes a pass tries for one address.
	mostRefusals = 3
	// An action is read back after at most longestPoll times Timing.Poll, and first after at most longestFirstPoll times.
	longestPoll, longestFirstPoll = 30, 8
)

var errNoEffect = errors.New("the provider completed the action, but the address did not move")

// move asks for assignments. Whether they took effect is for readBack to say.
func (p *pass) move(ctx context.Context, rt Runtime, steps []placement.Step) error {
	p.unreserve()
	steps = slices.DeleteFunc(steps, func(s placement.Step) bool { return !p.home.Reserve(s.To.Machine, s.IP) })
	if len(steps) == 0 {
		return nil
	}
	for _, s := range steps {
		placement.BeginMove(p.Status, s, time.Now())
	}
	// A crash must not cut the cool-off short. Without one, the provider's state is record enough.
	guard := rt.Claim
	if p.Spec.GetAssignmentCoolOffSeconds() > 0 {
		guard = rt.Checkpoint
	}
	err := guard(ctx, p.Status)
	// Another new pool may have stored its claim to the same address meanwhile.
	steps = slices.DeleteFunc(steps, func(s placement.Step) bool {
		lost := err != nil || p.Neighbours.Rival(p.home.Cloud, s.IP, true) != ""
		if lost {
			placement.AbandonMove(p.Status, s.IP, false)
		}
		return lost
	})
	if err != nil {
		return err
	}
	actions, errs := make([]cloud.Action, len(steps)), make([]error, len(steps))
	var calls errgroup.Group
	for i, s := range steps {
		calls.Go(func() error {
			actions[i], errs[i] = p.assign(urgentIf(ctx, s.Urgent), rt, s)
			return nil
		})
	}
	_ = calls.Wait()
	for i, s := range steps {
		p.moved(urgentIf(ctx, s.Urgent), s, actions[i], errs[i])
	}
	return nil
}

func urgentIf(ctx context.Context, urgent bool) context.Context {
	if urgent {
		return budget.Urgent(ctx)
	}
	return ctx
}

func (p *pass) assign(ctx context.Context, rt Runtime, s placement.Step) (cloud.Action, error) {
	if p.home.Rules.Displaces {
		locked, unlock, err := rt.Lock(ctx, p.home.Cloud+"/"+string(s.To.Machine))
		if err != nil {
			return cloud.Action{}, cloud.Before("waiting for the machine", err)
		}
		defer unlock()
		ctx = locked
	}
	e, ok := p.home.Find(s.IP)
	if !ok || e.Machine != s.From.Machine {
		return cloud.Action{}, cloud.Errorf(cloud.Refused, "the address has just been changed by somebody else")
	}
	action, err := p.home.Provider.Assign(ctx, e.Address, s.To.Machine)
	if e.Machine = s.To.Machine; err == nil && action.State == cloud.Confirmed {
		p.home.Wrote(e.Address)
	} else if err == nil || cloud.KindOf(err) == cloud.Unknown {
		p.home.Acted(s.IP)
	}
	return action, err
}

// moved records the answer to an assignment.
func (p *pass) moved(ctx context.Context, s placement.Step, action cloud.Action, err error) {
	if err == nil {
		if p.Status.GetIps()[s.IP].Move.Action = action.ID; action.State == cloud.Finished {
			p.unread[s.IP] = errNoEffect
		}
		return
	}
	switch kind := cloud.KindOf(err); kind {
	case cloud.Unknown:
		p.unread[s.IP] = err
	case cloud.Conflict, cloud.Gone:
		// The refusal may be about the address: it is locked, gone or already there.
		e, _ := p.home.Find(s.IP)
		readErr := p.home.Read(ctx, e.Address)
		now, there := p.home.Find(s.IP)
		blame := there && !now.Locked && now.Machine == e.Machine
		placement.AbandonMove(p.Status, s.IP, blame)
		if blame {
			p.refused[s.To.Name] = p.note(cannotAssign(s.To.Name, err))
		}
		if p.refusals[s.IP]++; readErr != nil || p.refusals[s.IP] >= mostRefusals {
			p.fail(s.IP, cannotAssign(s.To.Name, err))
		}
	default:
		placement.AbandonMove(p.Status, s.IP, kind != cloud.Throttled)
		p.fail(s.IP, cannotAssign(s.To.Name, err))
	}
}

func cannotAssign(node string, err error) error {
	return fmt.Errorf("cannot assign it to %s: %w", node, err)
}

// readDue returns when to read an address that is moving or locked, or else the zero time. The
// first read waits as long as the account's actions have taken, so that one is usually enough.
func (p *pass) readDue(ip string) time.Time {
	e, ok := p.sites[ip].Find(ip)
	s := p.Status.GetIps()[ip]
	began := e.LockedSince
	switch {
	case !ok || s == nil:
		return time.Time{}
	case s.GetMove() != nil && !placement.Arrived(s, e.Address):
		began = s.GetMove().GetStartTime().AsTime()
	case !e.Locked || s.GetUnavailable():
		return time.Time{}
	}
	poll := p.Timing.Poll
	first := max(poll<<min(s.GetFailedMoves(), 5), min(p.sites[ip].ActionTime(), longestFirstPoll*poll))
	return e.Touched.Add(min(max(first, e.Touched.Sub(began)/2), longestPoll*poll))
}

// readBack reads the addresses that are due, and gives up the moves that ended without effect.
// It reports whether there were any.
func (p *pass) readBack(ctx context.Context) bool {
	var due []string
	urgent, now := false, time.Now()
	for ip, s := range p.Status.GetIps() {
		if _, known := p.sites[ip]; !known || p.failed[ip] != "" {
			continue
		}
		if at := p.readDue(ip); !at.IsZero() && (p.unread[ip] != nil || !at.After(now)) {
			due, urgent = append(due, ip), urgent || s.GetStrandedSince() != nil
		}
	}
	ctx = urgentIf(ctx, urgent)
	slices.Sort(due)
	listed := len(due) > p.home.Pages() && p.home.Ensure(ctx, now, false) == nil
	for _, ip := range due {
		site := p.sites[ip]
		if e, ok := site.Find(ip); ok && (!listed || site.Inventory != p.home.Inventory) {
			if err := site.Read(ctx, e.Address); err != nil {
				p.fail(ip, fmt.Errorf("cannot read it back: %w", err))
				continue
			}
		}
		if p.Status.GetIps()[ip].GetMove() != nil {
			p.follow(ctx, site, ip)
		}
	}
	clear(p.unread)
	return len(due) > 0
}

// follow judges a move whose address has just been read.
func (p *pass) follow(ctx context.Context, site providers.Site, ip string) {
	s := p.Status.GetIps()[ip]
	e, ok := site.Find(ip)
	if !ok || placement.Arrived(s, e.Address) {
		return
	}
	running, cause := e.Locked, p.unread[ip]
	if action := s.GetMove().GetAction(); !running && cause == nil && action != "" {
		running, cause = site.Provider.Running(ctx, e.Address, action)
		if !running && cause == nil {
			// It may have completed just after the read.
			if cause = site.Read(ctx, e.Address); cause == nil {
				cause = cloud.Errorf(cloud.Failed, "%v", errNoEffect)
			}
			if e, _ = site.Find(ip); placement.Arrived(s, e.Address) {
				return
			}
		}
		if kind := cloud.KindOf(cause); cause != nil && kind != cloud.Failed && kind != cloud.Gone {
			p.fail(ip, fmt.Errorf("cannot read its action: %w", cause))
			return
		}
	}
	if running {
		site.ActionTook(2 * time.Since(s.GetMove().GetStartTime().AsTime()))
		return
	}
	// Without a cause, the replica that began the move ended before it made the call.
	if cause != nil {
		p.fail(ip, cannotAssign(s.GetNodeName(), cause))
	}
	placement.AbandonMove(p.Status, ip, cause != nil)
}
