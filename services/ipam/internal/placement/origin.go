package placement

import (
	"maps"
	"slices"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// Here it is decided whether an address that the ledger lacks is one that Keelson allocated. A
// lasting marker proves that. A provisional one, which anybody can give an address, needs a call to
// explain it. Whatever is left in doubt stays so until a person has settled it.

const (
	// pendingLife is how long the outcome of an unanswered call is looked for.
	pendingLife = time.Hour
	// unmarkedLife is the same for a call that marked nothing, as any new address might be its outcome.
	unmarkedLife = 2 * time.Minute
)

// Suspect reports whether an address without a marker could have come of a record's calls.
func Suspect(pending *v1alpha1.PendingAllocation, a Address) bool {
	return a.Owner == "" && (pending.GetUnmarked() || a.Opaque) && a.Machine == "" &&
		a.Region == pending.GetRegion() && !slices.Contains(pending.GetExisting(), a.IP)
}

func (d *decider) traceOrigins() {
	status := d.out.Status
	status.Ambiguous = slices.DeleteFunc(status.Ambiguous, d.cleared)
	if !d.Marks {
		return
	}
	amnesic := len(status.GetAllocated()) == 0
	var marked []Address
	for _, a := range d.unaccounted() {
		if a.Owner == d.Owner {
			marked = append(marked, a)
		}
	}
	// What is proven comes first, so that nothing is inferred that the pool does not need.
	slices.SortStableFunc(marked, func(a, b Address) int { return before(!a.Provisional, !b.Provisional) })
	for _, pending := range status.GetPendingAllocations() {
		marked = d.claimLate(pending, marked)
		d.claimUnmarked(pending)
	}
	for _, a := range marked {
		switch {
		case !a.Provisional:
			Enter(status, a, d.Now)
		case amnesic && d.lacking() > 0 && d.usable(a):
			// The pool may have lost the record of its call, and would double the address.
			d.presume(a)
		default:
			d.doubt(a)
		}
	}
	status.PendingAllocations = slices.DeleteFunc(status.PendingAllocations, d.closed)
}

// unaccounted leaves out a listed address that only inference could make the pool's: listing it
// says that it is to be used, and is not Keelson's to release.
func (d *decider) unaccounted() (found []Address) {
	listed := Listed(d.Spec)
	for _, ip := range slices.SortedFunc(maps.Keys(d.Addresses), compareIPs) {
		if a := d.Addresses[ip]; d.Rivals[ip] == "" && Allocated(d.out.Status, ip) == nil {
			doubted := slices.ContainsFunc(d.out.Status.GetAmbiguous(), func(e *v1alpha1.AmbiguousIP) bool { return e.GetIp() == ip })
			if proven := a.Owner == d.Owner && !a.Provisional; proven || (!doubted && !slices.Contains(listed, ip)) {
				found = append(found, a)
			}
		}
	}
	return found
}

// cleared reports whether a person, or another pool, has settled a doubt.
func (d *decider) cleared(e *v1alpha1.AmbiguousIP) bool {
	a, found := d.Addresses[e.GetIp()]
	switch {
	case !found || d.Rivals[a.IP] != "" || slices.Contains(Listed(d.Spec), a.IP):
		return true
	case e.GetInProject():
		return d.Marks && (a.Owner != d.Owner || !a.Provisional)
	}
	return a.Machine != "" || a.Owner != ""
}

// closed reports whether nothing more is to be learned of a record's calls. One that left a doubt
// outlasts the pool, whose last status then says that something may be left behind.
func (d *decider) closed(p *v1alpha1.PendingAllocation) bool {
	last, doubts := p.GetLastCallTime().AsTime(), len(d.out.Status.GetAmbiguous()) > 0
	switch {
	case p.GetUnanswered() <= 0:
		return true
	case d.Deleting:
		return !doubts && !d.unsettled(p)
	case p.GetUnmarked() && !doubts:
		return d.Settled.After(last.Add(unmarkedLife))
	}
	return d.Settled.After(last.Add(pendingLife))
}

func (d *decider) unsettled(p *v1alpha1.PendingAllocation) bool {
	return d.Settled.Before(p.GetLastCallTime().AsTime())
}

// superseded reports whether the pool got an address after a record's last unanswered call. That
// call was then given up for lost, and explains no address that a person could have made.
func (d *decider) superseded(p *v1alpha1.PendingAllocation) bool {
	return p.GetRepeats() > 0 && slices.ContainsFunc(d.Status.GetAllocated(), func(e *v1alpha1.AllocatedIP) bool {
		return e.GetTime().AsTime().After(p.GetLastCallTime().AsTime())
	})
}

// claimLate enters the marked addresses that a record's calls explain, and returns those of other regions.
func (d *decider) claimLate(pending *v1alpha1.PendingAllocation, marked []Address) (rest []Address) {
	var made []Address
	for _, a := range marked {
		switch {
		case a.Region != pending.GetRegion():
			rest = append(rest, a)
		case a.Provisional && slices.Contains(pending.GetExisting(), a.IP):
			d.doubt(a)
		default:
			made = append(made, a)
		}
	}
	unexplained := len(made) > int(pending.GetUnanswered()) || d.superseded(pending)
	for i, a := range made {
		if a.Provisional && (unexplained || (i > 0 && pending.GetRepeats() > 0 && d.lacking() <= 0)) {
			d.doubt(a)
			continue
		}
		Enter(d.out.Status, a, d.Now)
		d.late[pending]++
		pending.Unanswered--
	}
	return rest
}

// claimUnmarked presumes that the one address which appeared just after a call came of it.
func (d *decider) claimUnmarked(pending *v1alpha1.PendingAllocation) {
	if pending.GetUnanswered() <= 0 || d.unsettled(pending) {
		return
	}
	suspects := slices.DeleteFunc(d.unaccounted(), func(a Address) bool { return !Suspect(pending, a) })
	prompt := d.Settled.Before(pending.GetLastCallTime().AsTime().Add(unmarkedLife))
	if len(suspects) == 1 && prompt && d.lacking() > 0 && !d.superseded(pending) && !d.inDoubt(pending) {
		d.presume(suspects[0])
		pending.Unanswered--
		return
	}
	for _, a := range suspects {
		d.doubt(a)
	}
}

// inDoubt reports whether one of the ambiguous addresses may be what a record's calls made.
func (d *decider) inDoubt(pending *v1alpha1.PendingAllocation) bool {
	return slices.ContainsFunc(d.out.Status.GetAmbiguous(), func(e *v1alpha1.AmbiguousIP) bool { return Suspect(pending, d.Addresses[e.GetIp()]) })
}

// presume enters an address for use only. A lasting marker would make it pass for proven later.
func (d *decider) presume(a Address) {
	Enter(d.out.Status, a, d.Now)
	e := Allocated(d.out.Status, a.IP)
	e.Unmarked, e.Untagged, e.Presumed = false, true, true
}

func (d *decider) doubt(a Address) {
	d.out.Status.Ambiguous = append(d.out.Status.Ambiguous, &v1alpha1.AmbiguousIP{Ip: a.IP, InProject: a.Owner == d.Owner})
}

// reportDoubts reports whether there are any that keep the pool from allocating. An address without
// a marker does so only while its call is on record, as it may be a person's who has no reason to touch it.
func (d *decider) reportDoubts() bool {
	var inProject, unmarked []string
	for _, e := range d.out.Status.GetAmbiguous() {
		if e.GetInProject() {
			inProject = append(inProject, e.GetIp())
		} else if slices.ContainsFunc(d.out.Status.GetPendingAllocations(), func(p *v1alpha1.PendingAllocation) bool { return Suspect(p, d.Addresses[e.GetIp()]) }) {
			unmarked = append(unmarked, e.GetIp())
		}
	}
	switch {
	case d.Deleting:
	case len(inProject) > 0:
		d.problem(AmbiguousAllocation, "cannot tell whether Keelson allocated %s, in the pool's project: list what the pool may use in spec.ips, and move or release the rest",
			strings.Join(inProject, ", "))
	case len(unmarked) > 0:
		d.problem(AmbiguousAllocation, "cannot tell whether Keelson allocated %s, new since a call that got no answer: list what the pool may use in spec.ips, and release what nobody needs; the rest is passed over an hour after the call",
			strings.Join(unmarked, ", "))
	}
	return len(inProject)+len(unmarked) > 0
}
