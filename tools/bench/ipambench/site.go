// Package ipambench times failovers and cold starts of floating IP pools, on an instant provider and
// in the scenes in which flipop was timed. flipop is not built here: its figures are earlier
// measurements on the same kind of machine, and each row says so.
package ipambench

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/tools/e2e/faults"
	"keelson.dev/keelson/tools/lab/digitalocean"
)

const zone = "pools.test"

// Site is a simulated cloud with pools, each of which has its own nodes and existing addresses.
type Site struct {
	Cloud  *digitalocean.Cloud
	Server *httptest.Server
	Dir    string
	Pools  []*v1alpha1.FloatingIPPool
	Nodes  []*v1alpha1.Node

	mu sync.Mutex
	// active has the node of each address that a status shows as active.
	active  map[string]string
	changed chan struct{}
}

// NewSite makes the cloud's machines and addresses, and the objects that are to use them.
func NewSite(pools, addresses, nodes int, withDNS bool) (*Site, error) {
	s := &Site{Cloud: digitalocean.New(), active: map[string]string{}, changed: make(chan struct{}, 1)}
	s.Cloud.AddDomain(zone)
	for p := range pools {
		name := fmt.Sprint("pool-", p)
		spec := &v1alpha1.FloatingIPPoolSpec{Provider: "digitalocean", Region: "nyc3", Match: &v1alpha1.Match{NodeLabel: "pool=" + name}}
		if withDNS {
			spec.DnsRecordSet = &v1alpha1.DNSRecordSet{Zone: zone, RecordName: name}
		}
		for range addresses {
			spec.Ips = append(spec.Ips, s.Cloud.Reserve("nyc3"))
		}
		s.Pools = append(s.Pools, &v1alpha1.FloatingIPPool{Metadata: &v1alpha1.ObjectMeta{Name: name}, Spec: spec})
		for range nodes {
			id := len(s.Nodes) + 1
			s.Nodes = append(s.Nodes, faults.Node(nodeName(id), name, s.Cloud.AddMachine(id, "nyc3"), true))
		}
	}
	var err error
	if s.Dir, err = os.MkdirTemp("", "keelson-bench"); err == nil {
		s.Server = httptest.NewServer(s.Cloud)
	}
	return s, err
}

// Close removes the site.
func (s *Site) Close() {
	s.Server.Close()
	os.RemoveAll(s.Dir)
}

func nodeName(machine int) string { return fmt.Sprint("node-", machine) }

// Objects returns the nodes and the pools.
func (s *Site) Objects() (objects []api.Object) {
	for _, n := range s.Nodes {
		objects = append(objects, n)
	}
	for _, p := range s.Pools {
		objects = append(objects, p)
	}
	return objects
}

// Holder returns the fact of the node that has an address, with this readiness.
func (s *Site) Holder(ip string, ready bool) *v1alpha1.Node {
	return Readiness(s.Nodes[s.Cloud.Holder(ip)-1], ready)
}

// Readiness returns a node's fact with this readiness.
func Readiness(n *v1alpha1.Node, ready bool) *v1alpha1.Node {
	return faults.Node(n.GetMetadata().GetName(), n.GetMetadata().GetLabels()["pool"], n.GetSpec().GetProviderId(), ready)
}

// See takes in a pool with its status, as JSON.
func (s *Site) See(data []byte) {
	obj, _ := api.KindFor[*v1alpha1.FloatingIPPool]().Unmarshal(data)
	s.mu.Lock()
	defer s.mu.Unlock()
	for ip, status := range obj.(*v1alpha1.FloatingIPPool).GetStatus().GetIps() {
		if delete(s.active, ip); status.GetState() == "active" {
			s.active[ip] = status.GetNodeName()
		}
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// AwaitActive waits until a status has shown each address as active, on the node that the cloud has
// it on, and not on the one that it is mapped to.
func (s *Site) AwaitActive(ctx context.Context, notOn map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for ip, old := range notOn {
		for !s.isActive(ip, old) {
			select {
			case <-s.changed:
			case <-ctx.Done():
				return fmt.Errorf("%s did not become active: %w", ip, ctx.Err())
			}
		}
	}
	return nil
}

func (s *Site) isActive(ip, notOn string) bool {
	s.mu.Lock()
	node := s.active[ip]
	s.mu.Unlock()
	return node != "" && node != notOn && node == nodeName(s.Cloud.Holder(ip))
}

// Addresses returns all addresses, for AwaitActive.
func (s *Site) Addresses() map[string]string {
	all := map[string]string{}
	for ip := range s.Cloud.Holders() {
		all[ip] = ""
	}
	return all
}

// FirstHolders returns the holder of each pool's first address as NotReady, and what to wait for then.
func (s *Site) FirstHolders() (failed []api.Object, notOn map[string]string) {
	notOn = map[string]string{}
	for _, p := range s.Pools {
		ip := p.GetSpec().GetIps()[0]
		node := s.Holder(ip, false)
		failed, notOn[ip] = append(failed, node), node.GetMetadata().GetName()
	}
	return failed, notOn
}
