//go:build e2e

package kube

import (
	"fmt"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/tools/lab/peer"
	"keelson.dev/keelson/tools/lab/wire"
)

// watchOutside returns a check that nothing has been written at the cloud or in the zone since.
func (s *scene) watchOutside() (unchanged func()) {
	look := func() string {
		return fmt.Sprint("cloud writes: ", len(world.cloud.Calls(wire.Writes)), ", serial: ", s.query(zone, dns.TypeSOA)[0].(*dns.SOA).Serial)
	}
	before := look()
	return func() {
		s.Helper()
		if after := look(); after != before {
			s.Fatalf("%s became %s", before, after)
		}
	}
}

func (in ingress) awaitStatus(want string) {
	in.Helper()
	in.awaitCondition(in.key("floatingippool", "web"), api.Ready, want)
	in.awaitCondition(in.key("nodednsrecordset", "nodes"), api.Ready, want)
}

// holdsThrough takes the holder's fact away during an outage of the bridge, as a picture that is
// not whole would, and checks that nobody acts on that.
func (in ingress) holdsThrough(begin, end func()) {
	in.Helper()
	unchanged := in.watchOutside()
	begin()
	in.awaitStatus("False " + match.ReasonStale)
	_, err := world.client.Conn.Append(in.ctx, bus.FactTombstone(nodeKey(in.holder())))
	in.must(err)
	end()
	in.awaitStatus("True")
	unchanged()
}

func TestE2ENothingMovesWhileTheBridgeIsDead(t *testing.T) {
	s := newScene(t)
	b := s.startBridge()
	s.newIngress().holdsThrough(b.Kill, func() { s.startBridge() })
}

func TestE2ENothingMovesWhileTheBridgeIsCutOffFromTheAPIServer(t *testing.T) {
	s := newScene(t)
	proxy := s.proxy()
	b := s.launch(peer.Access{Through: proxy.Address, Token: world.token})
	s.newIngress().holdsThrough(proxy.Cut, func() {
		b.await("/readyz", "asking the API server")
		proxy.Mend()
	})
}

// limitFacts makes the stream refuse facts above a size, or none if that is -1.
func (s *scene) limitFacts(size int32) {
	s.Helper()
	stream, err := world.client.Conn.JS.Stream(s.ctx, string(bus.Facts))
	s.must(err)
	cfg := stream.CachedInfo().Config
	cfg.MaxMsgSize = size
	_, err = world.client.Conn.JS.UpdateStream(s.ctx, cfg)
	s.must(err)
}

// jam makes a Pod that cannot be published until the returned function is called.
func (s *scene) jam() (free func()) {
	s.Helper()
	s.limitFacts(1024)
	var labels []string
	for i := range 20 {
		labels = append(labels, fmt.Sprintf("label-%d: %s", i, strings.Repeat("x", 60)))
	}
	s.apply("apiVersion: v1\nkind: Pod\nmetadata: {name: big, labels: {" + strings.Join(labels, ", ") + "}}\nspec: {containers: [{name: c, image: big}]}")
	return func() { s.limitFacts(-1) }
}

func TestE2ENothingMovesWhileTheBridgeIsHalfSynced(t *testing.T) {
	s := newScene(t)
	b := s.startBridge()
	in := s.newIngress()
	unchanged, failed := s.watchOutside(), in.holder()

	b.stop()
	free := s.jam()
	s.setReady(failed, "False")
	s.startBridge()
	s.until("the Node's fact", `"status":"False"`, func() string { return string(s.nodeFact(failed).Data) })
	in.awaitStatus("has not finished catching up")
	s.awaitField("pool/web", readyReason, match.ReasonStale)
	unchanged()

	free()
	in.awaitFailover(failed)
}

func TestE2EABacklogThatIsStuckMakesTheFactsStale(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	in := s.newIngress()
	free := s.jam()
	s.awaitField("pool/web", readyReason, match.ReasonStale)
	free()
	in.awaitStatus("True")
}

func TestE2EAnEmptyAPIServerDeletesNothing(t *testing.T) {
	s := newScene(t)
	// Only the administrator's token outlasts the cluster.
	running := s.launch(peer.Access{})
	in := s.newIngress()
	written := func() string {
		return fmt.Sprint(s.last(bus.Facts, string(bus.FactSpace)+".>").Seq, s.last(bus.Intents, string(bus.IntentSpace)+".>").Seq, s.last(bus.Secrets, bus.SecretPrefix+">").Seq)
	}
	before, unchanged := written(), s.watchOutside()

	s.must(world.kube.Rebuild(s.ctx))
	s.must(install(s.ctx))
	fresh := s.launch(peer.Access{Token: world.token})
	for _, b := range []bridge{running, fresh} {
		b.await("/readyz", "keelson cluster forget default")
	}
	in.awaitStatus("False " + match.ReasonStale)
	if after := written(); after != before {
		t.Errorf("facts, intents and Secrets went from %s to %s", before, after)
	}

	s.must(world.client.Conn.ForgetCluster(s.ctx, api.DefaultCluster))
	s.must(fresh.AwaitReady(s.ctx))
	for _, key := range []api.Key{s.key("floatingippool", "web"), s.key("nodednsrecordset", "nodes"), s.key("provider", "bind")} {
		s.awaitCondition(key, api.Orphaned, "True")
	}
	s.awaitDNS("nodes", s.addresses()...)
	s.awaitDNS("www", in.ip)
	unchanged()
}

func TestE2EAMissingCRDIsNamedAndDoesNotStopTheFacts(t *testing.T) {
	s := newScene(t)
	b := s.startBridge()
	s.kubectl("delete", "crd", "dnsrecords.keelson.dev")
	b.await("/readyz", "watching dnsrecords: their CustomResourceDefinition is missing; apply deploy/crds")
	s.addNodes(1)
	for name := range s.nodes {
		s.until("the Node's fact", name, func() string { return string(s.nodeFact(name).Data) })
	}
	s.must(world.kube.InstallCRDs(s.ctx))
	s.must(b.AwaitReady(s.ctx))
}
