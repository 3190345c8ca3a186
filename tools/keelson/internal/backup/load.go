package backup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

// window is how many messages wait for their acknowledgement at once.
const window = 256

// move is an intent's position in the backup, and its sequence here.
type move struct {
	from bus.Position
	to   uint64
}

// loader publishes a backup's messages.
type loader struct {
	conn    *bus.Conn
	keys    *secret.Keyring
	sealKey string
	intents map[api.Key][]move

	sent []func(context.Context) error
	last map[bus.Stream]uint64
}

// load does the records last, since they must point at where their intents now are.
func (l *loader) load(ctx context.Context, path string) error {
	l.last = map[bus.Stream]uint64{}
	for _, s := range []bus.Stream{bus.Intents, bus.State, bus.Status} {
		last, err := l.conn.Last(ctx, s, ">")
		if err == nil {
			err = l.conn.Purge(ctx, s, ">", last.Seq)
		}
		if err != nil {
			return err
		}
	}
	if err := l.pass(ctx, path, l.message); err != nil {
		return err
	}
	times := map[uint64]int64{}
	err := l.conn.Scan(ctx, bus.Source{Stream: bus.Intents, Filter: ">", History: true, HeadersOnly: true}, func(e bus.Entry) error {
		times[e.Seq] = e.Time.UnixNano()
		return nil
	})
	if err != nil {
		return err
	}
	return l.pass(ctx, path, func(in line) (*nats.Msg, error) { return l.record(in, times) })
}

// message returns nil for what is not published in the first pass.
func (l *loader) message(in line) (*nats.Msg, error) {
	msg := bus.NewMsg(in.Subject, in.Data)
	maps.Copy(msg.Header, in.Header)
	switch in.Stream {
	case bus.State:
		return nil, nil
	case bus.Intents, bus.Status:
		// What has a malformed subject was never an object, and may not be a subject to publish on.
		if _, _, err := bus.ParseSubject(in.Subject); err != nil {
			return nil, nil //nolint:nilerr // See above.
		}
		msg.Header.Set(bus.TimeHeader, in.entry().FirstTime().Format(time.RFC3339Nano))
	case bus.Secrets:
		if m, err := secret.Parse(in.entry()); err == nil && m.Sealed.Key != "" && m.Sealed.Key != l.sealKey {
			// One that is damaged is restored as it is, and its users' statuses go on saying so.
			if sealed, err := l.keys.Reseal(l.sealKey, m.Key, m.Sealed); err == nil {
				msg = sealed.Msg(m.Key)
			}
		}
	}
	return msg, nil
}

func (l *loader) record(in line, times map[uint64]int64) (*nats.Msg, error) {
	if in.Stream != bus.State {
		return nil, nil
	}
	rec, err := bus.ParseRecordHead(in.entry())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Subject, err)
	}
	var at bus.Position
	for _, m := range l.intents[rec.Key] {
		if rec.Intent.Covers(m.from) {
			at = bus.Position{Seq: m.to, Time: times[m.to]}
		}
	}
	msg := &nats.Msg{Subject: in.Subject, Data: in.Data, Header: in.Header}
	msg.Header.Set(bus.IntentHeader, at.String())
	msg.Header.Set(bus.EpochHeader, "0")
	msg.Header.Set(jetstream.ExpectedStreamHeader, string(bus.State))
	return msg, nil
}

func (l *loader) pass(ctx context.Context, path string, message func(line) (*nats.Msg, error)) error {
	_, _, err := read(path, func(in line) error {
		msg, err := message(in)
		if msg == nil {
			return err
		}
		l.send(in, msg)
		return l.settle(ctx, window)
	})
	if err != nil {
		return err
	}
	return l.settle(ctx, 0)
}

func (l *loader) send(in line, msg *nats.Msg) {
	if in.Stream == bus.Intents {
		msg.Subject = bus.BackDoor + msg.Subject
	}
	finish := l.conn.BeginAppend(msg)
	l.sent = append(l.sent, func(ctx context.Context) error {
		seq, err := finish(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", in.Subject, err)
		}
		if seq <= l.last[in.Stream] {
			return errors.New("a message had to be sent again, and is now out of order")
		}
		l.last[in.Stream] = seq
		if _, key, err := bus.ParseSubject(in.Subject); err == nil && in.Stream == bus.Intents {
			l.intents[key] = append(l.intents[key], move{bus.PositionOf(in.entry()), seq})
		}
		return nil
	})
}

// settle waits until no more than so many messages are unacknowledged.
func (l *loader) settle(ctx context.Context, open int) error {
	for ; len(l.sent) > open; l.sent = l.sent[1:] {
		if err := l.sent[0](ctx); err != nil {
			return err
		}
	}
	return nil
}
