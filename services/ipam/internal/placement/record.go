package placement

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// These functions write down in a decision's status what was done about its steps.

// BeginMove records that an Assign step is about to be asked for.
func BeginMove(status *v1alpha1.FloatingIPPoolStatus, s Step, now time.Time) {
	entry := status.GetIps()[s.IP]
	entry.State, entry.NodeName, entry.ProviderId, entry.Error = InProgress, s.To.Name, s.To.ProviderID, ""
	entry.Move = &v1alpha1.IPMove{StartTime: timestamppb.New(now), FromNodeName: s.From.Name, FromProviderId: s.From.ProviderID}
}

// AbandonMove records that a move had no effect. If its node may be to blame, others are tried before it.
func AbandonMove(status *v1alpha1.FloatingIPPoolStatus, ip string, blameNode bool) {
	entry := status.GetIps()[ip]
	if node := entry.GetNodeName(); blameNode {
		status.NodeErrors = append(slices.DeleteFunc(status.NodeErrors, func(other string) bool { return other == node }), node)
	}
	if entry.GetMove().GetAction() != "" {
		entry.FailedMoves++
	}
	entry.State, entry.NodeName, entry.ProviderId, entry.Move = Error, entry.GetMove().GetFromNodeName(), entry.GetMove().GetFromProviderId(), nil
}

// Outcome is what is known of a call to allocate once it has returned.
type Outcome int

// The outcomes of a call to allocate.
const (
	Made Outcome = iota
	NotMade
	// Unanswered leaves the call on record, so that its address is looked for.
	Unanswered
)

// BeginAllocation records that a call to allocate is about to be made; end records how it went.
// The call's provider, region, existing addresses and lack of a marker are given as a record of their own.
func BeginAllocation(status *v1alpha1.FloatingIPPoolStatus, call *v1alpha1.PendingAllocation, now time.Time) (end func(Outcome, time.Time)) {
	i := slices.IndexFunc(status.GetPendingAllocations(), func(p *v1alpha1.PendingAllocation) bool {
		return p.GetProvider() == call.GetProvider() && p.GetRegion() == call.GetRegion()
	})
	if i < 0 {
		i = len(status.GetPendingAllocations())
		call.FirstCallTime = timestamppb.New(now)
		slices.SortFunc(call.Existing, compareIPs)
		status.PendingAllocations = append(status.PendingAllocations, call)
	}
	pending := status.GetPendingAllocations()[i]
	pending.Unmarked = pending.GetUnmarked() || call.GetUnmarked()
	last, repeats := pending.GetLastCallTime(), pending.GetRepeats()
	if pending.GetUnanswered() > 0 {
		pending.Repeats++
	}
	pending.Unanswered++
	pending.LastCallTime = timestamppb.New(now)
	return func(outcome Outcome, now time.Time) {
		if outcome == Unanswered {
			pending.LastCallTime = timestamppb.New(now)
			return
		}
		if pending.LastCallTime = last; outcome == NotMade {
			pending.Repeats = repeats
		}
		if pending.Unanswered--; pending.GetUnanswered() == 0 {
			status.PendingAllocations = slices.Delete(status.PendingAllocations, i, i+1)
		}
	}
}
