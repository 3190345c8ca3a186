package host

import (
	"crypto/rand"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/bus"
)

// Config is what all services of a process share.
type Config struct {
	NATS bus.Options
	// HTTP is where /readyz, /healthz and /metrics are served; nowhere if empty.
	HTTP string
	// Replica is made up if empty.
	Replica string
	// SealKeys is the path of the keyring.
	SealKeys  string
	Accounts  account.Policy
	Workers   int
	Retention time.Duration
	// ClusterRetention is how long a silent bridge's facts are kept; a day if 0.
	ClusterRetention time.Duration
	Log              *zap.Logger
	Verbose          bool
}

// Flags declares the flags that every service has.
func (c *Config) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&c.HTTP, "http", c.HTTP, "`host:port` for /readyz, /healthz and /metrics")
	fs.IntVar(&c.Workers, "workers", 32, "objects of one namespace and provider that are worked on at once")
	fs.DurationVar(&c.Retention, "retention", time.Hour, "how long the history of a deleted object is kept")
	fs.DurationVar(&c.ClusterRetention, "cluster-retention", 24*time.Hour, "how long the facts of a silent bridge are kept")
	fs.Var(&c.Accounts.Tenants, "default-account-tenants", "who may use the accounts in this process's environment; either part may be *")
	fs.StringSliceVar(&c.Accounts.Roles, "assumable-roles", nil, "`ARNs` of the AWS roles that the default account may assume")
	fs.BoolVarP(&c.Verbose, "verbose", "v", false, "log more")
}

// NewLogger returns a logger to standard error: JSON for services, lines for a person.
func NewLogger(verbose, forPerson bool) *zap.Logger {
	format, level := zap.NewProductionEncoderConfig(), zap.InfoLevel
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if forPerson {
		format.EncodeTime = zapcore.TimeEncoderOfLayout(time.TimeOnly)
		encoder, level = zapcore.NewConsoleEncoder(format), zap.WarnLevel
	}
	if verbose {
		level = zap.DebugLevel
	}
	return zap.New(zapcore.NewSamplerWithOptions(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level), time.Second, 20, 100))
}

var notInToken = regexp.MustCompile(`[^a-z0-9-]+`)

// replicaName is the host's name, so that people can find the replica, and a part that no other has.
func replicaName() string {
	name, _ := os.Hostname()
	name = notInToken.ReplaceAllString(strings.ToLower(name), "-")
	return name[:min(len(name), 50)] + "-" + strings.ToLower(rand.Text()[:6])
}
