package main

import (
	"fmt"
	"math"
	"os"

	"keelson.dev/keelson/libs/sizing"
)

// aims are the terms of the fit. Risks and changes are aimed below what is allowed, to leave room
// for series that the fit has not seen.
var aims = [...]struct {
	// horizon is how many seconds ahead a forecast is judged.
	horizon int64
	// over and unserved are multiples of VPA's.
	over, unserved float64
	// changesPerDay is VPA's if 0.
	changesPerDay float64
	// typical is the weight of the typical series beside the total. Without it, small containers
	// would be padded to pay for the risk that is taken with large ones.
	typical float64
	// blur is the width, as a logarithm, over which being short is smoothed for the gradient.
	blur float64
	// calm is the Band's, which is set and not fitted.
	calm float64
}{
	sizing.CPU:    {horizon: 2 * 3600, over: 0.85, unserved: 0.85, changesPerDay: 4, typical: 0.1, blur: 0.03},
	sizing.Memory: {horizon: 24 * 3600, over: 0.9, unserved: 1.5, typical: 0.05, blur: 0.02, calm: 0.08},
}

const (
	rounds     = 30
	changesAim = 0.85
)

// fit takes turns at the network, the band and the prices.
func fit(lessons []*lesson, r sizing.Resource) sizing.Model {
	t := newTrainer(lessons)
	t.model.Band = sizing.Band{Up: [3]float64{-2.5, -1, 3}, Down: [3]float64{-1.5, -1, 3}, Pad: 0.1, Calm: aims[r].calm}
	for round := range rounds {
		left := 1 - float64(round)/rounds
		t.train(0.01 * left)
		for _, l := range lessons {
			l.forecast(&t.model)
		}
		tune(&t.model.Band, lessons, 0.1+0.3*left)
		for _, l := range lessons {
			o := l.replay(t.model.Band)
			l.overPrice = reprice(l.overPrice, o.over/aims[r].over, left, l.highestPrice())
			l.unservedPrice = reprice(l.unservedPrice, o.unserved/aims[r].unserved, left, l.highestPrice())
			if round%10 == 9 {
				fmt.Fprintf(os.Stderr, "%s, round %d, %s against VPA: %+.3v at the prices %.3f and %.3f\n", r, round+1, l.Name, o, l.overPrice, l.unservedPrice)
			}
		}
	}
	return t.model
}

// highestPrice keeps the fit from chasing a handful of overruns, which no model foresees.
func (l *lesson) highestPrice() float64 { return min(1, 0.004*float64(l.peer.OverrunDays)) }

func reprice(price, excess, left, highest float64) float64 {
	return min(max(price*math.Pow(min(max(excess, 0.5), 2), 0.2+left), 0.002), highest)
}

// tune tries a step each way in each of the band's numbers.
func tune(band *sizing.Band, lessons []*lesson, step float64) {
	cost := func() (sum float64) {
		busiest := 0.0
		for _, l := range lessons {
			o := l.replay(*band)
			busiest = max(busiest, o.changes)
			sum += o.reserved + aims[l.resource].typical*math.Log(o.typical) + l.overPrice*o.over + l.unservedPrice*o.unserved
		}
		// A narrower band pays only once the network has adapted to it, so the allowance is used up by force.
		return sum + 0.3*math.Abs(busiest-changesAim)
	}
	best := cost()
	for _, v := range []*float64{&band.Up[0], &band.Up[1], &band.Up[2], &band.Down[0], &band.Down[1], &band.Down[2], &band.Pad} {
		was := *v
		for _, move := range []float64{step, -step} {
			if *v = was + move; v == &band.Pad {
				*v = min(max(was+move/4, 0), 0.9)
			}
			if c := cost(); c < best {
				best = c
				break
			}
			*v = was
		}
	}
}
