package schema

import (
	"net/netip"
	"strings"
)

// RFC 6991 gives these typedefs a canonical form in prose. Devices report that form, so without
// it an applied value would look like drift.
var normalizers = map[string]func(string) string{
	"ietf-inet-types:ipv6-address": normalAddress,
	"ietf-inet-types:ipv4-prefix":  normalPrefix,
	"ietf-inet-types:ipv6-prefix":  normalPrefix,
	"ietf-yang-types:mac-address":  strings.ToLower,
	"ietf-yang-types:phys-address": strings.ToLower,
	"ietf-yang-types:hex-string":   strings.ToLower,
	"ietf-yang-types:uuid":         strings.ToLower,
}

func normalAddress(text string) string {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.String()
	}
	return text
}

func normalPrefix(text string) string {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Masked().String()
	}
	return text
}
