package placement

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api/v1alpha1"
)

// The ledger is status.allocated: every address that Keelson allocated for the pool and that may
// still be billed. Only an address in it is ever released.

// Allocated returns the ledger's entry for an address, or nil.
func Allocated(status *v1alpha1.FloatingIPPoolStatus, ip string) *v1alpha1.AllocatedIP {
	if i := slices.IndexFunc(status.GetAllocated(), func(e *v1alpha1.AllocatedIP) bool { return e.GetIp() == ip }); i >= 0 {
		return status.GetAllocated()[i]
	}
	return nil
}

// Recognises reports whether an address is the one that a ledger's entry speaks of. A provider
// issues a released address again, under another ID, and a tenant's endpoint can answer with any.
// So without the marker it takes the same ID, and the same account or new credentials for its provider.
func Recognises(e *v1alpha1.AllocatedIP, a Address, owner string) bool {
	rotated := a.Provider == e.GetProvider() && a.Cloud == e.GetCloud() && a.Owner == ""
	return a.Owner == owner || (a.ID == e.GetId() && (a.Account == e.GetAccount() || rotated))
}

// Untagged returns the allocated addresses that a pool made again could not be sure to find.
func Untagged(status *v1alpha1.FloatingIPPoolStatus) (ips []string) {
	for _, e := range status.GetAllocated() {
		if e.GetUntagged() {
			ips = append(ips, e.GetIp())
		}
	}
	return ips
}

func (d *decider) updateLedger() {
	status := d.out.Status
	status.Allocated = slices.DeleteFunc(status.Allocated, func(e *v1alpha1.AllocatedIP) bool {
		a, found := d.Addresses[e.GetIp()]
		reissued := found && d.Gone[a.IP] && !Recognises(e, a, d.Owner)
		return reissued || d.Rivals[e.GetIp()] != ""
	})
	for _, e := range status.GetAllocated() {
		if a, found := d.Addresses[e.GetIp()]; found && Recognises(e, a, d.Owner) {
			// New credentials may be allowed the marker that the old ones were refused.
			e.Unmarked = e.GetUnmarked() || (e.GetUntagged() && !e.GetPresumed() && a.Account != e.GetAccount())
			e.Id, e.Provider, e.Region, e.Account, e.Cloud = a.ID, a.Provider, a.Region, a.Account, a.Cloud
		}
	}
	d.traceOrigins()
}

// usable reports whether an allocated address is where the spec wants its addresses.
func (d *decider) usable(a Address) bool {
	return !a.Elsewhere && !d.Rules.Apart(a.Region, d.Spec.GetRegion())
}

// lacking is how many addresses the pool has yet to get. A listed address counts even if it cannot
// be had, so that a mistyped one is not replaced by one that is billed.
func (d *decider) lacking() int {
	listed := Listed(d.Spec)
	have := len(listed)
	for _, e := range d.out.Status.GetAllocated() {
		if a, found := d.Addresses[e.GetIp()]; found && d.usable(a) && !slices.Contains(listed, a.IP) {
			have++
		}
	}
	return d.wanted() - have
}

func (d *decider) allocate() {
	doubts := d.reportDoubts()
	lacking := d.lacking()
	if lacking <= 0 {
		return
	}
	if d.AllocationFailed != "" {
		d.problem(ProviderError, "spec.desiredIPs: cannot allocate an address in %s: %s", d.Spec.GetRegion(), d.AllocationFailed)
		return
	}
	d.problem(Progressing, "%d of %d addresses have yet to be allocated", lacking, d.wanted())
	unsettled := slices.ContainsFunc(d.out.Status.GetPendingAllocations(), d.unsettled)
	// While a marker cannot be written, more addresses would only be more that cannot be used.
	stuck := slices.ContainsFunc(d.members, func(m *member) bool { return m.ledger.GetUnmarked() && d.Failed[m.IP] != "" })
	if d.Marks && !unsettled && !stuck && !doubts {
		for range lacking {
			d.step(Step{Verb: Allocate})
		}
	}
}

