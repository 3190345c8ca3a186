package sizing

import (
	"math"
	"slices"
)

// The sizes of what the adaptive model is shown.
const (
	Levels = 12
	Inputs = 2*Levels + 1
)

// Observation is all that Adaptive knows of a History. It is exported for the fitting command.
type Observation struct {
	// Levels are the logarithms of statistics of several windows. The forecast is a blend of them.
	Levels [Levels]float64
	// Inputs are how far each level is from the first, on a fine and a coarse scale, and Size.
	// All are bounded, so usage unlike any that the model was fitted to cannot throw it far.
	Inputs [Inputs]float64
	// Size runs from -1 for a container at the floor to 1 for a very large one.
	Size float64
	// Unrest runs from 0, where all levels are equal, towards 1.
	Unrest float64
	// Least is what the estimate must cover whatever the model says.
	Least float64
}

// Observe returns what Adaptive would see, if there is a sample.
func Observe(h *History, r Resource) (Observation, bool) {
	if w := h.window(r, nil); w != nil {
		return observe(w, r), true
	}
	return Observation{}, false
}

func observe(w window, r Resource) (o Observation) {
	var levels [Levels]float64
	if r == CPU {
		levels, o.Least = cpuLevels(w)
	} else {
		levels, o.Least = memoryLevels(w)
	}
	for i, level := range levels {
		if level == 0 {
			level = levels[0]
		}
		o.Levels[i] = math.Log(max(level, facts[r].grain))
		gap := o.Levels[i] - o.Levels[0]
		o.Inputs[2*i], o.Inputs[2*i+1] = gap/(math.Abs(gap)+0.1), gap/(math.Abs(gap)+1)
	}
	o.Size = min(max((o.Levels[0]-math.Log(r.Floor()))/3-1, -1), 1)
	o.Inputs[Inputs-1] = o.Size
	spread := slices.Max(o.Levels[:]) - slices.Min(o.Levels[:])
	o.Unrest = spread / (spread + 1)
	return o
}

// cpuLevels must cover a burst that came at this time on both of the last two days.
func cpuLevels(w window) (levels [Levels]float64, least float64) {
	const day = 24 * perHour
	today := w.last(day)
	daily := min(w.around(day, perHour, 2*perHour).sustained(), w.around(2*day, perHour, 2*perHour).sustained())
	return [...]float64{
		today.quantile(0.95), today.quantile(0.5), today.peak(),
		w.last(2).peak(), w.last(perHour).quantile(0.5), w.last(perHour).peak(), w.last(4 * perHour).quantile(0.9),
		w.quantile(0.9), w.quantile(0.99),
		w.around(day, 0, 2*perHour).quantile(0.9), w.around(2*day, 0, 2*perHour).quantile(0.9), w.around(7*day, 0, 2*perHour).quantile(0.9),
	}, 1.05 * daily
}

// memoryLevels must cover what is in use, with room to grow until the next hour, and a peak that
// came at this time in both of the last two weeks.
func memoryLevels(w window) (levels [Levels]float64, least float64) {
	const day, week = 24, 7 * 24
	weekly := min(w.around(week, 2, 4).peak(), w.around(2*week, 2, 4).peak())
	var days [7]code
	for i := range days {
		if peak := w.around(i*day, day, 0).peak(); peak > 0 {
			days[i] = encode(peak)
		}
	}
	return [...]float64{
		w.last(3 * day).peak(), w.last(day).peak(), w.last(6).peak(), w.last(1).peak(), w.last(weekHours).peak(), w.peak(),
		w.last(day).quantile(0.5), w.last(week).quantile(0.9), window(days[:]).quantile(0.5), window(days[:]).quantile(0.8),
		w.around(week, 0, day).peak(), w.around(day, day, 0).peak(),
	}, max(1.04*w.last(1).peak(), 1.02*weekly)
}
