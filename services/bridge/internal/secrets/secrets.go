// Package secrets seals and publishes the shared Secrets that objects refer to.
package secrets

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/table"
	"keelson.dev/keelson/services/bridge/internal/work"
)

const (
	shareSelector = api.Group + "/share=true"
	// versionPrefix tells the values that a bridge sealed from those of direct producers.
	versionPrefix = "bridge/"
	writers       = 8
)

// shared is a labelled Secret in Kubernetes.
type shared struct {
	meta   *kube.Meta
	values secret.Values
}

// version is no digest of the values, which would let a reader test guesses at them.
func (s *shared) version() string { return versionPrefix + s.meta.UID + "/" + s.meta.ResourceVersion }

// message is a sealed value or a tombstone in the stream.
type message struct {
	seq uint64
	// live is false once it has been erased.
	live             bool
	version, sealKey string
}

// Carrier carries Secrets over.
type Carrier struct {
	bus                mirror.Bus
	events             *kube.Recorder
	sealKey            string
	shared             *kube.Cache[*shared]
	values, tombstones *mirror.Mirror[message]

	// counting makes one writer of those who change users.
	counting sync.Mutex
	users    *table.Table[int]
}

// New declares the carrier's cache and mirrors. While the key is empty, no value is published.
func New(b mirror.Bus, cluster kube.Watched, events *kube.Recorder, sealKey string) *Carrier {
	all := api.Key{Cluster: b.Cluster, Namespace: "*", Name: "*"}
	c := &Carrier{
		bus: b, events: events, sealKey: sealKey, users: table.New[int](),
		shared:     kube.NewCache(cluster, api.KindByToken(secret.Kind), shareSelector, decode),
		values:     mirror.New(b, bus.Source{Stream: bus.Secrets, Filter: secret.Subject(all)}, parse),
		tombstones: mirror.New(b, bus.Source{Stream: bus.Secrets, Filter: secret.Tombstone(all).Subject}, parse),
	}
	b.Go(c.shared.Run)
	return c
}

// Needs returns what Start and Sync rely on, beside a complete count of the users.
func (c *Carrier) Needs() []*gate.Gate {
	return []*gate.Gate{c.shared.Up, c.values.Current, c.tombstones.Current}
}

func decode(_ api.Key, meta *kube.Meta, raw []byte) (*shared, error) {
	var s struct {
		Data map[string][]byte `json:"data"`
	}
	if json.Unmarshal(raw, &s) != nil {
		// The decoder's own words could quote a value.
		return nil, errors.New("its data is not base64")
	}
	return &shared{meta: meta, values: s.Data}, nil
}

func parse(e bus.Entry) (api.Key, message, error) {
	m, err := secret.Parse(e)
	return m.Key, message{seq: e.Seq, live: m.Seq != 0, version: m.Sealed.Version, sealKey: m.Sealed.Key}, err
}

// Refer notes that an object refers to other Secrets than it did.
func (c *Carrier) Refer(before, now []api.Key) {
	c.counting.Lock()
	defer c.counting.Unlock()
	for _, key := range now {
		c.users.Set(key, c.users.Get(key)+1)
	}
	for _, key := range before {
		c.users.Set(key, c.users.Get(key)-1)
	}
}

// Start publishes what differs, and keeps doing so until the context ends and stop is called.
func (c *Carrier) Start(ctx context.Context) (stop func()) {
	queue := work.NewQueue(c.bus.Log, work.Patient)
	stops := []func(){c.shared.Notify(queue.Add), c.values.Notify(queue.Add), c.tombstones.Notify(queue.Add), c.users.Listen(func(key api.Key, old, now int) {
		if old == 0 || now == 0 {
			queue.Add(key)
		}
	}), queue.Stop}
	for _, key := range table.Union(c.shared.Keys(), c.values.Keys()) {
		queue.Add(key)
	}
	queue.Start(ctx, writers, c.syncAndReport)
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (c *Carrier) syncAndReport(ctx context.Context, key api.Key) error {
	if s := c.observe(key); s.decide() == refuse {
		c.events.Record(c.shared.Kind, s.shared.meta, kube.Event{Warning: true, Reason: api.ReasonNotOwner, Message: "Keelson already has a Secret of this name " +
			"that was applied directly, and goes on using that one; to replace it, add the annotation " + kube.TakeOver + `: "true"`})
	}
	return c.Sync(ctx, key)
}

// Sync brings one Secret up to date.
func (c *Carrier) Sync(ctx context.Context, key api.Key) error {
	return mirror.Settle(func() (uint64, error) {
		switch s := c.observe(key); s.decide() {
		case withdraw:
			return c.tombstones.Swap(ctx, secret.Tombstone(key), s.tombstone.seq)
		case publish:
			sealed, err := secret.Seal(c.sealKey, key, s.shared.values)
			if err != nil {
				return 0, err
			}
			sealed.Version = s.shared.version()
			return c.values.Swap(ctx, sealed.Msg(key), s.value.seq)
		}
		return 0, nil
	})
}

func (c *Carrier) observe(key api.Key) state {
	return state{value: c.values.Get(key), tombstone: c.tombstones.Get(key), shared: c.shared.Get(key), used: c.users.Get(key) > 0, sealKey: c.sealKey}
}

// state is all that is known of one Secret.
type state struct {
	shared           *shared
	used             bool
	value, tombstone message
	sealKey          string
}

type action int

const (
	nothing action = iota
	publish
	withdraw
	refuse
)

func (s state) decide() action {
	alive := s.value.live && (!s.tombstone.live || s.tombstone.seq < s.value.seq)
	ours, wanted := strings.HasPrefix(s.value.version, versionPrefix), s.shared != nil && s.used
	switch {
	case !wanted && alive && ours:
		return withdraw
	case !wanted || s.sealKey == "":
		return nothing
	case alive && !ours && !s.shared.meta.Says(kube.TakeOver):
		return refuse
	case alive && s.value.version == s.shared.version() && s.value.sealKey == s.sealKey:
		return nothing
	}
	return publish
}
