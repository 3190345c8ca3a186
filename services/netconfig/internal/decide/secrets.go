package decide

import (
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// Redacted stands for a value that is not shown.
const Redacted = "<redacted>"

var redactedType = &schema.Type{Base: schema.String}

// Sensitive reports whether a leaf holds a password or key, by its model's marks or by its name.
func Sensitive(s *schema.Node) bool {
	if s.Type == nil || s.IsKey() || !slices.ContainsFunc(s.Type.Alternatives(), func(t *schema.Type) bool {
		return t.Base == schema.String || t.Base == schema.Binary
	}) {
		return false
	}
	marked := func(name string) bool {
		_, name, _ = strings.Cut(name, ":")
		return name == "default-deny-all" || name == "openconfig-hashed-value" || name == "crypt-hash" || name == "sensitive" || v1alpha1.IsSecretName(name)
	}
	return s.Name == "key" || v1alpha1.IsSecretName(s.Name) || slices.ContainsFunc(s.Extensions, marked) || slices.ContainsFunc(s.Type.Typedefs, marked)
}

// SensitiveLeaves returns all of a schema's leaves that are Sensitive.
func SensitiveLeaves(s *schema.Schema) map[*schema.Node]bool {
	found := map[*schema.Node]bool{}
	var visit func(*schema.Node)
	visit = func(n *schema.Node) {
		if Sensitive(n) {
			found[n] = true
		}
		for _, c := range n.Children {
			if c.Config {
				visit(c)
			}
		}
	}
	visit(s.Root)
	return found
}

// Veil knows which of a device's leaves may not be shown.
type Veil struct {
	Sensitive map[*schema.Node]bool
	// Fed holds the paths of the leaves that have had their value from a Secret.
	Fed map[string]bool
}

// Hides reports whether the leaf at a path is secret.
func (v Veil) Hides(path schema.Path) bool {
	return v.Sensitive[path.Last().Node] || len(v.Fed) > 0 && v.Fed[path.String()]
}

// Text returns a leaf's value, or the order of a list's entries, for people to read.
func (v Veil) Text(path schema.Path, n *tree.Node) string {
	switch {
	case n == nil:
		return ""
	case v.Hides(path):
		return Redacted
	case n.Form() == tree.List:
		var keys []string
		for _, entry := range n.Children() {
			for _, key := range entry.Step().Keys {
				keys = append(keys, key.Text)
			}
		}
		return "[" + strings.Join(keys, ", ") + "]"
	case !n.Atomic() || n.Form() == tree.Value && n.Value().Type.Base == schema.Empty:
		return "{}"
	}
	return n.Text()
}

// Scrub takes the secrets that some configurations hold out of a text, such as a device's error.
func (v Veil) Scrub(text string, roots ...*tree.Node) string {
	var secrets []string
	for _, root := range roots {
		for _, leaf := range v.Part(nil, root, true).Leaves(nil) {
			for _, n := range append([]*tree.Node{leaf}, leaf.Children()...) {
				if value := n.Value().Text; value != "" && !n.Schema().IsKey() {
					// A request has the value escaped, and an error that quotes the request escapes it again.
					for _, sent := range spellings(value) {
						secrets = append(secrets, spellings(sent)...)
					}
				}
			}
		}
	}
	// A secret that holds another must go first.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, s := range slices.DeleteFunc(secrets, func(s string) bool { return s == "" }) {
		pairs = append(pairs, s, Redacted)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// spellings returns a text as it is, with its spaces folded, and as Go, JSON and XML escape it.
func spellings(text string) []string {
	// What is not UTF-8 is replaced, as it is on the way to a device, and a builder cannot fail.
	inJSON, _ := jsontext.AppendQuote(nil, text)
	var inXML strings.Builder
	_ = xml.EscapeText(&inXML, []byte(text))
	inGo := strconv.Quote(text)
	return slices.Compact([]string{text, strings.Join(strings.Fields(text), " "), inGo[1 : len(inGo)-1], string(inJSON[1 : len(inJSON)-1]), inXML.String()})
}

// Part returns the node at a path with only its secrets, or with all but those.
func (v Veil) Part(path schema.Path, n *tree.Node, secret bool) *tree.Node {
	if n == nil || n.Atomic() && v.Hides(path) != secret {
		return nil
	} else if n.Atomic() {
		return n
	}
	var kept []*tree.Node
	keys := 0
	for _, c := range n.Children() {
		if c.Schema().IsKey() {
			kept, keys = append(kept, c), keys+1
		} else if c = v.Part(c.PathUnder(path), c, secret); c != nil {
			kept = append(kept, c)
		}
	}
	if secret && len(kept) == keys {
		return nil
	}
	return withChildren(n, kept)
}

// Redact returns the node at a path with Redacted for each secret, and for anydata that JSON cannot hold.
func (v Veil) Redact(path schema.Path, n *tree.Node) *tree.Node {
	if n == nil {
		return nil
	} else if n.Atomic() {
		if v.Hides(path) || n.Form() == tree.Value && n.Value().Type.Base == schema.RawXML {
			return tree.NewValue(n.Schema(), schema.Value{Text: Redacted, Type: redactedType}, 0)
		}
		return n
	}
	children := slices.Clone(n.Children())
	for i, c := range children {
		children[i] = v.Redact(c.PathUnder(path), c)
	}
	return withChildren(n, children)
}
