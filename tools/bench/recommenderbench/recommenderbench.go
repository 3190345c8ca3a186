// Package recommenderbench replays usage traces through Keelson's algorithms and through VPA's own
// code, and measures what a sample and a container cost in each.
package recommenderbench

import (
	"context"
	"fmt"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
	"keelson.dev/keelson/tools/bench/report"
)

// Run reports each algorithm on all series, on those that were fitted to, and on those held out.
func Run(ctx context.Context, _ string) (rows []report.Row, err error) {
	sets, err := PublicSets()
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		peers := set.Scores(NewVPA)
		for _, a := range sizing.Algorithms {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			ours := set.Scores(func() trace.Recommender { return trace.New(a) })
			for _, r := range sizing.Resources {
				name := fmt.Sprintf("recommender/%s/%s/%s/", a, set.Name, r)
				oursFitted, oursHeldOut := Split(ours[r])
				peerFitted, peerHeldOut := Split(peers[r])
				rows = append(rows, compare(name+"all", r, ours[r], peers[r])...)
				rows = append(rows, compare(name+"fitted", r, oursFitted, peerFitted)...)
				rows = append(rows, compare(name+"held-out", r, oursHeldOut, peerHeldOut)...)
			}
		}
	}
	return append(rows, costs(sets[0])...), nil
}

func compare(name string, r sizing.Resource, ours, peers []trace.Score) []report.Row {
	o, p, unit, scale := trace.Sum(ours), trace.Sum(peers), "cores", 1.0
	risks := []report.Row{
		report.Cost(name+"/samples-over", o.OverPercent(), p.OverPercent(), "%"),
		report.Cost(name+"/unserved", o.UnservedPercent(), p.UnservedPercent(), "%"),
	}
	if r == sizing.Memory {
		unit, scale = "GiB", 1<<30
		risks = []report.Row{report.Cost(name+"/overrun-days", float64(o.OverrunDays), float64(p.OverrunDays), "days")}
	}
	reserved := func(what string, ours, peer float64) report.Row {
		return report.Cost(name+what, ours/scale, peer/scale, unit).Noted(fmt.Sprintf("%+.1f%% against VPA", 100*(ours/peer-1)))
	}
	return append([]report.Row{
		reserved("/reserved", o.Reserved, p.Reserved),
		reserved("/typical-series", Typical(ours), Typical(peers)),
		report.Cost(name+"/changes", o.ChangesPerDay(), p.ChangesPerDay(), "a day"),
	}, risks...)
}
