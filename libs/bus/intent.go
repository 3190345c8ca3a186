package bus

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/api"
)

// Headers of intents, facts and records.
const (
	OpHeader       = "Keelson-Op"
	OriginHeader   = "Keelson-Origin"
	TakeOverHeader = "Keelson-Take-Over"
	UrgentHeader   = "Keelson-Urgent"
	// TimeHeader keeps the time of a message's first publication through a restore.
	TimeHeader = "Keelson-Time"
)

// Op is what an intent asks for.
type Op string

// The operations.
const (
	Apply Op = "apply"
	// Delete cleans up, and then removes the object.
	Delete Op = "delete"
	// Abandon removes the object without cleaning up.
	Abandon Op = "abandon"
	// Orphan is a bridge's report that the object's resource vanished without being deleted.
	Orphan Op = "orphan"
)

// Origin is who an object belongs to: Direct, Bridge, or a parent.
type Origin string

// The origins that are not a parent.
const (
	Direct Origin = "direct"
	Bridge Origin = "bridge"
)

// ChildOf returns the origin of a parent's children.
func ChildOf(parent api.Key) Origin { return Origin(parent.Kind + "/" + parent.Name) }

// Parent returns the parent of the object with this origin and key, if it has one.
func (o Origin) Parent(child api.Key) (api.Key, bool) {
	kind, name, ok := strings.Cut(string(o), "/")
	return child.Sibling(kind, name), ok
}

// Position is an intent's place in its stream. It has the time too, because sequences start again
// in a stream that was made anew.
type Position struct {
	Seq  uint64
	Time int64
}

// PositionOf returns the position of a stored message.
func PositionOf(e Entry) Position { return Position{Seq: e.Seq, Time: e.Time.UnixNano()} }

// Covers reports whether an intent at q is no later than one at p.
func (p Position) Covers(q Position) bool { return q.Seq <= p.Seq && q.Time <= p.Time }

func (p Position) String() string {
	return strconv.FormatUint(p.Seq, 10) + " " + strconv.FormatInt(p.Time, 10)
}

func parsePosition(s string) (p Position) {
	seq, nanos, _ := strings.Cut(s, " ")
	p.Seq, _ = strconv.ParseUint(seq, 10, 64)
	p.Time, _ = strconv.ParseInt(nanos, 10, 64)
	return p
}

// Intent is a request about one object.
type Intent struct {
	Key      api.Key
	Op       Op
	Origin   Origin
	TakeOver bool
	// Urgent marks a child's intent that is part of a failover.
	Urgent bool
	// Data is the manifest. With Delete and Abandon it may be empty, or give a metadata.uid that
	// the object must have.
	Data     []byte
	Protobuf bool

	// These are set when an intent is read.
	Position Position
	Time     time.Time
}

// Msg returns the message that publishes the intent.
func (in Intent) Msg() *nats.Msg {
	space := IntentSpace
	if _, child := in.Origin.Parent(in.Key); child {
		space = ChildSpace
	}
	msg := NewMsg(space.Subject(in.Key), in.Data)
	if in.Op != Apply && in.Op != "" {
		msg.Header.Set(OpHeader, string(in.Op))
	}
	if in.Origin != Direct && in.Origin != "" {
		msg.Header.Set(OriginHeader, string(in.Origin))
	}
	if in.TakeOver {
		msg.Header.Set(TakeOverHeader, "true")
	}
	if in.Urgent {
		msg.Header.Set(UrgentHeader, "true")
	}
	if in.Protobuf {
		msg.Header.Set("Content-Type", "application/protobuf")
	}
	return msg
}

// ParseIntent reads an intent's subject and headers. It fails only if the subject names no object.
func ParseIntent(e Entry) (Intent, error) {
	space, key, err := ParseSubject(e.Subject)
	if err != nil {
		return Intent{}, err
	}
	if kind := api.KindByToken(key.Kind); kind.Class != api.Intents || kind.GetReadOnly() {
		return Intent{}, fmt.Errorf("a %s is not published as an intent", kind.Name)
	}
	in := Intent{
		Key: key, Data: e.Data, Position: PositionOf(e), Time: e.FirstTime(), Origin: Direct,
		Op:       Op(cmp.Or(header(e.Header, OpHeader), string(Apply))),
		Urgent:   space == ChildSpace && e.Header.Get(UrgentHeader) == "true",
		TakeOver: header(e.Header, TakeOverHeader) == "true",
		Protobuf: strings.Contains(header(e.Header, "Content-Type"), "protobuf"),
	}
	// A parent is not believed where producers can publish.
	origin := Origin(header(e.Header, OriginHeader))
	if _, child := origin.Parent(key); origin == Bridge || (child && space != IntentSpace) {
		in.Origin = origin
	}
	return in, nil
}

// header reads a header as people type it: NATS does not fold the case of names.
func header(h nats.Header, name string) string {
	for key, values := range h {
		if len(values) > 0 && strings.EqualFold(key, name) {
			return strings.ToLower(strings.TrimSpace(values[0]))
		}
	}
	return ""
}

// Object reads and validates the manifest. With an error it still returns what could be read.
func (in Intent) Object() (api.Object, error) {
	kind := api.KindByToken(in.Key.Kind)
	parse := kind.ParseJSON
	if in.Protobuf {
		parse = kind.ParseProto
	}
	switch {
	case len(in.Data) > api.MaxIntentBytes:
		return kind.New(), fmt.Errorf("the intent has %d bytes; the limit is %d MiB", len(in.Data), api.MaxIntentBytes>>20)
	case len(in.Data) == 0:
		return kind.New(), fmt.Errorf("the message is empty; send a manifest, or the header %s: %s", OpHeader, Delete)
	}
	obj, err := parse(in.Data)
	if err != nil {
		return obj, err
	}
	return obj, api.Validate(in.Key, obj)
}
