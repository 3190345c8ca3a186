package peer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"keelson.dev/keelson/libs/bus"
)

const natsUser, natsPassword = "keelson", "peer-password"

// NATS is a cluster of nats-server processes, set up as in production.
type NATS struct {
	Addresses []string
	Servers   []*Process
	dir       string
}

// StartNATS starts one server or a cluster, and makes Keelson's streams on it.
func StartNATS(ctx context.Context, dir string, servers int) (*NATS, error) {
	n := &NATS{dir: dir, Servers: make([]*Process, servers)}
	var routes []string
	for range servers {
		n.Addresses, routes = append(n.Addresses, FreeAddress()), append(routes, FreeAddress())
	}
	for i := range servers {
		config := fmt.Sprintf("server_name: n%d\nlisten: %q\nmax_payload: 8MB\nauthorization {user: %s, password: %q}\n"+
			"jetstream {store_dir: %q, sync_interval: always}\n", i, n.Addresses[i], natsUser, natsPassword, n.path(i, ""))
		if servers > 1 {
			// Without advertising, a client that was given a proxy's address does not learn a way round it.
			config += fmt.Sprintf("cluster {name: peers, no_advertise: true, listen: %q, routes: [\"nats://%s\"]}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		err := os.WriteFile(n.path(i, ".conf"), []byte(config), 0o600)
		if err == nil {
			err = n.StartServer(i)
		}
		if err != nil {
			n.Stop()
			return nil, err
		}
	}
	err := n.Servers[0].Await(ctx, func() error {
		conn, err := bus.Connect(n.Options())
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Ensure(ctx)
	})
	if err != nil {
		n.Stop()
		return nil, err
	}
	return n, nil
}

func (n *NATS) path(i int, suffix string) string {
	return filepath.Join(n.dir, fmt.Sprintf("nats-%d%s", i, suffix))
}

// StartServer starts a server that is not running, on the data that it had.
func (n *NATS) StartServer(i int) (err error) {
	n.Servers[i], err = Start(n.path(i, ".log"), nil, "nats-server", "-c", n.path(i, ".conf"))
	return err
}

// Stop kills every server.
func (n *NATS) Stop() {
	for _, s := range n.Servers {
		if s != nil {
			s.Kill()
		}
	}
}

// Options returns how to connect to the servers.
func (n *NATS) Options() bus.Options {
	return bus.Options{URL: natsURL(n.Addresses), User: natsUser, Password: natsPassword}
}

// Env returns the environment that points a program at the servers, or at addresses that stand for them.
func (n *NATS) Env(through ...string) []string {
	if len(through) == 0 {
		through = n.Addresses
	}
	return []string{"NATS_URL=" + natsURL(through), "NATS_USER=" + natsUser, "NATS_PASSWORD=" + natsPassword}
}

func natsURL(addresses []string) string { return "nats://" + strings.Join(addresses, ",nats://") }
