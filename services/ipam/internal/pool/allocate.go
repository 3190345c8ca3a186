package pool

import (
	"context"
	"net/netip"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/placement"
)

// allocate makes one call for an address, which is on record before it is made.
func (p *pass) allocate(ctx context.Context, rt Runtime) error {
	call := &v1alpha1.PendingAllocation{Provider: p.home.Name, Region: p.Spec.GetRegion()}
	if marker, apart := p.home.Provider.(cloud.Marker); apart {
		if err := rt.Claim(ctx, p.Status); err != nil {
			return err
		}
		if err := p.prepare(ctx, marker, call); err != nil {
			p.allocationFailed = p.note(err)
			return nil
		}
	}
	end := placement.BeginAllocation(p.Status, call, time.Now())
	if err := rt.Checkpoint(ctx, p.Status); err != nil {
		end(placement.NotMade, time.Now())
		return err
	}
	a, err := p.home.Provider.Allocate(ctx, p.Spec.GetRegion(), p.Owner)
	if _, bad := netip.ParseAddr(a.IP); err == nil && bad != nil {
		err = cloud.Errorf(cloud.Unknown, "the provider's answer names no address")
	}
	if err != nil {
		outcome := placement.NotMade
		if p.allocationFailed = p.note(err); cloud.KindOf(err) == cloud.Unknown {
			outcome = placement.Unanswered
		}
		end(outcome, time.Now())
		return nil
	}
	end(placement.Made, time.Now())
	p.home.Wrote(a)
	p.sites[a.IP] = p.home
	placement.Enter(p.Status, p.foundAt(p.home, a), time.Now())
	return nil
}

// prepare notes in a call's record what tells its address from others if the answer is lost.
func (p *pass) prepare(ctx context.Context, marker cloud.Marker, call *v1alpha1.PendingAllocation) error {
	marks, err := marker.Prepare(ctx, p.Owner)
	if err != nil {
		return cloud.Before("making the pool's project", err)
	}
	// Without a marker all rests on what existed before, so that must be recent.
	if call.Unmarked = !marks; call.GetUnmarked() {
		if err := p.home.Ensure(ctx, p.began, false); err != nil {
			return cloud.Before("listing the account's addresses", err)
		}
	}
	for _, a := range p.home.Select(func(a cloud.Address) bool { return (a.Owner == "" || a.Provisional) && a.Region == call.GetRegion() }) {
		call.Existing = append(call.Existing, a.IP)
	}
	return nil
}
