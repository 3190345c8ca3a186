package reconcile

import (
	"context"
	"slices"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/reconcile/internal/queue"
)

// controller is a Controller without its type. Every replica tracks every object, so that it can
// work at once when it gains a shard.
type controller struct {
	rt        *Runtime
	kind      *api.Kind
	timeout   time.Duration
	reconcile func(context.Context, *session) error
	plan      func(context.Context, *session) ([]api.Change, error)
	screen    func(context.Context, api.Key, api.Object) error
	// place takes nil for an object without an accepted spec.
	place func(api.Key, api.Object) queue.Place

	records *mirror
	intents *bus.Feed
	queue   *queue.Queue[api.Key]

	mu      sync.Mutex
	objects map[api.Key]*object
}

// object is what a controller remembers of one key.
type object struct {
	record  *bus.Record
	pending []*pending
	place   queue.Place
	shard   int
	// since is when the shard was gained or the last intent arrived, whichever was later.
	since time.Time

	running  bool
	failures int
	timer    *time.Timer
	topics   map[string]struct{}
}

func (c *controller) intentArrived(e bus.Entry) {
	in, err := bus.ParseIntent(e)
	if err != nil {
		return
	}
	// An intent that has been read stays pending even if its stream is lost, unless its object can
	// have been made, deleted and collected while this replica was away.
	if e.Gone() {
		if e.Blind >= c.rt.Retention/2 {
			c.dropPending(in.Key, e.Subject)
		}
		return
	}
	if rec := c.records.get(in.Key); rec != nil && rec.Intent.Covers(in.Position) {
		return
	}
	p := parsePending(in, c.rt.Conn.NC.MaxPayload())
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.object(in.Key)
	if n := len(o.pending); n == 0 || !o.pending[n-1].Position.Covers(in.Position) {
		o.pending = append(o.pending[max(0, n-maxPending):], p)
		o.since = time.Now()
		c.settle(in.Key, o)
		if priority := queue.Normal; len(o.pending) > 0 {
			if in.Urgent {
				priority = queue.Urgent
			}
			c.enqueue(in.Key, o, priority)
		}
	}
}

func (c *controller) dropPending(key api.Key, subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.objects[key]
	if o == nil {
		return
	}
	// A run may be reading the list.
	o.pending = slices.DeleteFunc(slices.Clone(o.pending), func(p *pending) bool { return p.Msg().Subject == subject })
	if c.settle(key, o); !o.running {
		c.enqueue(key, o, queue.Normal)
		c.forgetIfEmpty(key, o)
	}
}

// maxPending bounds the memory of an object whose intents come faster than it can be stored.
const maxPending = 4 * bus.IntentHistory

func (c *controller) recordChanged(key api.Key, old, now *bus.Record) {
	c.mu.Lock()
	o := c.object(key)
	o.record = now
	c.settle(key, o)
	// A run looks at the end whether the record is still its own.
	if !o.running {
		c.enqueue(key, o, queue.Normal)
		c.forgetIfEmpty(key, o)
	}
	c.mu.Unlock()
	// The record was wound back, and the intents since then are no longer in memory.
	if old != nil && !old.Deleted && (now == nil || !now.Intent.Covers(old.Intent)) && (now == nil || old.Intent.Covers(now.Intent)) {
		go c.intents.Restart()
	}
}

func (c *controller) object(key api.Key) *object {
	o := c.objects[key]
	if o == nil {
		o = &object{}
		c.objects[key] = o
	}
	return o
}

// settle drops the intents that the record covers, and works out where the object belongs: with
// its stored spec, or if there is none, with the one that it is about to have.
func (c *controller) settle(key api.Key, o *object) {
	if o.record != nil {
		// By position in the list too, since the two may be from different lives of the stream.
		done := slices.IndexFunc(o.pending, func(p *pending) bool { return p.Position == o.record.Intent })
		o.pending = slices.DeleteFunc(slices.Clone(o.pending[done+1:]), func(p *pending) bool { return o.record.Intent.Covers(p.Position) })
	}
	var spec api.Object
	if o.record.InForce() {
		spec = o.record.Object
	} else {
		for _, p := range o.pending {
			if p.Op == bus.Apply && p.err == nil {
				spec = p.object
			}
		}
	}
	o.place = c.place(key, spec)
	o.shard = c.rt.shards.Of(o.place.Group)
}

func (c *controller) enqueue(key api.Key, o *object, priority queue.Priority) {
	if (o.record != nil || len(o.pending) > 0) && c.rt.shards.Owns(o.shard) {
		c.queue.Add(key, o.place, priority)
	} else if !o.running {
		c.rest(key, o)
	}
}

func (c *controller) wake(key api.Key, priority queue.Priority) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.objects[key]; o != nil {
		c.enqueue(key, o, priority)
	}
}

// sweep runs the objects of shards that were just gained: first those with intents, in their order.
func (c *controller) sweep(shards *[Shards]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var asked, others []api.Key
	for key, o := range c.objects {
		if !shards[o.shard] {
			continue
		}
		if o.since = time.Now(); len(o.pending) > 0 {
			asked = append(asked, key)
		} else {
			others = append(others, key)
		}
	}
	slices.SortFunc(asked, func(a, b api.Key) int {
		return int(c.objects[a].pending[0].Position.Seq - c.objects[b].pending[0].Position.Seq)
	})
	for _, key := range asked {
		c.enqueue(key, c.objects[key], queue.Normal)
	}
	for _, key := range others {
		c.enqueue(key, c.objects[key], queue.Background)
	}
}

// rest drops what only an object's owner needs.
func (c *controller) rest(key api.Key, o *object) {
	c.depend(key, o, nil)
	o.failures = 0
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
}

// depend ends the dependencies that the object's last run did not have.
func (c *controller) depend(key api.Key, o *object, topics map[string]struct{}) {
	for topic := range o.topics {
		if _, still := topics[topic]; !still {
			c.rt.topics.remove(topic, reader{c, key})
		}
	}
	o.topics = topics
}

func (c *controller) forgetIfEmpty(key api.Key, o *object) {
	if o.record == nil && len(o.pending) == 0 {
		delete(c.objects, key)
	}
}

func (c *controller) stop() {
	c.queue.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, o := range c.objects {
		c.rest(key, o)
	}
}
