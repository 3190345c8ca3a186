package providers_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/services/ipam/internal/cloud"
	"keelson.dev/keelson/services/ipam/internal/providers"
	"keelson.dev/keelson/tools/lab/digitalocean"
	"keelson.dev/keelson/tools/lab/ec2"
	"keelson.dev/keelson/tools/lab/hetzner"
	"keelson.dev/keelson/tools/lab/wire"
)

const secret = "s3cr3t-value"

var owner = cloud.Owner{Installation: "one", Pool: "floatingippool/default/web/" + strings.Repeat("long.", 50) + "name"}

// subject is a provider in front of an account that a test may fill.
type subject struct {
	cloud.Provider
	rules  cloud.Rules
	region string
	// machine makes a machine and returns its providerID.
	machine func() string
	// lab is nil where the account is not one of the lab's.
	lab wire.AddressCloud
}

func open(t *testing.T, typ, endpoint, region string, client *http.Client) subject {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	site, err := providers.NewRegistry(time.Minute, nil).Open(t.Context(), "p", account.Account{
		Type: typ, Endpoint: endpoint, HTTP: client,
		Credentials: account.Credentials{account.Token: secret, account.AccessKeyID: "key", account.SecretAccessKey: secret},
	}, region)
	if err != nil {
		t.Fatal(err)
	}
	return subject{Provider: site.Provider, rules: site.Rules, region: region}
}

func onLabs(t *testing.T, test func(*testing.T, subject)) {
	for _, c := range []struct {
		typ, region string
		lab         wire.AddressCloud
	}{{account.DigitalOcean, "nyc3", digitalocean.New()}, {account.AWS, "eu-west-1", ec2.New()}, {account.Hetzner, "fsn1", hetzner.New()}} {
		t.Run(c.typ, func(t *testing.T) {
			s, machines := open(t, c.typ, "http://cloud.invalid", c.region, &http.Client{Transport: c.lab.Wire()}), 0
			s.lab, s.machine = c.lab, func() string {
				machines++
				return c.lab.AddMachine(machines, c.region)
			}
			synctest.Test(t, func(t *testing.T) { test(t, s) })
		})
	}
}

// must unwraps a result: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (s subject) newMachine(t *testing.T) cloud.Machine {
	m, region := cloud.Locate(s.machine())
	if !s.rules.Machines.MatchString(string(m)) || s.rules.Apart(region, s.region) {
		t.Fatalf("the rules do not accept the machine %s in %q", m, region)
	}
	return m
}

func (s subject) allocate(t *testing.T) cloud.Address {
	marker, apart := s.Provider.(cloud.Marker)
	if apart && !must(marker.Prepare(t.Context(), owner))(t) {
		t.Fatal("the account allows no provisional marker")
	}
	a := must(s.Allocate(t.Context(), s.region, owner))(t)
	if apart != a.Provisional || apart != s.rules.Inferred {
		t.Fatalf("Provisional is %v and Inferred %v on a provider for which Marker is %v", a.Provisional, s.rules.Inferred, apart)
	}
	if apart && !must(marker.Mark(t.Context(), a.IP, owner))(t) {
		t.Fatal("the account allows no lasting marker")
	}
	return a
}

// assign returns the address as it is read back.
func (s subject) assign(t *testing.T, a cloud.Address, to cloud.Machine) cloud.Address {
	must(s.Assign(t.Context(), a, to))(t)
	return must(s.Get(t.Context(), a))(t)
}

func (s subject) listed(t *testing.T, ip string) (cloud.Address, bool) {
	all := must(s.List(t.Context(), true))(t)
	if i := slices.IndexFunc(all, func(a cloud.Address) bool { return a.IP == ip }); i >= 0 {
		return all[i], true
	}
	return cloud.Address{}, false
}

