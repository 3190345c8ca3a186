// Package embedded runs a NATS server inside the process, with the settings that Keelson relies on.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.uber.org/zap"

	"keelson.dev/keelson/libs/bus"
)

// Config is what differs between servers.
type Config struct {
	// Listen is a host and port. Port 0 picks a free one.
	Listen         string
	Dir            string
	User, Password string
	// Name, Peer and Routes make the server one of a cluster: it listens for the others on Peer,
	// and Routes lists all their URLs with commas between them.
	Name, Peer, Routes string
	Log                *zap.Logger
}

// Server is a running server.
type Server struct {
	*server.Server
	cfg Config
}

// Start starts a server, and returns when it takes connections.
func Start(cfg Config) (*Server, error) {
	opts := &server.Options{
		ServerName: cfg.Name,
		Username:   cfg.User,
		Password:   cfg.Password,
		JetStream:  true,
		StoreDir:   cfg.Dir,
		// An acknowledgement must mean that the message is on disk.
		SyncAlways: true,
		MaxPayload: 8 << 20,
		NoSigs:     true,
	}
	var err error
	if opts.Host, opts.Port, err = split(cfg.Listen); err != nil {
		return nil, err
	}
	if cfg.Peer != "" {
		opts.Cluster.Name, opts.Routes = "keelson", server.RoutesFromStr(cfg.Routes)
		if opts.Cluster.Host, opts.Cluster.Port, err = split(cfg.Peer); err != nil {
			return nil, err
		}
	}
	s, err := server.NewServer(opts)
	if err != nil {
		return nil, err
	}
	log := &logger{SugaredLogger: cmp.Or(cfg.Log, zap.NewNop()).Sugar(), fatal: make(chan error, 1)}
	s.SetLogger(log, false, false)
	s.Start()
	for err == nil && !s.ReadyForConnections(10*time.Millisecond) {
		select {
		case err = <-log.fatal:
		default:
		}
	}
	if err != nil {
		s.Shutdown()
		return nil, fmt.Errorf("starting NATS: %w", err)
	}
	return &Server{Server: s, cfg: cfg}, nil
}

// Options returns how to reach the server over TCP.
func (s *Server) Options() bus.Options {
	return bus.Options{URL: s.ClientURL(), User: s.cfg.User, Password: s.cfg.Password}
}

// Stop stops the server and waits for that.
func (s *Server) Stop() {
	s.Shutdown()
	s.WaitForShutdown()
}

func split(address string) (string, int, error) {
	host, text, err := net.SplitHostPort(address)
	port, portErr := strconv.Atoi(text)
	if err = errors.Join(err, portErr); err != nil {
		return "", 0, fmt.Errorf("%q is not a host and port, such as 127.0.0.1:4222", address)
	}
	return host, cmp.Or(port, server.RANDOM_PORT), nil
}

// logger passes on warnings and errors, and turns the server's exit into an error of Start.
type logger struct {
	*zap.SugaredLogger
	fatal chan error
}

func (l *logger) Noticef(format string, v ...any) { l.Debugf(format, v...) }
func (l *logger) Tracef(format string, v ...any)  { l.Debugf(format, v...) }

// Warnf drops the advice to hash the password, which lies in a private file beside the data anyway.
func (l *logger) Warnf(format string, v ...any) {
	if !strings.HasPrefix(format, "Plaintext passwords") {
		l.SugaredLogger.Warnf(format, v...)
	}
}

func (l *logger) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, v...):
	default:
		l.Errorf(format, v...)
	}
}
