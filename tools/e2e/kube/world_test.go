//go:build e2e

package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/peer"
)

const zone = "example.test"

// world is all but the bridge. The tests share it, one after the other, and leave it in working order.
var world struct {
	dir      string
	kube     *peer.Kube
	nats     *peer.NATS
	bind     *peer.BIND
	cloud    *digitalocean.Cloud
	services []*peer.Service
	client   *client.Client
	// token has the bridge's role and nothing else.
	token string
	stops []func()
}

func TestMain(m *testing.M) {
	code, err := 1, startWorld(context.Background())
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	for _, stop := range slices.Backward(world.stops) {
		stop()
	}
	if code == 0 {
		os.RemoveAll(world.dir)
	} else {
		fmt.Fprintln(os.Stderr, "the logs are in", world.dir)
	}
	os.Exit(code)
}

func startWorld(ctx context.Context) (err error) {
	if world.dir, err = os.MkdirTemp("", "keelson-kube-"); err != nil {
		return err
	}
	var kube errgroup.Group
	kube.Go(func() (err error) {
		if world.kube, err = peer.StartKube(ctx, world.dir); err != nil {
			return err
		}
		return install(ctx)
	})
	err = errors.Join(startKeelson(ctx), kube.Wait())
	if world.kube != nil {
		world.stops = append(world.stops, world.kube.Stop)
	}
	return err
}

func install(ctx context.Context) (err error) {
	if world.token, err = world.kube.InstallBridgeRBAC(ctx); err != nil {
		return err
	}
	return world.kube.InstallCRDs(ctx)
}

func startKeelson(ctx context.Context) (err error) {
	world.cloud = digitalocean.New()
	api := httptest.NewServer(world.cloud)
	world.stops = append(world.stops, api.Close)
	if world.bind, err = peer.StartBIND(ctx, world.dir, zone); err != nil {
		return err
	}
	world.stops = append(world.stops, world.bind.Kill)
	if world.nats, err = peer.StartNATS(ctx, world.dir, 3); err != nil {
		return err
	}
	world.stops = append(world.stops, world.nats.Stop)
	conn, err := bus.Connect(world.nats.Options())
	if err != nil {
		return err
	}
	world.client, world.stops = client.New(conn), append(world.stops, conn.Close)
	env := append(world.nats.Env(), "DIGITALOCEAN_ACCESS_TOKEN=simulated", "DIGITALOCEAN_API_URL="+api.URL)
	for _, name := range []string{"ipam", "dns", "netconfig"} {
		s, err := peer.StartService(world.dir, name, env, "keelson-"+name, "--default-account-tenants", "*/*")
		if err != nil {
			return err
		}
		world.services, world.stops = append(world.services, s), append(world.stops, s.Kill)
		if err := s.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}
