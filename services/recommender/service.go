// Package recommender is the service that advises on the CPU and memory of workloads.
package recommender

import (
	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/recommender/internal/prom"
	"keelson.dev/keelson/services/recommender/internal/recommend"
)

// Config is the service's settings. Without any, it goes by the usage that is published on NATS.
type Config struct {
	Prometheus prom.Config
}

// Flags declares the service's flags.
func (c *Config) Flags(fs *pflag.FlagSet) { c.Prometheus.Flags(fs) }

// New returns the service. The configuration is read when the service starts.
func New(cfg *Config) host.Service {
	return host.Service{Name: "recommender", Setup: func(env *host.Env) error {
		prometheus, err := prom.New(cfg.Prometheus)
		if err != nil {
			return err
		}
		recommend.Register(env.Runtime, prometheus)
		return nil
	}}
}
