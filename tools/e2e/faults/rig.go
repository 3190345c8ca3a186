// Package faults runs Keelson's own binaries on a real NATS cluster, does things to them by a seeded
// schedule, and judges the result from outside: from the providers' call logs and the status stream.
//
// A service takes part by implementing Workload and being listed in Workloads. The seed fixes the
// faults and the load, but not how the processes interleave.
package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/tools/lab/peer"
)

// Program is how to run the replicas of one service.
type Program struct {
	// Binary is in the folder KEELSON_BIN, or a path relative to that.
	Binary    string
	Replicas  int
	Args, Env []string
}

// Replica is one process, which reaches each NATS server through a proxy of its own.
type Replica struct {
	*peer.Service
	// Label stays through restarts. Name is what the current process calls itself.
	Label, Name string
	program     Program
	proxies     []*peer.Proxy
	starts      int
}

// Rig is an installation of real processes.
type Rig struct {
	// Client is connected directly, not through a proxy.
	*client.Client
	Dir      string
	NATS     *peer.NATS
	Replicas []*Replica
}

// NewRig starts three NATS servers, with all files in dir.
func NewRig(ctx context.Context, dir string) (r *Rig, err error) {
	r = &Rig{Dir: dir}
	if r.NATS, err = peer.StartNATS(ctx, dir, 3); err != nil {
		return nil, err
	}
	conn, err := bus.Connect(r.NATS.Options())
	if err != nil {
		r.NATS.Stop()
		return nil, err
	}
	r.Client = client.New(conn)
	return r, nil
}

// Run starts programs, and waits until all replicas are ready.
func (r *Rig) Run(ctx context.Context, programs ...Program) error {
	for _, p := range programs {
		for range p.Replicas {
			replica := &Replica{Label: fmt.Sprint(filepath.Base(p.Binary), "-", len(r.Replicas)), program: p}
			for _, address := range r.NATS.Addresses {
				proxy, err := peer.StartProxy(address)
				if err != nil {
					return err
				}
				replica.proxies = append(replica.proxies, proxy)
			}
			if err := r.Start(ctx, replica); err != nil {
				return err
			}
			r.Replicas = append(r.Replicas, replica)
		}
	}
	for _, replica := range r.Replicas {
		if err := replica.AwaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

var replicaName = regexp.MustCompile(`"replica":"([^"]+)"`)

// Start starts a replica that is not running. It does not wait until it is ready.
func (r *Rig) Start(ctx context.Context, replica *Replica) (err error) {
	var through []string
	for _, proxy := range replica.proxies {
		through = append(through, proxy.Address)
	}
	replica.starts++
	p, name := replica.program, fmt.Sprint(replica.Label, ".", replica.starts)
	if replica.Service, err = peer.StartService(r.Dir, name, slices.Concat(r.NATS.Env(through...), p.Env), p.Binary, slices.Clone(p.Args)...); err != nil {
		return err
	}
	return replica.Await(ctx, func() error {
		log, err := os.ReadFile(filepath.Join(r.Dir, name+".log"))
		if found := replicaName.FindSubmatch(log); found != nil {
			replica.Name = string(found[1])
			return nil
		}
		return fmt.Errorf("it has not logged its name (%w)", err)
	})
}

// Writer returns the replica that last wrote an object's record.
func (r *Rig) Writer(ctx context.Context, key api.Key) (*Replica, error) {
	rec, err := r.Record(ctx, key)
	if i := slices.IndexFunc(r.Replicas, func(replica *Replica) bool { return rec != nil && replica.Name == rec.Writer }); i >= 0 {
		return r.Replicas[i], nil
	}
	return nil, fmt.Errorf("no running replica wrote %s (%w)", key, err)
}

// Keelson runs the command line against the rig, and returns its output.
func (r *Rig) Keelson(env []string, args ...string) (string, error) {
	out, err := peer.Command(r.Dir, slices.Concat(r.NATS.Env(), env, []string{peer.HomeIn(r.Dir)}), peer.Binary("keelson"), args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("keelson %s: %w\n%s", args[0], err, out)
	}
	return string(out), err
}

// Close kills every process.
func (r *Rig) Close() {
	for _, replica := range r.Replicas {
		replica.Kill()
		for _, proxy := range replica.proxies {
			proxy.Close()
		}
	}
	r.Client.Close()
	r.NATS.Stop()
}
