package reconcile

import (
	"fmt"
	"slices"
	"sync"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
)

// Mirror reads the objects of a kind that are in force, with their status, whichever service or
// replica owns them. Those being deleted are in force until they have cleaned up. A replica reads
// its own writes at once, and those of others a moment later.
type Mirror[T api.Object] struct{ m *mirror }

// Watch declares a mirror. There is one for each kind, however often this is called.
func Watch[T api.Object](rt *Runtime) Mirror[T] { return Mirror[T]{rt.mirror(api.KindFor[T]())} }

// Get returns an object, or nil.
func (w Mirror[T]) Get(r Reader, key api.Key) T {
	r.DependOn(key.Path())
	return inForce[T](w.m.get(key))
}

// Loaded reports whether the mirror has ever been complete.
func (w Mirror[T]) Loaded() bool { return isClosed(w.m.loaded) }

// OnChange declares a function that is told each change, with nil for no object. Calls never
// overlap, and it must not block.
func (w Mirror[T]) OnChange(tell func(key api.Key, old, now T)) {
	w.m.listeners = append(w.m.listeners, func(key api.Key, old, now *bus.Record) {
		if old.InForce() || now.InForce() {
			tell(key, inForce[T](old), inForce[T](now))
		}
	})
}

func inForce[T api.Object](rec *bus.Record) (obj T) {
	if rec.InForce() {
		obj = rec.Object.(T)
	}
	return obj
}

// Found is an object with its key.
type Found[T api.Object] struct {
	Key    api.Key
	Object T
}

// Index finds the objects of a mirror by values that are derived from them.
type Index[T api.Object] struct {
	m     *mirror
	topic string

	mu   sync.RWMutex
	keys map[string]map[api.Key]struct{}
}

// Index declares an index. The function must be pure.
func (w Mirror[T]) Index(values func(api.Key, T) []string) *Index[T] {
	ix := &Index[T]{m: w.m, keys: map[string]map[api.Key]struct{}{}}
	ix.topic = fmt.Sprintf("index %p ", ix)
	of := func(rec *bus.Record) []string {
		if !rec.InForce() {
			return nil
		}
		return values(rec.Key, rec.Object.(T))
	}
	w.m.listeners = append(w.m.listeners, func(key api.Key, old, now *bus.Record) { ix.update(key, of(old), of(now)) })
	return ix
}

func (ix *Index[T]) update(key api.Key, old, now []string) {
	ix.mu.Lock()
	for _, value := range old {
		removeFrom(ix.keys, value, key)
	}
	for _, value := range now {
		addTo(ix.keys, value, key)
	}
	ix.mu.Unlock()
	for _, value := range slices.Concat(old, now) {
		ix.m.rt.topics.announce(ix.topic+value, queue.Normal, key)
	}
}

// Lookup returns the objects that have a value, oldest first, the reader's own among them. The
// reader runs again when another object that has, had or gets the value changes.
func (ix *Index[T]) Lookup(r Reader, value string) []Found[T] {
	r.DependOn(ix.topic + value)
	return ix.Peek(value)
}

// Peek is Lookup without the dependency.
func (ix *Index[T]) Peek(value string) (found []Found[T]) {
	ix.mu.RLock()
	for key := range ix.keys[value] {
		if rec := ix.m.get(key); rec.InForce() {
			found = append(found, Found[T]{key, rec.Object.(T)})
		}
	}
	ix.mu.RUnlock()
	slices.SortFunc(found, Found[T].CompareAge)
	return found
}

// CompareAge puts the older object first, and decides ties the same way everywhere.
func (f Found[T]) CompareAge(other Found[T]) int {
	if c := f.Object.GetMetadata().GetCreationTimestamp().AsTime().Compare(other.Object.GetMetadata().GetCreationTimestamp().AsTime()); c != 0 {
		return c
	}
	return f.Key.Compare(other.Key)
}
