package record

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/dnsname"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
	"keelson.dev/keelson/services/dns/internal/zones"
)

// site is a place at an outside provider, as one run works on it.
type site struct {
	place
	*Reconciler
	run   *run
	zone  *zones.Zone
	route route
}

func (r *Reconciler) site(run *run, at place) (*site, error) {
	a, err := r.Account(run, at.provider)
	if err != nil {
		return nil, err
	}
	zone, err := r.Zones.Zone(a, at.zone)
	if err != nil {
		return nil, reconcile.Stalled(reasonProviderError, "spec.provider: %s: %w", at.provider, err)
	}
	return &site{at, r, run, zone, routeTo(a)}, nil
}

// read returns a reading that is fit to write on.
func (s *site) read(ctx context.Context) (zones.Reading, error) {
	have, err := s.zone.Read(ctx, s.name)
	if err == nil {
		s.noticeMove(have.Entry)
	}
	return have, err
}

// unconfirmed returns the addresses of a first write to the place that has not been read back.
func (s *site) unconfirmed() []netip.Addr {
	return decide.ParseAddresses(pendingAt(s.run.Object.GetStatus(), s.place).GetUnconfirmed())
}

// verdict is a decision, with the other objects taken into account.
type verdict struct {
	decide.Decision
	// refusal is why the object cannot have the name, as the error to return.
	refusal error
	// served is what the object has at the name, or nil.
	served *v1alpha1.PublishedRecord
}

func (s *site) askedTTL() int32 { return decide.TTL(s.run.Object.GetSpec().GetTtl(), s.zone.Limits()) }

// knownTTL returns what the provider made of the asked TTL when it was last written, if not the same.
func (s *site) knownTTL() int32 {
	if last := s.run.Object.GetStatus().GetPublished(); placeOf(last) == s.place && last.GetRequestedTtl() == s.askedTTL() {
		return last.GetTtl()
	}
	return 0
}

// judge decides on a reading. servedTTL is what the provider is taken to make of the asked TTL, or 0.
func (s *site) judge(have zones.Reading, servedTTL int32) (v verdict) {
	if !dnsname.Within(s.name, have.Zone) {
		return verdict{refusal: reconcile.Stalled(reasonZoneNotFound, "spec.recordName: %s is not in the zone %s, which is %s", s.name, s.place.zone, have.Zone)}
	}
	spec, others := s.run.Object.GetSpec(), s.others(s.run, s.name)
	wish := decide.Wish{
		Zone: have.Zone, Name: s.name, Addresses: decide.ParseAddresses(spec.GetAddresses()),
		TTL: spec.GetTtl(), ServedTTL: servedTTL, Marker: markerOf(s.run, s.place), Adopt: spec.GetAdopt(),
		Unconfirmed: s.unconfirmed(),
	}
	for _, other := range others {
		wish.Claimants = append(wish.Claimants, decide.MarkerObject(other.Key))
	}
	v.Decision = decide.Publish(wish, have.Entry, s.zone.Limits())
	if v.Conflict != "" {
		v.refusal = reconcile.Stalled(reasonConflict, "%s", v.Conflict)
	}
	if v.Owned {
		v.served = s.describe(have.Entry, servedTTL)
	} else if why := s.turn(s.run, s.place, others); why != "" {
		// The marker outranks the statuses, which may have been lost and made again in another order.
		v.refusal, v.Change = reconcile.Waiting(reasonConflict, "%s", why), decide.Withdraw(s.name, wish.Marker, wish.Unconfirmed, have.Entry, "")
	}
	return v
}

func (s *site) describe(have provider.Entry, servedTTL int32) *v1alpha1.PublishedRecord {
	served := &v1alpha1.PublishedRecord{
		Provider: s.provider, Zone: s.place.zone, Name: s.name, Server: s.route.server, Account: s.route.account,
		Ttl: ttlOf(have), Addresses: decide.Texts(decide.AddressesOf(have)),
	}
	if asked := s.askedTTL(); served.Ttl != asked && served.Ttl == servedTTL {
		served.RequestedTtl = asked
	}
	return served
}

func ttlOf(have provider.Entry) int32 {
	if len(have.Addresses) == 0 {
		return 0
	}
	return have.Addresses[0].TTL
}

// removal reads a place, and returns what it would take to remove the object's records from it.
func (s *site) removal(ctx context.Context) (*provider.Change, error) {
	have, err := s.read(ctx)
	if errors.Is(err, provider.ErrNoZone) {
		// A zone that the credentials no longer show looks the same as one that was deleted.
		s.leave()
		return nil, nil
	} else if err != nil {
		return nil, s.failed("reading", err)
	}
	keepVia := ""
	if at := wanted(s.run.Object.GetSpec()); !s.run.Deleting() && at.name == s.name {
		keepVia = markerOf(s.run, at).Via
	}
	return decide.Withdraw(s.name, markerOf(s.run, s.place), s.unconfirmed(), have.Entry, keepVia), nil
}

// failed gives a provider's error its reason.
func (s *site) failed(doing string, err error) error {
	switch {
	case errors.Is(err, provider.ErrNoZone):
		return reconcile.Stalled(reasonZoneNotFound, "spec.zone: %s at %s: %w; make the zone there, or correct the field", s.place.zone, s.provider, err)
	case provider.Throttled(err):
		return reconcile.Failed(reasonRateLimited, fmt.Errorf("%s %s at %s: %w", doing, s.name, s.provider, err))
	}
	return reconcile.Failed(reasonProviderError, fmt.Errorf("%s %s at %s: %w", doing, s.name, s.provider, err))
}
