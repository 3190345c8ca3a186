//go:build e2e

package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
)

const (
	readyReason  = `{.status.conditions[?(@.type=="Ready")].reason}`
	readyMessage = `{.status.conditions[?(@.type=="Ready")].message}`
	floatingIP   = `{.metadata.annotations.keelson\.dev/floating-ip}`
	flipopIP     = `{.metadata.annotations.flipop\.digitalocean\.com/ipv4-reserved-ip}`
)

func object(kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: keelson.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}", kind, name, spec)
}

func tsigSecret(name, labels string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, labels: {%s}}\nstringData: {tsigKeyName: %q, tsigSecret: %q}",
		name, labels, world.bind.KeyName, world.bind.Secret)
}

const share = `keelson.dev/share: "true"`

func provider(name, secret string) string {
	return object("Provider", name, fmt.Sprintf("type: rfc2136, endpoint: %q, secretRef: {name: %s}", world.bind.Address, secret))
}

// bindAccount is the Provider "bind" with its Secret.
func bindAccount() string { return tsigSecret("tsig", share) + "\n---\n" + provider("bind", "tsig") }

func record(name, address string) string {
	return object("DNSRecord", name, fmt.Sprintf("provider: bind, zone: $ZONE, recordName: %s.$NS, addresses: [%q]", name, address))
}

// ingress is a pool of one address over the scene's nodes, and a name for those nodes.
type ingress struct {
	*scene
	ip string
}

func (s *scene) addNodes(n int) {
	s.Helper()
	var manifests []string
	for range n {
		droplets++
		name := fmt.Sprint("node-", droplets)
		s.nodes[name] = droplets
		manifests = append(manifests, fmt.Sprintf("apiVersion: v1\nkind: Node\nmetadata: {name: %s, labels: {scene: $NS}}\nspec: {providerID: %q}\n"+
			`status: {conditions: [{type: Ready, status: "True"}], addresses: [{type: ExternalIP, address: %s}]}`,
			name, world.cloud.AddMachine(droplets, "fra1"), s.address(name)))
	}
	s.apply(manifests...)
}

func (s *scene) address(node string) string { return fmt.Sprint("192.0.2.", s.nodes[node]) }

// addresses returns those of all nodes but some.
func (s *scene) addresses(but ...string) (all []string) {
	for _, node := range slices.Sorted(maps.Keys(s.nodes)) {
		if !slices.Contains(but, node) {
			all = append(all, s.address(node))
		}
	}
	return all
}

func (s *scene) setReady(node, status string) {
	s.Helper()
	s.kubectl("patch", "node", node, "--subresource=status", "-p", fmt.Sprintf(`{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status))
}

// newIngress needs a running bridge, and returns once all is in effect.
func (s *scene) newIngress() ingress {
	s.Helper()
	in := ingress{s, world.cloud.Reserve("fra1")}
	s.addNodes(3)
	s.apply(bindAccount(),
		object("FloatingIPPool", "web", fmt.Sprintf(`provider: digitalocean, region: fra1, ips: [%s], match: {nodeLabel: "scene=$NS"},
  dnsRecordSet: {provider: bind, zone: $ZONE, recordName: www.$NS}`, in.ip)),
		object("NodeDNSRecordSet", "nodes", `match: {nodeLabel: "scene=$NS"}, dnsRecordSet: {provider: bind, zone: $ZONE, recordName: nodes.$NS}`))
	s.awaitReady("pool/web", "nodedns/nodes", "provider/bind")
	s.awaitDNS("nodes", s.addresses()...)
	s.awaitDNS("www", in.ip)
	return in
}

// holder returns the node that has the address at the cloud.
func (in ingress) holder() string {
	for name, droplet := range in.nodes {
		if droplet == world.cloud.Holder(in.ip) {
			return name
		}
	}
	return ""
}

// awaitFailover waits until the address and the name have left a node, and the pool's resource says so.
func (in ingress) awaitFailover(from string, down ...string) (to string) {
	in.Helper()
	in.until("the address to move", "true", func() string {
		to = in.holder()
		return fmt.Sprint(to != from && to != "")
	})
	in.awaitDNS("nodes", in.addresses(append(down, from)...)...)
	ip := ".status.ips." + strings.ReplaceAll(in.ip, ".", `\.`)
	in.awaitField("pool/web", "{"+ip+".state} on {"+ip+".nodeName}.", "active on "+to+".")
	return to
}

func nodeKey(name string) api.Key {
	return api.Key{Kind: "node", Cluster: api.DefaultCluster, Name: name}
}

func (s *scene) nodeFact(name string) bus.Entry {
	s.Helper()
	return s.last(bus.Facts, bus.FactSpace.Subject(nodeKey(name)))
}
