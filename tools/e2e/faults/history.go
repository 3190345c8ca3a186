package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

// history follows the live status events, and finds the writes of owners that had been replaced.
type history struct {
	mu   sync.Mutex
	last map[api.Key]*bus.Record
	// off says that the records' stream was deleted, after which an owner starts from nothing.
	off    bool
	broken error
}

func (t *Trial) observe(msg *nats.Msg) {
	seq, _ := strconv.ParseUint(msg.Header.Get("Nats-Sequence"), 10, 64)
	rec, err := bus.ParseRecord(bus.Entry{Subject: msg.Subject, Header: msg.Header, Data: msg.Data, Seq: seq})
	if err != nil || seq == 0 {
		return
	}
	t.ledger.noteAccepted(rec)
	previous, _ := strconv.ParseUint(msg.Header.Get("Nats-Last-Sequence"), 10, 64)
	h := &t.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last == nil {
		h.last = map[api.Key]*bus.Record{}
	}
	// Live events can be missed, and only neighbours are compared.
	if old := h.last[rec.Key]; old != nil && old.Revision == previous && !h.off {
		if (rec.Epoch != 0 && rec.Epoch < old.Epoch) || (old.Intent.Covers(rec.Intent) && old.Intent != rec.Intent) {
			h.broken = Violated("a stale owner wrote %s: %s in epoch %d at intent %d, over %s in epoch %d at intent %d",
				rec.Key, rec.Writer, rec.Epoch, rec.Intent.Seq, old.Writer, old.Epoch, old.Intent.Seq)
		}
	}
	h.last[rec.Key] = rec
}

func (h *history) startAgain(deleted bus.Stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.off = deleted == bus.State
}

func (h *history) violation() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.broken
}

// stored returns the records, and fails unless each one is also its object's last status event.
func (t *Trial) stored(ctx context.Context) (map[api.Key]*bus.Record, error) {
	events := map[api.Key][]byte{}
	err := t.Conn.Scan(ctx, bus.Source{Stream: bus.Status, Filter: bus.StatusSpace.Filter(api.Key{})}, func(e bus.Entry) error {
		_, key, err := bus.ParseSubject(e.Subject)
		events[key] = e.Data
		return err
	})
	if err != nil {
		return nil, err
	}
	records := map[api.Key]*bus.Record{}
	var behind error
	err = t.Conn.Scan(ctx, bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(api.Key{})}, func(e bus.Entry) error {
		rec, err := bus.ParseRecord(e)
		if err != nil {
			return err
		}
		if records[rec.Key] = rec; !bytes.Equal(events[rec.Key], e.Data) {
			behind = fmt.Errorf("the last status event of %s is %s, but its record is %s", rec.Key, events[rec.Key], e.Data)
		}
		return nil
	})
	return records, errors.Join(err, behind)
}

func inForce(records map[api.Key]*bus.Record) (list []*bus.Record) {
	for _, rec := range records {
		if rec.InForce() {
			list = append(list, rec)
		}
	}
	return list
}
