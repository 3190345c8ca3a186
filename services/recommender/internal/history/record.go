// Package history is what the recommender remembers of each object's workload, and its bucket.
package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// Record is the history of one object.
type Record struct {
	// Target is the workload that it is of.
	Target string `json:"target"`
	// Generation is that of the spec that was last served.
	Generation int32 `json:"generation"`
	// Series are under the keys that Key makes.
	Series map[string]*Series `json:"series"`
	Cursor Cursor             `json:"cursor"`
}

// Key returns the key of a container's series. The pod is empty for all pods together.
func Key(pod, container string) string { return strings.TrimPrefix(pod+"/"+container, "/") }

// Of returns a series, which it makes if there is none.
func (r *Record) Of(key string) *Series {
	if r.Series == nil {
		r.Series = map[string]*Series{}
	}
	if r.Series[key] == nil {
		r.Series[key] = &Series{}
	}
	return r.Series[key]
}

// Expire drops what no longer counts. A series that is not wanted stays while it is recent and
// there is room, since its pod or container may be back.
func (r *Record) Expire(now time.Time, wanted map[string]bool, room int) {
	for _, key := range slices.Sorted(maps.Keys(r.Series)) {
		if recent := r.Series[key].expire(now); !wanted[key] && (!recent || len(r.Series) > room) {
			delete(r.Series, key)
		}
	}
}

// Stored is a record as it was read, to be changed and saved.
type Stored struct {
	Record
	subject  string
	revision uint64
	text     []byte
}

// Neither can fail with these options.
var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithLowerEncoderMem(true), zstd.WithEncoderConcurrency(2))
	unpacker, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(64<<20))
)

// ErrDamaged comes from Load with an empty record that can be saved in place of the damaged one.
var ErrDamaged = errors.New("the stored history is damaged")

// Load reads an object's record from the bucket's leader. It is empty if there is none.
func Load(ctx context.Context, conn *bus.Conn, key api.Key) (*Stored, error) {
	e, err := conn.Last(ctx, bus.History, bus.HistorySpace.Subject(key))
	s := &Stored{subject: e.Subject, revision: e.Seq}
	if err != nil || e.Gone() {
		return s, err
	}
	if err := bus.CheckFormat("the history of "+key.String(), e.Header.Get(bus.FormatHeader)); err != nil {
		return s, err
	}
	if s.text, err = unpacker.DecodeAll(e.Data, nil); err == nil {
		err = json.Unmarshal(s.text, &s.Record)
	}
	if err != nil {
		s.Record = Record{}
		return s, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return s, nil
}

// Save writes the record if it has changed. It writes only after claim, and only over the revision
// that was read before that, so a replica that has lost the object cannot undo its new owner's work.
func (s *Stored) Save(ctx context.Context, conn *bus.Conn, claim func(context.Context) error) error {
	text, err := json.Marshal(&s.Record, json.Deterministic(true))
	if err != nil || bytes.Equal(text, s.text) {
		return err
	}
	if err := claim(ctx); err != nil {
		return err
	}
	msg := bus.NewMsg(s.subject, packer.EncodeAll(text, nil))
	msg.Header.Set(bus.FormatHeader, strconv.Itoa(bus.Format))
	revision, err := conn.Swap(ctx, msg, s.revision)
	if err != nil {
		return fmt.Errorf("storing the history: %w", err)
	}
	s.revision, s.text = revision, text
	return nil
}

// Remove deletes an object's record, under the same fence as Save.
func Remove(ctx context.Context, conn *bus.Conn, key api.Key, claim func(context.Context) error) error {
	e, err := conn.Last(ctx, bus.History, bus.HistorySpace.Subject(key))
	if err != nil {
		return err
	}
	if err := claim(ctx); err != nil {
		return err
	}
	return conn.Purge(ctx, bus.History, e.Subject, e.Seq)
}
