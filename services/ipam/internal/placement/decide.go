package placement

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// decider is one run of Decide.
type decider struct {
	World
	out Decision

	byMachine map[cloud.Machine]Node
	members   []*member
	// late counts the addresses just found that unanswered calls made, by the calls' record.
	late map[*v1alpha1.PendingAllocation]int
}

// Decide returns the next steps for a pool, and its status without them.
func Decide(w World) Decision {
	d := &decider{World: w, byMachine: map[cloud.Machine]Node{}, late: map[*v1alpha1.PendingAllocation]int{}}
	if d.out.Status = proto.CloneOf(w.Status); w.Status == nil {
		d.out.Status = &v1alpha1.FloatingIPPoolStatus{}
	}
	d.Nodes = slices.SortedFunc(slices.Values(w.Nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, n := range d.Nodes {
		// A machine that joined again under a new name has two Nodes for a while.
		if old, twice := d.byMachine[n.Machine]; n.Machine != "" && (!twice || (n.Matches && !old.Matches)) {
			d.byMachine[n.Machine] = n
		}
	}

	d.updateLedger()
	d.gatherMembers()
	d.rememberMachines()
	d.chooseEnabled()
	d.place()
	d.publish()
	d.release()
	d.allocate()
	d.summarise()
	slices.SortStableFunc(d.out.Steps, func(a, b Step) int { return before(a.Urgent, b.Urgent) })
	return d.out
}

// wanted is how many addresses the pool keeps in use.
func (d *decider) wanted() int {
	if d.Deleting {
		return 0
	}
	return cmp.Or(int(d.Spec.GetDesiredIps()), len(d.Spec.GetIps()))
}

// step adds a step, unless its address has just failed.
func (d *decider) step(s Step) {
	if d.Failed[s.IP] == "" {
		d.out.Steps = append(d.out.Steps, s)
	}
}

// problem keeps the first of the gravest.
func (d *decider) problem(reason, format string, args ...any) {
	if slices.Index(gravity, reason) < slices.Index(gravity, d.out.Problem.Reason) {
		d.out.Problem = Problem{reason, fmt.Sprintf(format, args...)}
	}
}

// until reports whether a time is still to come, and has the pool decided again then.
func (d *decider) until(t time.Time) bool {
	if !d.Now.Before(t) {
		return false
	}
	if d.out.Due.IsZero() || t.Before(d.out.Due) {
		d.out.Due = t
	}
	return true
}

// before orders true ahead of false.
func before(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
