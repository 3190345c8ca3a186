// Package dnsname gives a zone and a record name one meaning, however they are spelt.
package dnsname

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/net/idna"
)

var (
	toASCII = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.BidiRule())
	zoneID  = regexp.MustCompile(`^([0-9a-f]{32}|/hostedzone/[A-Z0-9]{1,32})$`)
)

// Zone returns a zone's name in lower-case ASCII, without the last dot, or its ID as it is.
func Zone(zone string) (string, error) {
	if IsZoneID(zone) {
		return zone, nil
	}
	return canonical(zone)
}

// IsZoneID reports whether a zone, as Zone returns it, is an ID: Cloudflare's, which is how
// flipop's manifests name such zones, or Route 53's /hostedzone/ID. Record names are then always full.
func IsZoneID(zone string) bool {
	return !strings.Contains(zone, ".") && zoneID.MatchString(zone)
}

// Full returns the full name of a record in lower-case ASCII, without the last dot. The record
// name is "@", or relative to the zone, or full. It is full if it ends in a dot or in the zone.
func Full(zone, record string) (string, error) {
	zone, err := Zone(zone)
	if err != nil {
		return "", err
	}
	record = strings.TrimSpace(record)
	prefix := ""
	if rest, wild := strings.CutPrefix(record, "*."); wild {
		prefix, record = "*.", rest
	} else if record == "*" {
		prefix, record = "*.", "@"
	}
	name := zone
	if record != "@" {
		if name, err = canonical(record); err != nil {
			return "", err
		}
	}
	switch {
	case IsZoneID(zone):
		if !strings.Contains(name, ".") {
			return "", errors.New("the zone is given by its ID, so the name must be given in full")
		}
	case Within(name, zone):
	case strings.HasSuffix(record, "."):
		return "", fmt.Errorf("%q ends in a dot, so it is a full name, and it is not in the zone %s", record, zone)
	default:
		name += "." + zone
	}
	if name = prefix + name; len(name) > 253 {
		return "", fmt.Errorf("the full name has %d characters; DNS allows 253", len(name))
	}
	return name, nil
}

// Within reports whether a full name is the zone or lies below it.
func Within(name, zone string) bool {
	return name == zone || strings.HasSuffix(name, "."+zone)
}

// Relative returns a full name as seen from its zone, with "@" for the zone itself.
func Relative(name, zone string) string {
	if name == zone {
		return "@"
	}
	return strings.TrimSuffix(name, "."+zone)
}

func canonical(name string) (string, error) {
	if len(name) > 1024 {
		return "", fmt.Errorf("the name has %d characters; DNS allows 253", len(name))
	}
	ascii := strings.TrimSuffix(strings.TrimSpace(name), ".")
	// Most names are canonical already, and every reconcile parses one. Punycode has to be checked.
	if !isPlain(ascii) || strings.Contains(ascii, "xn--") {
		var err error
		if ascii, err = toASCII.ToASCII(ascii); err != nil {
			return "", fmt.Errorf("%q is not a DNS name: %w", name, err)
		}
		if !isPlain(ascii) {
			return "", fmt.Errorf("%q is not a DNS name: each part between dots needs 1 to 63 letters, digits, _ or inner hyphens, and only a record name's first part may be *", name)
		}
	}
	if len(ascii) > 253 {
		return "", fmt.Errorf("the name has %d characters; DNS allows 253", len(ascii))
	}
	return ascii, nil
}

func isPlain(name string) bool {
	odd := func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' }
	for part := range strings.SplitSeq(name, ".") {
		if part == "" || len(part) > 63 || part[0] == '-' || part[len(part)-1] == '-' || strings.ContainsFunc(part, odd) {
			return false
		}
	}
	return true
}
