package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/lab/peer"
)

// Resources is the bridge's workload: DNSRecords applied and deleted with kubectl on a real API server.
type Resources struct {
	kube  *peer.Kube
	proxy *peer.Proxy
	// want has the address of each resource that the API server has acknowledged.
	want map[string]string
	made int
}

const bridged = "bridged"

// Open implements Workload.
func (r *Resources) Open(ctx context.Context, t *Trial) (_ []Program, err error) {
	if r.kube, err = peer.StartKube(ctx, t.Dir); err != nil {
		return nil, err
	}
	var kubeconfig string
	if r.proxy, err = peer.StartProxy(r.kube.Address); err == nil {
		kubeconfig, err = r.kube.WriteKubeconfig("bridge", peer.Access{Through: r.proxy.Address})
	}
	if err = errors.Join(err, r.kube.InstallCRDs(ctx)); err != nil {
		r.kube.Stop()
		return nil, err
	}
	t.Own = append(t.Own,
		Fault{"take the API server away", func(ctx context.Context, _ *Trial, rng *rand.Rand) error {
			r.kube.StopAPIServer()
			bus.Sleep(ctx, Spell(rng))
			return r.kube.StartAPIServer(ctx)
		}},
		Fault{"cut the bridge off from the API server", func(ctx context.Context, _ *Trial, rng *rand.Rand) error {
			r.proxy.Cut()
			bus.Sleep(ctx, time.Second+2*Spell(rng))
			r.proxy.Mend()
			return nil
		}})
	r.want = map[string]string{}
	return []Program{{Binary: "keelson-bridge", Replicas: 2, Args: []string{"--kubeconfig", kubeconfig, "--cluster", bridged}}}, nil
}

// Close implements Workload.
func (r *Resources) Close() {
	r.proxy.Close()
	r.kube.Stop()
}

// Prepare implements Workload.
func (r *Resources) Prepare(ctx context.Context, _ *Trial) error { return r.apply(ctx, 0) }

func (r *Resources) apply(ctx context.Context, host int) error {
	name := fmt.Sprint("resource-", r.made)
	record := Record("builtin", name, name, host)
	api.Stamp(record)
	data, err := api.Marshal(record)
	r.want[name] = record.GetSpec().GetAddresses()[0]
	return errors.Join(err, r.kubectl(ctx, string(data), "apply", "--validate=false", "--server-side", "-f", "-"))
}

func (r *Resources) kubectl(ctx context.Context, stdin string, args ...string) error {
	return Until(ctx, func(context.Context) error {
		_, err := r.kube.Kubectl(ctx, stdin, args...)
		return err
	})
}

// Step implements Workload.
func (r *Resources) Step(ctx context.Context, _ *Trial, rng *rand.Rand) error {
	switch dice := rng.IntN(20); {
	case dice > 3:
		return nil
	case dice == 0:
		name := fmt.Sprint("resource-", r.made)
		r.made++
		delete(r.want, name)
		return r.kubectl(ctx, "", "delete", "dnsrecord", name, "--wait=false", "--ignore-not-found")
	case dice == 1:
		r.made++
	}
	return r.apply(ctx, rng.IntN(1000))
}

// Check implements Workload.
func (r *Resources) Check(ctx context.Context, _ *Trial, records []*bus.Record) error {
	stored := map[string]string{}
	for _, rec := range records {
		if rec.Key.Cluster == bridged {
			stored[rec.Key.Name] = rec.Object.(*v1alpha1.DNSRecord).GetSpec().GetAddresses()[0]
		}
	}
	if !maps.Equal(stored, r.want) {
		return fmt.Errorf("stored are the resources %v, want %v", stored, r.want)
	}
	out, err := r.kube.Kubectl(ctx, "", "get", "dnsrecords", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.published.addresses[0]} {end}`)
	shown := map[string]string{}
	for _, pair := range strings.Fields(out) {
		name, address, _ := strings.Cut(pair, "=")
		shown[name] = address
	}
	if err == nil && !maps.Equal(shown, r.want) {
		err = fmt.Errorf("kubectl shows %v, want %v", shown, r.want)
	}
	return err
}
