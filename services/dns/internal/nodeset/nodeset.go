// Package nodeset reconciles NodeDNSRecordSets. It works out the addresses of the matching nodes,
// and leaves the provider to a child DNSRecord.
package nodeset

import (
	"cmp"
	"context"
	"fmt"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/libs/match"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/record"
)

// The values of status.state, which are flipop's.
const (
	stateActive     = "active"
	stateInProgress = "in-progress"
	stateError      = "error"
)

type run = reconcile.Run[*v1alpha1.NodeDNSRecordSet]

// Reconciler has what it takes to make NodeDNSRecordSets true.
type Reconciler struct {
	Nodes *match.Nodes
	// PermitCluster returns why the operator does not let an object publish a cluster's nodes.
	PermitCluster func(key api.Key, cluster string) error

	records reconcile.Children[*v1alpha1.NodeDNSRecordSet, *v1alpha1.DNSRecord]
	// pools finds pools by the nodes on which they have an active address.
	pools *reconcile.Index[*v1alpha1.FloatingIPPool]
}

// Register makes the reconciler the owner of NodeDNSRecordSets.
func (r *Reconciler) Register(rt *reconcile.Runtime) {
	r.records = reconcile.ChildrenOf[*v1alpha1.NodeDNSRecordSet, *v1alpha1.DNSRecord](rt)
	r.pools = reconcile.Watch[*v1alpha1.FloatingIPPool](rt).Index(holdersOf)
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.NodeDNSRecordSet]{Reconcile: r.reconcile, Cleanup: cleanup, Plan: r.plan})
}

func (r *Reconciler) reconcile(ctx context.Context, run *run) error {
	status := run.Object.GetStatus()
	if ready := api.ConditionOf(run.Object, api.Ready); ready == nil || ready.GetReason() == api.ReasonProgressing {
		status.State, status.Error = stateInProgress, ""
	}
	clusters, objection := r.observe(run)
	want, objection := r.decide(run, clusters, objection)
	child, err := r.act(ctx, run, clusters, want)
	err = outcome(objection, child, err)
	report(run, child, err)
	return err
}

// outcome puts the set's own objection, if any, together with how its child fares.
func outcome(objection error, child *v1alpha1.DNSRecord, err error) error {
	switch ready := api.FindCondition(child.GetStatus().GetConditions(), api.Ready); {
	case reconcile.IsFailure(err):
		return err
	case objection != nil && ready.GetMessage() != "" && ready.GetReason() != api.ReasonProgressing:
		return fmt.Errorf("%w; besides, %s", objection, ready.GetMessage())
	case objection == nil && err != nil && reconcile.Reason(err) == api.ReasonProgressing:
		// Each change of a node would otherwise be two status events, of which the first says nothing.
		return reconcile.Unsettled(api.ReasonProgressing, "%w", err)
	}
	return cmp.Or(objection, err)
}

// decide returns the child that is wanted, or nil if there is to be no new intent for it, and why
// the set is not as the spec wants it.
func (r *Reconciler) decide(run *run, clusters []decide.Cluster, objection error) (*v1alpha1.DNSRecord, error) {
	spec := run.Object.GetSpec()
	if addresses := decide.NodeAddresses(clusters); len(addresses) > 0 {
		return spec.GetDnsRecordSet().Record(spec.GetProvider(), decide.Texts(addresses)), objection
	}
	child := r.records.Get(run, "")
	objection = cmp.Or(objection, noAddresses(spec, child != nil))
	// The addresses stand, and the rest of the spec applies. The stored child may lag behind its
	// last intent, so asking for it again unchanged would undo that intent.
	if kept := spec.GetDnsRecordSet().Record(spec.GetProvider(), child.GetSpec().GetAddresses()); child != nil && !api.SameSpec(kept, child) {
		return kept, objection
	}
	return nil, objection
}

func noAddresses(spec *v1alpha1.NodeDNSRecordSetSpec, keeps bool) error {
	then := "the name is published once one does"
	if keeps {
		then = "the name keeps its last addresses"
	}
	return reconcile.Waiting("NoMatchingNodes", "no node matches spec.match and has an address of type %s; %s", cmp.Or(spec.GetAddressType(), externalIP), then)
}

func (r *Reconciler) act(ctx context.Context, run *run, clusters []decide.Cluster, want *v1alpha1.DNSRecord) (*v1alpha1.DNSRecord, error) {
	if want == nil {
		return r.records.Get(run, ""), nil
	}
	// What a cluster has contributed must be stored before it is served, or it could be dropped
	// when the cluster goes stale.
	if remember(run.Object, clusters) {
		if err := run.Checkpoint(ctx); err != nil {
			return r.records.Get(run, ""), err
		}
	}
	return r.records.Ensure(ctx, run, "", want)
}

func report(run *run, child *v1alpha1.DNSRecord, err error) {
	status, set := run.Object.GetStatus(), run.Object.GetSpec().GetDnsRecordSet()
	published := child.GetStatus().GetPublished()
	if status.Name, status.Addresses = published.GetName(), published.GetAddresses(); status.Name == "" {
		status.Name, _ = dnsname.Full(set.GetZone(), set.GetRecordName())
	}
	for _, typ := range []string{record.Capped, record.LeftBehind} {
		if c := api.FindCondition(child.GetStatus().GetConditions(), typ); c != nil {
			run.SetCondition(typ, true, c.GetReason(), c.GetMessage())
		} else {
			run.ClearCondition(typ)
		}
	}
	switch rejected := api.ConditionOf(run.Object, api.Accepted); {
	case rejected.GetReason() == api.ReasonInvalid:
		status.State, status.Error = stateError, rejected.GetMessage()
	case err == nil:
		status.State, status.Error = stateActive, ""
	case reconcile.IsStalled(err):
		status.State, status.Error = stateError, err.Error()
	case reconcile.Reason(err) == api.ReasonProgressing:
		status.State, status.Error = stateInProgress, ""
	default:
		status.State, status.Error = stateInProgress, err.Error()
	}
}

// cleanup runs once the child is gone.
func cleanup(_ context.Context, run *run) error {
	run.Object.Status = &v1alpha1.NodeDNSRecordSetStatus{Name: run.Object.GetStatus().GetName()}
	return nil
}

func (r *Reconciler) plan(ctx context.Context, run *run) ([]api.Change, error) {
	if run.Deleting() {
		return r.records.Plan(ctx, run, "", nil)
	}
	clusters, objection := r.observe(run)
	want, objection := r.decide(run, clusters, objection)
	if reconcile.IsStalled(objection) {
		return nil, objection
	}
	var changes []api.Change
	var err error
	if want != nil {
		changes, err = r.records.Plan(ctx, run, "", want)
	}
	if objection != nil {
		name, _ := dnsname.Full(run.Object.GetSpec().GetDnsRecordSet().GetZone(), run.Object.GetSpec().GetDnsRecordSet().GetRecordName())
		changes = append(changes, api.Change{Action: "wait", Target: name, Detail: objection.Error()})
	}
	return changes, err
}
