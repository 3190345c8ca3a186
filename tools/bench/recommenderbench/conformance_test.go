//go:build conformance

package recommenderbench

import (
	"testing"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
)

func TestConformanceBothAlgorithmsKeepTheirPromisesAgainstVPA(t *testing.T) {
	sets, err := PublicSets()
	if err != nil {
		t.Fatal(err)
	}
	// The most that may be reserved, as multiples of VPA's: adaptive's CPU and memory, and percentile's memory.
	reserves := map[string][3]float64{"bitbrains": {0.80, 0.85, 1.18}, "google": {0.95, 0.95, 1}}
	for _, set := range sets {
		totals := func(fresh func() trace.Recommender) (cpu, memory trace.Score) {
			scores := set.Scores(fresh)
			return trace.Sum(scores[sizing.CPU]), trace.Sum(scores[sizing.Memory])
		}
		atMost := func(what string, got, most float64) {
			if got > most {
				t.Errorf("%s, %s: %.4g is above %.4g", set.Name, what, got, most)
			}
		}
		vpaCPU, vpaMemory := totals(NewVPA)
		cpu, memory := totals(func() trace.Recommender { return trace.New(sizing.Adaptive) })
		atMost("adaptive's CPU", cpu.Reserved, reserves[set.Name][0]*vpaCPU.Reserved)
		atMost("adaptive's samples over", cpu.OverPercent(), vpaCPU.OverPercent())
		atMost("adaptive's unserved demand", cpu.Unserved, vpaCPU.Unserved)
		atMost("adaptive's changes of CPU", cpu.ChangesPerDay(), 4)
		atMost("adaptive's memory", memory.Reserved, reserves[set.Name][1]*vpaMemory.Reserved)
		atMost("adaptive's overrun days", float64(memory.OverrunDays), float64(vpaMemory.OverrunDays))
		atMost("adaptive's changes of memory", memory.ChangesPerDay(), vpaMemory.ChangesPerDay())

		cpu, memory = totals(func() trace.Recommender { return trace.New(sizing.Percentile) })
		atMost("percentile's CPU", cpu.Reserved, 1.1*vpaCPU.Reserved)
		atMost("percentile's samples over", cpu.OverPercent(), vpaCPU.OverPercent())
		atMost("percentile's memory", memory.Reserved, reserves[set.Name][2]*vpaMemory.Reserved)
		atMost("percentile's overrun days", float64(memory.OverrunDays), float64(vpaMemory.OverrunDays)*2/3)
	}
}
