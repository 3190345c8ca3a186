package record

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// LeftBehind is the condition of an object that wrote records which it can no longer reach.
const LeftBehind = "LeftBehind"

// maxLeftBehind bounds the status of an object whose provider is edited again and again.
const maxLeftBehind = 8

// route is where a provider's name led at one time. Editing the Provider or its Secret changes it.
type route struct{ server, account string }

func routeTo(a account.Account) route {
	server := cmp.Or(a.Endpoint, a.Type)
	// A tenant is not to learn a password in the operator's endpoint.
	if u, err := url.Parse(server); err == nil && u.Host != "" {
		server = u.Host
	}
	return route{server, a.ID()[:8]}
}

// routed is a message that names a route.
type routed interface {
	GetServer() string
	GetAccount() string
}

func routeOf(m routed) route { return route{m.GetServer(), m.GetAccount()} }

// lastRoute returns the route by which the place was last reached, which is empty if it is not held.
func (s *site) lastRoute() route {
	status := s.run.Object.GetStatus()
	if placeOf(status.GetPublished()) == s.place {
		return routeOf(status.GetPublished())
	}
	return routeOf(pendingAt(status, s.place))
}

// noticeMove takes a fresh reading, and notes the records as left behind if the provider has come to
// lead elsewhere. A new route that shows the object's marker is only another way to the same zone,
// unless records were left there earlier.
func (s *site) noticeMove(have provider.Entry) {
	status, last := s.run.Object.GetStatus(), s.lastRoute()
	marked, known := markerOf(s.run, s.place).In(have), len(status.GetLeftBehind())
	status.LeftBehind = slices.DeleteFunc(status.LeftBehind, func(left *v1alpha1.LeftRecord) bool {
		here := left.GetAccount() == s.route.account || left.GetServer() == s.route.server && last.server != s.route.server
		return marked && here && left.GetName() == s.name && left.GetZone() == s.place.zone
	})
	returned := len(status.GetLeftBehind()) < known
	if last == (route{}) || last == s.route || marked && !returned {
		return
	}
	// New credentials are the usual cure for a first write that was refused.
	if len(s.unconfirmed()) == 0 || last.server != s.route.server {
		s.leave()
	}
	if forget(status, s.place); marked {
		intend(status, s.place, s.route)
	}
}

// leave notes that the records at the place are out of reach.
func (s *site) leave() {
	status, last := s.run.Object.GetStatus(), s.lastRoute()
	others := slices.DeleteFunc(status.LeftBehind, func(left *v1alpha1.LeftRecord) bool {
		return routeOf(left) == last && left.GetName() == s.name && left.GetZone() == s.place.zone
	})
	others = others[max(0, len(others)+1-maxLeftBehind):]
	status.LeftBehind = slices.Concat(others, []*v1alpha1.LeftRecord{{Name: s.name, Zone: s.place.zone, Server: cmp.Or(last.server, s.route.server), Account: last.account}})
}

// reportLeftovers keeps the condition LeftBehind.
func reportLeftovers(run *run) {
	var all []string
	for _, left := range run.Object.GetStatus().GetLeftBehind() {
		all = append(all, left.Describe())
	}
	if len(all) == 0 {
		run.ClearCondition(LeftBehind)
		return
	}
	run.SetCondition(LeftBehind, true, "OutOfReach", "the provider no longer leads to these, so remove them by hand: "+strings.Join(all, "; "))
}
