// Package digitalocean simulates DigitalOcean's API on the wire: reserved IPs with their actions,
// projects, tags, and domains with their records. It is one account, which any token opens.
//
// Tests set it up and inspect it through its Go methods, which are not logged as calls.
package digitalocean

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"keelson.dev/keelson/tools/lab/wire"
)

// Cloud is the API's http.Handler. Its front has the call log, the faults and the hooks.
type Cloud struct {
	*wire.Front
	mux *http.ServeMux

	// mu guards all that follows, and is held while a request is handled.
	mu       sync.Mutex
	lastID   int
	network  network
	projects []project
	tags     []string
	domains  domains
}

// New returns an empty account without quota or rate limits, whose actions complete at once.
func New() *Cloud {
	c := &Cloud{mux: http.NewServeMux(), network: newNetwork(), projects: []project{{ID: DefaultProject, Name: "default", IsDefault: true}}}
	c.Front = wire.New(http.HandlerFunc(c.handle), wire.Dialect{Error: writeError, Limited: rateHeaders})
	c.routeReservedIPs()
	c.routeActions()
	c.routeProjects()
	c.routeTags()
	c.routeDomains()
	c.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { notFound(w) })
	return c
}

// RealLimits returns DigitalOcean's rate limits with their windows divided by speedup, which is 1
// for the real ones. SetLimits switches them on.
func RealLimits(speedup int) []wire.Limit {
	return []wire.Limit{
		{Calls: 5000, Window: time.Hour / time.Duration(speedup)},
		{Calls: 250, Window: time.Minute / time.Duration(speedup)},
	}
}

// rateHeaders describes the first limit, the hourly one. Only the burst limit sends Retry-After.
func rateHeaders(h http.Header, usage []wire.Usage) {
	h.Set("Ratelimit-Limit", strconv.Itoa(usage[0].Calls))
	h.Set("Ratelimit-Remaining", strconv.Itoa(usage[0].Remaining))
	h.Set("Ratelimit-Reset", strconv.FormatInt(usage[0].Reset.Add(time.Second-1).Unix(), 10))
	for _, burst := range usage[1:] {
		if burst.Exceeded {
			h.Set("Retry-After", strconv.Itoa(int(math.Ceil(time.Until(burst.Reset).Seconds()))))
		}
	}
}

func (c *Cloud) handle(w http.ResponseWriter, r *http.Request) {
	if wire.Token(r) == "" {
		writeError(w, http.StatusUnauthorized, "", "Unable to authenticate you.")
		return
	}
	defer c.lock()()
	c.mux.ServeHTTP(w, r)
}

// lock also ends the actions whose time has come.
func (c *Cloud) lock() (unlock func()) {
	c.mu.Lock()
	c.network.finishActions()
	return c.mu.Unlock
}

func (c *Cloud) nextID() int {
	c.lastID++
	return c.lastID
}

// object is a JSON object in a reply.
type object = map[string]any

func writeError(w http.ResponseWriter, status int, code, message string) {
	id := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	wire.JSON(w, status, object{"id": cmp.Or(code, id), "message": message})
}

func notFound(w http.ResponseWriter) {
	writeError(w, http.StatusNotFound, "", "The resource you were accessing could not be found.")
}

func unprocessable(w http.ResponseWriter, message string) {
	writeError(w, http.StatusUnprocessableEntity, "", message)
}

// decode answers a malformed body itself.
func decode[T any](w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		writeError(w, http.StatusBadRequest, "", err.Error())
		return body, false
	}
	return body, true
}

// writePage sends the requested page of a list under a key, with the links to the others.
func writePage[T any](w http.ResponseWriter, r *http.Request, key string, all []T) {
	page := wire.Paginate(r, all, 20, 200)
	link := func(number int) string {
		query := r.URL.Query()
		query.Set("page", strconv.Itoa(number))
		return "http://" + r.Host + r.URL.Path + "?" + query.Encode()
	}
	pages := map[string]string{}
	if page.Number > 1 {
		pages["first"], pages["prev"] = link(1), link(page.Number-1)
	}
	if page.Number < page.Last {
		pages["next"], pages["last"] = link(page.Number+1), link(page.Last)
	}
	wire.JSON(w, http.StatusOK, object{key: page.Items, "links": object{"pages": pages}, "meta": object{"total": page.Total}})
}
