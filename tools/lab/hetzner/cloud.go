// Package hetzner simulates the Floating IPs of Hetzner Cloud's API on the wire. It is one project,
// which any token opens, and answers with or without the /v1 that ends the real endpoint.
//
// Tests set it up and inspect it through its Go methods, which are not logged as calls.
package hetzner

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"keelson.dev/keelson/tools/lab/wire"
)

// Cloud is the API's http.Handler. Its front has the call log, the faults and the hooks.
type Cloud struct {
	*wire.Front
	mux *http.ServeMux

	// mu guards all that follows, and is held while a request is handled.
	mu      sync.Mutex
	servers map[int]string
	ips     []*floatingIP
	made    int
	quota   int
	actions []*action
	running wire.Actions[*action]
}

// networkZones has the zone of each location. An address moves only within its zone.
var networkZones = map[string]string{
	"fsn1": "eu-central", "nbg1": "eu-central", "hel1": "eu-central", "ash": "us-east", "hil": "us-west", "sin": "ap-southeast",
}

// New returns an empty project without quota or rate limits, whose actions succeed at once.
func New() *Cloud {
	c := &Cloud{mux: http.NewServeMux(), servers: map[int]string{}}
	c.Front = wire.New(http.HandlerFunc(c.handle), wire.Dialect{Error: writeError, Limited: rateHeaders})
	c.route("")
	c.route("/v1")
	return c
}

// RealLimits returns Hetzner's rate limit with its window divided by speedup, which is 1 for the
// real one. The real budget refills steadily, and so is never stricter than this window.
func RealLimits(speedup int) []wire.Limit {
	return []wire.Limit{{Calls: 3600, Window: time.Hour / time.Duration(speedup)}}
}

func rateHeaders(h http.Header, usage []wire.Usage) {
	hourly := usage[0]
	h.Set("RateLimit-Limit", strconv.Itoa(hourly.Calls))
	h.Set("RateLimit-Remaining", strconv.Itoa(hourly.Remaining))
	// Unlike other providers', this is when the whole budget is back.
	h.Set("RateLimit-Reset", strconv.FormatInt(time.Now().Add(hourly.Window).Unix(), 10))
}

var codes = map[int]string{
	http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "forbidden", http.StatusNotFound: "not_found",
	http.StatusConflict: "conflict", http.StatusUnprocessableEntity: "invalid_input", http.StatusLocked: "locked",
	http.StatusTooManyRequests: "rate_limit_exceeded",
}

// object is a JSON object in a reply.
type object = map[string]any

func writeError(w http.ResponseWriter, status int, code, message string) {
	wire.JSON(w, status, object{"error": object{"code": cmp.Or(code, codes[status], "server_error"), "message": message}})
}

func (c *Cloud) handle(w http.ResponseWriter, r *http.Request) {
	if wire.Token(r) == "" {
		writeError(w, http.StatusUnauthorized, "", "unable to authenticate")
		return
	}
	defer c.lock()()
	c.mux.ServeHTTP(w, r)
}

// lock also ends the actions whose time has come.
func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	c.running.Finish((*action).end)
	return c.mu.Unlock
}

// AddMachine makes a server in a location, and returns its providerID.
func (c *Cloud) AddMachine(id int, location string) string {
	defer c.lock()()
	c.servers[id] = location
	return "hcloud://" + strconv.Itoa(id)
}

// Reserve makes an unassigned IPv4 address, as a person would, and returns it.
func (c *Cloud) Reserve(location string) string {
	defer c.lock()()
	return c.create(location).IP
}

// ReserveIPv6 makes an unassigned IPv6 network, and returns it with its /64.
func (c *Cloud) ReserveIPv6(location string) string {
	defer c.lock()()
	ip := c.create(location)
	ip.IP, ip.Type = "2001:db8:"+strconv.FormatInt(int64(ip.ID), 16)+"::/64", "ipv6"
	return ip.IP
}

// Attach moves an address to a server at once and unchecked, or detaches it for the server 0.
func (c *Cloud) Attach(ip string, server int) {
	defer c.lock()()
	c.ips[slices.IndexFunc(c.ips, func(f *floatingIP) bool { return f.IP == ip })].attach(server)
}

// Release gives back an address behind its user's back.
func (c *Cloud) Release(ip string) {
	defer c.lock()()
	c.remove(ip)
}

// Holders returns every address with its server, or 0.
func (c *Cloud) Holders() map[string]int {
	defer c.lock()()
	holders := map[string]int{}
	for _, f := range c.ips {
		if holders[f.IP] = 0; f.Server != nil {
			holders[f.IP] = *f.Server
		}
	}
	return holders
}

// SetQuota limits the project's Floating IPs; 0 lifts the limit.
func (c *Cloud) SetQuota(n int) {
	defer c.lock()()
	c.quota = n
}

// SetActionTime makes new actions run for so long. Meanwhile their address refuses other actions.
func (c *Cloud) SetActionTime(d time.Duration) {
	defer c.lock()()
	c.running.Time = d
}

// NextActions sets how the next actions end, one outcome each. Later ones succeed.
func (c *Cloud) NextActions(outcomes ...wire.Outcome) {
	defer c.lock()()
	c.running.Next = outcomes
}
