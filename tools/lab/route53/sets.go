package route53

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Set is the records of one name and type.
type Set struct {
	Name, Type string
	// SetIdentifier marks a set with a routing policy.
	SetIdentifier string `xml:",omitempty"`
	TTL           int
	Values        values `xml:"ResourceRecords"`
	// Alias is the target of an alias, which has no values.
	Alias *Alias `xml:"AliasTarget"`
}

// Alias is where an alias points.
type Alias struct{ DNSName string }

// values gives each value the two elements around it that Route 53 does.
type values []string

type valuesXML struct{ ResourceRecord []struct{ Value string } }

func (v values) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	var wrapped valuesXML
	for _, value := range v {
		wrapped.ResourceRecord = append(wrapped.ResourceRecord, struct{ Value string }{value})
	}
	return e.EncodeElement(wrapped, start)
}

func (v *values) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	var wrapped valuesXML
	err := d.DecodeElement(&wrapped, &start)
	for _, record := range wrapped.ResourceRecord {
		*v = append(*v, record.Value)
	}
	return err
}

// The documented quotas.
const maxSetValues, maxRequestValues, maxRequestCharacters = 400, 1000, 32000

// stored returns a name as Route 53 keeps and lists it.
func stored(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSuffix(name, ".")), "*", `\052`) + "."
}

// compareNames orders by the labels in reverse, each followed by its dot.
func compareNames(a, b string) int {
	reversed := func(name string) string {
		labels := strings.SplitAfter(name, ".")
		slices.Reverse(labels)
		return strings.Join(labels, "")
	}
	return strings.Compare(reversed(a), reversed(b))
}

func find(sets []Set, like Set) (int, bool) {
	return slices.BinarySearchFunc(sets, like, func(a, b Set) int {
		return cmp.Or(compareNames(a.Name, b.Name), cmp.Compare(a.Type, b.Type), cmp.Compare(a.SetIdentifier, b.SetIdentifier))
	})
}

func put(sets []Set, set Set) []Set {
	i, found := find(sets, set)
	if !found {
		return slices.Insert(sets, i, set)
	}
	sets[i] = set
	return sets
}

func (z *zone) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	first, _ := find(z.sets, Set{Name: stored(query.Get("name")), Type: query.Get("type"), SetIdentifier: query.Get("identifier")})
	last := min(first+pageSize(r, 300), len(z.sets))
	page := struct {
		Sets                                                 []Set `xml:"ResourceRecordSets>ResourceRecordSet"`
		IsTruncated                                          bool
		NextRecordName, NextRecordType, NextRecordIdentifier string `xml:",omitempty"`
	}{Sets: z.sets[first:last], IsTruncated: last < len(z.sets)}
	if page.IsTruncated {
		next := z.sets[last]
		page.NextRecordName, page.NextRecordType, page.NextRecordIdentifier = next.Name, next.Type, next.SetIdentifier
	}
	writeXML(w, http.StatusOK, "ListResourceRecordSetsResponse", page)
}

type change struct {
	Action string
	Set    Set `xml:"ResourceRecordSet"`
}

func (z *zone) change(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Changes []change `xml:"ChangeBatch>Changes>Change"`
	}
	if err := xml.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Changes) == 0 {
		writeError(w, http.StatusBadRequest, "InvalidInput", "The request has no changes.")
		return
	}
	sets, err := z.after(request.Changes)
	if err != nil {
		writeError(w, http.StatusBadRequest, "InvalidChangeBatch", err.Error())
		return
	}
	z.sets = sets
	writeXML(w, http.StatusOK, "ChangeResourceRecordSetsResponse", struct {
		ID     string `xml:"ChangeInfo>Id"`
		Status string `xml:"ChangeInfo>Status"`
		At     string `xml:"ChangeInfo>SubmittedAt"`
	}{"/change/C1", "INSYNC", time.Now().UTC().Format(time.RFC3339)})
}

// after returns the sets that a batch would leave.
func (z *zone) after(changes []change) ([]Set, error) {
	sets, count, characters := slices.Clone(z.sets), 0, 0
	for _, c := range changes {
		set, times := c.Set, 1
		if set.Name = stored(set.Name); c.Action == "UPSERT" {
			times = 2
		}
		count, characters = count+times*len(set.Values), characters+times*len(strings.Join(set.Values, ""))
		i, exists := find(sets, set)
		refuse := func(cause string) ([]Set, error) {
			return nil, fmt.Errorf("%s of %s %s: %s", c.Action, set.Name, set.Type, cause)
		}
		switch {
		case count > maxRequestValues || characters > maxRequestCharacters || len(set.Values) > maxSetValues:
			return refuse("too many values or characters")
		case !z.holds(set.Name):
			return refuse("the name is not in the zone")
		case set.Type == "TXT" && slices.ContainsFunc(set.Values, func(v string) bool { return !strings.HasPrefix(v, `"`) || len(v) > 257 }):
			return refuse("text must be in quotes, and at most 255 characters")
		case c.Action == "DELETE":
			if !exists || sets[i].TTL != set.TTL || !slices.Equal(slices.Sorted(slices.Values(sets[i].Values)), slices.Sorted(slices.Values(set.Values))) {
				return refuse("there is no set with these values")
			}
			sets = slices.Delete(sets, i, i+1)
		case c.Action == "CREATE" && exists:
			return refuse("it already exists")
		case slices.ContainsFunc(sets, set.clashes):
			return refuse("it conflicts with another set of that name")
		default:
			sets = put(sets, set)
		}
	}
	return sets, nil
}

func (s Set) clashes(other Set) bool {
	if s.Type == other.Type {
		return s.Name == other.Name && (s.SetIdentifier == "") != (other.SetIdentifier == "")
	}
	return s.Name == other.Name && (s.Type == "CNAME" || other.Type == "CNAME")
}
