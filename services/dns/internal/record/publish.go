package record

import (
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/zones"
)

// publish makes an outside provider serve the spec.
func (r *Reconciler) publish(ctx context.Context, run *run, at place) error {
	s, err := r.site(run, at)
	if err != nil {
		return err
	}
	settled, err := s.stillSettled(ctx)
	if !settled {
		err = s.converge(ctx)
	}
	// An error has its own time to come back, which must not be cut short.
	if !reconcile.IsFailure(err) && !provider.Throttled(err) {
		run.After(s.zone.NextRound())
	}
	return err
}

// stillSettled is the drift check. The round's listing may be older than the status, so it can only
// confirm an outcome that was final; anything else takes a fresh reading.
func (s *site) stillSettled(ctx context.Context) (bool, error) {
	ready := api.ConditionOf(s.run.Object, api.Ready)
	if ready.GetStatus() != api.True && ready.GetReason() != reasonConflict && ready.GetReason() != api.ReasonInvalid {
		return false, nil
	}
	have, err := s.zone.Recent(ctx, s.name)
	if provider.Throttled(err) {
		return true, reconcile.Unsettled(reasonRateLimited, "checking %s at %s: %w", s.name, s.provider, err)
	} else if err != nil {
		return false, err
	}
	switch v := s.judge(have, s.knownTTL()); {
	case v.Change != nil:
		return false, nil
	case v.refusal != nil:
		return v.refusal.Error() == ready.GetMessage(), v.refusal
	default:
		return proto.Equal(v.served, s.run.Object.GetStatus().GetPublished()), nil
	}
}

func (s *site) converge(ctx context.Context) error {
	have, err := s.read(ctx)
	if err != nil {
		return s.failed("reading", err)
	}
	return s.mend(ctx, have)
}

// maintain keeps the addresses right at a place that the spec has left, and takes nothing that is not
// the object's already.
func (r *Reconciler) maintain(ctx context.Context, run *run, old place) error {
	if old.builtin() {
		// A refusal has taken the name out of service, and leaves nothing to try again.
		_ = r.publishBuiltin(run, old)
		return nil
	}
	s, err := r.site(run, old)
	if err != nil {
		return err
	}
	have, err := s.read(ctx)
	if err != nil {
		return s.failed("reading", err)
	}
	if !s.judge(have, s.knownTTL()).Owned {
		return nil
	}
	return s.mend(ctx, have)
}

// mend writes what differs from a reading, and reads back, since a provider may accept a change and
// serve something else.
func (s *site) mend(ctx context.Context, have zones.Reading) (err error) {
	v := s.judge(have, s.knownTTL())
	if v.Change != nil {
		if err := s.write(ctx, v); err != nil {
			return err
		}
		if have, err = s.zone.Read(ctx, s.name); err != nil {
			return s.failed("reading back", err)
		}
		v = s.judge(have, ttlOf(have.Entry))
	}
	s.note(v)
	if v.Change != nil {
		return s.failed("reading back", errors.New("the change was accepted, but other records are there; something else may be writing to this name"))
	}
	reportRoom(s.run, s.place, v.Omitted)
	return v.refusal
}

func (s *site) write(ctx context.Context, v verdict) error {
	claim, status := s.run.Claim, s.run.Object.GetStatus()
	if !v.Owned || placeOf(status.GetPublished()) != s.place {
		claim = s.run.Checkpoint
		sent, pending := s.unconfirmed(), intend(status, s.place, s.route)
		if first := !v.Owned || len(sent) > 0; first && v.refusal == nil {
			// What is there before a first write is being adopted, or is from an earlier try.
			sent = slices.Concat(sent, decide.AddressesOf(v.Change.Before), decide.AddressesOf(v.Change.After))
			pending.Unconfirmed = decide.Texts(decide.ParseAddresses(decide.Texts(sent)))
		}
	}
	if err := claim(ctx); err != nil {
		return err
	}
	if err := s.zone.Apply(ctx, *v.Change); err != nil {
		s.note(v)
		return s.failed("writing", err)
	}
	return nil
}

// note puts a verdict's reading into the status. A place is forgotten only when nothing of the
// object's is there and nothing has been sent that may yet arrive.
func (s *site) note(v verdict) {
	status := s.run.Object.GetStatus()
	// A marker alone is no reason to give up what is served elsewhere.
	switch {
	case v.served != nil && (len(v.served.GetAddresses()) > 0 || placeOf(status.GetPublished()) == s.place):
		confirm(status, v.served)
	case v.Owned || v.Change != nil:
		intend(status, s.place, s.route)
	default:
		forget(status, s.place)
	}
}

// withdraw removes the object's records from a place. What lacks its marker is never touched,
// wherever the provider's name has come to point.
func (r *Reconciler) withdraw(ctx context.Context, run *run, old place) error {
	if !old.builtin() {
		s, err := r.site(run, old)
		if err != nil {
			return err
		}
		change, err := s.removal(ctx)
		if err != nil {
			return err
		}
		if change != nil {
			// Storing the status first puts a new name at builtin into service before the old goes.
			if err := run.Checkpoint(ctx); err != nil {
				return err
			}
			if err := s.zone.Apply(ctx, *change); err != nil {
				return s.failed("removing", err)
			}
		}
	}
	forget(run.Object.GetStatus(), old)
	return nil
}