// conformance is what every provider does, on any account.
var conformance = map[string]func(*testing.T, subject){
	"an address keeps its marker through moves": func(t *testing.T, s subject) {
		a := s.allocate(t)
		for range 2 {
			to := s.newMachine(t)
			if a = s.assign(t, a, to); a.Machine != to || a.Locked {
				t.Fatalf("read back %+v, want it on %s", a, to)
			}
			want := cloud.Address{IP: a.IP, ID: a.ID, Region: s.region, Machine: to, Owner: owner.Digest()}
			if got, _ := s.listed(t, a.IP); got != want {
				t.Fatalf("listed %+v, want %+v", got, want)
			}
		}
	},
	"a second address never displaces the first": func(t *testing.T, s subject) {
		to := s.newMachine(t)
		first := s.assign(t, s.allocate(t), to)
		_, err := s.Assign(t.Context(), s.allocate(t), to)
		if (err != nil) != s.rules.Exclusive || (err != nil && cloud.KindOf(err) != cloud.Conflict) {
			t.Errorf("got %v where Exclusive is %v", err, s.rules.Exclusive)
		}
		if got := must(s.Get(t.Context(), first))(t); got.Machine != to {
			t.Errorf("the first address is now on %q", got.Machine)
		}
	},
	"a machine that does not exist is a certain refusal": func(t *testing.T, s subject) {
		m := s.newMachine(t)
		_, err := s.Assign(t.Context(), s.allocate(t), m[:len(m)-1]+"9999")
		if kind := cloud.KindOf(err); kind != cloud.Conflict && kind != cloud.Gone {
			t.Errorf("got %v of kind %d", err, kind)
		}
	},
	"a detached address can be released, and again": func(t *testing.T, s subject) {
		a := s.assign(t, s.allocate(t), s.newMachine(t))
		must(s.Detach(t.Context(), a))(t)
		if a = must(s.Get(t.Context(), a))(t); a.Machine != "" {
			t.Fatalf("it is still on %s", a.Machine)
		}
		for range 2 {
			must(0, s.Release(t.Context(), a))(t)
		}
		_, err := s.Get(t.Context(), a)
		if _, listed := s.listed(t, a.IP); listed || cloud.KindOf(err) != cloud.Gone {
			t.Errorf("it is listed (%v), or reading it gives %v", listed, err)
		}
	},
}

func TestConformance(t *testing.T) {
	for name, test := range conformance {
		t.Run(name, func(t *testing.T) { onLabs(t, test) })
	}
}

func TestEveryPageIsListedAndOthersAddressesHaveNoOwner(t *testing.T) {
	onLabs(t, func(t *testing.T, s subject) {
		for range 201 {
			s.lab.Reserve(s.region)
		}
		all, pages := must(s.List(t.Context(), false))(t), 1
		if size := s.rules.PageSize; size > 0 {
			pages = (201 + size - 1) / size
		}
		if calls := s.lab.Wire().Calls(); len(all) != 201 || len(calls) != pages {
			t.Errorf("listed %d addresses with %v, want 201 with %d calls", len(all), calls, pages)
		}
		if a, _ := s.listed(t, all[200].IP); a.Owner != "" || a.Machine != "" {
			t.Errorf("a person's idle address is %+v", a)
		}
	})
}

func TestAnAllocationWhoseAnswerIsLostIsUncertainAndMarked(t *testing.T) {
	onLabs(t, func(t *testing.T, s subject) {
		s.allocate(t)
		for _, status := range []int{0, http.StatusBadGateway} {
			s.lab.Wire().Inject(wire.Fault{Times: 1, Apply: true, Status: status})
			if _, err := s.Allocate(t.Context(), s.region, owner); err == nil || cloud.KindOf(err) != cloud.Unknown {
				t.Errorf("status %d gave %v of kind %d", status, err, cloud.KindOf(err))
			}
		}
		all := must(s.List(t.Context(), true))(t)
		if len(all) != 3 || slices.ContainsFunc(all, func(a cloud.Address) bool { return a.Owner != owner.Digest() }) {
			t.Errorf("the account has %+v, want three of the owner's", all)
		}
	})
}

