package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

// Layout says what a table shows.
type Layout struct{ Wide, Namespaces bool }

// Cells beyond these sizes are cut, unless the table is wide.
const (
	maxValues  = 4
	maxMessage = 100
)

// factColumns are the columns of the kinds that are Kubernetes' own.
var factColumns = map[string][]*v1alpha1.Column{
	"node": {{Name: "Machine", Path: ".spec.providerID"}, {Name: "Addresses", Path: ".status.addresses.address"}, {Name: "Taints", Path: ".spec.taints.key"}},
	"pod":  {{Name: "Node", Path: ".spec.nodeName"}, {Name: "Phase", Path: ".status.phase"}},
}

func columns(kind *api.Kind, wide bool) []*v1alpha1.Column {
	all := slices.Concat(kind.GetColumns(), factColumns[kind.Token])
	return slices.DeleteFunc(all, func(c *v1alpha1.Column) bool { return c.GetWide() && !wide })
}

func cell(obj api.Object, c *v1alpha1.Column, wide bool) string {
	values := At(obj, c.GetPath())
	if len(values) > maxValues && !wide {
		values = append(values[:maxValues-1], fmt.Sprintf("+%d more", len(values)-maxValues+1))
	}
	return strings.Join(values, ",")
}

func writeTable(w io.Writer, indent string, rows [][]string) error {
	buffered := bufio.NewWriter(w)
	t := tabwriter.NewWriter(buffered, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, text := range row {
			row[i] = cmp.Or(Plain(text), "-")
		}
		fmt.Fprintln(t, indent+strings.Join(row, "\t"))
	}
	return cmp.Or(t.Flush(), buffered.Flush())
}

// Tables prints one table for each kind.
func Tables(w io.Writer, records []*bus.Record, layout Layout) error {
	byKind := map[string][]*bus.Record{}
	var kinds []string
	for _, rec := range records {
		if byKind[rec.Key.Kind] == nil {
			kinds = append(kinds, rec.Key.Kind)
		}
		byKind[rec.Key.Kind] = append(byKind[rec.Key.Kind], rec)
	}
	for i, token := range kinds {
		prefix := ""
		if len(kinds) > 1 {
			prefix = token + "/"
		}
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := writeTable(w, "", rows(api.KindByToken(token), byKind[token], prefix, layout)); err != nil {
			return err
		}
	}
	return nil
}

func rows(kind *api.Kind, records []*bus.Record, prefix string, layout Layout) [][]string {
	table := make([][]string, 1+len(records))
	add := func(shown bool, title string, text func(*bus.Record) string) {
		if shown {
			table[0] = append(table[0], strings.ToUpper(title))
			for i, rec := range records {
				table[i+1] = append(table[i+1], text(rec))
			}
		}
	}
	some := func(holds func(*bus.Record) bool) bool { return slices.ContainsFunc(records, holds) }
	intents := kind.Class == api.Intents
	add(some(func(r *bus.Record) bool { return r.Key.Cluster != api.DefaultCluster }), "cluster", func(r *bus.Record) string { return r.Key.Cluster })
	add(layout.Namespaces && kind.Namespaced, "namespace", func(r *bus.Record) string { return r.Key.Namespace })
	add(true, "name", func(r *bus.Record) string { return prefix + r.Key.Name })
	for _, c := range columns(kind, layout.Wide) {
		add(true, c.GetName(), func(r *bus.Record) string { return cell(r.Object, c, layout.Wide) })
	}
	add(kind.Class != api.Secrets, "ready", func(r *bus.Record) string { return api.ConditionOf(r.Object, api.Ready).GetStatus() })
	add(layout.Wide && kind.Class != api.Secrets, "origin", func(r *bus.Record) string { return string(r.Origin) })
	add(intents, "age", func(r *bus.Record) string {
		if created := r.Object.GetMetadata().GetCreationTimestamp(); created != nil {
			return Age(time.Since(created.AsTime()))
		}
		return ""
	})
	add(some(func(r *bus.Record) bool { return trouble(r) != "" }), "status", func(r *bus.Record) string {
		if text := []rune(trouble(r)); len(text) > maxMessage && !layout.Wide {
			return string(text[:maxMessage]) + "..."
		}
		return trouble(r)
	})
	return table
}

// trouble returns what a person should know of an object, or nothing if all is well.
func trouble(rec *bus.Record) string {
	if api.KindOf(rec.Object).Class != api.Intents {
		if rec.Deleted {
			return api.ReasonDeleted
		} else if rec.Object.GetMetadata().GetDeletionTimestamp() != nil {
			return api.ReasonDeleting
		}
		return ""
	}
	c := api.ConditionOf(rec.Object, api.Ready)
	if c == nil {
		return "Pending: the " + api.KindOf(rec.Object).GetService() + " service has not taken it up yet"
	}
	if c.GetStatus() == api.True {
		c = cmp.Or(api.ConditionOf(rec.Object, api.Accepted), api.ConditionOf(rec.Object, api.Orphaned))
	}
	return Plain(strings.TrimSuffix(c.GetReason()+": "+c.GetMessage(), ": "))
}

// State returns "Ready", or why an object is not.
func State(rec *bus.Record) string {
	text := trouble(rec)
	if api.IsReady(rec.Object) && !rec.Deleted {
		return strings.TrimSuffix("Ready, "+text, ", ")
	}
	return cmp.Or(text, "NotReady")
}

// Line returns an object on one line.
func Line(rec *bus.Record) string { return fmt.Sprintf("%-42s  %s", rec.Key, summary(rec)) }

func summary(rec *bus.Record) string {
	var parts []string
	for _, c := range columns(api.KindOf(rec.Object), false) {
		if text := cell(rec.Object, c, false); text != "" {
			parts = append(parts, Plain(text))
		}
	}
	return strings.Join(append(parts, "["+State(rec)+"]"), "  ")
}

// Clusters prints the state of each cluster's bridge.
func Clusters(w io.Writer, clusters []bus.Cluster) error {
	table := [][]string{{"CLUSTER", "FACTS", "LAST HEARD"}}
	for _, c := range clusters {
		facts, heard := "stale", ""
		if c.Synced && c.Alive() {
			facts = "fresh"
		}
		if c.Pulsed {
			heard = Age(c.PulseAge) + " ago"
		}
		table = append(table, []string{c.Name, facts, heard})
	}
	return writeTable(w, "", table)
}
