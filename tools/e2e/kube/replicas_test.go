//go:build e2e

package kube

import (
	"syscall"
	"testing"

	"keelson.dev/keelson/tools/lab/peer"
)

func TestE2ETheStandbyTakesOverAndAResumedHolderUndoesNothing(t *testing.T) {
	s := newScene(t)
	first := s.startBridge()
	first.awaitActive()
	second := s.startBridge()
	in := s.newIngress()
	s.apply(record("www2", "192.0.2.1"))
	s.awaitReady("dnsrecord/www2")

	first.Signal(syscall.SIGSTOP)
	failed := in.holder()
	s.setReady(failed, "False")
	s.apply(record("www2", "192.0.2.2"))
	next := in.awaitFailover(failed)
	s.awaitDNS("www2", "192.0.2.2")
	fact, intent := s.nodeFact(failed).Seq, s.lastIntent("dnsrecord", "www2").Seq

	first.Signal(syscall.SIGCONT)
	first.await("/metrics", "\nkeelson_bridge_active 0")
	second.Kill()
	s.setReady(next, "False")
	in.awaitFailover(next, failed)
	if f, i := s.nodeFact(failed).Seq, s.lastIntent("dnsrecord", "www2").Seq; f != fact || i != intent {
		t.Errorf("the resumed replica wrote again: the fact went from %d to %d, the intent from %d to %d", fact, f, intent, i)
	}
}

func TestE2EAHolderThatIsCutOffGivesWayToTheStandby(t *testing.T) {
	s := newScene(t)
	proxy := s.proxy()
	s.launch(peer.Access{Through: proxy.Address, Token: world.token}).awaitActive()
	standby := s.startBridge()
	proxy.Cut()
	s.apply(bindAccount(), record("www", "192.0.2.1"))
	standby.awaitActive()
	s.awaitReady("dnsrecord/www")
}

func (s *scene) proxy() *peer.Proxy {
	proxy, err := peer.StartProxy(world.kube.Address)
	s.must(err)
	s.Cleanup(proxy.Close)
	return proxy
}
