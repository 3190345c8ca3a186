package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/peer"
)

const tour = `
Keelson is running. ITS CLOUD IS SIMULATED: the DigitalOcean that it talks to is a fake inside
this process, no real account is touched, and nothing is billed.

In a second terminal, in this folder:

  export KEELSON_HOME=%[1]s
  bin/keelson get                     # all objects and their state
  bin/keelson watch                   # leave this running

In a third, fail a node. The watch shows its address move, and DNS drops the node:

  export KEELSON_HOME=%[1]s
  dig @%[2]s -p %[3]s +short nodes.example.com
  bin/keelson apply -f deploy/examples/events/node-1-fails.yaml
  dig @%[2]s -p %[3]s +short nodes.example.com
  bin/keelson describe pool ingress
  bin/keelson apply -f deploy/examples/events/node-1-recovers.yaml

The switch is simulated too. See who owns its leaves, and overrule one:

  bin/keelson blame switch-1
  bin/keelson plan -f deploy/examples/events/port-maintenance.yaml
  bin/keelson apply -f deploy/examples/events/port-maintenance.yaml --wait
  bin/keelson describe config uplinks

Ctrl-C stops it.
`

func demo(ctx context.Context) error {
	home, err := freshHome()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	keelson := filepath.Join(filepath.Dir(self), "keelson")
	cloud := digitalocean.New()
	cloud.AllowAnyDroplet()
	api := httptest.NewServer(cloud)
	defer api.Close()

	device, manifests, err := startSwitch(home)
	if err != nil {
		return err
	}
	defer device.Stop()

	// The processes see none of this shell's variables, so no real account can be reached.
	env := append(peer.DigitalOceanAt(api.URL), "KEELSON_HOME="+home)
	dns := peer.PreferAddress("127.0.0.1:1053")
	up := &peer.Service{HTTP: peer.PreferAddress("127.0.0.1:8480")}
	up.Process, err = peer.Start(filepath.Join(home, "up.log"), env, keelson, "up", "--listen", peer.PreferAddress("127.0.0.1:4222"), "--dns", dns, "--http", up.HTTP)
	if err != nil {
		return err
	}
	defer up.Stop(5 * time.Second)
	if err := up.AwaitReady(ctx); err != nil {
		return err
	}
	for _, step := range []struct {
		out  io.Writer
		args []string
	}{
		{io.Discard, []string{"schema", "push", "lab-switch", "tools/lab/netdevice/models"}},
		{io.Discard, []string{"apply", "-f", manifests, "-f", "deploy/examples/demo", "--wait"}},
		{os.Stdout, []string{"get"}},
	} {
		out, err := peer.Command(home, env, keelson, step.args...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("keelson %s: %w\n%s", step.args[0], err, out)
		}
		fmt.Fprintf(step.out, "%s", out)
	}
	host, port, _ := net.SplitHostPort(dns)
	fmt.Printf(tour, home, host, port)
	select {
	case <-ctx.Done():
		return nil
	case <-up.Done():
		return errors.New("keelson up has ended:\n" + up.Tail())
	}
}
