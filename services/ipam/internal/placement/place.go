package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// spare is a matching node without an address that the pool has in use.
type spare struct {
	Node
	// blocker is the pool's disabled address that must leave first.
	blocker *member
	// obstacle says why the node cannot be given an address now.
	obstacle string
	// failed is the node's place among those that an assignment failed on, the latest last; or -1.
	failed int
}

// place moves no address that is on a matching node, except the second of two on one.
func (d *decider) place() {
	held, zones := map[cloud.Machine]bool{}, map[string]int{}
	hold := func(machine cloud.Machine) {
		held[machine] = true
		zones[d.byMachine[machine].Zone]++
	}
	var stranded, doubled []*member
	for _, m := range d.members {
		switch {
		case m.is.GetMove() != nil:
			hold(Target(m.is))
			d.strand(m, InProgress)
			d.problem(Progressing, "%s is moving to %s", m.IP, m.is.GetNodeName())
		case !m.enabled || !m.available:
			d.describeUnused(m)
		case m.holder.Matches && held[m.Machine]:
			m.is.State, doubled = Active, append(doubled, m)
		case m.holder.Matches:
			m.is.State = Active
			hold(m.Machine)
		case m.Locked:
			d.strand(m, InProgress)
			d.problem(Progressing, "%s has an action pending at the provider", m.IP)
		case m.foreign:
			m.is.State = Error
			d.reportForeign(m)
		case m.Machine != "":
			d.strand(m, NoMatch)
			stranded = append(stranded, m)
		default:
			d.strand(m, Unassigned)
			stranded = append(stranded, m)
		}
	}
	// When nodes are scarce, an address that was in service gets one first, and the longest out of it before the others.
	slices.SortStableFunc(stranded, func(a, b *member) int {
		x, y := a.is.GetStrandedSince(), b.is.GetStrandedSince()
		return cmp.Or(before(a.published, b.published), before(x != nil, y != nil), x.AsTime().Compare(y.AsTime()))
	})

	spares := d.spares(held)
	for _, m := range slices.Concat(stranded, doubled) {
		i := d.pick(m, spares, zones)
		switch {
		case i >= 0:
			hold(spares[i].Machine)
			d.send(m, spares[i])
			spares = slices.Delete(spares, i, i+1)
		case m.is.GetState() != Active:
			d.reportNoNode(m, spares)
		}
	}
	if len(stranded) == 0 && !d.moving() {
		d.out.Status.NodeErrors = nil
	}
}

func (d *decider) strand(m *member, state string) {
	m.is.State, m.is.FailedMoves, m.is.StrandedSince = state, m.was.GetFailedMoves(), m.was.GetStrandedSince()
	if wasInService := m.was.GetState() == Active || m.holder.Name != ""; m.is.StrandedSince == nil && wasInService {
		m.is.StrandedSince = timestamppb.New(d.Now)
	}
}

func (d *decider) moving() bool {
	return slices.ContainsFunc(d.members, func(m *member) bool { return m.is.GetMove() != nil })
}

// spares also fills in the status's lists of nodes.
func (d *decider) spares(held map[cloud.Machine]bool) []spare {
	status := d.out.Status
	status.AssignableNodes = nil
	var spares []spare
	for _, n := range d.Nodes {
		if !n.Matches || held[n.Machine] || d.byMachine[n.Machine].Name != n.Name || !d.Rules.Machines.MatchString(string(n.Machine)) {
			continue
		}
		s := spare{Node: n, obstacle: d.Refused[n.Name], failed: slices.Index(status.GetNodeErrors(), n.Name)}
		if d.Rules.Exclusive {
			d.findObstacle(&s)
		}
		if spares = append(spares, s); !d.Rules.Apart(n.Region, d.Spec.GetRegion()) {
			status.AssignableNodes = append(status.AssignableNodes, n.Name)
		}
	}
	status.NodeErrors = slices.DeleteFunc(status.NodeErrors, func(name string) bool {
		return !slices.ContainsFunc(d.Nodes, func(n Node) bool { return n.Name == name && n.Matches })
	})
	return spares
}

