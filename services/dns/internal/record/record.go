// Package record reconciles DNSRecords. It is the only part of Keelson that changes a DNS provider.
package record

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/budget"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/zones"
)

// Capped is the condition of a record whose provider has no room for all its addresses.
const Capped = "Capped"

// Why a record is not Ready.
const (
	reasonConflict      = "Conflict"
	reasonNotAllowed    = "NotAllowed"
	reasonProviderError = "ProviderError"
	reasonRateLimited   = "RateLimited"
	reasonZoneNotFound  = "ZoneNotFound"
)

type run = reconcile.Run[*v1alpha1.DNSRecord]

// Reconciler has what it takes to make DNSRecords true.
type Reconciler struct {
	// Account resolves the name of a provider in the reader's tenant.
	Account func(r reconcile.Reader, name string) (account.Account, error)
	// PermitBuiltin returns why the operator does not let an object have a name of builtin's.
	PermitBuiltin func(key api.Key, zone, name string) error
	// Unassigned says that the operator has not said who may have names where at builtin.
	Unassigned bool
	Zones      *zones.Pool

	byName *reconcile.Index[*v1alpha1.DNSRecord]
}

// Register makes the reconciler the owner of DNSRecords.
func (r *Reconciler) Register(rt *reconcile.Runtime) {
	r.byName = reconcile.Watch[*v1alpha1.DNSRecord](rt).Index(namesOf)
	reconcile.Register(rt, reconcile.Controller[*v1alpha1.DNSRecord]{
		Reconcile: r.reconcile,
		Cleanup:   r.cleanup,
		Plan:      r.plan,
		Shard:     func(_ api.Key, obj *v1alpha1.DNSRecord) string { return wanted(obj.GetSpec()).name },
		Lane:      func(obj *v1alpha1.DNSRecord) string { return obj.GetSpec().GetProvider() },
	})
}

func (r *Reconciler) reconcile(ctx context.Context, run *run) (err error) {
	defer reportLeftovers(run)
	if run.Urgent() {
		ctx = budget.Urgent(ctx)
	}
	at := wanted(run.Object.GetSpec())
	if at.builtin() {
		err = r.publishBuiltin(run, at)
	} else {
		err = r.publish(ctx, run, at)
	}
	for _, old := range r.givenUp(run, at, err == nil) {
		err = cmp.Or(err, r.withdraw(ctx, run, old))
	}
	// Clients still use the old name while a move fails, so a node that dies must leave it.
	if old := run.Object.GetStatus().GetPublished(); err != nil && old != nil && placeOf(old) != at {
		if failure := r.maintain(ctx, run, placeOf(old)); reconcile.IsFailure(failure) {
			return fmt.Errorf("%s; besides, %w", err.Error(), failure)
		}
	}
	return err
}

func (r *Reconciler) cleanup(ctx context.Context, run *run) (err error) {
	defer reportLeftovers(run)
	for _, old := range held(run.Object.GetStatus()) {
		err = cmp.Or(err, r.withdraw(ctx, run, old))
	}
	return err
}

// givenUp returns the earlier places that are to be cleaned up now. A name outlasts a rename that
// fails, unless an heir waits for it.
func (r *Reconciler) givenUp(run *run, at place, arrived bool) []place {
	return slices.DeleteFunc(held(run.Object.GetStatus()), func(old place) bool {
		return old == at || !arrived && len(r.contenders(run, old, r.heirs(run, old, at))) == 0
	})
}

func (r *Reconciler) permit(key api.Key, at place) error {
	if !at.builtin() {
		return nil
	}
	return r.PermitBuiltin(key, at.zone, at.name)
}

// reportRoom keeps the condition Capped.
func reportRoom(run *run, at place, omitted int) {
	if omitted == 0 {
		run.ClearCondition(Capped)
		return
	}
	all := len(run.Object.GetSpec().GetAddresses())
	run.SetCondition(Capped, true, "TooManyAddresses", fmt.Sprintf("%s has room for %d of the %d addresses; those that are served stay, and a free place goes to one of the rest",
		at.provider, all-omitted, all))
}

func markerOf(run *run, at place) decide.Marker {
	return decide.NewMarker(run.Installation(), run.Key(), at.provider, at.zone)
}
