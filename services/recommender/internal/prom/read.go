package prom

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/services/recommender/internal/history"
	"keelson.dev/keelson/services/recommender/internal/workload"
)

const (
	step = sizing.Step
	// piece is the most seconds, and namesAtOnce the most pods or owners, in one query.
	piece       = 24 * 3600
	namesAtOnce = 50
	// maxHalvings leaves a piece of 45 minutes, which is whole steps and more than the overlap.
	maxHalvings = 5
	// overlap is read again, for samples that reached Prometheus late.
	overlap = 2 * step
)

// Target is what to read the usage of.
type Target struct {
	Tenant api.Key
	// Owners and Pods are those that facts tell of. Earlier ones are found through kube-state-metrics.
	Owners     []workload.Ref
	Pods       []string
	Containers []string
	// Batch counts the CPU of a container's first minutes.
	Batch bool
}

// Sink takes a sample at a Unix time.
type Sink func(pod, container string, r sizing.Resource, unix int64, amount float64)

// aim points a cursor at a target, and rewinds it if the question has changed. While nothing at all
// has been found, other pods make another question, and so does another hour.
func (c *Client) aim(cur *history.Cursor, t Target, now time.Time) {
	digest := func(v ...any) string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, v...))) }
	of, tried := digest(c.cfg, t.Containers), digest(t.Pods, now.Unix()/3600)
	if cur.Of != of || (cur.Loaded && len(cur.Answered) == 0 && cur.Tried != tried) {
		*cur = history.Cursor{Of: of, Tried: tried}
	}
}

// Read goes on from a cursor to the present, piece by piece. After an error it can be called again.
func (c *Client) Read(ctx context.Context, cur *history.Cursor, t Target, now time.Time, sink Sink) error {
	c.aim(cur, t, now)
	for first := true; ; first = false {
		done, err := c.readPiece(ctx, cur, t, now, sink)
		switch {
		case done:
			cur.Halvings = 0
			return nil
		// Running out of time in a later piece says nothing about its size.
		case tooMuch(err) && (first || ctx.Err() == nil):
			cur.Halvings = min(cur.Halvings+1, maxHalvings)
			return err
		case err != nil:
			return err
		}
	}
}

// readPiece moves the cursor only once all of the piece has reached the sink, and reports whether
// the present has been reached.
func (c *Client) readPiece(ctx context.Context, cur *history.Cursor, t Target, now time.Time, sink Sink) (done bool, err error) {
	present := now.Unix() / step * step
	if cur.Through >= present {
		return true, nil
	}
	from := max(cur.Through-overlap, present-int64(sizing.Memory.Reach().Seconds()))
	to := min(from+piece>>cur.Halvings, present)
	pods, err := c.pods(ctx, t, from, to)
	if err != nil {
		return false, err
	}
	for _, r := range sizing.Resources {
		if to <= present-int64(r.Reach().Seconds()) {
			continue
		}
		for some := range slices.Chunk(pods, namesAtOnce) {
			query := c.usageQuery(r, t, some)
			matrix, err := c.query(ctx, query, from+step, to)
			if err != nil {
				return false, err
			}
			for _, container := range t.Containers {
				cur.Asked(container, r, abridge(query))
			}
			c.deliver(cur, matrix, r, sink)
		}
	}
	cur.Through, cur.Loaded = to, cur.Loaded || to == present
	return to == present, nil
}

func (c *Client) deliver(cur *history.Cursor, matrix model.Matrix, r sizing.Resource, sink Sink) {
	for _, series := range matrix {
		pod, container := string(series.Metric[model.LabelName(c.cfg.PodLabel)]), string(series.Metric[model.LabelName(c.cfg.ContainerLabel)])
		for _, v := range series.Values {
			if r.Plausible(float64(v.Value)) {
				cur.Found(container, r)
				// A step's value is of the slot that ends with it.
				sink(pod, container, r, v.Timestamp.Unix()-1, float64(v.Value))
			}
		}
	}
}

// pods follows owner references as Prometheus has recorded them between two Unix times.
func (c *Client) pods(ctx context.Context, t Target, from, to int64) ([]string, error) {
	names := map[string][]string{"Pod": slices.Clone(t.Pods)}
	for _, owner := range t.Owners {
		// The metrics do not have an owner's group, so one that is named like another's cannot be told from it.
		if owner.Kind == owner.BareKind() {
			names[owner.Kind] = append(names[owner.Kind], owner.Name)
		}
	}
	for _, owned := range ownedKinds {
		for _, kind := range slices.Sorted(maps.Keys(names)) {
			if !mayOwn(kind, owned.kind) {
				continue
			}
			for owners := range slices.Chunk(names[kind], namesAtOnce) {
				matrix, err := c.query(ctx, c.ownedQuery(owned, t.Tenant, kind, owners, to-from), to, to)
				if err != nil {
					return nil, err
				}
				for _, series := range matrix {
					names[owned.kind] = append(names[owned.kind], string(series.Metric[model.LabelName(owned.label)]))
				}
			}
		}
		names[owned.kind] = slices.Compact(slices.Sorted(slices.Values(names[owned.kind])))
	}
	return names["Pod"], nil
}

func mayOwn(owner, owned string) bool {
	switch owner {
	case "Deployment":
		return owned == "ReplicaSet"
	case "CronJob":
		return owned == "Job"
	case "ReplicaSet", "Job", "StatefulSet", "DaemonSet":
		return owned == "Pod"
	}
	return owner != "Pod"
}
