package bus

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"keelson.dev/keelson/libs/api"
)

// Space is a prefix under which each object has the subject PREFIX.KIND.CLUSTER.NAMESPACE.NAME.
type Space string

// The spaces.
const (
	IntentSpace Space = "keelson.intent"
	// ChildSpace holds the intents that services publish for each other. It is apart from
	// IntentSpace so that NATS permissions can keep producers out of it.
	ChildSpace Space = "keelson.child"
	// AnyIntentSpace stands for both of them in a filter.
	AnyIntentSpace Space = "keelson.*"
	FactSpace      Space = "keelson.fact"
	StatusSpace    Space = "keelson.status"
	PlanSpace      Space = "keelson.plan"
	StateSpace     Space = "$KV.keelson_state"
)

// noNamespace is the token of an empty namespace. It is no valid name's token.
const noNamespace = "_"

// Token returns a name as one token of a subject. Names have no underscores, so it can be undone.
func Token(name string) string { return strings.ReplaceAll(name, ".", "_") }

// Untoken undoes Token.
func Untoken(token string) string { return strings.ReplaceAll(token, "_", ".") }

// Subject returns the subject of a key that has passed its Check.
func (s Space) Subject(k api.Key) string {
	return string(s) + "." + k.Kind + "." + k.Cluster + "." + cmp.Or(k.Namespace, noNamespace) + "." + Token(k.Name)
}

// Filter returns the subjects of all keys that agree with the parts of k that are not empty.
func (s Space) Filter(k api.Key) string {
	return strings.Join([]string{string(s), cmp.Or(k.Kind, "*"), cmp.Or(k.Cluster, "*"), cmp.Or(k.Namespace, "*"), cmp.Or(Token(k.Name), "*")}, ".")
}

// ParseSubject returns the space and key of a subject, or says what is wrong with it.
func ParseSubject(subject string) (Space, api.Key, error) {
	t := strings.SplitN(subject, ".", 7)
	if len(t) < 6 {
		return "", api.Key{}, errors.New("the subject must end in KIND.CLUSTER.NAMESPACE.NAME, such as dnsrecord.default.default.www")
	}
	if len(t) > 6 {
		return "", api.Key{}, fmt.Errorf("the subject has too many parts; a dot in a name is written as _, as in %.300s", Token(t[5]+"."+t[6]))
	}
	key := api.Key{Kind: t[2], Cluster: t[3], Namespace: t[4], Name: Untoken(t[5])}
	switch key.Namespace {
	case noNamespace:
		key.Namespace = ""
	case "":
		return "", api.Key{}, errors.New("the subject has an empty namespace")
	}
	return Space(subject[:len(t[0])+1+len(t[1])]), key, key.Check()
}

// Matches reports whether a key agrees with the parts of a filter that are not empty.
func Matches(filter, k api.Key) bool {
	return cmp.Or(filter.Kind, k.Kind) == k.Kind && cmp.Or(filter.Cluster, k.Cluster) == k.Cluster &&
		cmp.Or(filter.Namespace, k.Namespace) == k.Namespace && cmp.Or(filter.Name, k.Name) == k.Name
}
