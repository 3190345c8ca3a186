// Package route53 simulates the hosted zones and record sets of Amazon Route 53 on the wire. Unlike
// moto, it refuses CREATE over an existing set, a CNAME beside other records, and what exceeds the
// documented quotas. It is one account, which any key opens, and changes are in sync at once.
//
// Tests set it up and inspect it through its Go methods, which are not logged as calls. They take
// names without the last dot, and with * for a wildcard.
package route53

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"keelson.dev/keelson/tools/lab/wire"
)

// Cloud is the API's http.Handler. Its front has the call log, the faults and the hooks.
type Cloud struct {
	*wire.Front

	mu    sync.Mutex
	zones []*zone
}

type zone struct {
	ID   string `xml:"Id"`
	Name string
	// sets is in the order of a listing.
	sets []Set
}

// New returns an account without zones or rate limits.
func New() *Cloud {
	c, mux := &Cloud{}, http.NewServeMux()
	mux.HandleFunc("GET /2013-04-01/hostedzonesbyname", c.listZones)
	for pattern, handle := range map[string]func(*zone, http.ResponseWriter, *http.Request){
		"GET /2013-04-01/hostedzone/{id}":         (*zone).get,
		"GET /2013-04-01/hostedzone/{id}/rrset":   (*zone).list,
		"POST /2013-04-01/hostedzone/{id}/rrset":  (*zone).change,
		"POST /2013-04-01/hostedzone/{id}/rrset/": (*zone).change,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if i := slices.IndexFunc(c.zones, func(z *zone) bool { return z.ID == "/hostedzone/"+r.PathValue("id") }); i >= 0 {
				handle(c.zones[i], w, r)
			} else {
				writeError(w, http.StatusNotFound, "NoSuchHostedZone", "No hosted zone found with ID: "+r.PathValue("id"))
			}
		})
	}
	c.Front = wire.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wire.Token(r) == "" {
			writeError(w, http.StatusForbidden, "MissingAuthenticationToken", "The request is not signed.")
			return
		}
		defer c.lock()()
		mux.ServeHTTP(w, r)
	}), wire.Dialect{
		Error:     writeError,
		Throttled: func(w http.ResponseWriter) { writeError(w, http.StatusBadRequest, "Throttling", "Rate exceeded") },
	})
	return c
}

func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

// AddZone makes a hosted zone, and returns its ID in the form /hostedzone/ID. Names may repeat.
func (c *Cloud) AddZone(name string) string {
	defer c.lock()()
	z := &zone{ID: fmt.Sprintf("/hostedzone/Z%012d", len(c.zones)+1), Name: stored(name)}
	z.sets = []Set{{Name: z.Name, Type: "NS", TTL: 172800, Values: []string{"ns.invalid."}}}
	c.zones = append(c.zones, z)
	slices.SortStableFunc(c.zones, func(a, b *zone) int { return compareNames(a.Name, b.Name) })
	return z.ID
}

// zoneOf returns the closest zone around a stored name, and panics if there is none.
func (c *Cloud) zoneOf(name string) *zone {
	for _, z := range slices.Backward(c.zones) {
		if z.holds(name) {
			return z
		}
	}
	panic("route53: no zone holds " + name)
}

func (z *zone) holds(name string) bool { return strings.HasSuffix("."+name, "."+z.Name) }

// Put makes or replaces a set unchecked, as a person would.
func (c *Cloud) Put(set Set) {
	defer c.lock()()
	set.Name = stored(set.Name)
	z := c.zoneOf(set.Name)
	z.sets = put(z.sets, set)
}

// Remove deletes the sets of a name and type behind their user's back.
func (c *Cloud) Remove(name, typ string) {
	defer c.lock()()
	z := c.zoneOf(stored(name))
	z.sets = slices.DeleteFunc(z.sets, func(s Set) bool { return s.Name == stored(name) && s.Type == typ })
}

// Values returns the sorted values of a name and type, with quotes around text.
func (c *Cloud) Values(name, typ string) []string {
	defer c.lock()()
	sets := c.zoneOf(stored(name)).sets
	if i, found := find(sets, Set{Name: stored(name), Type: typ}); found {
		return slices.Sorted(slices.Values(sets[i].Values))
	}
	return nil
}

func (c *Cloud) listZones(w http.ResponseWriter, r *http.Request) {
	from := stored(r.URL.Query().Get("dnsname"))
	first, _ := slices.BinarySearchFunc(c.zones, from, func(z *zone, name string) int { return compareNames(z.Name, name) })
	last := min(first+pageSize(r, 100), len(c.zones))
	writeXML(w, http.StatusOK, "ListHostedZonesByNameResponse", struct {
		Zones       []*zone `xml:"HostedZones>HostedZone"`
		IsTruncated bool
	}{c.zones[first:last], last < len(c.zones)})
}

func (z *zone) get(w http.ResponseWriter, _ *http.Request) {
	writeXML(w, http.StatusOK, "GetHostedZoneResponse", struct{ HostedZone *zone }{z})
}

func pageSize(r *http.Request, largest int) int {
	asked, _ := strconv.Atoi(r.URL.Query().Get("maxitems"))
	return min(cmp.Or(max(asked, 0), largest), largest)
}

func writeXML(w http.ResponseWriter, status int, root string, body any) {
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).EncodeElement(body, xml.StartElement{Name: xml.Name{Space: "https://route53.amazonaws.com/doc/2013-04-01/", Local: root}})
}

func writeError(w http.ResponseWriter, status int, code, message string) {
	writeXML(w, status, "ErrorResponse", struct {
		Code    string `xml:"Error>Code"`
		Message string `xml:"Error>Message"`
	}{cmp.Or(code, strings.ReplaceAll(http.StatusText(status), " ", "")), message})
}
