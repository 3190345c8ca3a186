package trace

import (
	"math"

	"keelson.dev/keelson/libs/sizing"
)

// Score says how well requests fitted the usage of one resource. Scores of series add up.
type Score struct {
	// Reserved and Used are the sums over the series of their means in time.
	Reserved, Used float64
	// Demand is the sum of all samples, and Unserved that of their parts above the request.
	Demand, Unserved float64
	Samples, Over    int
	// OverrunDays counts the days of a series with a sample over the request.
	OverrunDays    int
	Hours, Changes int
}

// Start returns the time of the first sample of any series.
func Start(all []Series) int64 {
	start := int64(math.MaxInt64)
	for _, s := range all {
		start = min(start, s.Samples[0].Time)
	}
	return start
}

// Judge scores a series' requests from a Unix time on, at which days begin too.
func Judge(s Series, r sizing.Resource, requests []float64, from int64) (score Score) {
	for i, request := range requests {
		if s.Hour(i) < from || request == 0 {
			continue
		}
		if score.Hours > 0 && request != requests[i-1] {
			score.Changes++
		}
		score.Hours++
		score.Reserved += request
	}
	first, overrun := s.Hour(0), int64(-1)
	for i := range s.Samples {
		at, used := s.Samples[i].Time, s.Samples[i].Usage[r]
		if at < max(from, first) || math.IsNaN(used) {
			continue
		}
		request := requests[(at-first)/hour]
		if request == 0 {
			continue
		}
		score.Samples++
		score.Demand += used
		if used > request {
			score.Over++
			score.Unserved += used - request
			if today := (at - from) / day; today != overrun {
				overrun = today
				score.OverrunDays++
			}
		}
	}
	score.Reserved /= float64(max(score.Hours, 1))
	score.Used = score.Demand / float64(max(score.Samples, 1))
	return score
}

// Sum adds scores up.
func Sum(scores []Score) (t Score) {
	for _, s := range scores {
		t = Score{
			t.Reserved + s.Reserved, t.Used + s.Used, t.Demand + s.Demand, t.Unserved + s.Unserved, t.Samples + s.Samples,
			t.Over + s.Over, t.OverrunDays + s.OverrunDays, t.Hours + s.Hours, t.Changes + s.Changes,
		}
	}
	return t
}

// OverPercent returns the share of the samples that were above the request.
func (s Score) OverPercent() float64 { return 100 * float64(s.Over) / float64(max(s.Samples, 1)) }

// UnservedPercent returns the share of the demand that was above the request.
func (s Score) UnservedPercent() float64 { return 100 * s.Unserved / max(s.Demand, 1e-9) }

// ChangesPerDay returns how often the request of one series changed.
func (s Score) ChangesPerDay() float64 { return 24 * float64(s.Changes) / float64(max(s.Hours, 1)) }
