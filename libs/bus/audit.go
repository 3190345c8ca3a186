package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

var (
	errReplaced = errors.New("the stream was made anew or wound back")
	errBehind   = errors.New("the feed is behind the stream's leader and is not catching up")
)

// audit compares the mirror with the stream's leader from time to time, for what a consumer does
// not report. It returns the reason to read everything again.
func (f *Feed) audit(ctx context.Context, created time.Time) error {
	var end, wanted, wasAt uint64
	relisted := time.Now()
	for Sleep(ctx, f.cfg.Poll) {
		at := f.position()
		if at < wanted && at == wasAt {
			return errBehind
		}
		wasAt = at
		err := briefly(ctx, 3, func(ctx context.Context) error {
			info, err := f.conn.info(ctx, f.cfg.Stream)
			if err != nil {
				return err
			}
			if !info.Created.Equal(created) || info.State.LastSeq < at {
				return errReplaced
			}
			if info.State.LastSeq != end && info.State.LastSeq != at {
				last, err := f.conn.Last(ctx, f.cfg.Stream, f.cfg.Filter)
				if err != nil {
					return err
				}
				wanted = last.Seq
			}
			end = info.State.LastSeq
			f.mu.Lock()
			f.confirmed = time.Now().Round(0)
			f.mu.Unlock()
			return nil
		})
		if err == nil && time.Since(relisted) >= f.cfg.Relist {
			relisted, err = time.Now(), f.relist(ctx)
		}
		if newer := new(NewerFormatError); errors.Is(err, errReplaced) || errors.Is(err, jetstream.ErrStreamNotFound) || errors.As(err, &newer) {
			return err
		}
	}
	return context.Cause(ctx)
}

func (f *Feed) position() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.at
}

// relist drops the subjects that were purged or have expired.
func (f *Feed) relist(ctx context.Context) error {
	at := f.position()
	subjects, err := f.conn.Subjects(ctx, f.cfg.Stream, f.cfg.Filter)
	if err != nil {
		return err
	}
	var doubtful []string
	f.mu.Lock()
	for subject, m := range f.known {
		switch {
		case subjects[subject] > 0 || m.seq > at:
		case m.expires || f.cfg.History:
			delete(f.known, subject)
			f.cfg.Handle(Entry{Subject: subject})
		default:
			// A long list comes in pages, and can skip a subject that is there.
			doubtful = append(doubtful, subject)
		}
	}
	f.mu.Unlock()
	for _, subject := range doubtful {
		if err := f.Refresh(ctx, subject); err != nil {
			return err
		}
	}
	return nil
}
