// Package queue runs keyed work fairly: a key runs once at a time, wake-ups of a waiting key
// coalesce, and no lane can use up the workers of another.
package queue

import "sync"

// Priority says why a key is to run. In a lane, each priority has workers of its own.
type Priority int

// The priorities, from the lowest.
const (
	// Background is for retries and for looking over what has not changed.
	Background Priority = iota
	Normal
	// Urgent work is never held back by the limit on all lanes together.
	Urgent
)

// lanesAtOnce is how many lanes can have all their workers busy. Beyond that, lanes take turns,
// but each can always run one key.
const lanesAtOnce = 16

// Place says with what a key competes.
type Place struct {
	Lane string
	// Keys of one group run one at a time, in the order in which they came.
	Group string
}

type laneID struct {
	name     string
	priority Priority
}

type lane[K comparable] struct {
	id      laneID
	waiting []*ticket[K]
	running int
	inTurns bool
}

// ticket is one wish to run a key. It is void once the key has another.
type ticket[K comparable] struct {
	key      K
	place    Place
	priority Priority
	// heir says that the group has been kept for this ticket.
	heir bool
}

// Queue is safe for concurrent use. It starts paused.
type Queue[K comparable] struct {
	work    func(K, Place, Priority)
	workers int

	mu      sync.Mutex
	open    bool
	tickets map[K]*ticket[K]
	running map[K]bool
	lanes   map[laneID]*lane[K]
	// groups has an entry for each group that is taken, with the tickets that wait for it.
	groups map[string][]*ticket[K]
	turns  []*lane[K]
	idle   *sync.Cond
}

// New returns a queue that runs work on up to this many keys of each lane and priority at once.
func New[K comparable](workers int, work func(K, Place, Priority)) *Queue[K] {
	q := &Queue[K]{
		work: work, workers: workers,
		tickets: map[K]*ticket[K]{}, running: map[K]bool{}, lanes: map[laneID]*lane[K]{}, groups: map[string][]*ticket[K]{},
	}
	q.idle = sync.NewCond(&q.mu)
	return q
}

// Add makes a key run once more after now.
func (q *Queue[K]) Add(key K, place Place, priority Priority) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if old := q.tickets[key]; old != nil {
		if old.place == place && old.priority >= priority {
			return
		}
		priority = max(priority, old.priority)
		delete(q.tickets, key)
		if old.heir {
			defer q.passOn(old.place.Group)
		}
	}
	t := &ticket[K]{key: key, place: place, priority: priority}
	if q.tickets[key] = t; !q.running[key] {
		q.enqueue(t)
	}
}

// SetOpen lets work start, or stops that. Work under way goes on.
func (q *Queue[K]) SetOpen(open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open = open
	for _, l := range q.lanes {
		q.pump(l)
	}
}

// Close stops starting work, and waits for what is under way.
func (q *Queue[K]) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.open = false; len(q.running) > 0; {
		q.idle.Wait()
	}
}

// Len returns how many keys are waiting.
func (q *Queue[K]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.tickets)
}

func (q *Queue[K]) enqueue(t *ticket[K]) {
	id := laneID{t.place.Lane, t.priority}
	l := q.lanes[id]
	if l == nil {
		l = &lane[K]{id: id}
		q.lanes[id] = l
	}
	l.waiting = append(l.waiting, t)
	q.pump(l)
}

func (q *Queue[K]) crowded() bool { return len(q.running) >= lanesAtOnce*q.workers }

func (q *Queue[K]) pump(l *lane[K]) {
	for q.open && len(l.waiting) > 0 && l.running < q.workers {
		if l.running > 0 && l.id.priority != Urgent && q.crowded() {
			if !l.inTurns {
				l.inTurns, q.turns = true, append(q.turns, l)
			}
			return
		}
		t := l.waiting[0]
		l.waiting[0], l.waiting = nil, l.waiting[1:]
		q.start(l, t)
	}
	if l.running == 0 && len(l.waiting) == 0 && q.lanes[l.id] == l {
		delete(q.lanes, l.id)
	}
}

func (q *Queue[K]) start(l *lane[K], t *ticket[K]) {
	if q.tickets[t.key] != t {
		return
	}
	heirs, taken := q.groups[t.place.Group]
	if taken && !t.heir {
		q.groups[t.place.Group] = append(heirs, t)
		return
	}
	q.groups[t.place.Group] = heirs
	delete(q.tickets, t.key)
	q.running[t.key] = true
	l.running++
	go func() {
		q.work(t.key, t.place, t.priority)
		q.finish(l, t)
	}()
}

func (q *Queue[K]) finish(l *lane[K], t *ticket[K]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.running, t.key)
	l.running--
	again := q.tickets[t.key]
	for len(q.turns) > 0 && !q.crowded() {
		next := q.turns[0]
		q.turns, next.inTurns = q.turns[1:], false
		q.pump(next)
	}
	q.passOn(t.place.Group)
	if again != nil {
		q.enqueue(again)
	}
	q.pump(l)
	q.idle.Broadcast()
}

// passOn keeps a group for the next ticket that waits for it, or frees it.
func (q *Queue[K]) passOn(group string) {
	for heirs := q.groups[group]; len(heirs) > 0; heirs = heirs[1:] {
		if t := heirs[0]; q.tickets[t.key] == t {
			q.groups[group], t.heir = heirs[1:], true
			q.enqueue(t)
			return
		}
	}
	delete(q.groups, group)
}
