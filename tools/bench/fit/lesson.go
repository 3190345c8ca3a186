package main

import (
	"fmt"
	"math"
	"slices"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
	"keelson.dev/keelson/tools/bench/recommenderbench"
)

// moment is one whole hour of a series.
type moment struct {
	sizing.Observation
	known bool
	// future has the logarithms of what a forecast is judged by, highest first: the coming samples
	// of CPU, or the coming peak of memory.
	future   []float64
	forecast float64
}

// lesson is the part of one trace that is fitted to, for one resource.
type lesson struct {
	recommenderbench.Set
	resource sizing.Resource
	moments  [][]moment
	peers    []trace.Score
	peer     trace.Score
	// overPrice and unservedPrice are what VPA's amount of each risk costs, in VPA's reserves.
	overPrice, unservedPrice float64
}

// observer is the recommender that notes what the model would be shown.
type observer struct {
	*trace.Keelson
	resource sizing.Resource
	moments  []moment
}

func (o *observer) Request(r sizing.Resource) float64 {
	if r == o.resource {
		seen, known := sizing.Observe(&o.History, r)
		o.moments = append(o.moments, moment{Observation: seen, known: known})
	}
	return 0
}

func newLesson(set recommenderbench.Set, r sizing.Resource) (*lesson, error) {
	set.Series, _ = recommenderbench.Split(set.Series)
	set.Series = slices.DeleteFunc(set.Series, func(s trace.Series) bool { return s.Hours() == 0 })
	l := &lesson{Set: set, resource: r, peers: set.Scores(recommenderbench.NewVPA)[r], overPrice: 0.05, unservedPrice: 0.03}
	if l.peer = trace.Sum(l.peers); l.peer.Over == 0 {
		return nil, fmt.Errorf("%s: VPA is never short of %s after the warm-up, so there is no risk to match; use a longer trace", set.Name, r)
	}
	for _, s := range set.Series {
		o := &observer{Keelson: trace.New(sizing.Adaptive), resource: r}
		trace.Replay(s, o)
		rest := s.Samples
		for i := range o.moments {
			for rest[0].Time < s.Hour(i) {
				rest = rest[1:]
			}
			o.moments[i].future = future(rest, r, s.Hour(i)+aims[r].horizon)
		}
		l.moments = append(l.moments, o.moments)
	}
	return l, nil
}

func future(samples []trace.Sample, r sizing.Resource, until int64) (amounts []float64) {
	for _, s := range samples {
		if s.Time >= until {
			break
		} else if !math.IsNaN(s.Usage[r]) {
			amounts = append(amounts, s.Usage[r])
		}
	}
	if r == sizing.Memory && len(amounts) > 0 {
		amounts = []float64{slices.Max(amounts)}
	}
	for i := range amounts {
		amounts[i] = math.Log(max(amounts[i], 1e-6))
	}
	slices.Sort(amounts)
	slices.Reverse(amounts)
	return amounts
}

// overRate is how often the resource is short: by the sample for CPU, by the day for memory.
func (l *lesson) overRate(s trace.Score) float64 {
	if l.resource == sizing.Memory {
		return 24 * float64(s.OverrunDays) / float64(s.Hours)
	}
	return s.OverPercent() / 100
}

func (l *lesson) forecast(m *sizing.Model) {
	var pass sizing.Pass
	for _, moments := range l.moments {
		for i := range moments {
			moments[i].forecast = m.Forecast(&moments[i].Observation, &pass)
		}
	}
}

// outcome is a replay's result as multiples of VPA's, and of the changes that are allowed.
type outcome struct{ reserved, typical, over, unserved, changes float64 }

// replay follows the last forecasts with a band.
func (l *lesson) replay(band sizing.Band) outcome {
	var scores []trace.Score
	var requests []float64
	for n, moments := range l.moments {
		held, request := 0.0, 0.0
		requests = requests[:0]
		for i := range moments {
			if m := &moments[i]; m.known {
				held = band.Follow(&m.Observation, m.forecast, held)
				request = l.resource.Request(held, 0, l.resource.Floor())
			}
			requests = append(requests, request)
		}
		scores = append(scores, trace.Judge(l.Series[n], l.resource, requests, l.From))
	}
	total, allowed := trace.Sum(scores), aims[l.resource].changesPerDay
	if allowed == 0 {
		allowed = max(l.peer.ChangesPerDay(), 0.1)
	}
	return outcome{
		total.Reserved / l.peer.Reserved, recommenderbench.Typical(scores) / recommenderbench.Typical(l.peers),
		l.overRate(total) / l.overRate(l.peer), total.Unserved / l.peer.Unserved, total.ChangesPerDay() / allowed,
	}
}
