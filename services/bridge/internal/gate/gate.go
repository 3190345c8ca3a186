// Package gate runs work only while all that it relies on is in order.
package gate

import (
	"context"
	"sync"
)

// Gate is open, or closed for a reason.
type Gate struct {
	mu     sync.Mutex
	reason error
	// opened is closed while the gate is open.
	opened chan struct{}
	inside map[*context.CancelCauseFunc]struct{}
}

// Closed returns a gate that is closed for a reason.
func Closed(reason error) *Gate {
	return &Gate{reason: reason, opened: make(chan struct{}), inside: map[*context.CancelCauseFunc]struct{}{}}
}

// Set opens the gate if the reason is nil. Otherwise it closes it, and the contexts of those who
// came through it have ended by the time that it returns.
func (g *Gate) Set(reason error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if reason == nil && g.reason != nil {
		close(g.opened)
	} else if reason != nil && g.reason == nil {
		g.opened = make(chan struct{})
		for cancel := range g.inside {
			(*cancel)(reason)
		}
	}
	g.reason = reason
}

// Err returns why the gate is closed, or nil.
func (g *Gate) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reason
}

// While calls run whenever all gates are open, with a context that ends when one of them closes.
// It calls it again when it returns, until its own context ends.
func While(ctx context.Context, gates []*Gate, run func(context.Context)) {
	for ctx.Err() == nil {
		through(ctx, gates, run)
	}
}

func through(ctx context.Context, gates []*Gate, run func(context.Context)) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for _, g := range gates {
		if !g.enter(ctx, &cancel) {
			return
		}
		defer g.leave(&cancel)
	}
	if ctx.Err() == nil {
		run(ctx)
	}
}

func (g *Gate) enter(ctx context.Context, cancel *context.CancelCauseFunc) bool {
	for {
		g.mu.Lock()
		open, opened := g.reason == nil, g.opened
		if open {
			g.inside[cancel] = struct{}{}
		}
		g.mu.Unlock()
		if open {
			return true
		}
		select {
		case <-opened:
		case <-ctx.Done():
			return false
		}
	}
}

func (g *Gate) leave(cancel *context.CancelCauseFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.inside, cancel)
}
