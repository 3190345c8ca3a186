package record

import (
	"slices"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/dnsname"
)

// place is a name at a provider, in canonical spelling.
type place struct{ provider, zone, name string }

func (p place) builtin() bool { return p.provider == account.Builtin }

// wanted takes a spec that has been accepted, so its names are valid.
func wanted(spec *v1alpha1.DNSRecordSpec) place {
	zone, _ := dnsname.Zone(spec.GetZone())
	name, _ := dnsname.Full(zone, spec.GetRecordName())
	return place{spec.GetProvider(), zone, name}
}

// located is a message that names a place.
type located interface {
	GetProvider() string
	GetZone() string
	GetName() string
}

func placeOf(m located) place { return place{m.GetProvider(), m.GetZone(), m.GetName()} }

// held returns every place at which a status says that there may be records.
func held(status *v1alpha1.DNSRecordStatus) (places []place) {
	if status.GetPublished() != nil {
		places = append(places, placeOf(status.GetPublished()))
	}
	for _, pending := range status.GetPending() {
		places = append(places, placeOf(pending))
	}
	return places
}

// pendingAt returns a status's entry for a place that is pending, or nil.
func pendingAt(status *v1alpha1.DNSRecordStatus, p place) *v1alpha1.RecordPlace {
	for _, pending := range status.GetPending() {
		if placeOf(pending) == p {
			return pending
		}
	}
	return nil
}

// intend notes that a place may come to have records, and is not known to serve any. It returns the
// place's entry.
func intend(status *v1alpha1.DNSRecordStatus, p place, via route) *v1alpha1.RecordPlace {
	pending := pendingAt(status, p)
	if pending == nil {
		forget(status, p)
		pending = &v1alpha1.RecordPlace{Provider: p.provider, Zone: p.zone, Name: p.name}
		status.Pending = append(status.Pending, pending)
	}
	pending.Server, pending.Account = via.server, via.account
	return pending
}

// forget notes that a place has none of the object's records.
func forget(status *v1alpha1.DNSRecordStatus, p place) {
	if placeOf(status.GetPublished()) == p {
		status.Published = nil
	}
	status.Pending = slices.DeleteFunc(status.Pending, func(pending *v1alpha1.RecordPlace) bool { return placeOf(pending) == p })
}

// confirm notes what is served. What was served elsewhere is then to be cleaned up, unless it was
// builtin's, which has nothing but this status.
func confirm(status *v1alpha1.DNSRecordStatus, published *v1alpha1.PublishedRecord) {
	forget(status, placeOf(published))
	old := status.GetPublished()
	if status.Published = published; old != nil && !placeOf(old).builtin() {
		intend(status, placeOf(old), routeOf(old))
	}
}
