package bus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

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

// Users returns the objects whose spec or status refers to an object.
func (c *Conn) Users(ctx context.Context, of api.Key) ([]api.Key, error) {
	users := map[api.Key]bool{}
	src := Source{Stream: State, Filter: StateSpace.Filter(of.Sibling("", "")), HeadersOnly: true}
	err := c.Scan(ctx, src, func(e Entry) error {
		if _, key, err := ParseSubject(e.Subject); err == nil && slices.Contains(e.Header.Values(UsesHeader), of.Kind+"/"+of.Name) {
			users[key] = true
		}
		return nil
	})
	return slices.SortedFunc(maps.Keys(users), api.Key.Compare), err
}
