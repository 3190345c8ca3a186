// Package pool makes one pass over one pool: observe, decide, act, and again until nothing is left
// to do now. It knows nothing of NATS, so that tests can run it on a simulated clock.
package pool

import (
	"context"
	"errors"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

// Pool is a pool and its surroundings.
type Pool struct {
	Spec     *v1alpha1.FloatingIPPoolSpec
	Status   *v1alpha1.FloatingIPPoolStatus
	Deleting bool
	Owner    cloud.Owner
	// Since is when this replica learned of the spec, or of the last act of another replica on the
	// pool. No older listing is good enough.
	Since time.Time

	// Open returns the account behind a provider's name.
	Open func(ctx context.Context, provider, region string) (providers.Site, error)
	// Matching are the nodes that match, and NodeOn finds any node of the cluster.
	Matching   []placement.Node
	NodeOn     func(cloud.Machine) (placement.Node, bool)
	Neighbours Neighbours
	// Served are the addresses that the pool's DNS name may still answer with.
	Served []string
	Timing Timing
}

// Neighbours is what the other pools of a cloud say in their statuses.
type Neighbours interface {
	// Rival names the pool that keeps an address from this one, which may hold it too.
	Rival(cloud, ip string, holding bool) string
	// On returns their addresses that are on a machine or on their way to it.
	On(cloud string, m cloud.Machine) []string
}

// Runtime is what makes acting safe. An error from it ends the pass.
type Runtime interface {
	// Checkpoint stores a status. It comes before a call that must not be forgotten.
	Checkpoint(ctx context.Context, status *v1alpha1.FloatingIPPoolStatus) error
	// Claim makes sure that the pool is still this replica's, and stores the status if that takes a
	// write anyway. It comes before any other call that changes something.
	Claim(ctx context.Context, status *v1alpha1.FloatingIPPoolStatus) error
	// Lock keeps all other pools from a name for a moment. It may be called concurrently.
	Lock(ctx context.Context, name string) (locked context.Context, unlock func(), err error)
}

// Timing is how long to wait for providers.
type Timing struct {
	// Check is the time between two looks for drift.
	Check time.Duration
	// Poll is the least time between an action's start and its reading back.
	Poll time.Duration
	// Settle is how long a call that got no answer may still take effect.
	Settle time.Duration
}

// DefaultTiming repairs drift within a minute, and lists two pages less than 150 times an hour.
var DefaultTiming = Timing{Check: 55 * time.Second, Poll: time.Second, Settle: 2 * time.Second}

// Result is how a pass ended.
type Result struct {
	// Status is nil if the pass could not look at the account.
	Status  *v1alpha1.FloatingIPPoolStatus
	Problem placement.Problem
	// Err holds the failures behind a ProviderError, after which the pass should be tried again.
	Err error
	// Due is when to make the next pass at the latest.
	Due time.Time
}

// pass is the state of one Run.
type pass struct {
	Pool
	home  providers.Site
	began time.Time
	// sites has the site at which each of the pool's addresses was found.
	sites map[string]providers.Site
	// others are the sites that the pool has left but has addresses at.
	others map[[2]string]*providers.Site

	// failed, refused and allocationFailed are those of the World. They last for the pass, so
	// that nothing is tried twice in it.
	failed, refused  map[string]string
	allocationFailed string
	// refusals counts the nodes that were refused for each address.
	refusals map[string]int
	// unread are the moves to read back at once, each with what to say if it has not arrived.
	unread map[string]error
	gone   map[string]bool
	// unsure says that a listing or a read is missing without which allocating could double an address.
	unsure error
	errs   []error
	// throttled says that the budget is spent, so that only a failover is worth trying.
	throttled bool
	due       time.Time
}

// A pass hands its worker back after so long, so that its status is written and new facts are seen.
const slice, mostRounds = time.Second, 32

// Run makes a pass.
func Run(ctx context.Context, pool Pool, rt Runtime) Result {
	p, err := begin(ctx, pool)
	if err != nil {
		return Result{Err: err}
	}
	defer p.unreserve()
	looked := false
	for round := 0; ; round++ {
		d := p.decide(ctx)
		// What only slows a failover down waits until none is left.
		urgent := len(d.Steps) > 0 && d.Steps[0].Urgent
		if !urgent && !looked {
			if looked = true; p.lookCloser(ctx, d) {
				continue
			}
		}
		if len(d.Steps) == 0 || (p.throttled && !urgent) {
			return p.end(ctx, d)
		}
		if round >= mostRounds || (round > 1 && p.overdue()) {
			p.wake(time.Now())
			return p.end(ctx, d)
		}
		if err := p.act(ctx, rt, d.Steps); err != nil {
			return Result{Status: p.Status, Err: err}
		}
	}
}

func (p *pass) decide(ctx context.Context) placement.Decision {
	w := p.observe(ctx)
	if p.readBack(ctx) {
		w = p.observe(ctx)
	}
	d := placement.Decide(w)
	// Only a pool that is not settled looks at, and so depends on, what others have on its nodes.
	if d.Problem.Reason != "" && w.Rules.Exclusive {
		w.Occupants = p.occupants()
		d = placement.Decide(w)
	}
	p.Status = d.Status
	p.Status.Cloud = p.home.Cloud
	return d
}

// Plan returns the steps that passes would take, and the decision that would be left. It only reads.
func Plan(ctx context.Context, pool Pool) ([]placement.Step, placement.Decision, error) {
	p, err := begin(ctx, pool)
	if err != nil {
		return nil, placement.Decision{}, err
	}
	p.readMarks(ctx)
	w := p.observe(ctx)
	if p.unsure != nil {
		return nil, placement.Decision{}, p.unsure
	}
	w.Occupants = p.occupants()
	steps, d := placement.Foresee(w)
	return steps, d, nil
}

func (p *pass) overdue() bool { return time.Since(p.began) > slice }

func (p *pass) wake(t time.Time) {
	if !t.IsZero() && (p.due.IsZero() || t.Before(p.due)) {
		p.due = t
	}
}

// fail leaves an address alone for the rest of the pass.
func (p *pass) fail(ip string, err error) { p.failed[ip] = p.note(err) }

func (p *pass) note(err error) string {
	p.errs = append(p.errs, err)
	p.throttled = p.throttled || cloud.KindOf(err) == cloud.Throttled
	return err.Error()
}

func (p *pass) unreserve() {
	p.home.Unreserve(func(ip string) bool {
		_, ours := p.sites[ip]
		return ours && p.Status.GetIps()[ip].GetMove() == nil
	})
}

func (p *pass) end(ctx context.Context, d placement.Decision) Result {
	p.wake(d.Due)
	for ip := range p.sites {
		if p.failed[ip] == "" {
			p.wake(p.readDue(ip))
		}
	}
	for _, site := range p.others {
		if site != nil {
			_, _ = site.Poll() // Trouble at a site that the pool has left shows on its addresses there.
		}
	}
	next, err := p.home.Poll()
	p.wake(next)

	r := Result{Status: p.Status, Problem: d.Problem, Due: p.due}
	if err = errors.Join(p.unsure, err); err != nil && r.Problem.Reason != placement.ProviderError {
		r.Problem = placement.Problem{Reason: placement.ProviderError, Message: "cannot read the account's addresses: " + p.note(err)}
	}
	if r.Problem.Reason == placement.ProviderError {
		r.Err = errors.Join(p.errs...)
	}
	return r
}
