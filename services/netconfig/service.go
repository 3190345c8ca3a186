// Package netconfig is the service that makes Schemas, Targets, Configs and ConfigSets true on
// gNMI and NETCONF devices.
package netconfig

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/netconfig/internal/control"
	"keelson.dev/keelson/services/netconfig/internal/rollout"
)

const defaultTimeout = 2 * time.Minute

// Config holds the operator's settings.
type Config struct {
	// Timeout bounds one transaction or reading; two minutes if 0.
	Timeout time.Duration
}

// Flags declares the flags that fill the configuration.
func (c *Config) Flags(flags *pflag.FlagSet) {
	flags.DurationVar(&c.Timeout, "netconfig-timeout", defaultTimeout, "how long one transaction on a network device may take")
}

// New returns the service. The configuration is read when the service starts.
func New(cfg *Config) host.Service {
	return host.Service{Name: "netconfig", Setup: func(env *host.Env) error {
		if cfg.Timeout < 0 {
			return errors.New("--netconfig-timeout must be above 0")
		}
		screen := control.Register(env.Runtime, env.Secrets(), cmp.Or(cfg.Timeout, defaultTimeout))
		rollout.Register(env.Runtime, screen)
		return nil
	}}
}
