package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
)

// Format is the version of everything that is stored. Streams, records and backups carry it.
const Format = 1

const formatKey = "keelson.dev/format"

// NewerFormatError says that data was written by a later version of Keelson.
type NewerFormatError struct{ What, Format string }

func (e *NewerFormatError) Error() string {
	return fmt.Sprintf("%s has format %s, and this binary knows formats up to %d; use a newer Keelson", e.What, e.Format, Format)
}

// CheckFormat refuses a format that this binary does not know.
func CheckFormat(what, format string) error {
	if n, err := strconv.Atoi(format); format != "" && (err != nil || n > Format) {
		return &NewerFormatError{What: what, Format: format}
	}
	return nil
}

// Stream is the name of one of Keelson's streams. Those that start with KV_ are buckets.
type Stream string

// The streams.
const (
	Intents Stream = "KEELSON_INTENTS"
	Facts   Stream = "KEELSON_FACTS"
	Secrets Stream = "KEELSON_SECRETS"
	// State has one Record for each object.
	State Stream = "KV_keelson_state"
	// Status is a history that the server derives from State. No decision reads it.
	Status Stream = "KEELSON_STATUS"
	// Bulk has what is too large or changes too often for a record, under the key of its object.
	Bulk Stream = "KEELSON_BULK"
	// Meta has the Installation, and the binding of each cluster's name.
	Meta Stream = "KV_keelson_meta"
	// Live is in memory. It has what running processes can make again: heartbeats, shard tables,
	// locks and rate budgets.
	Live Stream = "KV_keelson_live"
)

// Streams lists them all.
var Streams = []Stream{Meta, Live, Intents, Facts, Secrets, Bulk, Usage, History, State, Status}

// How many messages of one object are kept.
const (
	IntentHistory = 16
	StatusHistory = 32
)

// Prefixes of the subjects that are not in a Space.
const (
	SecretPrefix = "keelson.secret."
	BulkPrefix   = "keelson.bulk."
	MetaPrefix   = "$KV.keelson_meta."
	LivePrefix   = "$KV.keelson_live."
)

func (s Stream) config(replicas int) jetstream.StreamConfig {
	cfg := jetstream.StreamConfig{
		Name:              string(s),
		Replicas:          replicas,
		MaxMsgsPerSubject: 1,
		// A full store refuses writes; it never drops what was acknowledged.
		Discard:  jetstream.DiscardNew,
		Metadata: map[string]string{formatKey: strconv.Itoa(Format)},
	}
	toStatus := jetstream.SubjectTransformConfig{Source: string(StateSpace) + ".>", Destination: string(StatusSpace) + ".>"}
	switch s {
	case Intents:
		cfg.Subjects = []string{string(IntentSpace), string(IntentSpace) + ".>", string(ChildSpace) + ".>"}
		cfg.MaxMsgsPerSubject = IntentHistory
	case Facts:
		cfg.Subjects, cfg.AllowMsgTTL = []string{string(FactSpace) + ".>"}, true
	case Secrets:
		cfg.Subjects, cfg.AllowMsgTTL = []string{SecretPrefix + ">"}, true
	case Bulk:
		cfg.Subjects = []string{BulkPrefix + ">"}
	case Usage:
		cfg.Subjects, cfg.Discard = []string{UsagePrefix + ">"}, jetstream.DiscardOld
		cfg.MaxMsgsPerSubject, cfg.MaxAge, cfg.MaxBytes = -1, UsageLife, usageBytes
	case History:
		cfg.Subjects = []string{string(HistorySpace) + ".>"}
	case Meta:
		cfg.Subjects = []string{MetaPrefix + ">"}
	case Live:
		cfg.Subjects, cfg.AllowMsgTTL, cfg.Storage = []string{LivePrefix + ">"}, true, jetstream.MemoryStorage
	case State:
		cfg.Subjects = []string{toStatus.Source}
		cfg.RePublish = &jetstream.RePublish{Source: toStatus.Source, Destination: toStatus.Destination}
	case Status:
		// Events are sourced, since a republished one can be lost with its server. The subjects
		// are here so that clients find the stream by them; the republished copies that arrive on
		// them are turned away by their Nats-Expected-Stream header, which sourcing removes.
		cfg.Subjects = []string{toStatus.Destination}
		cfg.Sources = []*jetstream.StreamSource{{Name: string(State), SubjectTransforms: []jetstream.SubjectTransformConfig{toStatus}}}
		cfg.MaxMsgsPerSubject = StatusHistory
		if replicas == 1 {
			// What a crash loses here is sourced again, so it need not be synced.
			cfg.PersistMode = jetstream.AsyncPersistMode
		}
	}
	return cfg
}

// Ensure creates the streams that are missing, and refuses those of a newer format. It leaves the
// settings of existing streams as their operator made them. It waits while NATS has no leader.
func (c *Conn) Ensure(ctx context.Context) error {
	g, ctx := errgroup.WithContext(ctx)
	// Status sources State, and would wait for seconds if it came first.
	g.Go(func() error { return c.ensure(ctx, State, Status) })
	for _, s := range []Stream{Meta, Live, Intents, Facts, Secrets, Bulk, Usage, History} {
		g.Go(func() error { return c.ensure(ctx, s) })
	}
	return g.Wait()
}

func (c *Conn) ensure(ctx context.Context, streams ...Stream) error {
	for _, s := range streams {
		if err := Retry(ctx, func(ctx context.Context) error { return c.ensureOnce(ctx, s) }); err != nil {
			return fmt.Errorf("setting up the stream %s: %w", s, err)
		}
	}
	return nil
}

func (c *Conn) ensureOnce(ctx context.Context, s Stream) error {
	stream, err := c.JS.Stream(ctx, string(s))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = c.JS.CreateStream(ctx, s.config(c.replicas()))
	}
	if err != nil {
		return err
	}
	return CheckFormat("the stream "+string(s), stream.CachedInfo().Config.Metadata[formatKey])
}

func (c *Conn) replicas() int {
	switch {
	case c.opts.Replicas > 0:
		return c.opts.Replicas
	case c.NC.ConnectedClusterName() != "":
		return 3
	}
	return 1
}
