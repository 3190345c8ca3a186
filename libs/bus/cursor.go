package bus

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
)

var (
	errSilent = errors.New("the server stopped sending")
	errGap    = errors.New("a message was lost on the way")
)

const (
	idleHeartbeat = time.Second
	silence       = 2500 * time.Millisecond
)

// Source is the part of a stream that is read.
type Source struct {
	Stream Stream
	Filter string
	// History asks for every message of a subject, and not only the last.
	History     bool
	HeadersOnly bool
}

// cursor reads one ephemeral consumer in order, and fails on any doubt. It never recovers: a new
// one, under a new name, cannot be left waiting on a dead server as nats.go's ordered consumer can.
type cursor struct {
	sub       *nats.Subscription
	msgs      chan *nats.Msg
	closed    chan struct{}
	watchdog  *time.Ticker
	heard     time.Time
	delivered uint64
}

func (c *Conn) open(ctx context.Context, src Source) (*cursor, error) {
	cur := &cursor{msgs: make(chan *nats.Msg, 256), closed: make(chan struct{})}
	cfg := jetstream.ConsumerConfig{
		Name:              "feed-" + nuid.Next(),
		DeliverSubject:    c.NC.NewInbox(),
		FilterSubject:     src.Filter,
		HeadersOnly:       src.HeadersOnly,
		AckPolicy:         jetstream.AckNonePolicy,
		FlowControl:       true,
		IdleHeartbeat:     idleHeartbeat,
		InactiveThreshold: 5 * time.Second,
		MemoryStorage:     true,
		Replicas:          1,
	}
	if !src.History && src.Stream.config(1).MaxMsgsPerSubject > 1 {
		cfg.DeliverPolicy = jetstream.DeliverLastPerSubjectPolicy
	}
	var err error
	cur.sub, err = c.NC.Subscribe(cfg.DeliverSubject, func(msg *nats.Msg) {
		select {
		case cur.msgs <- msg:
		case <-cur.closed:
		}
	})
	if err != nil {
		return nil, err
	}
	cur.watchdog = time.NewTicker(silence / 5)
	// Flow control bounds what is pending, so a slow reader slows the server and loses nothing.
	if err = cur.sub.SetPendingLimits(-1, -1); err == nil {
		_, err = c.JS.CreatePushConsumer(ctx, string(src.Stream), cfg)
	}
	if err != nil {
		cur.close()
		return nil, err
	}
	cur.heard = time.Now()
	return cur, nil
}

// close leaves the consumer to the server, which removes it once nobody listens.
func (cur *cursor) close() {
	cur.watchdog.Stop()
	close(cur.closed)
	_ = cur.sub.Unsubscribe()
}

// next returns the next message, or one that is Gone when the server says that it is idle.
func (cur *cursor) next(ctx context.Context) (Entry, error) {
	for {
		select {
		case <-ctx.Done():
			return Entry{}, context.Cause(ctx)
		case <-cur.watchdog.C:
			if len(cur.msgs) == 0 && time.Since(cur.heard) > silence {
				return Entry{}, errSilent
			}
		case msg := <-cur.msgs:
			cur.heard = time.Now()
			// Stored messages come under their own subject, so a header cannot pose as a status.
			if msg.Subject != cur.sub.Subject {
				return cur.entry(msg)
			}
			if idle, err := cur.control(msg); idle || err != nil {
				return Entry{}, err
			}
		}
	}
}

func (cur *cursor) entry(msg *nats.Msg) (Entry, error) {
	meta, err := msg.Metadata()
	if err != nil {
		return Entry{}, err
	}
	if cur.delivered++; meta.Sequence.Consumer != cur.delivered {
		return Entry{}, errGap
	}
	return Entry{Subject: msg.Subject, Seq: meta.Sequence.Stream, Time: meta.Timestamp, Header: msg.Header, Data: msg.Data}, nil
}

func (cur *cursor) control(msg *nats.Msg) (idle bool, err error) {
	if msg.Header.Get("Status") != "100" {
		return false, errSilent
	}
	if msg.Reply != "" {
		return false, msg.Respond(nil)
	}
	if stalled := msg.Header.Get("Nats-Consumer-Stalled"); stalled != "" {
		msg.Reply = stalled
		return false, msg.Respond(nil)
	}
	if msg.Header.Get("Nats-Last-Consumer") != strconv.FormatUint(cur.delivered, 10) {
		return false, errGap
	}
	return true, nil
}
