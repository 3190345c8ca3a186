package view

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/reflect/protoreflect"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

type revision struct {
	Revision uint64         `json:"revision"`
	Time     time.Time      `json:"time"`
	Origin   bus.Origin     `json:"origin"`
	Op       bus.Op         `json:"op"`
	Change   string         `json:"change,omitempty"`
	Object   jsontext.Value `json:"object,omitempty"`
}

// History prints an object's intents, each with what it changed. Without a format it is a table.
func History(w io.Writer, format string, intents []bus.Intent) error {
	revisions, table := make([]revision, len(intents)), [][]string{{"REVISION", "TIME", "ORIGIN", "OP", "CHANGE"}}
	var before api.Object
	for i, in := range intents {
		r := revision{Revision: in.Position.Seq, Time: in.Time, Origin: in.Origin, Op: in.Op}
		if obj, err := in.Object(); in.Op == bus.Apply && err != nil {
			r.Change = "rejected: " + err.Error()
		} else if in.Op == bus.Apply {
			if before != nil {
				r.Change = strings.Join(differences(before.ProtoReflect(), obj.ProtoReflect(), ""), ", ")
			}
			before = obj
			if r.Object, err = api.Marshal(obj); err != nil {
				return err
			}
		}
		revisions[i] = r
		table = append(table, []string{strconv.FormatUint(r.Revision, 10), r.Time.Local().Format(time.DateTime), string(r.Origin), string(r.Op), r.Change})
	}
	if format != "" {
		return encode(w, format, revisions)
	}
	return writeTable(w, "", table)
}

// differences returns the paths of the fields in which two messages of one type differ.
func differences(a, b protoreflect.Message, prefix string) (paths []string) {
	for i := range a.Descriptor().Fields().Len() {
		switch f := a.Descriptor().Fields().Get(i); {
		case a.Get(f).Equal(b.Get(f)) || prefix+f.JSONName() == "metadata.generation":
		case f.Message() != nil && f.Cardinality() != protoreflect.Repeated && a.Has(f) && b.Has(f):
			paths = append(paths, differences(a.Get(f).Message(), b.Get(f).Message(), prefix+f.JSONName()+".")...)
		default:
			paths = append(paths, prefix+f.JSONName())
		}
	}
	return paths
}
