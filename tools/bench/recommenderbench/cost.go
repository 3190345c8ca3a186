package recommenderbench

import (
	"runtime"
	"syscall"
	"time"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
	"keelson.dev/keelson/tools/bench/report"
)

const containers = 100_000

func costs(set Set) []report.Row {
	ourTime, ourHeap := cost(set, func() trace.Recommender { return trace.New(sizing.Adaptive) })
	peerTime, peerHeap := cost(set, NewVPA)
	return []report.Row{
		report.Cost("recommender/add-sample", ourTime, peerTime, "ns of CPU").Noted("estimators only"),
		report.Cost("recommender/100k-histories", ourHeap, peerHeap, "MB").Noted("live heap, estimators only"),
	}
}

// cost feeds all containers in turn, as a cluster does, so that none stays in the cache. A sample
// is one resource's value. Neither estimator grows after its first one.
func cost(set Set, fresh func() trace.Recommender) (nanoseconds, megabytes float64) {
	const rounds = 36
	before := liveHeap()
	all := make([]trace.Recommender, containers)
	feed := func(round int) {
		for i, rec := range all {
			samples := set.Series[i%len(set.Series)].Samples
			rec.Add(trace.Sample{Time: set.From + int64(round)*sizing.Step, Usage: samples[round%len(samples)].Usage})
		}
	}
	for i := range all {
		all[i] = fresh()
	}
	feed(0)
	runtime.GC()
	began := cpuTime()
	for round := range rounds {
		feed(1 + round)
	}
	nanoseconds = float64(cpuTime()-began) / float64(rounds*containers*len(sizing.Resources))
	megabytes = (liveHeap() - before) / 1e6
	runtime.KeepAlive(all)
	return nanoseconds, megabytes
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
