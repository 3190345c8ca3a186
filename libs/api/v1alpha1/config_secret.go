package v1alpha1

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ClearTextAdvice follows the name of a leaf that a Config may not give in clear text.
const ClearTextAdvice = "is a secret, and may not be given in clear text; write {secretKeyRef: {name: SECRET, key: KEY}} in its place"

// SecretKeyRef stands for a leaf's value in a Config, and names one key of a Secret.
type SecretKeyRef struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// ParseSecretKeyRef reads the object {"secretKeyRef": {...}}.
func ParseSecretKeyRef(object []byte) (SecretKeyRef, error) {
	var outer struct {
		Ref SecretKeyRef `json:"secretKeyRef"`
	}
	if err := json.Unmarshal(object, &outer, json.RejectUnknownMembers(true)); err != nil || outer.Ref.Name == "" || outer.Ref.Key == "" {
		return SecretKeyRef{}, errors.New("must be a single value, or {secretKeyRef: {name: SECRET, key: KEY}}")
	}
	return outer.Ref, nil
}

// SecretKeyRefs returns the references in the value.
func (x *ConfigBlob) SecretKeyRefs() (refs []SecretKeyRef) {
	// Inside a string the quotes would be escaped, so this finds only whole tokens.
	for _, rest := range strings.Split(x.GetValue().GetText(), `"secretKeyRef"`)[1:] {
		rest, isName := strings.CutPrefix(strings.TrimSpace(rest), ":")
		var ref SecretKeyRef
		if isName && json.UnmarshalDecode(jsontext.NewDecoder(strings.NewReader(rest)), &ref) == nil && ref.Name != "" {
			refs = append(refs, ref)
		}
	}
	return refs
}

var secretEndings = []string{
	"password", "password-hashed", "passphrase", "secret", "psk", "secret-key", "key-hashed", "private-key",
	"shared-key", "auth-key", "authentication-key", "key-string", "key-clear-text",
}

// IsSecretName reports whether a leaf's name says that it holds a password or a key.
func IsSecretName(name string) bool {
	return slices.ContainsFunc(secretEndings, func(ending string) bool {
		head, ok := strings.CutSuffix(name, ending)
		return ok && (head == "" || strings.HasSuffix(head, "-") || strings.HasSuffix(head, ":"))
	})
}

// clearSecret returns the name of a member that holds a secret as text, if there is one.
func (x *ConfigBlob) clearSecret() string {
	text, name := x.GetValue().GetText(), x.GetPath()[strings.LastIndex(x.GetPath(), "/")+1:]
	if !IsSecretName(name) && !slices.ContainsFunc(secretEndings, func(e string) bool { return strings.Contains(text, e+`"`) }) {
		return ""
	}
	for in := jsontext.NewDecoder(strings.NewReader(text)); ; {
		token, err := in.ReadToken()
		if err != nil {
			return ""
		}
		within, read := in.StackIndex(in.StackDepth())
		switch {
		case token.Kind() == '"' && within == '{' && read%2 == 1:
			name = token.String()
		case token.Kind() == '"' && IsSecretName(name) && token.String() != "true" && token.String() != "false":
			return name
		default:
			name = ""
		}
	}
}
