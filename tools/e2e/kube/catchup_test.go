//go:build e2e

package kube

import (
	"fmt"
	"slices"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

func (s *scene) lastIntent(kind, name string) bus.Entry {
	s.Helper()
	return s.last(bus.Intents, bus.IntentSpace.Subject(s.key(kind, name)))
}

func TestE2ETheBridgeCatchesUpOnWhatHappenedWhileItWasDown(t *testing.T) {
	s := newScene(t)
	b := s.startBridge()
	in := s.newIngress()
	s.apply(record("edited", "192.0.2.1"), record("deleted", "192.0.2.1"), record("stripped", "192.0.2.1"))
	s.awaitReady("dnsrecords", "--all")
	b.Kill()

	gone := in.holder()
	s.kubectl("delete", "node", gone)
	s.apply(record("edited", "192.0.2.2"), record("new", "192.0.2.3"), tsigSecret("late", share), provider("late", "late"))
	s.kubectl("patch", "dnsrecord/stripped", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	s.kubectl("delete", "--wait=false", "dnsrecord/deleted", "dnsrecord/stripped")
	s.startBridge()

	in.awaitFailover(gone)
	s.awaitDNS("edited", "192.0.2.2")
	s.awaitDNS("new", "192.0.2.3")
	s.kubectl("wait", "--for=delete", "--timeout=50s", "dnsrecord/deleted")
	s.awaitCondition(s.key("dnsrecord", "stripped"), api.Orphaned, "True")
	if deleted, stripped := s.resolve("deleted"), s.resolve("stripped"); deleted != "[]" || stripped != "[192.0.2.1]" {
		t.Errorf("deleted is %s and stripped is %s", deleted, stripped)
	}
	order := []int64{
		s.last(bus.Facts, bus.SyncMarkPrefix+api.DefaultCluster).Time.UnixNano(), s.lastIntent("provider", "late").Time.UnixNano(),
		s.lastIntent("dnsrecord", "edited").Time.UnixNano(), s.lastIntent("dnsrecord", "new").Time.UnixNano(),
	}
	if !slices.IsSorted(order) {
		t.Errorf("facts, the Provider, the older and the newer record were published at %v", order)
	}

	s.apply(record("stripped", "192.0.2.4"))
	s.awaitDNS("stripped", "192.0.2.4")
	s.awaitCondition(s.key("dnsrecord", "stripped"), api.Orphaned, "")
}

func TestE2EARestartAndAnIrrelevantChangeWriteNothing(t *testing.T) {
	s := newScene(t)
	b := s.startBridge()
	in := s.newIngress()
	s.awaitField("node/"+in.holder(), floatingIP, in.ip)
	written := func() string {
		return fmt.Sprint(s.last(bus.Facts, string(bus.FactSpace)+".>").Seq, s.last(bus.Secrets, secret.Subject(s.key(secret.Kind, "tsig"))).Seq,
			s.lastIntent("floatingippool", "web").Seq, s.lastIntent("provider", "bind").Seq, " ", s.get("provider/bind", "{.metadata.resourceVersion}"))
	}
	before := written()

	b.stop()
	s.startBridge().awaitActive()
	s.kubectl("patch", "node", in.holder(), "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":"2030-01-01T00:00:00Z"}]}}`)
	// The annotation comes back after the heartbeat has been seen, and the record after the catching up.
	s.kubectl("annotate", "node", in.holder(), "keelson.dev/floating-ip-", "flipop.digitalocean.com/ipv4-reserved-ip-")
	s.awaitField("node/"+in.holder(), floatingIP, in.ip)
	s.apply(record("barrier", "192.0.2.1"))
	s.awaitReady("dnsrecord/barrier")
	if after := written(); after != before {
		t.Errorf("sequences and versions went from %s to %s", before, after)
	}
}

func TestE2ELostStreamsAreFilledAgain(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	in := s.newIngress()
	for _, stream := range []bus.Stream{bus.Facts, bus.Intents, bus.Secrets} {
		s.must(world.client.Conn.JS.DeleteStream(s.ctx, string(stream)))
	}
	for stream, subject := range map[bus.Stream]string{
		bus.Facts:   bus.SyncMarkPrefix + api.DefaultCluster,
		bus.Intents: bus.IntentSpace.Subject(s.key("floatingippool", "web")),
		bus.Secrets: secret.Subject(s.key(secret.Kind, "tsig")),
	} {
		s.until(subject, "true", func() string {
			e, _ := world.client.Conn.Last(s.ctx, stream, subject)
			return fmt.Sprint(!e.Gone())
		})
	}
	failed := in.holder()
	s.setReady(failed, "False")
	in.awaitFailover(failed)
}