func TestFailuresAreJudgedNotRetriedAndReadTheSameEachTime(t *testing.T) {
	onLabs(t, func(t *testing.T, s subject) {
		a, front := s.allocate(t), s.lab.Wire()
		for status, want := range map[int]cloud.Kind{0: cloud.Unknown, 401: cloud.Refused, 403: cloud.Refused, 429: cloud.Throttled, 500: cloud.Unknown, 502: cloud.Unknown} {
			front.ResetCalls()
			remove := front.Inject(wire.Fault{Status: status, Message: "No.\nThe request was: " + secret})
			_, first := s.Get(t.Context(), a)
			_, second := s.Get(t.Context(), a)
			remove()
			if cloud.KindOf(first) != want || first.Error() != second.Error() || strings.Contains(first.Error(), secret) || len(front.Calls()) != 2 {
				t.Errorf("status %d gave %q of kind %d, then %q, in %d calls", status, first, cloud.KindOf(first), second, len(front.Calls()))
			}
		}
		s.lab.SetQuota(1)
		if _, err := s.Allocate(t.Context(), s.region, owner); err == nil || cloud.KindOf(err) == cloud.Unknown {
			t.Errorf("the quota gave %v, want a certain refusal", err)
		}
		front.SetLimits(wire.Limit{Calls: 0, Window: time.Hour})
		if _, err := s.List(t.Context(), false); cloud.KindOf(err) != cloud.Throttled {
			t.Errorf("the rate limit gave %v", err)
		}
	})
}

func TestSlowActionsRunAndCanFail(t *testing.T) {
	onLabs(t, func(t *testing.T, s subject) {
		a := s.allocate(t)
		slow, ok := s.lab.(interface {
			SetActionTime(time.Duration)
			NextActions(...wire.Outcome)
		})
		if !ok {
			if action := must(s.Assign(t.Context(), a, s.newMachine(t)))(t); action.State != cloud.Confirmed {
				t.Errorf("a provider without actions answered %+v", action)
			}
			return
		}
		slow.SetActionTime(time.Second)
		slow.NextActions(wire.Errored)
		action := must(s.Assign(t.Context(), a, s.newMachine(t)))(t)
		if action.State != cloud.Started || !must(s.Running(t.Context(), a, action.ID))(t) {
			t.Fatalf("the action %+v is not running", action)
		}
		if _, err := s.Assign(t.Context(), a, s.newMachine(t)); cloud.KindOf(err) != cloud.Conflict {
			t.Errorf("a second action gave %v", err)
		}
		time.Sleep(time.Second)
		if running, err := s.Running(t.Context(), a, action.ID); running || cloud.KindOf(err) != cloud.Failed {
			t.Errorf("the failed action gave %v, %v", running, err)
		}
	})
}

func TestHetznersIPv6NetworkIsNamedByItsFirstHost(t *testing.T) {
	lab := hetzner.New()
	lab.ReserveIPv6("fsn1")
	if _, ok := open(t, account.Hetzner, "http://cloud.invalid/v1", "", &http.Client{Transport: lab}).listed(t, "2001:db8:1::1"); !ok {
		t.Error("2001:db8:1::1 is not listed")
	}
}

func TestOnlyAProvidersOwnEndpointsCountAsItsCloud(t *testing.T) {
	for endpoint, own := range map[string]bool{
		"": true, "https://API.digitalocean.com/": true, "http://api.digitalocean.com": false, "https://api.digitalocean.com.example": false,
	} {
		site := must(providers.NewRegistry(time.Minute, nil).Open(t.Context(), "p", account.Account{Type: account.DigitalOcean, Endpoint: endpoint}, ""))(t)
		if (site.Cloud == account.DigitalOcean) != own {
			t.Errorf("%q is the cloud %s", endpoint, site.Cloud)
		}
	}
}
