// Package cloudflare simulates the zones and DNS records of Cloudflare's API on the wire, with the
// bounds of the free plan. It is one account, which any token opens. Paths start at /client/v4.
//
// Tests set it up and inspect it through its Go methods, which are not logged as calls. They take
// full names without the last dot.
package cloudflare

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"keelson.dev/keelson/tools/lab/wire"
)

// Prefix is the part of the API's URL after the host.
const Prefix = "/client/v4"

// Cloud is the API's http.Handler. Its front has the call log, the faults and the hooks.
type Cloud struct {
	*wire.Front

	mu     sync.Mutex
	lastID int
	zones  []*zone
}

type zone struct {
	ID   string `json:"id"`
	Name string `json:"name"`

	records []Record
}

// New returns an account without zones or rate limits.
func New() *Cloud {
	c, mux := &Cloud{}, http.NewServeMux()
	mux.HandleFunc("GET "+Prefix+"/zones", func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Query().Get("name")
		writePage(w, wire.Paginate(r, slices.DeleteFunc(slices.Clone(c.zones), func(z *zone) bool { return name != "" && z.Name != name }), 20, 50))
	})
	route := func(method, path string, handle func(http.ResponseWriter, *http.Request, *zone)) {
		mux.HandleFunc(method+" "+Prefix+"/zones/{id}"+path, func(w http.ResponseWriter, r *http.Request) {
			if i := slices.IndexFunc(c.zones, func(z *zone) bool { return z.ID == r.PathValue("id") }); i >= 0 {
				handle(w, r, c.zones[i])
			} else {
				writeError(w, http.StatusNotFound, "7003", "There is no such zone.")
			}
		})
	}
	route("GET", "", func(w http.ResponseWriter, _ *http.Request, z *zone) { writeResult(w, z) })
	route("GET", "/dns_records", listRecords)
	route("POST", "/dns_records/batch", c.batch)
	c.Front = wire.New(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if wire.Token(r) == "" {
			writeError(w, http.StatusForbidden, "", "Authentication error")
			return
		}
		defer c.lock()()
		mux.ServeHTTP(w, r)
	}), wire.Dialect{Error: writeError})
	return c
}

func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

func (c *Cloud) nextID() string {
	c.lastID++
	return fmt.Sprintf("c%031x", c.lastID)
}

// AddZone makes a zone and returns its ID.
func (c *Cloud) AddZone(name string) string {
	defer c.lock()()
	z := &zone{ID: c.nextID(), Name: name}
	c.zones = append(c.zones, z)
	return z.ID
}

// zoneOf returns the first zone around a name, and panics if there is none.
func (c *Cloud) zoneOf(name string) *zone {
	return c.zones[slices.IndexFunc(c.zones, func(z *zone) bool { return z.holds(name) })]
}

func (z *zone) holds(name string) bool { return strings.HasSuffix("."+name, "."+z.Name) }

// Add adds a record unchecked, as a person would.
func (c *Cloud) Add(r Record) {
	defer c.lock()()
	r.ID = c.nextID()
	z := c.zoneOf(r.Name)
	z.records = append(z.records, r)
}

// Remove deletes the records of a name and type behind their user's back.
func (c *Cloud) Remove(name, typ string) {
	defer c.lock()()
	z := c.zoneOf(name)
	z.records = slices.DeleteFunc(z.records, func(r Record) bool { return r.Name == name && r.Type == typ })
}

// Records returns those of a name and type, oldest first.
func (c *Cloud) Records(name, typ string) []Record {
	defer c.lock()()
	return slices.DeleteFunc(slices.Clone(c.zoneOf(name).records), func(r Record) bool { return r.Name != name || r.Type != typ })
}

// object is a JSON object in a reply.
type object = map[string]any

func writeResult(w http.ResponseWriter, result any) {
	wire.JSON(w, http.StatusOK, object{"success": true, "errors": []object{}, "result": result})
}

func writePage[T any](w http.ResponseWriter, page wire.Page[T]) {
	info := object{"page": page.Number, "per_page": page.Size, "count": len(page.Items), "total_count": page.Total, "total_pages": page.Last}
	wire.JSON(w, http.StatusOK, object{"success": true, "errors": []object{}, "result": page.Items, "result_info": info})
}

func writeError(w http.ResponseWriter, status int, code, message string) {
	number, err := strconv.Atoi(code)
	if err != nil {
		number = 10000
	}
	wire.JSON(w, status, object{"success": false, "errors": []object{{"code": number, "message": message}}, "result": nil})
}