// flagDuplicates finds the addresses that a repeated call made needless. Which of two twins that is
// was decided by their rank: the attached one stays.
func (d *decider) flagDuplicates() {
	if d.Rules.Inferred {
		return
	}
	for pending, found := range d.late {
		spare := min(found, int(pending.GetRepeats()))
		for _, m := range slices.Backward(d.members) {
			recent := m.ledger != nil && !m.ledger.GetTime().AsTime().Before(pending.GetFirstCallTime().AsTime())
			if spare > 0 && recent && m.available && !m.enabled && m.was.GetState() != Disabled && m.idle() {
				m.ledger.Duplicate = true
				pending.Repeats--
				spare--
			}
		}
	}
	for _, m := range d.members {
		if m.ledger != nil && (m.enabled || (m.found && !m.idle())) {
			m.ledger.Duplicate = false
		}
	}
}

func (d *decider) release() {
	d.flagDuplicates()
	for _, m := range d.members {
		switch {
		case m.ledger == nil:
		case d.Gone[m.IP]:
			d.step(Step{Verb: Forget, IP: m.IP})
		case d.unwanted(m) && m.ledger.GetPresumed():
			m.note("it is not released, as Keelson cannot be sure that it allocated it: release it by hand")
		case d.unwanted(m):
			d.giveBack(m)
		case m.found && m.ledger.GetUnmarked():
			d.step(Step{Verb: Mark, IP: m.IP})
		}
	}
	if pending := d.out.Status.GetPendingAllocations(); d.Deleting && len(pending) > 0 && (!d.Marks || slices.ContainsFunc(pending, d.unsettled)) {
		d.problem(Progressing, "waiting to see whether an unanswered call allocated an address")
	}
}

// unwanted holds back while the pool lacks addresses, so that a mistyped region or provider costs none.
func (d *decider) unwanted(m *member) bool {
	if d.Deleting {
		return Releases(d.Spec)
	}
	replaced := d.lacking() <= 0 && !slices.ContainsFunc(d.members, func(o *member) bool { return o.listed && !o.available })
	return !m.enabled && !m.listed && (m.ledger.GetDuplicate() || (Releases(d.Spec) && replaced))
}

func (d *decider) giveBack(m *member) {
	switch {
	case !m.found:
		m.note("it cannot be released, as the provider %s no longer opens its account: restore the credentials, or set spec.deletionPolicy to Retain", m.ledger.GetProvider())
		d.problem(AddressNotFound, "%s: %s", m.IP, m.is.GetError())
	case m.foreign:
		d.reportForeign(m)
	case slices.Contains(d.out.Status.GetDnsAddresses(), m.IP) || slices.Contains(d.Served, m.IP):
		// A released address goes to a stranger, who must not get the name's traffic with it.
		m.note("it is released once the DNS name no longer points at it")
		d.problem(Progressing, "%s: %s", m.IP, m.is.GetError())
	default:
		d.problem(Progressing, "%s is being released", m.IP)
		switch {
		case m.busy():
		case m.Machine != "":
			d.step(Step{Verb: Detach, IP: m.IP, From: m.holder})
		default:
			d.step(Step{Verb: Release, IP: m.IP})
		}
	}
}

// Enter adds an address to the ledger.
func Enter(status *v1alpha1.FloatingIPPoolStatus, a Address, now time.Time) {
	Drop(status, a.IP)
	status.Allocated = append(status.Allocated, &v1alpha1.AllocatedIP{
		Ip: a.IP, Id: a.ID, Provider: a.Provider, Region: a.Region, Account: a.Account, Cloud: a.Cloud,
		Time: timestamppb.New(now), Unmarked: a.Provisional,
	})
}

// Drop takes an address out of the ledger.
func Drop(status *v1alpha1.FloatingIPPoolStatus, ip string) {
	status.Allocated = slices.DeleteFunc(status.Allocated, func(e *v1alpha1.AllocatedIP) bool { return e.GetIp() == ip })
}
