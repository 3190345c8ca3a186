package record

import (
	"cmp"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/services/dns/internal/authority"
	"keelson.dev/keelson/services/dns/internal/decide"
	"keelson.dev/keelson/services/dns/internal/provider"
)

var builtinLimits = provider.Limits{PerType: authority.MaxAddresses}

// publishBuiltin has no side effect: storing the status is what publishes the record.
func (r *Reconciler) publishBuiltin(run *run, at place) error {
	spec, status := run.Object.GetSpec(), run.Object.GetStatus()
	err := r.permit(run.Key(), at)
	if err != nil {
		err = reconcile.Stalled(reasonNotAllowed, "spec.zone: %w", err)
	} else if why := cmp.Or(r.turn(run, at, r.others(run, at.name)), r.shadows(run, at)); why != "" {
		err = reconcile.Waiting(reasonConflict, "%s", why)
	}
	if err != nil {
		forget(status, at)
		return err
	}
	all := decide.ParseAddresses(spec.GetAddresses())
	addresses := decide.Subset(at.name, all, decide.ParseAddresses(status.GetPublished().GetAddresses()), builtinLimits)
	confirm(status, &v1alpha1.PublishedRecord{Provider: at.provider, Zone: at.zone, Name: at.name, Ttl: decide.TTL(spec.GetTtl(), builtinLimits), Addresses: decide.Texts(addresses)})
	reportRoom(run, at, len(all)-len(addresses))
	return nil
}

// Serve keeps a table equal to what the statuses of all DNSRecords say that builtin serves,
// whichever replica wrote them, as far as the operator allows it.
func (r *Reconciler) Serve(rt *reconcile.Runtime, table *authority.Table) {
	reconcile.Watch[*v1alpha1.DNSRecord](rt).OnChange(func(key api.Key, _, now *v1alpha1.DNSRecord) {
		published := now.GetStatus().GetPublished()
		at := placeOf(published)
		if !at.builtin() || r.permit(key, at) != nil {
			table.Remove(key.Path())
			return
		}
		set := authority.Set{Zone: at.zone, Name: at.name, TTL: uint32(published.GetTtl()), Addresses: decide.ParseAddresses(published.GetAddresses())}
		if err := table.Put(key.Path(), set); err != nil {
			rt.Log.Error("a stored record cannot be served", zap.Stringer("object", key), zap.Error(err))
		}
	})
}
