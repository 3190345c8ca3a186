// Package provider says what the dns service needs of a DNS host outside Keelson. Its subpackages
// each speak to one, and providertest checks that they all behave alike.
//
// Names are full, in lower-case ASCII and without the last dot. An error's text is the same each
// time that the same thing goes wrong, without request IDs or port numbers, because it goes into a
// status and an unchanged status costs no write.
package provider

import (
	"context"
	"errors"

	"keelson.dev/keelson/libs/account"
)

// ErrNoZone says for certain that the account has no such zone.
var ErrNoZone = errors.New("the account has no such zone")

// MaxListed bounds the records of a listing, so that no endpoint can fill the service's memory.
const MaxListed = 500_000

// ErrTooLarge ends a listing that went past MaxListed.
var ErrTooLarge = errors.New("the zone is too large to list")

// Driver is one type of provider.
type Driver struct {
	Limits Limits
	// Connect makes no call.
	Connect func(context.Context, account.Account) (Provider, error)
}

// Limits are a provider's bounds. Zero means that there is none, except where noted.
type Limits struct {
	MinTTL, MaxTTL int32
	// PerType bounds the addresses of one family at a name; PerName, those of both.
	PerType, PerName int
	// Batch bounds the summed Size of the changes in one Apply. With zero, each goes alone.
	Batch int
	// ListCalls is how many calls a round of drift checks may take before rounds are spaced out.
	ListCalls int
	// CheapReads says that reading by name is better than listing, however many names are wanted.
	CheapReads bool
}

// Provider is one account. It and its zones are safe for concurrent use.
type Provider interface {
	// Open finds a zone by its name or ID, as dnsname.Zone returns them.
	Open(ctx context.Context, zone string) (Zone, error)
}

// Zone is the records of one zone. Any method may return ErrNoZone.
type Zone interface {
	// Name is the zone's name, even if it was opened by ID.
	Name() string
	// Read returns what is at a name itself, never what a wildcard would answer for it.
	Read(ctx context.Context, name string) (Entry, error)
	// List returns the whole zone.
	List(ctx context.Context) (Listing, error)
	// Apply makes changes to different names. Several are made together or not at all. One alone
	// may fail part way, but then has been made in the order of its Steps.
	Apply(ctx context.Context, changes []Change) error
}

// Listing is a whole zone.
type Listing struct {
	Records Records
	// Calls is what it cost, even if it failed.
	Calls int
	// Torn says that the zone changed between pages, so that records may have been skipped.
	Torn bool
}
