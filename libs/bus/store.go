package bus

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"
)

// ErrConflict says that a conditional write was refused because the subject has moved on.
var ErrConflict = errors.New("written by someone else meanwhile")

const swapTimeout = 5 * time.Second

// Entry is a stored message, or the news that a subject has none.
type Entry struct {
	Subject string
	// Seq is 0 if the subject has no message.
	Seq uint64
	// Time is by the server's clock.
	Time   time.Time
	Header nats.Header
	Data   []byte
	// Age is how old the message was when it was read. It does not depend on the local clock.
	Age time.Duration
	// Blind is, for a message that a feed finds gone, how long the feed had not been current.
	Blind time.Duration
}

// Gone reports whether the subject has no message.
func (e Entry) Gone() bool { return e.Seq == 0 }

// FirstTime is Time, but for a message that has been restored it is the time of the original.
func (e Entry) FirstTime() time.Time {
	if text := e.Header.Get(TimeHeader); text != "" {
		if first, err := time.Parse(time.RFC3339Nano, text); err == nil {
			return first
		}
	}
	return e.Time
}

// NewMsg returns a message that headers can be set on.
func NewMsg(subject string, data []byte) *nats.Msg {
	return &nats.Msg{Subject: subject, Data: data, Header: nats.Header{}}
}

// Expire makes a message on Facts, Secrets or Live go away after a time.
func Expire(msg *nats.Msg, after time.Duration) *nats.Msg {
	msg.Header.Set(jetstream.MsgTTLHeader, after.String())
	return msg
}

// Append stores a message once, and returns its sequence when it is on disk. It tries through
// elections and reconnections until the context ends.
func (c *Conn) Append(ctx context.Context, msg *nats.Msg) (uint64, error) {
	return c.BeginAppend(msg)(ctx)
}

// BeginAppend sends a message and returns the rest of its Append. Messages that are begun one after
// the other are stored in that order, unless one has to be sent again.
func (c *Conn) BeginAppend(msg *nats.Msg) (finish func(context.Context) (uint64, error)) {
	// The ID makes a repeat harmless. It is random, since a hash of the content would turn the
	// third of A, B, A into a duplicate.
	msg.Header.Set(jetstream.MsgIDHeader, nuid.Next())
	first := *msg
	future, sendErr := c.JS.PublishMsgAsync(&first, jetstream.WithRetryAttempts(0))
	return func(ctx context.Context) (seq uint64, err error) {
		if sendErr == nil {
			select {
			case ack := <-future.Ok():
				return ack.Sequence, nil
			case <-future.Err(): //nolint:errcheck // A lasting error comes again below.
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		err = Retry(ctx, func(ctx context.Context) error {
			seq, err = c.Put(ctx, msg)
			return err
		})
		return seq, err
	}
}

// Put makes one attempt to store a message.
func (c *Conn) Put(ctx context.Context, msg *nats.Msg) (uint64, error) {
	ack, err := c.JS.PublishMsg(ctx, msg, jetstream.WithRetryAttempts(0))
	if errors.Is(err, nats.ErrMaxPayload) {
		return 0, fmt.Errorf("%d bytes are more than the NATS server's max_payload of %d; raise that setting to 8MB", len(msg.Data), c.NC.MaxPayload())
	} else if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// Swap stores a message if its subject's last one has the sequence last, which is 0 for none.
func (c *Conn) Swap(ctx context.Context, msg *nats.Msg, last uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, swapTimeout)
	defer cancel()
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(last, 10))
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		seq, err := c.Put(ctx, msg)
		if hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence) {
			return 0, ErrConflict
		}
		if !hasCode(err, codeWriteInFlight) || !Sleep(ctx, pause) {
			return seq, err
		}
	}
}

