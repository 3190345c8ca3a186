package view

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// Event is one status event.
type Event struct {
	Time   time.Time
	Record *bus.Record
}

// Describe prints all about an object.
func Describe(w io.Writer, rec *bus.Record, events []Event) error {
	kind, meta := api.KindOf(rec.Object), rec.Object.GetMetadata()
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(meta.GetLabels())) {
		labels = append(labels, key+"="+meta.GetLabels()[key])
	}
	head := [][]string{
		{"Name:", rec.Key.Name}, {"Namespace:", rec.Key.Namespace}, {"Cluster:", rec.Key.Cluster}, {"Kind:", kind.Name},
		{"Origin:", string(rec.Origin)}, {"Labels:", strings.Join(labels, ",")},
	}
	if kind.Class != api.Secrets {
		head = append(head, []string{"State:", State(rec)})
	}
	if err := writeTable(w, "", head); err != nil {
		return err
	}
	obj := proto.CloneOf(rec.Object)
	if kind.Class == api.Intents {
		api.SetConditions(obj, 0, nil)
	}
	for _, part := range []string{"Spec", "Status"} {
		if err := section(w, part, At(obj, strings.ToLower(part))); err != nil {
			return err
		}
	}
	if kind.Class != api.Intents {
		return nil
	}
	conditions := [][]string{{"TYPE", "STATUS", "REASON", "SINCE", "MESSAGE"}}
	for _, c := range api.StatusOf(rec.Object).GetConditions() {
		conditions = append(conditions, []string{c.GetType(), c.GetStatus(), c.GetReason(), Age(time.Since(c.GetLastTransitionTime().AsTime())), c.GetMessage()})
	}
	fmt.Fprintln(w, "Conditions:")
	if err := writeTable(w, "  ", conditions); err != nil {
		return err
	}
	fmt.Fprintln(w, "Events:")
	return writeTable(w, "  ", timeline(events))
}

func section(w io.Writer, title string, values []string) error {
	if len(values) == 0 || values[0] == "{}" {
		return nil
	}
	var text bytes.Buffer
	if err := write(&text, "yaml", []byte(values[0])); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "%s:\n  %s\n", title, strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n  "))
	return err
}

func timeline(events []Event) [][]string {
	table := [][]string{{"TIME", "GENERATION", "STATE"}}
	for _, e := range events {
		row := []string{e.Time.Local().Format(time.DateTime), fmt.Sprint(e.Record.Object.GetMetadata().GetGeneration()), summary(e.Record)}
		if !slices.Equal(row[1:], table[len(table)-1][1:]) {
			table = append(table, row)
		}
	}
	return table
}
