// Package table holds the bridge's local copies of what Kubernetes and NATS have.
package table

import (
	"maps"
	"slices"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
)

// Table has one writer and any number of readers. The zero V stands for a key that is not there.
type Table[V comparable] struct {
	mu     sync.RWMutex
	values map[api.Key]V

	listening sync.Mutex
	listeners []*func(key api.Key, old, now V)
}

// New returns an empty table.
func New[V comparable]() *Table[V] { return &Table[V]{values: map[api.Key]V{}} }

// Get returns a key's value.
func (t *Table[V]) Get(key api.Key) V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.values[key]
}

// Keys returns the keys that are there, in no order.
func (t *Table[V]) Keys() []api.Key {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.AppendSeq(make([]api.Key, 0, len(t.values)), maps.Keys(t.values))
}

// Set stores a value, and then tells the listeners if it is another than before.
func (t *Table[V]) Set(key api.Key, now V) {
	var none V
	t.mu.Lock()
	old := t.values[key]
	if t.values[key] = now; now == none {
		delete(t.values, key)
	}
	t.mu.Unlock()
	if old == now {
		return
	}
	t.listening.Lock()
	defer t.listening.Unlock()
	for _, tell := range t.listeners {
		(*tell)(key, old, now)
	}
}

// Listen has each change told, after those who began to listen earlier, until stop is called.
func (t *Table[V]) Listen(tell func(key api.Key, old, now V)) (stop func()) {
	t.listening.Lock()
	defer t.listening.Unlock()
	t.listeners = append(t.listeners, &tell)
	return func() {
		t.listening.Lock()
		defer t.listening.Unlock()
		i := slices.Index(t.listeners, &tell)
		t.listeners = slices.Delete(t.listeners, i, i+1)
	}
}

// Notify is Listen for those who need only the key.
func (t *Table[V]) Notify(tell func(api.Key)) (stop func()) {
	return t.Listen(func(key api.Key, _, _ V) { tell(key) })
}

// Lingering returns a copy of a table that is still empty. A key that goes from the table stays in
// the copy for a time, in case it comes back.
func (t *Table[V]) Lingering(d time.Duration) *Table[V] {
	var none V
	var writing sync.Mutex
	kept, timers := New[V](), map[api.Key]*time.Timer{}
	t.Listen(func(key api.Key, _, now V) {
		writing.Lock()
		defer writing.Unlock()
		if delete(timers, key); now != none {
			kept.Set(key, now)
			return
		}
		var timer *time.Timer
		timer = time.AfterFunc(d, func() {
			writing.Lock()
			defer writing.Unlock()
			if timers[key] == timer {
				delete(timers, key)
				kept.Set(key, none)
			}
		})
		timers[key] = timer
	})
	return kept
}

// Union returns each key of the lists once.
func Union(lists ...[]api.Key) []api.Key {
	set := map[api.Key]struct{}{}
	for _, keys := range lists {
		for _, key := range keys {
			set[key] = struct{}{}
		}
	}
	return slices.Collect(maps.Keys(set))
}
