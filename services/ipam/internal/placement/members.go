package placement

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// member is an address that the pool lists or has allocated.
type member struct {
	Address
	listed bool
	ledger *v1alpha1.AllocatedIP
	// found says that an account has it; available, that the pool can use it; enabled, that it does.
	found, available, enabled bool
	// published says that the DNS name had it before this decision.
	published bool
	// holder is the machine that has it. It is foreign if it never was a node and the spec does not allow taking from such.
	holder  Node
	foreign bool
	// bound says that a node has been chosen for it, or that it is waiting to be given one.
	bound bool
	// was and is are its status before and after.
	was, is *v1alpha1.IPStatus
}

func (m *member) note(format string, args ...any) { m.is.Error = fmt.Sprintf(format, args...) }

// busy reports whether an action on the address is under way.
func (m *member) busy() bool { return m.Locked || m.is.GetMove() != nil }

func (m *member) idle() bool { return m.Machine == "" && !m.busy() && !m.published }

// Target returns the machine on which a status puts an address: the one it is on, or is going to.
func Target(s *v1alpha1.IPStatus) cloud.Machine {
	machine, _ := cloud.Locate(s.GetProviderId())
	return machine
}

// Arrived reports whether an address is where its move was to take it.
func Arrived(s *v1alpha1.IPStatus, a cloud.Address) bool { return a.Machine == Target(s) && !a.Locked }

func (d *decider) gatherMembers() {
	status, byIP := d.out.Status, map[string]*member{}
	add := func(ip string) *member {
		if byIP[ip] == nil {
			m := &member{was: status.GetIps()[ip], is: &v1alpha1.IPStatus{}, published: slices.Contains(status.GetDnsAddresses(), ip)}
			m.Address, m.found = d.Addresses[ip]
			m.IP, byIP[ip] = ip, m
			d.members = append(d.members, m)
		}
		return byIP[ip]
	}
	for _, ip := range Listed(d.Spec) {
		add(ip).listed = true
	}
	for _, e := range status.GetAllocated() {
		if m := add(e.GetIp()); !m.found || Recognises(e, m.Address, d.Owner) {
			m.ledger = e
		}
	}
	status.Ips = make(map[string]*v1alpha1.IPStatus, len(d.members))
	for _, m := range d.members {
		status.Ips[m.IP] = m.is
		if d.Rivals[m.IP] != "" || !m.found {
			m.Address, m.found, m.is.Unavailable = Address{Address: cloud.Address{IP: m.IP}}, false, true
			continue
		}
		m.is.Unavailable = m.Elsewhere
		m.available = !m.Elsewhere && (m.listed || d.usable(m.Address))
		d.locate(m)
	}
}

// locate finds out who has an address, and ends its move if it has arrived.
func (d *decider) locate(m *member) {
	if m.Machine != "" {
		m.holder = d.holder(m)
		m.foreign = m.holder.Name == "" && !d.Spec.GetTakeFromForeignMachines() && !slices.Contains(d.Status.GetKnownMachines(), string(m.Machine))
	}
	m.is.NodeName, m.is.ProviderId = m.holder.Name, m.holder.ProviderID
	switch {
	case m.was.GetMove() == nil:
	case Arrived(m.was, m.Address.Address):
		d.out.Status.LastAssignmentTime = timestamppb.New(d.Now)
	default:
		m.is.NodeName, m.is.ProviderId, m.is.Move = m.was.GetNodeName(), m.was.GetProviderId(), m.was.GetMove()
	}
}

// holder remembers a node that has been deleted, whose machine still counts as ours.
func (d *decider) holder(m *member) Node {
	if n, ok := d.byMachine[m.Machine]; ok {
		return n
	}
	for _, n := range []Node{
		{Name: m.was.GetNodeName(), ProviderID: m.was.GetProviderId()},
		{Name: m.was.GetMove().GetFromNodeName(), ProviderID: m.was.GetMove().GetFromProviderId()},
	} {
		if n.Machine, _ = cloud.Locate(n.ProviderID); n.Machine == m.Machine {
			return n
		}
	}
	return Node{ProviderID: string(m.Machine), Machine: m.Machine}
}

// formerMachines is how many machines are remembered beside those that match.
const formerMachines = 64

// rememberMachines lists every machine that an address can be sent to, so that no write need come
// between a node's failure and the call. The last to have stopped matching come just before them.
func (d *decider) rememberMachines() {
	if d.Deleting {
		return
	}
	var matching []string
	for machine, n := range d.byMachine {
		if n.Matches && d.Rules.Machines.MatchString(string(machine)) {
			matching = append(matching, string(machine))
		}
	}
	slices.Sort(matching)
	former := slices.DeleteFunc(d.out.Status.KnownMachines, func(m string) bool { return d.byMachine[cloud.Machine(m)].Matches })
	d.out.Status.KnownMachines = append(former[max(0, len(former)-formerMachines):], matching...)
}

// chooseEnabled keeps the addresses in use whose loss would be felt most, and leaves the members in
// that order. One that was disabled stays so while there are enough others, so the choice is stable.
func (d *decider) chooseEnabled() {
	serving := func(m *member) bool { return m.holder.Matches || m.busy() }
	inUse := func(m *member) bool { return m.published || m.Machine != "" || m.was.GetStrandedSince() != nil }
	slices.SortStableFunc(d.members, func(a, b *member) int {
		return cmp.Or(before(a.available, b.available), before(a.was.GetState() != Disabled, b.was.GetState() != Disabled),
			before(!a.foreign, !b.foreign), before(serving(a), serving(b)), before(inUse(a), inUse(b)),
			before(a.was.GetState() == Active, b.was.GetState() == Active))
	})
	room := d.wanted()
	for _, m := range d.members {
		if m.enabled = room > 0 && (m.available || m.listed); m.enabled {
			room--
		}
	}
}

// describeUnused gives the state of an address that is not to be on a node.
func (d *decider) describeUnused(m *member) {
	m.is.State = Disabled
	// An allocated address may stand in for a listed one, which must not hide that it is missing.
	missed := m.listed && !m.available && (m.enabled || d.wanted() >= len(d.Spec.GetIps()))
	switch rival := d.Rivals[m.IP]; {
	case missed && rival != "":
		m.is.State = Error
		m.note("%s has this address: remove it from one of the two", rival)
		d.problem(AddressConflict, "spec.ips: %s: %s", m.IP, m.is.GetError())
	case missed:
		m.is.State = Error
		m.note("the provider %s has no such floating address: correct spec.ips, spec.provider or spec.region", d.Spec.GetProvider())
		d.problem(AddressNotFound, "spec.ips: %s: %s", m.IP, m.is.GetError())
	case m.ledger != nil && !m.found:
		m.note("the provider %s no longer opens the account in which it was allocated, where it may still be billed", m.ledger.GetProvider())
	case m.ledger != nil && !m.available:
		m.note("it is in %s at the provider %s, where the pool no longer is, and may still be billed", m.ledger.GetRegion(), m.ledger.GetProvider())
	}
}

func (d *decider) reportForeign(m *member) {
	m.note("it is attached to %s, which never was a node of this cluster: detach it, or set spec.takeFromForeignMachines", m.Machine)
	d.problem(ForeignMachine, "%s: %s", m.IP, m.is.GetError())
}
