//go:build e2e

package kube

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/secret"
)

func TestE2EANodeFailsAndItsAddressAndNameLeaveIt(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	in := s.newIngress()
	failed := in.holder()

	s.setReady(failed, "False")
	to := in.awaitFailover(failed)
	s.awaitDNS("www", in.ip)
	s.awaitReady("pool/web", "nodedns/nodes")
	if table := s.kubectl("get", "keelson"); !strings.Contains(table, "ADDRESSES") || !strings.Contains(table, to) || !strings.Contains(table, api.ReasonReconciled) {
		t.Errorf("the table does not show where the address is:\n%s", table)
	}
	if children := s.kubectl("get", "dnsrecords", "-o", "name"); children != "" {
		t.Errorf("children have resources: %s", children)
	}
	s.until("the Events", "Normal Reconciled", func() string { return s.events("web") })
}

func (s *scene) events(name string) string {
	return s.kubectl("get", "events", "--field-selector", "involvedObject.name="+name, "-o", `jsonpath={range .items[*]}{.type} {.reason} {.message}{"\n"}{end}`)
}

func TestE2EKubectlExplainsEachField(t *testing.T) {
	s := newScene(t)
	for field, want := range map[string]string{
		"floatingippool.spec.desiredIPs":     "How many addresses to keep in use",
		"floatingippool.spec.deletionPolicy": "ENUM:\n    Retain\n    Delete",
		"nodedns.spec.dnsRecordSet":          "recordName\t<string> -required-",
	} {
		if got := s.kubectl("explain", field); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", field, want, got)
		}
	}
}

func TestE2EDeletingTheNamespaceCleansUpWithTheSecretThatWasInIt(t *testing.T) {
	s := newScene(t)
	s.must(world.kube.StartControllerManager())
	t.Cleanup(world.kube.ControllerManager.Kill)
	b := s.startBridge()
	s.newIngress()

	// The worst order: the Secret is gone before any clean-up has begun.
	b.stop()
	s.kubectl("delete", "namespace", s.ns, "--wait=false")
	s.until("the Secrets", "", func() string { return s.kubectl("get", "secrets", "-o", "name") })
	s.startBridge()
	s.kubectl("wait", "--for=delete", "--timeout=55s", "namespace/"+s.ns)

	if www, nodes := s.resolve("www"), s.resolve("nodes"); www != "[]" || nodes != "[]" {
		t.Errorf("records are left: %s %s", www, nodes)
	}
	s.until("the sealed Secret", "", func() string { return string(s.last(bus.Secrets, secret.Subject(s.key(secret.Kind, "tsig"))).Data) })
}

func TestE2ETheShippedRoleLetsTheBridgeAnnotateNodes(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	in := s.newIngress()
	first := in.holder()
	s.awaitField("node/"+first, floatingIP+" "+flipopIP, in.ip+" "+in.ip)

	s.setReady(first, "False")
	second := in.awaitFailover(first)
	s.awaitField("node/"+second, floatingIP+" "+flipopIP, in.ip+" "+in.ip)
	s.awaitField("node/"+first, floatingIP+flipopIP, "")

	s.kubectl("annotate", "node", second, "--overwrite", "flipop.digitalocean.com/ipv4-reserved-ip=198.51.100.1")
	s.kubectl("delete", "pool/web")
	s.awaitField("node/"+second, floatingIP, "")
	if got := s.get("node/"+second, flipopIP); got != "198.51.100.1" {
		t.Errorf("somebody else's annotation became %q", got)
	}
}

func TestE2EAnAddressFollowsAPod(t *testing.T) {
	s := newScene(t)
	s.startBridge()
	in := s.newIngress()
	var other string
	for other = range s.nodes {
		if other != in.holder() {
			break
		}
	}
	s.apply("apiVersion: v1\nkind: Pod\nmetadata: {name: proxy, labels: {app: proxy}}\nspec: {nodeName: " + other + ", containers: [{name: c, image: proxy}]}")
	s.kubectl("patch", "pod", "proxy", "--subresource=status", "-p", `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
	s.kubectl("patch", "pool/web", "--type=merge", "-p", `{"spec":{"match":{"podLabel":"app=proxy"}}}`)
	s.until("the holder", other+".", func() string { return in.holder() + "." })

	s.kubectl("delete", "pod", "proxy", "--force")
	s.awaitField("pool/web", "{.status.ips}", "no-match")
	s.until("the fact", "", func() string { return string(s.last(bus.Facts, bus.FactSpace.Subject(s.key("pod", "proxy"))).Data) })
}
