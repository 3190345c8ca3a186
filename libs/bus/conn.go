package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// Options says how to reach NATS.
type Options struct {
	// URL may list several servers, with commas between them.
	URL            string
	User, Password string
	// Creds is the path of a credentials file, and CA that of the certificates to trust.
	Creds, CA string
	// Replicas is the number of copies for streams that have to be created. If 0, it is three on
	// a cluster and one on a single server.
	Replicas int
	// Name shows in the server's monitoring.
	Name string
	// InProcess, if set, is an embedded server to connect to without a socket.
	InProcess nats.InProcessConnProvider
	// Patient makes Connect succeed while NATS is still away.
	Patient bool
	Log     *zap.Logger
}

// Conn is a connection that reconnects for ever.
type Conn struct {
	NC   *nats.Conn
	JS   jetstream.JetStream
	opts Options
	log  *zap.Logger

	handles sync.Map // Stream to jetstream.Stream

	mu sync.Mutex
	// link ends when the connection is next lost.
	link    context.Context
	endLink context.CancelFunc
}

// Connect connects to NATS.
func Connect(opts Options) (*Conn, error) {
	c := &Conn{opts: opts, log: opts.Log}
	if c.log == nil {
		c.log = zap.NewNop()
	}
	c.link, c.endLink = context.WithCancel(context.Background())
	options := []nats.Option{
		nats.Name(opts.Name),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.RetryOnFailedConnect(opts.Patient),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.PingInterval(2 * time.Second),
		nats.MaxPingsOutstanding(2),
		// A write that is held back during an outage would land after its author gave up on it.
		nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(c.lost),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { c.log.Warn("cannot connect to NATS", zap.Error(err)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.log.Warn("NATS", zap.Error(err)) }),
	}
	if opts.User != "" {
		options = append(options, nats.UserInfo(opts.User, opts.Password))
	}
	if opts.Creds != "" {
		options = append(options, nats.UserCredentials(opts.Creds))
	}
	if opts.CA != "" {
		options = append(options, nats.RootCAs(opts.CA))
	}
	if opts.InProcess != nil {
		options = append(options, nats.InProcessServer(opts.InProcess))
	}
	var err error
	if c.NC, err = nats.Connect(opts.URL, options...); err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", err)
	}
	if c.JS, err = jetstream.New(c.NC, jetstream.WithPublishAsyncTimeout(2*time.Second)); err != nil {
		c.NC.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection.
func (c *Conn) Close() { c.NC.Close() }

func (c *Conn) lost(_ *nats.Conn, err error) {
	if err != nil {
		c.log.Warn("lost the connection to NATS; pausing until it is back", zap.Error(err))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endLink()
	c.link, c.endLink = context.WithCancel(context.Background())
}

var errDisconnected = errors.New("the connection to NATS was lost")

// whileLinked returns a context that also ends with the current connection, since no reply or
// subscription of that connection is any use afterwards.
func (c *Conn) whileLinked(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	c.mu.Lock()
	link := c.link
	c.mu.Unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(link, func() { cancel(errDisconnected) })
	return ctx, func(cause error) {
		stop()
		cancel(cause)
	}
}
