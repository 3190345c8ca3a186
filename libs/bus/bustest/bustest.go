// Package bustest runs real NATS servers inside a test.
package bustest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/embedded"
	"keelson.dev/keelson/tools/lab/peer"
)

// Patience is how long a test waits for something that must happen. It is long so that a busy
// machine does not fail a test; no test waits it out and passes.
const Patience = 60 * time.Second

// NATS is one server or a cluster, with Keelson's streams on it.
type NATS struct {
	t       testing.TB
	configs []embedded.Config
	servers []*embedded.Server
}

// Start starts a number of servers, which stop with the test.
func Start(t testing.TB, servers int) *NATS {
	t.Helper()
	n := &NATS{t: t, servers: make([]*embedded.Server, servers)}
	var routes []string
	for i := range servers {
		cfg := embedded.Config{Listen: peer.FreeAddress(), Dir: t.TempDir(), User: "test", Password: "test", Name: fmt.Sprint("n", i)}
		if servers > 1 {
			cfg.Peer = peer.FreeAddress()
			routes = append(routes, "nats://"+cfg.Peer)
		}
		n.configs = append(n.configs, cfg)
	}
	for i := range servers {
		n.configs[i].Routes = strings.Join(routes, ",")
		n.StartServer(i)
	}
	t.Cleanup(n.StopAll)
	conn := n.Connect()
	defer conn.Close()
	if err := conn.Ensure(Context(t)); err != nil {
		t.Fatal(err)
	}
	return n
}

// OnOneAndThree runs a test on one server and on a cluster, at the same time.
func OnOneAndThree(t *testing.T, test func(*testing.T, *NATS)) {
	t.Parallel()
	for name, servers := range map[string]int{"one server": 1, "three servers": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, Start(t, servers))
		})
	}
}

// Options returns how to reach the servers, as a service would.
func (n *NATS) Options() bus.Options {
	var urls []string
	for _, cfg := range n.configs {
		urls = append(urls, "nats://"+cfg.Listen)
	}
	return bus.Options{URL: strings.Join(urls, ","), User: "test", Password: "test", Patient: true, Replicas: len(n.configs)}
}

// Connect returns a connection that closes with the test.
func (n *NATS) Connect() *bus.Conn {
	n.t.Helper()
	conn, err := bus.Connect(n.Options())
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(conn.Close)
	return conn
}

// Dirs returns the servers' data folders.
func (n *NATS) Dirs() (dirs []string) {
	for _, cfg := range n.configs {
		dirs = append(dirs, cfg.Dir)
	}
	return dirs
}

// StartServer starts a server that is not running.
func (n *NATS) StartServer(i int) {
	n.t.Helper()
	var err error
	if n.servers[i], err = embedded.Start(n.configs[i]); err != nil {
		n.t.Fatal(err)
	}
}

// StopServer stops a server if it is running.
func (n *NATS) StopServer(i int) {
	if n.servers[i] != nil {
		n.servers[i].Stop()
		n.servers[i] = nil
	}
}

// StopAll stops every server.
func (n *NATS) StopAll() {
	for i := range n.servers {
		n.StopServer(i)
	}
}

// StartAll starts every server that is not running.
func (n *NATS) StartAll() {
	for i, s := range n.servers {
		if s == nil {
			n.StartServer(i)
		}
	}
}

// Leader returns the server that leads a stream.
func (n *NATS) Leader(s bus.Stream) (i int) {
	n.t.Helper()
	Eventually(n.t, "a leader of "+string(s), func() bool {
		i = slices.IndexFunc(n.servers, func(srv *embedded.Server) bool { return srv != nil && srv.JetStreamIsStreamLeader("$G", string(s)) })
		return i >= 0
	})
	return i
}

// Context returns a context that ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits until something holds, and fails the test after Patience.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
