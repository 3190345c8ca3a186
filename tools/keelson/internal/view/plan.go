package view

import (
	"cmp"
	"fmt"
	"io"

	"keelson.dev/keelson/libs/api"
)

// Plan is what one object's intent would change.
type Plan struct {
	Object    string       `json:"object"`
	Namespace string       `json:"namespace,omitempty"`
	Changes   []api.Change `json:"changes"`
	Note      string       `json:"note,omitempty"`
	Error     string       `json:"error,omitempty"`
}

// Plans prints plans. Without a format they are for a person.
func Plans(w io.Writer, format string, plans []Plan) error {
	if format != "" {
		return encode(w, format, plans)
	}
	for _, p := range plans {
		switch {
		case len(p.Changes) > 0:
			fmt.Fprintf(w, "%s:\n", p.Object)
		case p.Error != "":
			fmt.Fprintf(w, "%s: cannot be planned\n", p.Object)
		default:
			fmt.Fprintf(w, "%s: %s\n", p.Object, cmp.Or(p.Note, "no changes"))
		}
		var table [][]string
		for _, c := range p.Changes {
			table = append(table, []string{c.Action, c.Target, c.Detail})
		}
		if err := writeTable(w, "  ", table); err != nil {
			return err
		}
	}
	return nil
}
