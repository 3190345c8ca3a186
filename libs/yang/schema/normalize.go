package schema

import (
	"errors"
	"net/netip"
	"strconv"
	"strings"

	"keelson.dev/keelson/libs/yang/xpath"
)

// A normalizer applies what a standard typedef says in prose to a text that has passed its patterns.
type normalizer func(string) (string, error)

// Devices report the canonical forms of RFC 6991, so without them an applied value would look like drift.
var normalizers = map[string]normalizer{
	"ietf-inet-types:ipv6-address":              normalAddress,
	"ietf-inet-types:ipv4-prefix":               normalPrefix,
	"ietf-inet-types:ipv6-prefix":               normalPrefix,
	"ietf-yang-types:mac-address":               lowerCase,
	"ietf-yang-types:phys-address":              lowerCase,
	"ietf-yang-types:hex-string":                lowerCase,
	"ietf-yang-types:uuid":                      lowerCase,
	"ietf-yang-types:xpath1.0":                  anyXPath,
	"ietf-netconf-acm:node-instance-identifier": absoluteXPath,
}

var errAddress = errors.New("is not a valid IP address or prefix")

func lowerCase(text string) (string, error) { return strings.ToLower(text), nil }

func normalAddress(text string) (string, error) {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return "", errAddress
	}
	return address.String(), nil
}

// normalPrefix reads the length itself, as the patterns allow it a leading zero and netip does not.
func normalPrefix(text string) (string, error) {
	host, length, _ := strings.Cut(text, "/")
	address, addressErr := netip.ParseAddr(host)
	bits, bitsErr := strconv.Atoi(length)
	prefix, err := address.Prefix(bits)
	if errors.Join(addressErr, bitsErr, err) != nil {
		return "", errAddress
	}
	return prefix.String(), nil
}

// anyXPath checks syntax only. Such a value may use variables, which read as names without their sign.
func anyXPath(text string) (string, error) {
	if _, err := xpath.Parse(strings.ReplaceAll(text, "$", "")); err != nil {
		return "", errors.New("is not an XPath expression")
	}
	return text, nil
}

func absoluteXPath(text string) (string, error) {
	if !strings.HasPrefix(text, "/") {
		return "", errors.New("is not an absolute path")
	}
	return anyXPath(text)
}
