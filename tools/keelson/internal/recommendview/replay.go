// Package recommendview prints what `keelson recommend` has to say.
package recommendview

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

// warmUp is the seconds of each series that are not scored, as the service gives no advice in them.
const warmUp = 24 * 3600

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 3, ' ', 0) }

// total shows a sum, which may be too large for a quantity to be read at a glance.
func total(r sizing.Resource, amount float64) string {
	if r == sizing.CPU {
		return fmt.Sprintf("%.2f cores", amount)
	}
	return fmt.Sprintf("%.2f GiB", amount/(1<<30))
}

// Requests prints, as CSV, the request in force from each whole hour of each series.
func Requests(ctx context.Context, w io.Writer, all []trace.Series, a sizing.Algorithm) error {
	out := csv.NewWriter(w)
	cell := func(request float64) string {
		if request == 0 {
			return ""
		}
		return strconv.FormatFloat(request, 'f', -1, 64)
	}
	// The writer keeps its first error for the end.
	_ = out.Write(trace.Columns)
	for _, s := range all {
		if err := ctx.Err(); err != nil {
			return err
		}
		requests := trace.Replay(s, trace.New(a))
		for i := range s.Hours() {
			_ = out.Write([]string{s.Name, strconv.FormatInt(s.Hour(i), 10), cell(requests[sizing.CPU][i]), cell(requests[sizing.Memory][i])})
		}
	}
	out.Flush()
	return out.Error()
}

// Replay prints each series' last advice, and how the hourly advice would have done.
func Replay(ctx context.Context, w io.Writer, all []trace.Series, a sizing.Algorithm) error {
	var scores [len(sizing.Resources)][]trace.Score
	t := newTable(w)
	fmt.Fprintln(t, "SERIES\tHOURS\tCPU\tMEMORY")
	for _, s := range all {
		if err := ctx.Err(); err != nil {
			return err
		}
		recommender := trace.New(a)
		requests := trace.Replay(s, recommender)
		fmt.Fprintf(t, "%s\t%d", view.Plain(s.Name), s.Hours())
		for _, r := range sizing.Resources {
			scores[r] = append(scores[r], trace.Judge(s, r, requests[r], s.Samples[0].Time+warmUp))
			if last := recommender.Request(r); last > 0 {
				fmt.Fprint(t, "\t", r.Format(last))
			} else {
				fmt.Fprint(t, "\tno samples")
			}
		}
		fmt.Fprintln(t)
	}
	fmt.Fprintf(t, "\nThat is the advice of %s at the end of each series. Followed hourly from each one's second day:\n\n", a)
	fmt.Fprintln(t, "RESOURCE\tRESERVED\tUSED\tSAMPLES OVER\tUNSERVED\tOVERRUN DAYS\tCHANGES A DAY")
	for _, r := range sizing.Resources {
		if s := trace.Sum(scores[r]); s.Samples > 0 {
			fmt.Fprintf(t, "%s\t%s\t%s\t%.3f%%\t%.2f%%\t%d\t%.2f\n",
				r, total(r, s.Reserved), total(r, s.Used), s.OverPercent(), s.UnservedPercent(), s.OverrunDays, s.ChangesPerDay())
		} else {
			fmt.Fprintf(t, "%s\ttoo little history: no series has more than a day\n", r)
		}
	}
	return t.Flush()
}
