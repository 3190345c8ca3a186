// Package zones lets all the records of a zone share their calls to its provider: concurrent reads
// share a listing, concurrent writes a batch, and drift checks one listing in each round.
//
// It starts no goroutine. Whichever caller has the turn makes the call for those who wait, under its
// own context. All methods may be called concurrently.
package zones

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// Pool holds the zones that are in use.
type Pool struct {
	drivers map[string]provider.Driver
	round   time.Duration

	mu       sync.Mutex
	accounts map[string]*client
	swept    time.Time
}

// client is one account.
type client struct {
	account account.Account
	driver  provider.Driver
	// zones is guarded by the pool's lock.
	zones map[string]*Zone
	// listCalls is what it costs to list all of them.
	listCalls atomic.Int64

	mu        sync.Mutex
	connected provider.Provider
}

// NewPool takes the drivers by account type, and the time between drift checks.
func NewPool(drivers map[string]provider.Driver, round time.Duration) *Pool {
	return &Pool{drivers: drivers, round: round, accounts: map[string]*client{}, swept: time.Now()}
}

// Zone returns an account's zone, by name or ID. It makes no call.
func (p *Pool) Zone(a account.Account, zone string) (*Zone, error) {
	driver, ok := p.drivers[a.Type]
	if !ok {
		return nil, fmt.Errorf("an account of type %s cannot hold DNS records", a.Type)
	}
	id, now := a.ID(), time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep(now)
	c := p.accounts[id]
	if c == nil {
		c = &client{account: a, driver: driver, zones: map[string]*Zone{}}
		p.accounts[id] = c
	}
	z := c.zones[zone]
	if z == nil {
		z = &Zone{client: c, id: zone, round: p.round, opening: newTurn(), listing: newTurn(), writing: newTurn()}
		c.zones[zone] = z
	}
	z.used = now
	return z, nil
}

// sweep forgets the zones, and with them the credentials, that nothing has asked for in a long time.
func (p *Pool) sweep(now time.Time) {
	const idle = 15 * time.Minute
	if now.Sub(p.swept) < idle {
		return
	}
	p.swept = now
	maps.DeleteFunc(p.accounts, func(_ string, c *client) bool {
		maps.DeleteFunc(c.zones, func(_ string, z *Zone) bool {
			unused := now.Sub(z.used) > idle+2*z.interval()
			if unused {
				c.listCalls.Add(-z.listCalls.Swap(0))
			}
			return unused
		})
		return len(c.zones) == 0
	})
}

func (c *client) provider(ctx context.Context) (_ provider.Provider, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connected == nil {
		c.connected, err = c.driver.Connect(ctx, c.account)
	}
	return c.connected, err
}

// turn is a lock that a context can give up on.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) pass() { <-t }
