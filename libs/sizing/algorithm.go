package sizing

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

// Algorithm is a way from a History to an estimate.
type Algorithm string

// The algorithms.
const (
	// Percentile covers a week: its peak of memory, and a high percentile of CPU.
	Percentile Algorithm = "percentile"
	// Adaptive follows usage more closely, for workloads that are resized whenever it changes.
	Adaptive Algorithm = "adaptive"
)

// Algorithms lists them all, the default first.
var Algorithms = []Algorithm{Percentile, Adaptive}

// Buffer returns the percentage that is added to an estimate unless a policy gives another.
// Adaptive's estimates have their margin in them.
func (a Algorithm) Buffer(r Resource) int {
	if a == Adaptive {
		return 0
	}
	return [...]int{CPU: 10, Memory: 8}[r]
}

// Estimator is an algorithm with its settings. The zero value is Percentile with its defaults.
type Estimator struct {
	Algorithm Algorithm
	// CPUPercentile is Percentile's; 95 if 0.
	CPUPercentile float64
	// HalfLife, if set, makes Percentile weigh a sample of CPU that is this much older half as much.
	HalfLife time.Duration
}

// Estimate is what a container needs, before buffers and bounds.
type Estimate struct {
	// Amount is 0 if there is no sample to go by.
	Amount float64
	// Why completes the phrase "the amount is".
	Why string
}

// Estimate returns what is needed in the hour after the newest sample. Held is the estimate in
// force, which is zero at first.
func (e Estimator) Estimate(h *History, r Resource, held Estimate) Estimate {
	var buffer [weekHours * perHour]code
	w := h.window(r, buffer[:])
	switch {
	case w == nil:
		return Estimate{}
	case e.Algorithm == Adaptive:
		return fitted()[r].estimate(observe(w, r), held)
	case r == Memory:
		return Estimate{w.last(weekHours).peak(), "the peak of the last week"}
	}
	p, decay := cmp.Or(e.CPUPercentile, 95), 1.0
	if e.HalfLife > 0 {
		decay = math.Exp2(-Step / e.HalfLife.Seconds())
	}
	// The day's own percentile keeps a new daily burst from being drowned by six quiet days.
	amount, span := w.decayedQuantile(p/100, decay), "week"
	if day := w.last(25 * perHour).quantile(p / 100); day > amount {
		amount, span = day, "day"
	}
	return Estimate{amount, fmt.Sprintf("percentile %g of the last %s", p, span)}
}
