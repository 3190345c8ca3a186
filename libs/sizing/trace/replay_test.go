package trace

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"keelson.dev/keelson/libs/sizing"
)

const gib = 1 << 30

func series(days int64, usage func(at int64) (cores, bytes float64)) (s Series) {
	for at := int64(0); at < days*day; at += sizing.Step {
		cores, bytes := usage(at)
		s.Samples = append(s.Samples, Sample{at, [2]float64{cores, bytes}})
	}
	return s
}

func TestRecurringPeaksAreCovered(t *testing.T) {
	shapes := map[string]struct {
		resource       sizing.Resource
		period, length int64
	}{"weekly memory peak": {sizing.Memory, 7 * day, hour}, "daily CPU burst": {sizing.CPU, day, 2 * hour}}
	for algorithm, covered := range map[sizing.Algorithm]int64{sizing.Percentile: 2, sizing.Adaptive: 3} {
		for name, shape := range shapes {
			for _, first := range []int64{3 * hour, 8*day + 9*hour, 8*day + 23*hour + 35*60} {
				for _, scale := range []float64{0.25, 8} {
					s := series(first/day+3*shape.period/day+2, func(at int64) (float64, float64) {
						noisy := scale * (1 + 0.01*float64(at/sizing.Step*7%5))
						if at >= first && (at-first)%shape.period < shape.length {
							return 4 * noisy, 4 * gib * noisy
						}
						return 0.1 * noisy, gib * noisy
					})
					requests := Replay(s, New(algorithm))[shape.resource]
					from := first + (covered-1)*shape.period
					if score := Judge(s, shape.resource, requests, from); score.Over > 0 || score.Samples == 0 {
						t.Errorf("%s, %s from %ds at scale %g: %d of %d samples are over", algorithm, name, first, scale, score.Over, score.Samples)
					}
				}
			}
		}
	}
}

func TestPercentileCarriesCPUOverAWeekend(t *testing.T) {
	s := series(8, func(at int64) (float64, float64) {
		if d := at / day; d == 5 || d == 6 {
			return 0.1, gib
		}
		return 2, gib
	})
	if monday := Replay(s, New(sizing.Percentile))[sizing.CPU][7*24-1]; monday != 2.2 {
		t.Errorf("Monday begins with %g cores, want 2.2", monday)
	}
}

func TestAHalfLifeLetsPercentileForgetSooner(t *testing.T) {
	s := series(7, func(at int64) (float64, float64) {
		if at < 3*day {
			return 4, gib
		}
		return 1, gib
	})
	for halfLife, want := range map[time.Duration]float64{0: 4.4, 12 * time.Hour: 1.1} {
		k := &Keelson{Estimator: sizing.Estimator{HalfLife: halfLife}}
		if Replay(s, k); k.Request(sizing.CPU) != want {
			t.Errorf("with a half-life of %s: %g cores, want %g", halfLife, k.Request(sizing.CPU), want)
		}
	}
}

func TestARequestDependsOnEarlierSamplesOnly(t *testing.T) {
	for _, algorithm := range sizing.Algorithms {
		calm := Replay(series(3, func(int64) (float64, float64) { return 1, gib }), New(algorithm))
		jump := Replay(series(3, func(at int64) (float64, float64) { return float64(1 + at/(2*day)*9), float64(1+at/(2*day)*9) * gib }), New(algorithm))
		for _, r := range sizing.Resources {
			if !slices.Equal(calm[r][:48], jump[r][:48]) || jump[r][51] <= calm[r][51] {
				t.Errorf("%s, %s: around the jump %v, without it %v", algorithm, r, jump[r][46:52], calm[r][46:52])
			}
		}
	}
}

func TestIdleContainersGetTheFloor(t *testing.T) {
	for _, algorithm := range sizing.Algorithms {
		k := New(algorithm)
		Replay(series(2, func(int64) (float64, float64) { return 0, 0 }), k)
		if got := fmt.Sprint(sizing.CPU.Format(k.Request(sizing.CPU)), " ", sizing.Memory.Format(k.Request(sizing.Memory))); got != "25m 250Mi" {
			t.Errorf("%s advises %s", algorithm, got)
		}
	}
}

func TestJudge(t *testing.T) {
	s := Series{Samples: []Sample{{0, [2]float64{9}}, {hour, [2]float64{1}}, {2 * hour, [2]float64{5}}, {2*hour + 300, [2]float64{6}}}}
	want := Score{Reserved: 3, Used: 4, Demand: 12, Unserved: 3, Samples: 3, Over: 2, OverrunDays: 1, Hours: 2, Changes: 1}
	if got := Judge(s, sizing.CPU, []float64{2, 4}, 0); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
