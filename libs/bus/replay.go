package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// survey is what a stream's leader says that a source holds.
type survey struct {
	created  time.Time
	subjects map[string]uint64
	// last is the sequence of the source's last message, and end that of the whole stream's.
	last, end uint64
	// serverTime and localTime are one moment on two clocks.
	serverTime, localTime time.Time
}

func (c *Conn) survey(ctx context.Context, src Source) (survey, error) {
	info, err := c.info(ctx, src.Stream, jetstream.WithSubjectFilter(src.Filter))
	if err != nil {
		return survey{}, err
	}
	s := survey{created: info.Created, subjects: info.State.Subjects, end: info.State.LastSeq, serverTime: info.TimeStamp, localTime: time.Now()}
	if len(s.subjects) > 0 {
		var last Entry
		last, err = c.Last(ctx, src.Stream, src.Filter)
		s.last = last.Seq
	}
	return s, err
}

// replay hands over what a source holds, and returns a cursor on what follows. It is complete once
// it has passed the leader's last message and seen every subject on the leader's list: counting
// messages, as kv.Watch does, ends early when keys are overwritten meanwhile.
func (c *Conn) replay(ctx context.Context, src Source, attempt int, handle func(Entry) error) (*cursor, survey, error) {
	var cur *cursor
	var s survey
	err := briefly(ctx, attempt, func(ctx context.Context) (err error) {
		s, err = c.survey(ctx, src)
		return err
	})
	if err == nil {
		err = briefly(ctx, attempt, func(ctx context.Context) (err error) {
			cur, err = c.open(ctx, src)
			return err
		})
	}
	if err != nil {
		return nil, s, err
	}
	missing, last, asked := s.subjects, s.last, time.Now()
	for at := uint64(0); len(missing) > 0 || at < last; {
		e, err := cur.next(ctx)
		if err == nil && !e.Gone() {
			at = e.Seq
			delete(missing, e.Subject)
			e.Age = max(0, s.serverTime.Sub(e.Time)+time.Since(s.localTime))
			err = handle(e)
		}
		// Either what is missing was removed meanwhile, or this server is behind its leader. A busy
		// source is never idle, so having passed its last message is a reason to ask too.
		if err == nil && (e.Gone() || (at >= last && len(missing) > 0 && time.Since(asked) > idleHeartbeat)) {
			err = briefly(ctx, attempt, func(ctx context.Context) error {
				now, err := c.survey(ctx, src)
				if err == nil {
					last = min(last, now.last)
					keepOnly(missing, now.subjects)
				}
				return err
			})
			asked = time.Now()
		}
		if err != nil {
			cur.close()
			return nil, s, err
		}
	}
	return cur, s, nil
}

func keepOnly(set, allowed map[string]uint64) {
	for subject := range set {
		if allowed[subject] == 0 {
			delete(set, subject)
		}
	}
}

func briefly(ctx context.Context, attempt int, request func(context.Context) error) error {
	short, cancel := context.WithTimeout(ctx, patience(attempt))
	defer cancel()
	err := request(short)
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

// Scan hands over what a source holds, in the order in which it was stored. A subject that is
// written during the scan may come twice.
func (c *Conn) Scan(ctx context.Context, src Source, handle func(Entry) error) error {
	var done uint64
	for attempt := 0; ; attempt++ {
		linked, cancel := c.whileLinked(ctx)
		var refused error
		cur, _, err := c.replay(linked, src, attempt, func(e Entry) error {
			if e.Seq > done {
				done, refused = e.Seq, handle(e)
			}
			return refused
		})
		cancel(nil)
		if err == nil {
			cur.close()
			return nil
		}
		if refused != nil || !passing(err) || !Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}
