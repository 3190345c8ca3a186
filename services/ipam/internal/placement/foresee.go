package placement

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// Foresee returns the steps that Decide would take if each succeeded and every wait were over, and
// the decision that would be left. Addresses yet to be allocated appear as "(new address N)".
func Foresee(w World) ([]Step, Decision) {
	w.Spec = proto.CloneOf(w.Spec)
	w.Spec.AssignmentCoolOffSeconds, w.Spec.FailoverGraceSeconds = 0, 0
	w.Addresses, w.Served, w.Settled = maps.Collect(maps.All(w.Addresses)), nil, w.Now
	w.Occupants = maps.Collect(maps.All(w.Occupants))
	var steps []Step
	for made := 0; ; {
		d := Decide(w)
		if len(d.Steps) == 0 {
			return steps, d
		}
		w.Status, steps = d.Status, append(steps, d.Steps...)
		for _, s := range d.Steps {
			switch a := w.Addresses[s.IP]; s.Verb {
			case Allocate:
				made++
				a.IP, a.Region = fmt.Sprintf("(new address %d)", made), w.Spec.GetRegion()
				w.Addresses[a.IP] = a
				Enter(w.Status, a, w.Now)
			case Mark:
				Allocated(w.Status, s.IP).Unmarked = false
			case Assign, Detach:
				w.attach(a, s.To.Machine)
			case Release, Forget:
				delete(w.Addresses, s.IP)
				Drop(w.Status, s.IP)
			}
		}
	}
}

func (w *World) attach(a Address, to cloud.Machine) {
	w.Occupants[a.Machine] = slices.DeleteFunc(slices.Clone(w.Occupants[a.Machine]), func(ip string) bool { return ip == a.IP })
	a.Machine = to
	w.Addresses[a.IP] = a
}
