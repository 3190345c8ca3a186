// Package ipam is the service that keeps the addresses of each FloatingIPPool on healthy nodes.
package ipam

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/ipam/internal/pool"
	"keelson.dev/keelson/services/ipam/internal/providers"
)

// Config is how long the service waits for providers. A field that is 0 has its default.
type Config struct {
	// CheckInterval is the time between two listings of an account, which find drift.
	CheckInterval time.Duration
	// PollInterval is the least time between the start of a slow action and its reading back.
	PollInterval time.Duration
	// SettleTime is how long an allocation that got no answer is given to show up before it is repeated.
	SettleTime time.Duration
}

// Flags declares the service's flags.
func (c *Config) Flags(fs *pflag.FlagSet) {
	t := c.timing()
	fs.DurationVar(&c.CheckInterval, "ipam-check-interval", t.Check, "time between two listings of an account's addresses, which find drift")
	fs.DurationVar(&c.PollInterval, "ipam-poll-interval", t.Poll, "least time before a provider's action in progress is read back")
	fs.DurationVar(&c.SettleTime, "ipam-settle-time", t.Settle, "how long an allocation without an answer is looked for before it is repeated")
}

func (c *Config) timing() pool.Timing {
	usual := pool.DefaultTiming
	return pool.Timing{Check: cmp.Or(c.CheckInterval, usual.Check), Poll: cmp.Or(c.PollInterval, usual.Poll), Settle: cmp.Or(c.SettleTime, usual.Settle)}
}

// New returns the service. The configuration is read when the service starts.
func New(cfg *Config) host.Service {
	return host.Service{Name: "ipam", Setup: func(env *host.Env) error {
		timing := cfg.timing()
		if min(timing.Check, timing.Poll, timing.Settle) < 0 {
			return errors.New("--ipam-check-interval, --ipam-poll-interval and --ipam-settle-time cannot be negative")
		}
		r := &reconciler{
			timing:      timing,
			nodes:       env.Nodes(),
			accounts:    env.Accounts(),
			inventories: providers.NewRegistry(timing.Check, boardsOn(env.Runtime.Conn)),
			pools:       reconcile.Watch[*v1alpha1.FloatingIPPool](env.Runtime).Index(holdings),
			records:     reconcile.ChildrenOf[*v1alpha1.FloatingIPPool, *v1alpha1.DNSRecord](env.Runtime),
		}
		reconcile.Register(env.Runtime, reconcile.Controller[*v1alpha1.FloatingIPPool]{
			Reconcile: r.reconcile,
			Cleanup:   r.cleanup,
			Plan:      r.plan,
			Lane:      func(p *v1alpha1.FloatingIPPool) string { return p.GetSpec().GetProvider() },
		})
		return nil
	}}
}