// Last returns the last message that matches a subject, from the stream's leader.
func (c *Conn) Last(ctx context.Context, s Stream, subject string) (Entry, error) {
	e := Entry{Subject: subject}
	err := c.withStream(ctx, s, func(ctx context.Context, stream jetstream.Stream) error {
		msg, err := stream.GetLastMsgForSubject(ctx, subject)
		if err == nil {
			e = Entry{Subject: msg.Subject, Seq: msg.Sequence, Time: msg.Time, Header: msg.Header, Data: msg.Data}
		} else if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	return e, err
}

// Purge removes the messages that match a subject, up to and with the sequence through.
func (c *Conn) Purge(ctx context.Context, s Stream, subject string, through uint64) error {
	if through == 0 {
		return nil
	}
	return c.withStream(ctx, s, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(through+1))
	})
}

// Remove removes one message, if it is still there.
func (c *Conn) Remove(ctx context.Context, s Stream, seq uint64) error {
	return c.withStream(ctx, s, func(ctx context.Context, stream jetstream.Stream) error {
		if _, err := stream.GetMsg(ctx, seq); errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return stream.DeleteMsg(ctx, seq)
	})
}

// RemoveAt is Remove for a message that was read some time ago. In a stream that has been made anew
// since then, its sequence is that of another message, which stays.
func (c *Conn) RemoveAt(ctx context.Context, s Stream, at Position) error {
	return c.withStream(ctx, s, func(ctx context.Context, stream jetstream.Stream) error {
		msg, err := stream.GetMsg(ctx, at.Seq)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil || msg.Time.UnixNano() != at.Time {
			return err
		}
		return stream.DeleteMsg(ctx, at.Seq)
	})
}

// Subjects returns the subjects that match a filter, with the number of messages on each.
func (c *Conn) Subjects(ctx context.Context, s Stream, filter string) (subjects map[string]uint64, err error) {
	err = Retry(ctx, func(ctx context.Context) error {
		info, err := c.info(ctx, s, jetstream.WithSubjectFilter(filter))
		if err == nil {
			subjects = info.State.Subjects
		}
		return err
	})
	return subjects, err
}

// Created returns when a stream was made, which tells one of its lives from another.
func (c *Conn) Created(ctx context.Context, s Stream) (created time.Time, err error) {
	err = Retry(ctx, func(ctx context.Context) error {
		info, err := c.info(ctx, s)
		if err == nil {
			created = info.Created
		}
		return err
	})
	return created, err
}

func (c *Conn) info(ctx context.Context, s Stream, opts ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	stream, err := c.JS.Stream(ctx, string(s))
	if err != nil {
		return nil, err
	}
	info := stream.CachedInfo()
	if len(opts) > 0 {
		if info, err = stream.Info(ctx, opts...); err != nil {
			return nil, err
		}
	}
	// In a cluster, a replica of a stream without a leader answers from what it has.
	if info.Cluster != nil && info.Config.Replicas > 1 && info.Cluster.Leader == "" {
		return nil, fmt.Errorf("%s has no leader: %w", s, nats.ErrNoResponders)
	}
	return info, CheckFormat("the stream "+string(s), info.Config.Metadata[formatKey])
}

func (c *Conn) withStream(ctx context.Context, s Stream, use func(context.Context, jetstream.Stream) error) error {
	return Retry(ctx, func(ctx context.Context) error {
		stream, err := c.handle(ctx, s)
		if err != nil {
			return err
		}
		return use(ctx, stream)
	})
}

func (c *Conn) handle(ctx context.Context, s Stream) (jetstream.Stream, error) {
	if stream, ok := c.handles.Load(s); ok {
		return stream.(jetstream.Stream), nil
	}
	stream, err := c.JS.Stream(ctx, string(s))
	if err != nil {
		return nil, err
	}
	if err := CheckFormat("the stream "+string(s), stream.CachedInfo().Config.Metadata[formatKey]); err != nil {
		return nil, err
	}
	// Direct gets may be stale, so they stay unused even if somebody switches them on.
	stream.CachedInfo().Config.AllowDirect = false
	c.handles.Store(s, stream)
	return stream, nil
}
