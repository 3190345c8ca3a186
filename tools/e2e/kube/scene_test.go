//go:build e2e

package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/miekg/dns"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/tools/lab/peer"
)

// scene is one test's namespace in the world. Its methods fail the test on any error.
type scene struct {
	*testing.T
	ctx context.Context
	ns  string
	// nodes has the droplet of each of its nodes.
	nodes map[string]int
}

var scenes, bridges, droplets int

func newScene(t *testing.T) *scene {
	scenes++
	s := &scene{T: t, ctx: t.Context(), ns: fmt.Sprint("scene-", scenes), nodes: map[string]int{}}
	s.kubectl("create", "namespace", s.ns)
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// try runs kubectl in the scene's namespace. In its input, $NS stands for that and $ZONE for the zone.
func (s *scene) try(stdin string, args ...string) (string, error) {
	stdin = strings.NewReplacer("$NS", s.ns, "$ZONE", zone).Replace(stdin)
	return world.kube.Kubectl(bustest.Context(s), stdin, append([]string{"-n", s.ns}, args...)...)
}

func (s *scene) kubectl(args ...string) string {
	s.Helper()
	out, err := s.try("", args...)
	s.must(err)
	return out
}

func (s *scene) apply(manifests ...string) {
	s.Helper()
	_, err := s.try(strings.Join(manifests, "\n---\n"), "apply", "-f", "-")
	s.must(err)
}

func (s *scene) get(object, jsonPath string) string {
	s.Helper()
	return s.kubectl("get", object, "-o", "jsonpath="+jsonPath)
}

func (s *scene) awaitReady(objects ...string) {
	s.Helper()
	s.kubectl(append([]string{"wait", "--for=condition=Ready", "--timeout=50s"}, objects...)...)
}

// until waits for look to return something that has want in it; for an empty want, to return nothing.
func (s *scene) until(what, want string, look func() string) {
	s.Helper()
	for ctx := bustest.Context(s); ; {
		got := look()
		if got == want || (want != "" && strings.Contains(got, want)) {
			return
		}
		if !bus.Sleep(ctx, 50*time.Millisecond) {
			s.Fatalf("%s: got %q, want %q", what, got, want)
		}
	}
}

func (s *scene) awaitField(object, jsonPath, want string) {
	s.Helper()
	s.until(object+" "+jsonPath, want, func() string { return s.get(object, jsonPath) })
}

func (s *scene) key(kind, name string) api.Key {
	return api.Key{Kind: kind, Cluster: api.DefaultCluster, Namespace: s.ns, Name: name}
}

// condition returns "STATUS REASON MESSAGE" as NATS has it.
func (s *scene) condition(key api.Key, typ string) string {
	e, err := world.client.Conn.Last(bustest.Context(s), bus.State, bus.StateSpace.Subject(key))
	if err != nil || e.Gone() {
		return ""
	}
	rec, err := bus.ParseRecord(e)
	s.must(err)
	c := api.ConditionOf(rec.Object, typ)
	return strings.TrimSpace(c.GetStatus() + " " + c.GetReason() + " " + c.GetMessage())
}

func (s *scene) awaitCondition(key api.Key, typ, want string) {
	s.Helper()
	s.until(key.String()+" "+typ, want, func() string { return s.condition(key, typ) })
}

// last returns the last message that matches a subject.
func (s *scene) last(stream bus.Stream, subject string) bus.Entry {
	s.Helper()
	e, err := world.client.Conn.Last(bustest.Context(s), stream, subject)
	s.must(err)
	return e
}

func (s *scene) query(name string, typ uint16) []dns.RR {
	s.Helper()
	reply, _, err := (&dns.Client{Net: "tcp", Timeout: bustest.Patience}).Exchange(new(dns.Msg).SetQuestion(name+".", typ), world.bind.Address)
	s.must(err)
	return reply.Answer
}

// resolve returns the addresses that BIND has for a name of the scene, as "[a b]".
func (s *scene) resolve(name string) string {
	s.Helper()
	var addresses []string
	for _, rr := range s.query(name+"."+s.ns+"."+zone, dns.TypeA) {
		addresses = append(addresses, rr.(*dns.A).A.String())
	}
	slices.Sort(addresses)
	return fmt.Sprint(addresses)
}

func (s *scene) awaitDNS(name string, addresses ...string) {
	s.Helper()
	slices.Sort(addresses)
	s.until("DNS for "+name, fmt.Sprint(addresses), func() string { return s.resolve(name) })
}

// bridge is one replica.
type bridge struct {
	*peer.Service
	s *scene
}

// launch starts a replica that ends with the test.
func (s *scene) launch(access peer.Access) bridge {
	s.Helper()
	bridges++
	name := fmt.Sprint("bridge-", bridges)
	kubeconfig, err := world.kube.WriteKubeconfig(name, access)
	s.must(err)
	service, err := peer.StartService(world.dir, name, world.nats.Env(), "keelson-bridge", "--kubeconfig", kubeconfig)
	s.must(err)
	b := bridge{service, s}
	s.Cleanup(func() {
		if b.stop(); s.Failed() {
			s.Logf("%s:\n%s", name, b.Tail())
		}
	})
	return b
}

// startBridge starts a replica with the shipped role, and waits until it is ready.
func (s *scene) startBridge() bridge {
	s.Helper()
	b := s.launch(peer.Access{Token: world.token})
	s.must(b.AwaitReady(s.ctx))
	return b
}

func (b bridge) stop() {
	b.Signal(syscall.SIGCONT)
	b.Signal(syscall.SIGTERM)
	select {
	case <-b.Done():
	case <-time.After(bustest.Patience):
		b.Signal(syscall.SIGQUIT)
		<-b.Done()
		b.s.Error("the bridge did not end on SIGTERM")
	}
}

// await waits until one of the replica's pages has a text in it.
func (b bridge) await(path, want string) {
	b.s.Helper()
	b.s.until(path, want, func() string {
		page, _ := b.Get(b.s.ctx, path)
		return page
	})
}

func (b bridge) awaitActive() {
	b.s.Helper()
	b.await("/metrics", "\nkeelson_bridge_active 1")
}
