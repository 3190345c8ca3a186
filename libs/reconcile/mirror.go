package reconcile

import (
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
)

// mirror holds the records of one kind.
type mirror struct {
	rt   *Runtime
	feed *bus.Feed
	// loaded is closed when the mirror is first complete.
	loaded chan struct{}
	// listeners are called in turn after each change, with nil for no record.
	listeners []func(key api.Key, old, now *bus.Record)

	mu      sync.RWMutex
	records map[api.Key]*bus.Record
}

func (rt *Runtime) mirror(kind *api.Kind) *mirror {
	if m := rt.mirrors[kind.Token]; m != nil {
		return m
	}
	m := &mirror{rt: rt, loaded: make(chan struct{}), records: map[api.Key]*bus.Record{}}
	m.feed = rt.Feed(bus.FeedConfig{
		Source: bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(api.Key{Kind: kind.Token})},
		Handle: m.handle,
		Current: func(bool) {
			if !isClosed(m.loaded) {
				close(m.loaded)
			}
		},
	})
	rt.mirrors[kind.Token] = m
	return m
}

func (m *mirror) handle(e bus.Entry) {
	_, key, err := bus.ParseSubject(e.Subject)
	if err != nil {
		return
	}
	var rec *bus.Record
	if !e.Gone() {
		rec, err = bus.ParseRecord(e)
	}
	if newer := new(bus.NewerFormatError); errors.As(err, &newer) {
		m.rt.fail(err)
		return
	} else if err != nil {
		m.rt.Log.Error("cannot read a record; it will be written again", zap.Error(err))
	}
	// Absence never deletes: a record that vanished, or was damaged, is kept and written again.
	// That is safe only if we cannot have missed both its deletion and the end of its retention.
	if old := m.get(key); rec == nil && old != nil && (!old.Deleted || m.rt.retained(old) > 0) && e.Blind < m.rt.Retention/2 {
		kept := *old
		kept.Revision, kept.Writer = e.Seq, ""
		rec = &kept
	} else if err != nil {
		rec = &bus.Record{Key: key, Object: api.KindByToken(key.Kind).New(), Revision: e.Seq}
	}
	m.set(key, rec)
}

// retained returns how much longer the last record of a deleted object is kept.
func (rt *Runtime) retained(rec *bus.Record) time.Duration {
	// The time is in whole seconds.
	buried := api.ConditionOf(rec.Object, api.Ready).GetLastTransitionTime().AsTime().Add(time.Second)
	return rt.Retention - time.Since(buried)
}

// isLost reports whether a record is in memory only.
func isLost(rec *bus.Record) bool { return rec.Writer == "" }

func (m *mirror) get(key api.Key) *bus.Record {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.records[key]
}

// set is called under the feed's lock only.
func (m *mirror) set(key api.Key, rec *bus.Record) {
	m.mu.Lock()
	old := m.records[key]
	if rec == nil {
		delete(m.records, key)
	} else {
		m.records[key] = rec
	}
	m.mu.Unlock()
	for _, tell := range m.listeners {
		tell(key, old, rec)
	}
	m.rt.topics.announce(key.Path(), queue.Normal, key)
}
