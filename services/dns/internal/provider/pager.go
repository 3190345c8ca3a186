package provider

import (
	"context"
	"errors"
)

// Page is one numbered page of records.
type Page struct {
	Records []Record
	// Total counts the records on all pages.
	Total int
	More  bool
}

// Pager is the reading half of a Zone, for providers that page by number.
type Pager struct {
	Zone string
	// Fetch returns a page, counted from 1, of the records at a name, or of all if the name is empty.
	Fetch func(ctx context.Context, name string, number int) (Page, error)
}

// Name is Zone.Name.
func (p Pager) Name() string { return p.Zone }

// Read is Zone.Read.
func (p Pager) Read(ctx context.Context, name string) (Entry, error) {
	listing := Listing{Records: Records{}}
	for _, at := range []string{name, MarkerName(p.Zone, name)} {
		if err := p.fetch(ctx, &listing, at); err != nil {
			return Entry{}, err
		}
	}
	if listing.Torn {
		return Entry{}, errors.New("the records changed while they were being read")
	}
	return listing.Records.Entry(p.Zone, name), nil
}

// List is Zone.List.
func (p Pager) List(ctx context.Context) (Listing, error) {
	listing := Listing{Records: Records{}}
	err := p.fetch(ctx, &listing, "")
	return listing, err
}

// fetch notices most shifts between pages: by the total, or by a record that comes twice.
func (p Pager) fetch(ctx context.Context, into *Listing, name string) error {
	seen, total := map[string]bool{}, 0
	for number, count := 1, 0; count <= MaxListed; number++ {
		page, err := p.Fetch(ctx, name, number)
		if err != nil {
			return err
		}
		into.Calls++
		into.Torn = into.Torn || number > 1 && page.Total != total
		total, count = page.Total, count+len(page.Records)
		for _, r := range page.Records {
			into.Torn = into.Torn || seen[r.ID]
			seen[r.ID] = true
			into.Records.Add(r)
		}
		if !page.More || len(page.Records) == 0 {
			return nil
		}
	}
	return ErrTooLarge
}
