package cloudflare

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"keelson.dev/keelson/tools/lab/wire"
)

// Record is one value at one name.
type Record struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Content string `json:"content"`
	TTL     int    `json:"ttl"`
	Proxied bool   `json:"proxied"`
	Comment string `json:"comment"`
}

const automaticTTL, maxBatch = 1, 200

func listRecords(w http.ResponseWriter, r *http.Request, z *zone) {
	name, typ := r.URL.Query().Get("name"), r.URL.Query().Get("type")
	writePage(w, wire.Paginate(r, slices.DeleteFunc(slices.Clone(z.records), func(r Record) bool {
		return name != "" && !strings.EqualFold(name, r.Name) || typ != "" && typ != r.Type
	}), 100, 5000))
}

// refusal is an error's code and message.
type refusal struct{ code, message string }

// batch works through deletes, patches, puts and posts in that order, and keeps all or nothing.
func (c *Cloud) batch(w http.ResponseWriter, r *http.Request, z *zone) {
	var batch map[string][]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		writeError(w, http.StatusBadRequest, "9207", "The request's body is invalid.")
		return
	}
	draft, count := &zone{Name: z.Name, records: slices.Clone(z.records)}, 0
	for _, op := range []string{"deletes", "patches", "puts", "posts"} {
		for _, sent := range batch[op] {
			refused := c.edit(draft, op, sent)
			if count++; count > maxBatch {
				refused = &refusal{"", "The batch has too many changes."}
			}
			if refused != nil {
				writeError(w, http.StatusBadRequest, refused.code, refused.message)
				return
			}
		}
	}
	z.records = draft.records
	writeResult(w, object{})
}

func (c *Cloud) edit(z *zone, op string, sent json.RawMessage) *refusal {
	record := Record{TTL: automaticTTL}
	if json.Unmarshal(sent, &record) != nil {
		return &refusal{"9207", "The request's body is invalid."}
	}
	i := slices.IndexFunc(z.records, func(r Record) bool { return r.ID == record.ID })
	switch {
	case op == "posts":
		i, record.ID = len(z.records), c.nextID()
		z.records = append(z.records, Record{})
	case i < 0:
		return &refusal{"81044", "Record does not exist."}
	case op == "deletes":
		z.records = slices.Delete(z.records, i, i+1)
		return nil
	case op == "patches":
		record = z.records[i]
		_ = json.Unmarshal(sent, &record)
	}
	// A name outside the zone is taken as relative to it.
	if record.Name = strings.ToLower(record.Name); !z.holds(record.Name) {
		record.Name = strings.TrimPrefix(record.Name+"."+z.Name, "@.")
	}
	if record.Proxied {
		record.TTL = automaticTTL
	}
	z.records[i] = record
	return record.check(z.records)
}

func (r Record) check(all []Record) *refusal {
	switch addr, _ := netip.ParseAddr(r.Content); {
	case r.TTL != automaticTTL && (r.TTL < 60 || r.TTL > 86400):
		return &refusal{"9021", "TTL must be between 60 and 86400 seconds, or 1 for Automatic."}
	case r.Type == "A" && !addr.Is4(), r.Type == "AAAA" && !addr.Is6():
		return &refusal{"9005", "The content is not an address of the record's type."}
	}
	for _, other := range all {
		switch {
		case other.ID == r.ID || other.Name != r.Name:
		case other.Type == r.Type && other.Content == r.Content:
			return &refusal{"81058", "An identical record already exists."}
		case other.Type == "CNAME" && r.Type != "TXT", r.Type == "CNAME" && other.Type != "TXT":
			return &refusal{"81053", "An A, AAAA, or CNAME record with that host already exists."}
		}
	}
	return nil
}
