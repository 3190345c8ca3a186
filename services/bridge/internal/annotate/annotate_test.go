package annotate

import (
	"maps"
	"strings"
	"testing"
)

func TestDecide(t *testing.T) {
	type set = map[string]string
	const a, b, v6 = "192.0.2.1", "192.0.2.2", "2001:db8::1"
	for name, c := range map[string]struct {
		has    set
		active string
		want   set
	}{
		"no address":                {nil, "", nil},
		"gained":                    {nil, a, set{floatingIP: a, flipopIP: a}},
		"settled":                   {set{floatingIP: a, flipopIP: a}, a, nil},
		"changed":                   {set{floatingIP: a, flipopIP: a}, b, set{floatingIP: b, flipopIP: b}},
		"lost":                      {set{floatingIP: a + "," + b, flipopIP: a}, "", set{floatingIP: "", flipopIP: ""}},
		"several":                   {nil, v6 + " " + a, set{floatingIP: v6 + "," + a, flipopIP: a}},
		"only IPv6":                 {nil, v6, set{floatingIP: v6}},
		"flipop's own":              {set{flipopIP: b}, "", nil},
		"gained beside flipop's":    {set{flipopIP: b}, a, set{floatingIP: a}},
		"lost beside flipop's":      {set{floatingIP: a, flipopIP: b}, "", set{floatingIP: ""}},
		"somebody removed flipop's": {set{floatingIP: a}, a, set{flipopIP: a}},
	} {
		if got := decide(c.has, strings.Fields(c.active)); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
