package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/embedded"
	"keelson.dev/keelson/libs/home"
	"keelson.dev/keelson/libs/host"
	"keelson.dev/keelson/services/bridge"
	"keelson.dev/keelson/services/dns"
	"keelson.dev/keelson/services/ipam"
	"keelson.dev/keelson/services/netconfig"
	"keelson.dev/keelson/services/recommender"
)

type up struct {
	cmd       *cobra.Command
	listen    string
	only      []string
	host      host.Config
	bridge    bridge.Config
	dns       dns.Config
	ipam      ipam.Config
	rec       recommender.Config
	netconfig netconfig.Config
}

func newUp() *cobra.Command {
	// The name is fixed, so that after a crash the shards are ours again at once. The lock on the
	// folder makes sure that the last holder of the name is dead.
	u := &up{host: host.Config{HTTP: "127.0.0.1:8480", Replica: "up"}}
	u.cmd = &cobra.Command{
		Use:   "up",
		Short: "Run NATS and the services in this process, with their data in KEELSON_HOME",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return u.run(cmd.Context()) },
	}
	flags := u.cmd.Flags()
	flags.StringVar(&u.listen, "listen", "127.0.0.1:4222", "`host:port` for NATS")
	flags.StringSliceVar(&u.only, "services", nil, "the `services` to run (default all; the bridge only with --kubeconfig)")
	u.host.Flags(flags)
	u.bridge.Flags(flags)
	u.dns.Flags(flags)
	u.ipam.Flags(flags)
	u.rec.Flags(flags)
	u.netconfig.Flags(flags)
	return u.cmd
}

func (u *up) services() ([]host.Service, error) {
	all := []host.Service{ipam.New(&u.ipam), dns.New(&u.dns), netconfig.New(&u.netconfig), recommender.New(&u.rec), bridge.New(&u.bridge)}
	var names []string
	for _, s := range all {
		names = append(names, s.Name)
	}
	for _, name := range u.only {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("--services: %q is not one of %s%s", name, strings.Join(names, ", "), api.DidYouMean(name, names))
		}
	}
	return slices.DeleteFunc(all, func(s host.Service) bool {
		if s.Name == "bridge" && u.bridge.Kubeconfig != "" {
			return false
		}
		return !slices.Contains(u.only, s.Name) && (len(u.only) > 0 || s.Name == "bridge")
	}), nil
}

func (u *up) run(ctx context.Context) error {
	u.dns.Lifetime = ctx
	services, err := u.services()
	if err != nil {
		return err
	}
	// While the heap is small the collector runs all the time. These pages are never touched, so
	// they only raise its floor.
	defer runtime.KeepAlive(make([]byte, 48<<20))
	syscall.Umask(0o077)
	if err := os.MkdirAll(home.Dir(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(home.Dir(), "lock"))
	if ours, err := lock.TryLock(); err != nil {
		return err
	} else if !ours {
		return fmt.Errorf("another `keelson up` is running in %s; set KEELSON_HOME to run a second one", home.Dir())
	}
	defer lock.Close()

	u.host.Log = host.NewLogger(u.host.Verbose, true)
	server, err := u.startNATS()
	if err != nil {
		return err
	}
	defer server.Stop()
	u.host.NATS, u.host.SealKeys = server.Options(), home.SealKeys()
	u.host.NATS.InProcess = server.Server
	u.host.Accounts.Defaults = account.FromEnvironment()
	// Without a cluster, whoever can publish has read the credentials file, and is the operator.
	if len(u.host.Accounts.Tenants) == 0 && !slices.ContainsFunc(services, func(s host.Service) bool { return s.Name == "bridge" }) {
		u.host.Accounts.Tenants = account.Everyone
	}
	h := host.New(u.host, services...)
	go u.announce(ctx, h, server.ClientURL(), services)
	return h.Run(ctx)
}

// startNATS keeps the credentials of earlier runs, so that other clients' settings stay good.
func (u *up) startNATS() (*embedded.Server, error) {
	access, err := home.ReadAccess()
	if errors.Is(err, home.ErrNeverRun) || (err == nil && (access.User == "" || access.Password == "")) {
		access, err = home.Access{User: "keelson", Password: rand.Text()}, nil
	}
	if err != nil {
		return nil, err
	}
	server, err := embedded.Start(embedded.Config{
		Listen: u.listen, Dir: filepath.Join(home.Dir(), "data"), User: access.User, Password: access.Password, Log: u.host.Log.Named("nats"),
	})
	if err != nil {
		return nil, fmt.Errorf("%w; --listen sets its address", err)
	}
	access.URL = server.ClientURL()
	if err := access.Write(); err != nil {
		server.Stop()
		return nil, err
	}
	return server, nil
}

func (u *up) announce(ctx context.Context, h *host.Host, url string, services []host.Service) {
	for h.Ready() != nil {
		if !bus.Sleep(ctx, 5*time.Millisecond) {
			return
		}
	}
	var names []string
	for _, s := range services {
		names = append(names, s.Name)
	}
	w := u.cmd.OutOrStdout()
	fmt.Fprintf(w, "Keelson is ready, with %s.\n  data   %s\n  NATS   %s\n", strings.Join(names, ", "), home.Dir(), url)
	if slices.Contains(names, "dns") {
		fmt.Fprintf(w, "  DNS    %s\n", u.dns.Listen)
	}
	if u.host.HTTP != "" {
		fmt.Fprintf(w, "  HTTP   http://%s/readyz and /metrics\n", u.host.HTTP)
	}
}
