package ipam

import (
	"cmp"
	"context"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/ipam/internal/placement"
	"keelson.dev/keelson/services/ipam/internal/pool"
)

// plan lists what the reconciler would do once every wait is over, and last what would still be wrong.
func (r *reconciler) plan(ctx context.Context, run *poolRun) (changes []api.Change, err error) {
	p, err := r.surroundings(run)
	if err != nil {
		return nil, err
	}
	var steps []placement.Step
	var end placement.Decision
	if !p.Deleting || placement.Releases(p.Spec) {
		if steps, end, err = pool.Plan(ctx, p); err != nil {
			return nil, err
		}
	}
	for _, s := range steps {
		if change, shown := describe(s, p.Spec); shown {
			changes = append(changes, change)
		}
	}

	var record *v1alpha1.DNSRecord
	addresses, keeps := end.Status.GetDnsAddresses(), p.Spec.GetDnsRecordSet() != nil && !p.Deleting
	if len(addresses) > 0 {
		record = p.Spec.GetDnsRecordSet().Record(p.Spec.GetProvider(), addresses)
	}
	if record != nil || !keeps {
		more, err := r.records.Plan(ctx, run, "", record)
		if err != nil {
			return nil, err
		}
		changes = append(changes, more...)
	}

	if end.Problem.Reason != "" && end.Problem.Reason != placement.Progressing {
		changes = append(changes, api.Change{Action: "warn", Target: end.Problem.Reason, Detail: end.Problem.Message})
	}
	for i, c := range changes {
		changes[i].Target, changes[i].Detail = placement.Spell(c.Target), placement.Spell(c.Detail)
	}
	return changes, nil
}

// describe leaves out the steps that are only bookkeeping.
func describe(s placement.Step, spec *v1alpha1.FloatingIPPoolSpec) (change api.Change, shown bool) {
	change = api.Change{Action: string(s.Verb), Target: s.IP}
	switch from := cmp.Or(s.From.Name, s.From.ProviderID); {
	case s.Verb == placement.Allocate:
		change.Detail = "in " + spec.GetRegion() + " at " + spec.GetProvider()
	case s.Verb == placement.Assign && from != "":
		change.Action, change.Detail = "move", "from "+from+" to "+s.To.Name
	case s.Verb == placement.Assign:
		change.Detail = "to " + s.To.Name
	case s.Verb == placement.Detach:
		change.Detail = "from " + from
	}
	return change, s.Verb != placement.Mark && s.Verb != placement.Forget
}
