// Package sizing turns a container's usage into the requests that it should have. It is pure: no
// clock, no I/O.
//
// A History keeps only maxima, so adding a sample twice, late or from two sources changes nothing.
// That is what lets a restarted service read its inputs again without a cursor.
package sizing

import (
	"math"
	"strconv"
)

// Resource is CPU, in cores, or Memory, in bytes.
type Resource int

// The resources.
const (
	CPU Resource = iota
	Memory
)

// Resources lists them all.
var Resources = [...]Resource{CPU, Memory}

// MiB is a mebibyte.
const MiB = 1 << 20

var facts = [...]struct {
	name                string
	grain, floor, limit float64
}{
	CPU:    {"cpu", 0.001, 0.025, 1e6},
	Memory: {"memory", MiB, 250 * MiB, 1 << 46},
}

// String returns the resource's name in Kubernetes.
func (r Resource) String() string { return facts[r].name }

// Floor is the least that a pod is advised by default. Its containers share it.
func (r Resource) Floor() float64 { return facts[r].floor }

// Limit is the largest amount that is taken as a sample: a million cores, or 64 TiB.
func (r Resource) Limit() float64 { return facts[r].limit }

// Plausible reports whether an amount can be a sample.
func (r Resource) Plausible(amount float64) bool { return amount >= 0 && amount <= facts[r].limit }

// RoundUp returns an amount in whole millicores or MiB, and at least one.
func (r Resource) RoundUp(amount float64) float64 {
	// The slack keeps an amount that is whole already from rising through a rounding error.
	grains := max(1, math.Ceil(amount/facts[r].grain-1e-6))
	if r == CPU {
		return grains / 1000
	}
	return grains * MiB
}

// Request returns what is asked for an estimate, given a buffer in percent and a floor.
func (r Resource) Request(estimate float64, buffer int, floor float64) float64 {
	return r.RoundUp(max(estimate*(1+float64(buffer)/100), floor))
}

// Format returns an amount as a Kubernetes quantity, such as 250m or 512Mi.
func (r Resource) Format(amount float64) string {
	whole := func(v float64) string { return strconv.FormatFloat(math.Round(v), 'f', 0, 64) }
	switch {
	case r == CPU:
		return whole(amount*1000) + "m"
	case math.Mod(amount, MiB) == 0:
		return whole(amount/MiB) + "Mi"
	}
	return whole(amount)
}
