package validate_test

import (
	"strconv"
	"strings"
	"testing"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/internal/yangtest"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/validate"
)

const (
	sampleNodes = `identity a; identity b { base a; }
		container c { must MUST;
			leaf n { type uint8; } leaf s { type string; } leaf big { type uint64; } leaf absent { type boolean; }
			leaf d { type int8; default 7; } leaf hidden { when "../n = 0"; type int8; default 1; }
			leaf id { type identityref { base a; } } leaf e { type enumeration { enum x { value 4; } } }
			leaf bits { type bits { bit p; bit q; } } leaf ref { type leafref { path ../l/k; } } leaf inst { type instance-identifier; }
			list l { key "k j"; ordered-by user; leaf k { type string; } leaf j { type uint8; } leaf v { type uint8; } } }`
	sampleData = `{"c":{"n":5,"s":"abc","big":9007199254740993,"id":"b","e":"x","bits":"q","ref":"a","inst":"/m:c/s",
		"l":[{"k":"z","j":1,"v":1},{"k":"a","j":2,"v":2},{"k":"a","j":1,"v":3},{"k":"ab","j":1}]}}`
)

func withMust(expression string) (*yang.Model, error) {
	return yang.Load(yangtest.Module(strings.Replace(sampleNodes, "MUST", strconv.Quote(expression), 1)), schema.Options{})
}

var truths = []string{
	"n = 5.0 and n > 4 and 6 > n and n != 4", "n = '05'", "d = 7 and not(hidden)", "not(absent = '') and not(absent != '')",
	"not(absent = false()) and n = true()", "big > 9007199254740992", "l/v = 2 and l/v != 2 and l/v < l/j = false() = false()",
	"7 mod 4 = 3 and 7 div 2 = 3.5 and -n = 0 - 5", "string(1 div 0) = 'Infinity' and string(number('x')) = 'NaN'",
	"floor(-1.5) = -2 and ceiling(1.2) = 2 and round(2.5) = 3", "sum(l/v) = 6 and count(l) = 4",
	"concat(s, '-', n) = 'abc-5'", "substring('12345', 1.5, 2.6) = '234' and substring(s, 2) = 'bc'",
	"substring-before(s, 'c') = 'ab' and substring-after(s, 'x') = '' and substring-before(s, 'x') = ''",
	"string-length('é') = 1 and normalize-space(' a  b ') = 'a b' and translate(s, 'ab', 'X') = 'Xc'",
	"starts-with(s, 'ab') and contains(s, 'bc') and re-match(s, '[a-c]+') and not(re-match(s, concat('a', '')))",
	"l[1]/k = 'z' and l[last()]/k = 'ab' and l[k = 'a'][1]/v = 2", "count(l[k = 'a']) = 2 and l[j = '1'][k = current()/ref]/v = 3",
	"count(l[k = current()/l/k]) = 4", "(l/v | n)[1] = 5 and count(l/.. | .) = 1", "string(l[2]) = 'a22' and s/text() = 'abc'",
	"l[3]/preceding-sibling::l[1]/v = 2 and l[1]/following-sibling::*[1]/v = 2", "l[3]/preceding::v[1] = 2 and count(l[3]/following::*) = 3",
	"count(//v) = 3 and count(l[1]/v/ancestor::*) = 2 and count(/m:*) = 1", "local-name() = 'c' and namespace-uri() = 'urn:m'",
	"id = 'm:b' and id = 'b' and id != 'a'", "derived-from(id, 'a') and not(derived-from(id, 'b')) and derived-from-or-self(id, 'm:b')",
	"enum-value(e) = 4 and bit-is-set(bits, 'q') and not(bit-is-set(bits, 'p'))", "sum(deref(ref)/../v) = 5 and deref(inst) = 'abc'",
	"not(@x or id('x') or lang('en') or comment())",
}

func TestXPath(t *testing.T) {
	for _, truth := range truths {
		for wantFaults, expression := range []string{truth, "not(" + truth + ")"} {
			m, err := withMust(expression)
			if err != nil {
				t.Fatal(err)
			}
			if faults := m.Validate(yangtest.Tree(t, m, sampleData)); len(faults) != wantFaults {
				t.Errorf("%s gave %d faults, want %d", expression, len(faults), wantFaults)
			}
		}
	}
}

// Whatever an expression reads, the analysis must know that it does.
func FuzzDependencies(f *testing.F) {
	for i, truth := range truths {
		f.Add(truth, uint64(i))
	}
	f.Fuzz(func(t *testing.T, expression string, seed uint64) {
		m, err := withMust(expression)
		if err != nil || len(expression) > 200 || strings.Count(expression, "//") > 3 {
			return
		}
		v, g, root := validate.New(m.Schema), yangtest.NewGenerator(m, seed), yangtest.Tree(t, m, sampleData)
		result := v.Validate(root)
		for range 20 {
			edited := g.Edit(root)
			agree(t, result.Revalidate(edited), v.Validate(edited))
		}
	})
}
