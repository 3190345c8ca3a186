package record

import (
	"context"
	"fmt"
	"slices"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
)

func (r *Reconciler) plan(ctx context.Context, run *run) (changes []api.Change, err error) {
	at, published := wanted(run.Object.GetSpec()), run.Object.GetStatus().GetPublished()
	old := held(run.Object.GetStatus())
	if !run.Deleting() {
		old = r.givenUp(run, at, true)
		if changes, err = r.planPublish(ctx, run, at); err != nil {
			return nil, err
		}
	}
	for _, p := range old {
		change := &provider.Change{Before: builtinEntry(published, p)}
		if !p.builtin() {
			s, err := r.site(run, p)
			if err != nil {
				return nil, err
			}
			if change, err = s.removal(ctx); err != nil {
				return nil, err
			}
		}
		changes = append(changes, explain(p, change)...)
	}
	return changes, nil
}

func (r *Reconciler) planPublish(ctx context.Context, run *run, at place) ([]api.Change, error) {
	if status := run.Object.GetStatus(); at.builtin() {
		before := builtinEntry(status.GetPublished(), at)
		if err := r.publishBuiltin(run, at); err != nil {
			return nil, err
		}
		return explain(at, &provider.Change{Before: before, After: builtinEntry(status.GetPublished(), at)}), nil
	}
	s, err := r.site(run, at)
	if err != nil {
		return nil, err
	}
	have, err := s.read(ctx)
	if err != nil {
		return nil, s.failed("reading", err)
	}
	v := s.judge(have, s.knownTTL())
	if v.refusal != nil {
		return nil, v.refusal
	}
	changes := explain(at, v.Change)
	if !v.Owned && len(have.Addresses) > 0 {
		changes = slices.Insert(changes, 0, api.Change{Action: "adopt", Target: at.name, Detail: "the address records at " + at.provider})
	}
	return changes, nil
}

// builtinEntry returns what a status has builtin serve at a place.
func builtinEntry(published *v1alpha1.PublishedRecord, at place) (entry provider.Entry) {
	if placeOf(published) == at {
		for _, addr := range decide.ParseAddresses(published.GetAddresses()) {
			entry.Addresses = append(entry.Addresses, provider.AddressRecord(at.name, addr, published.GetTtl()))
		}
	}
	return entry
}

// explain returns a line for each record that a change touches. The change may be nil.
func explain(at place, change *provider.Change) (lines []api.Change) {
	if change == nil {
		return nil
	}
	for _, step := range change.Steps() {
		action, r, detail := "add", step.To, ""
		switch from, to := step.From, step.To; {
		case from == nil:
			detail = fmt.Sprintf("%s, TTL %d", to.Value, to.TTL)
		case to == nil:
			action, r, detail = "remove", from, from.Value
		case from.Value == to.Value:
			action, detail = "change", fmt.Sprintf("%s, TTL %d to %d", to.Value, from.TTL, to.TTL)
		default:
			action, detail = "change", fmt.Sprintf("%s to %s, TTL %d", from.Value, to.Value, to.TTL)
		}
		if r.Type == provider.TXT {
			detail = "ownership marker"
		}
		lines = append(lines, api.Change{Action: action, Target: r.Name, Detail: fmt.Sprintf("%s %s, at %s", r.Type, detail, at.provider)})
	}
	return lines
}
