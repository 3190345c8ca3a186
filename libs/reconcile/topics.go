package reconcile

import (
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
)

// Reader is what an input sees of a Run.
type Reader interface {
	// Key is that of the object being reconciled.
	Key() api.Key
	// Created is when that object was made.
	Created() time.Time
	// DependOn makes the object run again when the topic is next announced. An input calls it
	// before it reads, so that no change can fall in between.
	DependOn(topic string)
}

// Changed runs the objects that depend on a topic. A topic is any text that its input makes up.
func (rt *Runtime) Changed(topic string) { rt.topics.announce(topic, queue.Normal, api.Key{}) }

// ChangedUrgently is Changed for a failure, which goes ahead of bulk work.
func (rt *Runtime) ChangedUrgently(topic string) { rt.topics.announce(topic, queue.Urgent, api.Key{}) }

// Watched reports whether any object on this replica depends on a topic, so that an input can stop
// polling for, or forget, what nobody reads.
func (rt *Runtime) Watched(topic string) bool {
	rt.topics.mu.Lock()
	defer rt.topics.mu.Unlock()
	return len(rt.topics.readers[topic]) > 0
}

type reader struct {
	controller *controller
	key        api.Key
}

// topics knows which object depends on what.
type topics struct {
	mu      sync.Mutex
	readers map[string]map[reader]struct{}
}

func (t *topics) add(topic string, r reader) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.readers == nil {
		t.readers = map[string]map[reader]struct{}{}
	}
	addTo(t.readers, topic, r)
}

func (t *topics) remove(topic string, r reader) {
	t.mu.Lock()
	defer t.mu.Unlock()
	removeFrom(t.readers, topic, r)
}

// announce leaves out the object that made the change.
func (t *topics) announce(topic string, priority queue.Priority, author api.Key) {
	t.mu.Lock()
	readers := make([]reader, 0, len(t.readers[topic]))
	for r := range t.readers[topic] {
		readers = append(readers, r)
	}
	t.mu.Unlock()
	for _, r := range readers {
		if r.key != author {
			r.controller.wake(r.key, priority)
		}
	}
}

func addTo[K, V comparable](sets map[K]map[V]struct{}, k K, v V) {
	if sets[k] == nil {
		sets[k] = map[V]struct{}{}
	}
	sets[k][v] = struct{}{}
}

func removeFrom[K, V comparable](sets map[K]map[V]struct{}, k K, v V) {
	if delete(sets[k], v); len(sets[k]) == 0 {
		delete(sets, k)
	}
}
