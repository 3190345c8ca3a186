// Package report holds the rows that benchmarks produce, and prints them.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
)

// Row is one measurement beside its peer's. A ratio above 1 means that Keelson is ahead.
type Row struct {
	Name  string  `json:"name"`
	Ours  float64 `json:"ours"`
	Peer  float64 `json:"peer"`
	Unit  string  `json:"unit"`
	Ratio float64 `json:"ratio"`
	// Note says where the peer's figure is from when it was not measured in the same run.
	Note string `json:"note,omitempty"`
}

// Cost is a row in which less is better. A peer of 0 means that there is none.
func Cost(name string, ours, peer float64, unit string) Row {
	return Row{Name: name, Ours: ours, Peer: peer, Unit: unit, Ratio: ratio(peer, ours)}
}

// Rate is a row in which more is better. A peer of 0 means that there is none.
func Rate(name string, ours, peer float64, unit string) Row {
	return Row{Name: name, Ours: ours, Peer: peer, Unit: unit, Ratio: ratio(ours, peer)}
}

// Noted returns the row with a note.
func (r Row) Noted(note string) Row {
	r.Note = note
	return r
}

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// Percentile returns the nearest-rank percentile p, from 0 to 100, of the samples.
func Percentile(samples []float64, p float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[max(int(math.Ceil(p/100*float64(len(sorted))))-1, 0)]
}

// Print writes the rows as a table.
func Print(w io.Writer, rows []Row) error {
	t := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(t, "NAME\tOURS\tPEER\tUNIT\tRATIO\tNOTE")
	for _, r := range rows {
		fmt.Fprintf(t, "%s\t%.4g\t%s\t%s\t%s\t%s\n", r.Name, r.Ours, orDash(r.Peer), r.Unit, orDash(r.Ratio), r.Note)
	}
	return t.Flush()
}

func orDash(v float64) string {
	if v == 0 {
		return "-"
	}
	return fmt.Sprintf("%.5g", v)
}
