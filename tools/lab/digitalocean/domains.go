package digitalocean

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"keelson.dev/keelson/tools/lab/wire"
)

// Record is one value at one name. The name is relative to the domain, or @ for the domain itself.
type Record struct {
	ID   int    `json:"id"`
	Type string `json:"type"`
	Name string `json:"name"`
	Data string `json:"data"`
	TTL  int    `json:"ttl"`
}

// domains holds the records of each domain, oldest first.
type domains map[string][]Record

const defaultTTL, leastTTL = 1800, 30

// AddDomain makes a domain with the SOA and NS records that a new one has.
func (c *Cloud) AddDomain(name string) {
	defer c.lock()()
	c.domains[name] = []Record{
		{c.nextID(), "SOA", "@", "1800", defaultTTL},
		{c.nextID(), "NS", "@", "ns1.digitalocean.com", defaultTTL},
	}
}

// AddRecord adds a record unchecked, as a person would, and returns its ID.
func (c *Cloud) AddRecord(domain string, r Record) int {
	defer c.lock()()
	r.ID, r.TTL = c.nextID(), cmp.Or(r.TTL, defaultTTL)
	c.domains[domain] = append(c.domains[domain], r)
	return r.ID
}

// RemoveRecord deletes a record behind its user's back.
func (c *Cloud) RemoveRecord(domain string, id int) {
	defer c.lock()()
	c.domains[domain] = slices.DeleteFunc(c.domains[domain], func(r Record) bool { return r.ID == id })
}

// Records returns a domain's records, oldest first.
func (c *Cloud) Records(domain string) []Record {
	defer c.lock()()
	return slices.Clone(c.domains[domain])
}

func (c *Cloud) routeDomains() {
	c.domains = domains{}
	c.mux.HandleFunc("GET /v2/domains", func(w http.ResponseWriter, r *http.Request) {
		var all []object
		for _, name := range slices.Sorted(maps.Keys(c.domains)) {
			all = append(all, object{"name": name, "ttl": defaultTTL})
		}
		writePage(w, r, "domains", all)
	})
	c.routeDomain("GET /v2/domains/{domain}", func(w http.ResponseWriter, _ *http.Request, domain string, _ int) {
		wire.JSON(w, http.StatusOK, object{"domain": object{"name": domain, "ttl": defaultTTL}})
	})
	c.routeDomain("GET /v2/domains/{domain}/records", c.listRecords)
	c.routeDomain("POST /v2/domains/{domain}/records", c.putRecord)
	c.routeDomain("PUT /v2/domains/{domain}/records/{id}", c.putRecord)
	c.routeDomain("PATCH /v2/domains/{domain}/records/{id}", c.putRecord)
	c.routeDomain("GET /v2/domains/{domain}/records/{id}", func(w http.ResponseWriter, _ *http.Request, domain string, i int) {
		wire.JSON(w, http.StatusOK, object{"domain_record": c.domains[domain][i]})
	})
	c.routeDomain("DELETE /v2/domains/{domain}/records/{id}", func(w http.ResponseWriter, _ *http.Request, domain string, i int) {
		c.domains[domain] = slices.Delete(c.domains[domain], i, i+1)
		w.WriteHeader(http.StatusNoContent)
	})
}

// routeDomain hands over the domain and the index of the record, which is -1 where the path has none.
func (c *Cloud) routeDomain(pattern string, handle func(w http.ResponseWriter, r *http.Request, domain string, i int)) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		domain, id := strings.ToLower(r.PathValue("domain")), r.PathValue("id")
		records, exists := c.domains[domain]
		i := slices.IndexFunc(records, func(r Record) bool { return strconv.Itoa(r.ID) == id })
		if !exists || (id != "" && i < 0) {
			notFound(w)
			return
		}
		handle(w, r, domain, i)
	})
}

// listRecords filters by the full name, although records show the relative one.
func (c *Cloud) listRecords(w http.ResponseWriter, r *http.Request, domain string, _ int) {
	name, typ := r.URL.Query().Get("name"), r.URL.Query().Get("type")
	writePage(w, r, "domain_records", slices.DeleteFunc(slices.Clone(c.domains[domain]), func(r Record) bool {
		full := strings.TrimPrefix(r.Name+"."+domain, "@.")
		return (name != "" && !strings.EqualFold(name, full)) || (typ != "" && typ != r.Type)
	}))
}

func (c *Cloud) putRecord(w http.ResponseWriter, r *http.Request, domain string, i int) {
	sent, ok := decode[Record](w, r)
	if !ok {
		return
	}
	old := Record{ID: c.nextID(), TTL: defaultTTL}
	if i >= 0 {
		old = c.domains[domain][i]
	}
	record := Record{old.ID, cmp.Or(sent.Type, old.Type), strings.ToLower(cmp.Or(sent.Name, old.Name)), cmp.Or(sent.Data, old.Data), cmp.Or(sent.TTL, old.TTL)}
	switch refusal := record.refusal(c.domains[domain]); {
	case refusal != "":
		unprocessable(w, refusal)
	case i >= 0:
		c.domains[domain][i] = record
		wire.JSON(w, http.StatusOK, object{"domain_record": record})
	default:
		c.domains[domain] = append(c.domains[domain], record)
		wire.JSON(w, http.StatusCreated, object{"domain_record": record})
	}
}

func (r Record) refusal(others []Record) string {
	switch addr, _ := netip.ParseAddr(r.Data); {
	case r.Type == "" || r.Name == "" || r.Data == "":
		return "A record needs a type, a name and data."
	case r.TTL < leastTTL:
		return "Ttl must be at least 30."
	case (r.Type == "A" && !addr.Is4()) || (r.Type == "AAAA" && !addr.Is6()):
		return "Data is not an IP address of the record's type."
	case slices.ContainsFunc(others, func(o Record) bool {
		return o.ID != r.ID && o.Name == r.Name && (o.Type == "CNAME" || r.Type == "CNAME")
	}):
		return "CNAME records cannot share a name with other records."
	}
	return ""
}
