// Package views copies read-only objects, such as a device's RunningConfig, into Kubernetes. The
// copies are for reading: one that is edited or deleted there is put back.
package views

import (
	"context"
	"crypto/sha256"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/services/bridge/internal/gate"
	"keelson.dev/keelson/services/bridge/internal/kube"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/table"
	"keelson.dev/keelson/services/bridge/internal/work"
)

// digest is that of a status. Only digests are kept, as each status may be large.
type digest = [sha256.Size]byte

type resource struct {
	*kube.Meta
	status digest
}

// Copier keeps the copies of all shown kinds.
type Copier struct {
	bus       mirror.Bus
	client    *kube.Client
	records   map[string]*mirror.Mirror[digest]
	resources map[string]*kube.Cache[*resource]
}

// New declares the copier's caches and mirrors.
func New(b mirror.Bus, cluster kube.Watched) *Copier {
	c := &Copier{bus: b, client: cluster.Client, records: map[string]*mirror.Mirror[digest]{}, resources: map[string]*kube.Cache[*resource]{}}
	for _, kind := range api.ShownKinds() {
		c.records[kind.Token] = mirror.New(b, bus.Source{Stream: bus.State, Filter: bus.StateSpace.Filter(api.Key{Kind: kind.Token, Cluster: b.Cluster})},
			func(e bus.Entry) (key api.Key, sum digest, err error) {
				if _, key, err = bus.ParseSubject(e.Subject); err == nil && !gone(e) {
					_, sum, err = statusOf(e.Data)
				}
				return key, sum, err
			})
		c.resources[kind.Token] = kube.NewCache(cluster, kind, kube.CopyLabel, func(_ api.Key, meta *kube.Meta, raw []byte) (*resource, error) {
			_, sum, err := statusOf(raw)
			return &resource{meta, sum}, err
		})
		b.Go(c.resources[kind.Token].Run)
	}
	return c
}

func gone(e bus.Entry) bool { return e.Gone() || bus.Op(e.Header.Get(bus.OpHeader)) == bus.Delete }

// statusOf digests the canonical form, because the API server orders members in its own way.
func statusOf(object []byte) (jsontext.Value, digest, error) {
	var parts struct {
		Status jsontext.Value `json:"status"`
	}
	if err := json.Unmarshal(object, &parts); err != nil || parts.Status == nil {
		return nil, digest{}, err
	}
	canonical := parts.Status.Clone()
	err := canonical.Canonicalize()
	return parts.Status, sha256.Sum256(canonical), err
}

// Needs returns what Run relies on.
func (c *Copier) Needs() (needs []*gate.Gate) {
	for token, records := range c.records {
		needs = append(needs, records.Current, c.resources[token].Up)
	}
	return needs
}

// Run follows each change until the context ends.
func (c *Copier) Run(ctx context.Context) error {
	queue := work.NewQueue(c.bus.Log, work.Patient)
	defer queue.Stop()
	for token, records := range c.records {
		defer records.Notify(queue.Add)()
		defer c.resources[token].Notify(queue.Add)()
		for _, key := range table.Union(records.Keys(), c.resources[token].Keys()) {
			queue.Add(key)
		}
	}
	const workers = 2
	queue.Start(ctx, workers, c.sync)
	<-ctx.Done()
	return nil
}

func (c *Copier) sync(ctx context.Context, key api.Key) error {
	var seen resource
	if r := c.resources[key.Kind].Get(key); r != nil {
		seen = *r
	}
	if seen.status == c.records[key.Kind].Get(key) {
		return nil
	}
	e, err := c.bus.Conn.Last(ctx, bus.State, bus.StateSpace.Subject(key))
	switch {
	case err != nil || gone(e) && seen.Meta == nil:
		return err
	case gone(e):
		return c.client.DeleteCopy(ctx, api.KindByToken(key.Kind), seen.Meta)
	}
	status, _, err := statusOf(e.Data)
	if err != nil {
		return err
	}
	return c.client.PutCopy(ctx, key, seen.Meta, status)
}