func (d *decider) findObstacle(s *spare) {
	for _, ip := range slices.SortedFunc(slices.Values(d.Occupants[s.Machine]), compareIPs) {
		i := slices.IndexFunc(d.members, func(m *member) bool { return m.IP == ip && m.found })
		switch {
		case i < 0:
			s.obstacle = cmp.Or(s.obstacle, "it has "+ip+", which is not this pool's")
		case d.members[i].Machine == s.Machine:
			s.blocker = d.members[i]
		}
	}
}

// pick returns the best spare for an address, or -1. Nodes that failed take turns, behind all others.
func (d *decider) pick(m *member, spares []spare, zones map[string]int) int {
	best := -1
	for i, s := range spares {
		if s.obstacle != "" || d.Rules.Apart(m.Region, s.Region) {
			continue
		}
		if best < 0 {
			best = i
		}
		b := spares[best]
		if cmp.Or(cmp.Compare(s.failed, b.failed), before(s.blocker == nil, b.blocker == nil),
			before(s.Region != "", b.Region != ""), cmp.Compare(zones[s.Zone], zones[b.Zone])) < 0 {
			best = i
		}
	}
	return best
}

// send takes the next step that gets an address to its node, if it is time for one.
func (d *decider) send(m *member, to spare) {
	m.bound = true
	since, last := m.is.GetStrandedSince(), d.out.Status.GetLastAssignmentTime()
	coolOff := seconds(d.Spec.GetAssignmentCoolOffSeconds())
	underWay := func(s Step) bool { return s.Verb == Assign }
	switch {
	case d.inGrace(m):
		d.problem(Progressing, "%s stays on %s, which does not match, for spec.failoverGraceSeconds", m.IP, m.holder.Name)
	case coolOff > 0 && (d.moving() || slices.ContainsFunc(d.out.Steps, underWay) || (last != nil && d.until(last.AsTime().Add(coolOff)))):
		d.problem(Progressing, "%s waits for spec.assignmentCoolOffSeconds to pass", m.IP)
	default:
		d.problem(Progressing, "%s is about to move to %s", m.IP, to.Name)
		switch {
		case (m.ledger.GetUnmarked() && !m.ledger.GetUntagged()) || m.Locked || (to.blocker != nil && to.blocker.busy()):
		case to.blocker == nil:
			d.step(Step{Verb: Assign, IP: m.IP, From: m.holder, To: to.Node, Urgent: since != nil})
		default:
			d.step(Step{Verb: Detach, IP: to.blocker.IP, From: to.Node, Urgent: since != nil})
		}
	}
}

func (d *decider) inGrace(m *member) bool {
	since := m.is.GetStrandedSince()
	return since != nil && m.holder.Name != "" && d.until(since.AsTime().Add(seconds(d.Spec.GetFailoverGraceSeconds())))
}

// reportNoNode explains an address that has nowhere to go. That is the provider's doing if it refused a node.
func (d *decider) reportNoNode(m *member, spares []spare) {
	const shown = 3
	var causes []string
	for _, s := range spares {
		switch {
		case d.Rules.Apart(m.Region, s.Region):
			causes = append(causes, fmt.Sprintf("%s: it is in %s, not %s", s.Name, s.Region, m.Region))
		case d.Refused[s.Name] != "":
			m.is.State, m.bound = Error, true
			m.note("%s", s.obstacle)
			d.problem(ProviderError, "%s: %s", m.IP, s.obstacle)
			return
		default:
			causes = append(causes, s.Name+": "+s.obstacle)
		}
	}
	for _, n := range d.Nodes {
		if n.Matches && !d.Rules.Machines.MatchString(string(n.Machine)) {
			causes = append(causes, fmt.Sprintf("%s: its providerID %.100q is not a machine of the provider %s", n.Name, n.ProviderID, d.Spec.GetProvider()))
		}
	}
	detail := ""
	if len(causes) > 0 {
		detail = " (" + strings.Join(causes[:min(len(causes), shown)], "; ") + ")"
	}
	d.problem(NotEnoughNodes, "no matching node is free for %s%s: add a node, widen spec.match or lower spec.desiredIPs", m.IP, detail)
}
