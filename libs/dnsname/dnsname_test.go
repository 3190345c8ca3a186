package dnsname_test

import (
	"strings"
	"testing"

	"keelson.dev/keelson/libs/dnsname"
)

const id = "023e105f4ecef8ad9ca31a8372d0c353"

func TestEverySpellingMeansTheSameName(t *testing.T) {
	for _, c := range [][3]string{
		{"example.com", "www", "www.example.com"},
		{"Example.COM.", "WWW", "www.example.com"},
		{"example.com", "www.example.com", "www.example.com"},
		{"example.com", "www.Example.com.", "www.example.com"},
		{"example.com", "@", "example.com"},
		{"example.com", "example.com.", "example.com"},
		{"example.com", "myexample.com", "myexample.com.example.com"},
		{"example.com", "*", "*.example.com"},
		{"example.com", "*.apps", "*.apps.example.com"},
		{"example.com", "*.example.com.", "*.example.com"},
		{"example.com", "_sip.a", "_sip.a.example.com"},
		{"example.com", "r3--a", "r3--a.example.com"},
		{"bücher.example", "Straße", "xn--strae-oqa.xn--bcher-kva.example"},
		{"xn--bcher-kva.example", "a.bücher.example", "a.xn--bcher-kva.example"},
		{id, "www.example.com", "www.example.com"},
		{"/hostedzone/Z1PA6795UKMFR9", "*.Example.com.", "*.example.com"},
	} {
		if got, err := dnsname.Full(c[0], c[1]); got != c[2] {
			t.Errorf("Full(%q, %q) = %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"example.com", "www.other.org."}, {"example.com", "a..b"}, {"example.com", "a b"}, {"example.com", "a.*"},
		{"example.com", "-a"}, {"example.com", "a-.b"}, {"example.com", "xn--0"}, {"example.com", ""}, {"example.com", "*."}, {"", "www"}, {".", "www"}, {"*.example.com", "www"}, {id, "www"},
		{"/hostedzone/Z1PA6795UKMFR9", "@"}, {"/hostedzone/../x", "www.example.com"},
		{"example.com", strings.Repeat("a", 64)}, {"example.com", strings.Repeat("abcd.", 49) + "a"},
	} {
		if got, err := dnsname.Full(c[0], c[1]); err == nil {
			t.Errorf("Full(%q, %q) = %q, want an error", c[0], c[1], got)
		}
	}
}

func BenchmarkFull(b *testing.B) {
	for b.Loop() {
		_, _ = dnsname.Full("example.com", "web-12345")
	}
}
