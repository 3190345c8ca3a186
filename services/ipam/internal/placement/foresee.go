package placement

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/services/ipam/internal/cloud"
)

// Foresee returns the steps that Decide would take if each succeeded and every wait were over, and
// the decision that would be left. Addresses yet to be allocated get stand-ins; see Spell.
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
		w.Status = d.Status
		for _, s := range d.Steps {
			switch a := w.Addresses[s.IP]; s.Verb {
			case Allocate:
				made++
				a.IP, a.Region = fmt.Sprintf("0.0.%d.%d", made>>8, made&0xff), w.Spec.GetRegion()
				w.Addresses[a.IP], s.IP = a, a.IP
				Enter(w.Status, a, w.Now)
			case Mark:
				Allocated(w.Status, s.IP).Unmarked = false
			case Assign, Detach:
				w.attach(a, s.To.Machine)
			case Release, Forget:
				delete(w.Addresses, s.IP)
				Drop(w.Status, s.IP)
			}
			steps = append(steps, s)
		}
	}
}

// No provider hands out an address of 0.0.0.0/16, and yet the plan of a DNS record accepts one.
var standIn = regexp.MustCompile(`\b0\.0\.\d+\.\d+\b`)

// Spell replaces Foresee's stand-ins in a text with "<new-1>", "<new-2>" and so on.
func Spell(text string) string {
	return standIn.ReplaceAllStringFunc(text, func(ip string) string {
		addr, _ := netip.ParseAddr(ip)
		b := addr.As16()
		return fmt.Sprintf("<new-%d>", int(b[14])<<8|int(b[15]))
	})
}

func (w *World) attach(a Address, to cloud.Machine) {
	w.Occupants[a.Machine] = slices.DeleteFunc(slices.Clone(w.Occupants[a.Machine]), func(ip string) bool { return ip == a.IP })
	a.Machine = to
	w.Addresses[a.IP] = a
}
