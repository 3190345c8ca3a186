package bus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// FeedConfig says what a feed mirrors and whom it tells.
type FeedConfig struct {
	Source
	// Handle is told each change of a subject, and with an Entry that is Gone when a subject has
	// vanished. With History it is told all messages again after an interruption. Calls never
	// overlap. It must not block, and must not call the feed.
	Handle func(Entry)
	// Current, if set, is told when the mirror becomes complete and when it stops being so.
	Current func(bool)
	// Poll is how often the leader is asked whether the feed is behind, and Relist how often for
	// its subjects. They are 5 seconds and 5 minutes if 0.
	Poll, Relist time.Duration
}

// Feed keeps a mirror of a Source. After any interruption it reads the whole source again and
// hands over the difference, which covers lost servers, purges, and streams that were made anew
// or wound back, all in one way.
type Feed struct {
	conn *Conn
	cfg  FeedConfig

	mu    sync.Mutex
	known map[string]mark
	// pass counts the readings of the whole source. Sequences compare only within one.
	pass Pass
	at   uint64
	// confirmed is when the mirror was last known to be current. It is wall time, which unlike
	// the monotonic clock counts while a machine is suspended.
	confirmed time.Time
	restart   context.CancelCauseFunc
}

// Pass identifies one uninterrupted reading of a feed's source.
type Pass uint32

type mark struct {
	seq     uint64
	time    int64
	pass    Pass
	expires bool
}

// NewFeed returns a feed that does nothing until it is Run.
func (c *Conn) NewFeed(cfg FeedConfig) *Feed {
	if cfg.Poll == 0 {
		cfg.Poll = 5 * time.Second
	}
	if cfg.Relist == 0 {
		cfg.Relist = 5 * time.Minute
	}
	if cfg.Current == nil {
		cfg.Current = func(bool) {}
	}
	return &Feed{conn: c, cfg: cfg, known: map[string]mark{}, restart: func(error) {}}
}

// Run keeps the mirror until the context ends. Its only error is a stream of a newer format.
func (f *Feed) Run(ctx context.Context) error {
	for attempt := 0; ; attempt++ {
		wasCurrent, err := f.follow(ctx, attempt)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Being told to stop is no failure.
		}
		if newer := new(NewerFormatError); errors.As(err, &newer) {
			return err
		}
		if wasCurrent {
			attempt = -1
		}
		if wasCurrent || attempt%50 == 10 {
			f.conn.log.Info("reading the stream again", zap.String("filter", f.cfg.Filter), zap.NamedError("cause", err))
		}
		if errors.Is(err, jetstream.ErrStreamNotFound) && f.conn.opts.Patient {
			if err := briefly(ctx, attempt, func(ctx context.Context) error { return f.conn.ensureOnce(ctx, f.cfg.Stream) }); err == nil {
				continue
			}
		}
		if !wasCurrent {
			Sleep(ctx, 100*time.Millisecond)
		}
	}
}

func (f *Feed) follow(ctx context.Context, attempt int) (wasCurrent bool, err error) {
	ctx, cancel := f.conn.whileLinked(ctx)
	defer cancel(nil)
	f.mu.Lock()
	f.pass++
	f.at, f.restart = 0, cancel
	f.mu.Unlock()

	cur, s, err := f.conn.replay(ctx, f.cfg.Source, attempt, func(e Entry) error {
		f.deliver(e)
		return nil
	})
	if err != nil {
		return false, err
	}
	defer cur.close()
	f.dropUnseen()
	f.cfg.Current(true)
	defer f.cfg.Current(false)

	var audits sync.WaitGroup
	defer audits.Wait()
	defer cancel(nil)
	audits.Go(func() { cancel(f.audit(ctx, s.created)) })
	for {
		e, err := cur.next(ctx)
		if err != nil {
			return true, err
		}
		if !e.Gone() {
			f.deliver(e)
		}
	}
}

func (f *Feed) deliver(e Entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.at = e.Seq
	old, seen := f.known[e.Subject]
	if old.pass == f.pass && e.Seq < old.seq {
		return
	}
	now := f.mark(e)
	f.known[e.Subject] = now
	// A write of our own has no time yet.
	same := seen && old.seq == now.seq && (old.time == now.time || (old.time == 0 && old.pass == f.pass))
	if !same || f.cfg.History {
		f.cfg.Handle(e)
	}
}

func (f *Feed) mark(e Entry) mark {
	return mark{seq: e.Seq, time: e.Time.UnixNano(), pass: f.pass, expires: e.Header.Get(jetstream.MsgTTLHeader) != ""}
}

func (f *Feed) dropUnseen() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for subject, m := range f.known {
		if m.pass != f.pass {
			delete(f.known, subject)
			f.cfg.Handle(Entry{Subject: subject, Blind: time.Since(f.confirmed)})
		}
	}
	f.confirmed = time.Now().Round(0)
}

// Restart makes the feed read its whole source again.
func (f *Feed) Restart() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.restart(errors.New("asked to"))
}

// Pass returns the current pass, for Wrote.
func (f *Feed) Pass() Pass {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.pass
}

// Wrote lets a writer read its own write at once. It calls apply in place of Handle, unless the
// feed has got there first. The pass is the one from before the write.
func (f *Feed) Wrote(pass Pass, subject string, seq uint64, apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.known[subject]; pass == f.pass && (old.pass != pass || seq > old.seq) {
		f.known[subject] = mark{seq: seq, pass: pass}
		apply()
	}
}

// Refresh brings one subject up to date from the leader, as a writer must after a conflict.
func (f *Feed) Refresh(ctx context.Context, subject string) error {
	f.mu.Lock()
	before, seen := f.known[subject]
	f.mu.Unlock()
	e, err := f.conn.Last(ctx, f.cfg.Stream, subject)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.known[subject] != before || (seen && e.Seq == before.seq):
	case !e.Gone():
		f.known[subject] = f.mark(e)
		f.cfg.Handle(e)
	case seen:
		delete(f.known, subject)
		e.Blind = time.Since(f.confirmed)
		f.cfg.Handle(e)
	}
	return nil
}

// CatchUp waits until the mirror has all that the leader has now.
func (f *Feed) CatchUp(ctx context.Context) error {
	last, err := f.conn.Last(ctx, f.cfg.Stream, f.cfg.Filter)
	for pause := time.Millisecond; err == nil && f.position() < last.Seq; pause = min(2*pause, time.Second) {
		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
		if pause == time.Second {
			// The message may have been removed before it was delivered.
			last, err = f.conn.Last(ctx, f.cfg.Stream, f.cfg.Filter)
		}
	}
	return err
}
