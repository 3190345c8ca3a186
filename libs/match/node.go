package match

import (
	"net/netip"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// Node is what is known of a node. It is shared, and never changes.
type Node struct {
	Name string
	// ProviderID is empty for a node that is not a cloud's machine.
	ProviderID string
	// Region and Zone are from the topology labels, and empty if unknown.
	Region, Zone    string
	Ready, Deleting bool
	Labels          map[string]string
	Taints          []*v1alpha1.Taint
	// ExternalIPs and InternalIPs have both IPv4 and IPv6 addresses.
	ExternalIPs, InternalIPs []netip.Addr
}

const cordonTaint = "node.kubernetes.io/unschedulable"

// NewNode returns the node that a fact describes.
func NewNode(fact *v1alpha1.Node) *Node {
	meta, spec := fact.GetMetadata(), fact.GetSpec()
	n := &Node{
		Name: meta.GetName(), ProviderID: spec.GetProviderId(), Labels: meta.GetLabels(), Taints: spec.GetTaints(),
		Ready: api.IsReady(fact), Deleting: meta.GetDeletionTimestamp() != nil,
	}
	n.Region, n.Zone = n.topology("region"), n.topology("zone")
	// Kubernetes adds this taint to a cordoned node, but a fact that was applied directly lacks it.
	if spec.GetUnschedulable() {
		n.Taints = append(slices.Clone(n.Taints), &v1alpha1.Taint{Key: cordonTaint, Effect: "NoSchedule"})
	}
	for _, a := range fact.GetStatus().GetAddresses() {
		if addr, err := netip.ParseAddr(a.GetAddress()); err == nil && a.GetType() == "ExternalIP" {
			n.ExternalIPs = append(n.ExternalIPs, addr.Unmap().WithZone(""))
		} else if err == nil && a.GetType() == "InternalIP" {
			n.InternalIPs = append(n.InternalIPs, addr.Unmap().WithZone(""))
		}
	}
	return n
}

func (n *Node) topology(level string) string {
	if value, ok := n.Labels["topology.kubernetes.io/"+level]; ok {
		return value
	}
	return n.Labels["failure-domain.beta.kubernetes.io/"+level]
}

// Machine returns the last part of the provider ID, which is the machine's ID at its cloud.
func (n *Node) Machine() string { return n.ProviderID[strings.LastIndexByte(n.ProviderID, '/')+1:] }

// pod is a pod that is Running, Ready and not terminating. No other is kept.
type pod struct {
	namespace, node string
	labels          map[string]string
}

func newPod(fact *v1alpha1.Pod) *pod {
	meta, node := fact.GetMetadata(), fact.GetSpec().GetNodeName()
	if node == "" || fact.GetStatus().GetPhase() != "Running" || !api.IsReady(fact) || meta.GetDeletionTimestamp() != nil {
		return nil
	}
	return &pod{namespace: meta.GetNamespace(), node: node, labels: meta.GetLabels()}
}
