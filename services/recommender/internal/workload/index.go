// Package workload follows owner references from a workload down to its pods.
package workload

import (
	"slices"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

type id struct {
	tenant string
	Ref
}

func (i id) topic() string { return "workload " + i.tenant + " " + i.String() }

// Index has the pods and workloads of all tenants. One that is gone is kept for as long as its
// usage may be on the stream. It is safe for concurrent use.
type Index struct {
	changed func(topic string)

	mu       sync.RWMutex
	objects  map[id]*object
	children map[id]map[Ref]struct{}
}

// NewIndex returns an index that announces the topic of each workload that a change concerns.
func NewIndex(changed func(topic string)) *Index {
	return &Index{changed: changed, objects: map[id]*object{}, children: map[id]map[Ref]struct{}{}}
}

// Handle takes a message of the Facts stream. It leaves those that cannot be read to package match to report.
func (x *Index) Handle(e bus.Entry) {
	_, key, err := bus.ParseSubject(e.Subject)
	if err != nil || key.Namespace == "" {
		return
	}
	fact, err := bus.ParseFact(e)
	if err != nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	at := id{key.Tenant(), Ref{api.KindByToken(key.Kind).Name, key.Name}}
	if fact.Object != nil {
		x.set(at, newObject(fact.Object))
	} else if old := x.objects[at]; old != nil {
		gone := *old
		gone.goneAt = time.Now()
		x.set(at, &gone)
	}
}

// Mention notes that a pod has new usage, and whose it is said to be, which may be nobody. A fact
// knows better.
func (x *Index) Mention(tenant, pod string, owner Ref, news bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at := id{tenant, Ref{podKind, pod}}
	switch old := x.objects[at]; {
	case old == nil && owner != Ref{}:
		x.set(at, &object{owner: owner, goneAt: time.Now()})
	case old != nil && !old.goneAt.IsZero():
		old.goneAt = time.Now()
	}
	if news {
		x.announce(at)
	}
}

func (x *Index) set(at id, now *object) {
	old := x.objects[at]
	if old != nil && now != nil && old.owner == now.owner && old.ended == now.ended && old.goneAt.Equal(now.goneAt) && slices.Equal(old.containers, now.containers) {
		return
	}
	if old != nil {
		x.announce(at)
		parent := id{at.tenant, old.owner}
		if delete(x.children[parent], at.Ref); len(x.children[parent]) == 0 {
			delete(x.children, parent)
		}
	}
	if delete(x.objects, at); now == nil {
		return
	}
	x.objects[at] = now
	if parent := (id{at.tenant, now.owner}); now.owner != (Ref{}) {
		if x.children[parent] == nil {
			x.children[parent] = map[Ref]struct{}{}
		}
		x.children[parent][at.Ref] = struct{}{}
	}
	x.announce(at)
}

// maxDepth bounds a chain of owners, which a producer could make a ring of.
const maxDepth = 6

func (x *Index) announce(at id) {
	for range maxDepth {
		x.changed(at.topic())
		o := x.objects[at]
		if o == nil || o.owner == (Ref{}) {
			return
		}
		at.Ref = o.owner
	}
}

// Forget drops what was gone before a time.
func (x *Index) Forget(before time.Time) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for at, o := range x.objects {
		if !o.goneAt.IsZero() && o.goneAt.Before(before) {
			x.set(at, nil)
		}
	}
}
