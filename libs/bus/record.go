package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"keelson.dev/keelson/libs/api"
)

// Headers of a record, which its status events have too.
const (
	FormatHeader = "Keelson-Format"
	EpochHeader  = "Keelson-Epoch"
	IntentHeader = "Keelson-Intent"
	WriterHeader = "Keelson-Writer"
	// InstallationHeader lets the installation's ID be found again if Meta is lost.
	InstallationHeader = "Keelson-Installation"
	// UsesHeader has a "kind/name" for each Provider or Secret that the object refers to.
	UsesHeader = "Keelson-Uses"
)

// Record is all that is stored about an object: the accepted spec and the status. The payload is
// the object alone, so the server can pass it on as the status event.
type Record struct {
	Key api.Key
	// Object is shared between readers, and must not be changed.
	Object api.Object
	Origin Origin
	// Intent is the last intent that has been accepted or rejected.
	Intent Position
	// Epoch is that of the shard's owner who wrote the record. No owner writes over a higher one.
	Epoch  uint64
	Writer string
	// Deleted marks the last record of an object. It stays for a while, for those who were away.
	Deleted bool
	// Revision is the record's sequence in the stream that it was read from.
	Revision uint64
}

// InForce reports whether the record has an accepted spec, and the object is not yet gone. It may be nil.
func (r *Record) InForce() bool {
	return r != nil && !r.Deleted && r.Object.GetMetadata().GetGeneration() > 0
}

// Msg returns the message that stores the record.
func (r *Record) Msg() (*nats.Msg, error) {
	data, err := api.Marshal(r.Object)
	if err != nil {
		return nil, err
	}
	msg := &nats.Msg{Subject: StateSpace.Subject(r.Key), Data: data, Header: nats.Header{
		jetstream.ExpectedStreamHeader: {string(State)},
		FormatHeader:                   {strconv.Itoa(Format)},
		EpochHeader:                    {strconv.FormatUint(r.Epoch, 10)},
		IntentHeader:                   {r.Intent.String()},
		OriginHeader:                   {string(r.Origin)},
		WriterHeader:                   {r.Writer},
	}}
	if r.Deleted {
		msg.Header.Set(OpHeader, string(Delete))
		msg.Header.Set("KV-Operation", "DEL")
		return msg, nil
	}
	for _, ref := range api.References(r.Key, r.Object) {
		msg.Header.Add(UsesHeader, ref.Kind+"/"+ref.Name)
	}
	return msg, nil
}

// ParseRecordHead reads all of a record or status event but its Object.
func ParseRecordHead(e Entry) (*Record, error) {
	_, key, err := ParseSubject(e.Subject)
	if err != nil {
		return nil, err
	}
	r := &Record{
		Key: key, Revision: e.Seq,
		Origin:  Origin(e.Header.Get(OriginHeader)),
		Intent:  parsePosition(e.Header.Get(IntentHeader)),
		Writer:  e.Header.Get(WriterHeader),
		Deleted: Op(e.Header.Get(OpHeader)) == Delete,
	}
	r.Epoch, _ = strconv.ParseUint(e.Header.Get(EpochHeader), 10, 64)
	return r, CheckFormat("the record of "+key.String(), e.Header.Get(FormatHeader))
}

// ParseRecord reads a record or status event.
func ParseRecord(e Entry) (*Record, error) {
	r, err := ParseRecordHead(e)
	if err != nil {
		return nil, err
	}
	if r.Object, err = api.KindByToken(r.Key.Kind).Unmarshal(e.Data); err != nil {
		return nil, fmt.Errorf("the record of %s is damaged: %w", r.Key, err)
	}
	return r, nil
}

// Users returns the objects whose spec or status refers to an object. For one whose record has been
// lost with its stream and is not back yet, it goes by the intents.
func (c *Conn) Users(ctx context.Context, of api.Key) ([]api.Key, error) {
	users, recorded := map[api.Key]bool{}, map[api.Key]bool{}
	src := Source{Stream: State, Filter: StateSpace.Filter(of.Sibling("", "")), HeadersOnly: true}
	err := c.Scan(ctx, src, func(e Entry) error {
		if _, key, err := ParseSubject(e.Subject); err == nil {
			if recorded[key] = true; slices.Contains(e.Header.Values(UsesHeader), of.Kind+"/"+of.Name) {
				users[key] = true
			}
		}
		return nil
	})
	if err == nil && len(users) == 0 {
		err = c.addLostUsers(ctx, of, recorded, users)
	}
	return slices.SortedFunc(maps.Keys(users), api.Key.Compare), err
}

// rewriteTime is ample for running services to write lost records again.
const rewriteTime = 30 * time.Second

// addLostUsers reads only the intents that are older than the records' stream, which are mostly none.
func (c *Conn) addLostUsers(ctx context.Context, of api.Key, recorded, users map[api.Key]bool) error {
	created, err := c.Created(ctx, State)
	if err != nil {
		return err
	}
	enough := errors.New("the rest is younger")
	err = c.Scan(ctx, Source{Stream: Intents, Filter: AnyIntentSpace.Filter(of.Sibling("", "")), History: true}, func(e Entry) error {
		if e.Time.After(created) {
			return enough
		}
		// What is on a malformed subject comes without an Op.
		switch in, _ := ParseIntent(e); {
		case recorded[in.Key]:
		case in.Op == Apply:
			if obj, err := in.Object(); err == nil && slices.Contains(api.References(in.Key, obj), of) {
				users[in.Key] = true
			}
		case (in.Op == Delete || in.Op == Abandon) && time.Since(created) > rewriteTime:
			// The record of an object that had finished cleaning up is never written again.
			delete(users, in.Key)
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
