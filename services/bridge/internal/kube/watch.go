package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/table"
)

const (
	pageSize    = 500
	pageTimeout = 2 * time.Minute
	watchLife   = 5 * time.Minute
)

// Watched is the cluster that caches follow.
type Watched struct {
	*Client
	Cluster string
	// UID returns that of the cluster to which the name is bound.
	UID func() string
	// Bound is open while UID stays the same.
	Bound *gate.Gate
	Log   *zap.Logger
}

// Decode cuts an object down to what is cached. It must not keep raw.
type Decode[V any] func(key api.Key, meta *Meta, raw []byte) (V, error)

// Cache follows the objects of one kind. After any interruption it lists them again: a resumed
// watch would replay states that are over, and never say when it had reached the present.
type Cache[V comparable] struct {
	*table.Table[V]
	// Up is open while the table is complete and its watch is running.
	Up   *gate.Gate
	Kind *api.Kind

	from     Watched
	selector string
	decode   Decode[V]
}

// NewCache returns a cache of the objects that a label selector selects. It is empty until it is Run.
func NewCache[V comparable](from Watched, kind *api.Kind, selector string, decode Decode[V]) *Cache[V] {
	up := gate.Closed(fmt.Errorf("listing %s", kind.GetPlural()))
	return &Cache[V]{Table: table.New[V](), Up: up, Kind: kind, from: from, selector: selector, decode: decode}
}

// Run keeps the cache until the context ends.
func (c *Cache[V]) Run(ctx context.Context) error {
	var pause time.Duration
	var told string
	gate.While(ctx, []*gate.Gate{c.from.Bound}, func(ctx context.Context) {
		err := c.follow(ctx, c.from.UID())
		if refused(err, http.StatusNotFound) && c.Kind.Class == api.Intents {
			err = errors.New("their CustomResourceDefinition is missing; apply deploy/crds")
		}
		if c.Up.Err() == nil {
			pause, told = 0, ""
		}
		err = fmt.Errorf("watching %s: %w", c.Kind.GetPlural(), err)
		c.Up.Set(err)
		if ctx.Err() == nil && told != err.Error() {
			told = err.Error()
			c.from.Log.Warn("will list again", zap.Error(err))
		}
		pause = min(2*pause+50*time.Millisecond, 2*time.Second)
		bus.Sleep(ctx, pause)
	})
	return nil
}

func (c *Cache[V]) follow(ctx context.Context, uid string) error {
	version, err := c.list(ctx, uid)
	for err == nil {
		version, err = c.watch(ctx, uid, version)
	}
	return err
}

type page struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
		Continue        string `json:"continue"`
	} `json:"metadata"`
	Items []jsontext.Value `json:"items"`
}

func (c *Cache[V]) list(ctx context.Context, uid string) (version string, err error) {
	unseen := map[api.Key]bool{}
	for _, key := range c.Keys() {
		unseen[key] = true
	}
	for next, more := "", true; more; more = next != "" {
		p, err := c.page(ctx, uid, next)
		if err != nil {
			return "", err
		}
		for _, raw := range p.Items {
			key, _, err := c.apply("ADDED", raw)
			if err != nil {
				return "", err
			}
			delete(unseen, key)
		}
		version, next = p.Metadata.ResourceVersion, p.Metadata.Continue
	}
	if version == "" {
		return "", errors.New("the answer is not a list")
	}
	for key := range unseen {
		c.Set(key, *new(V))
	}
	return version, nil
}

func (c *Cache[V]) page(ctx context.Context, uid, token string) (p page, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := c.from.read(ctx, uid, path(c.Kind, ""), url.Values{"labelSelector": {c.selector}, "limit": {strconv.Itoa(pageSize)}, "continue": {token}})
	if err != nil {
		return p, err
	}
	defer body.Close()
	err = json.UnmarshalRead(body, &p)
	return p, err
}

// watch returns the version to go on from when the server ends the watch in good order, as it does
// after a time, and in a burst of changes. A watch that ends at once and empty is a failure.
func (c *Cache[V]) watch(ctx context.Context, uid, from string) (string, error) {
	life, began, version := watchLife+rand.N(watchLife), time.Now(), from
	ctx, cancel := context.WithTimeout(ctx, life+probeTimeout)
	defer cancel()
	body, err := c.from.read(ctx, uid, path(c.Kind, ""), url.Values{
		"labelSelector": {c.selector}, "watch": {"true"}, "resourceVersion": {from},
		"allowWatchBookmarks": {"true"}, "timeoutSeconds": {strconv.Itoa(int(life.Seconds()))},
	})
	if err != nil {
		return "", err
	}
	defer body.Close()
	c.Up.Set(nil)
	var event struct {
		Type   string         `json:"type"`
		Object jsontext.Value `json:"object"`
	}
	for events := jsontext.NewDecoder(body); err == nil; {
		if err = json.UnmarshalDecode(events, &event); err == nil {
			_, version, err = c.apply(event.Type, event.Object)
		} else if errors.Is(err, io.EOF) && (version != from || time.Since(began) > time.Second) {
			return version, nil
		}
	}
	return "", err
}

func (c *Cache[V]) apply(event string, raw []byte) (key api.Key, version string, err error) {
	if event == "ERROR" {
		refusal := &Refusal{}
		return key, "", errors.Join(json.Unmarshal(raw, refusal), refusal)
	}
	var obj envelope
	if err := json.Unmarshal(raw, &obj); err != nil {
		return key, "", err
	}
	meta := &obj.Metadata
	key = api.Key{Kind: c.Kind.Token, Cluster: c.from.Cluster, Namespace: meta.Namespace, Name: meta.Name}
	// kubectl keeps a copy of the whole object there, with a Secret's values.
	delete(meta.Annotations, api.LastApplied)
	// A bookmark has no name.
	if key.Check() == nil {
		var value V
		if event != "DELETED" {
			if value, err = c.decode(key, meta, raw); err != nil {
				return key, "", fmt.Errorf("%s: %w", key, err)
			}
		}
		c.Set(key, value)
	}
	return key, meta.ResourceVersion, nil
}
