package api

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// DefaultCluster and DefaultNamespace hold the objects that name no other.
const (
	DefaultCluster   = "default"
	DefaultNamespace = "default"
)

// childSuffix ends the name of every object that a service made for another, and of no other.
const childSuffix = ".keelson"

// Key names one object. Kind is the kind's token. A Node has no namespace.
type Key struct{ Kind, Cluster, Namespace, Name string }

// KeyOf returns the key that an object has in a cluster.
func KeyOf(cluster string, obj Object) Key {
	k, meta := KindOf(obj), obj.GetMetadata()
	key := Key{Kind: k.Token, Cluster: cluster, Name: meta.GetName()}
	if k.Namespaced {
		key.Namespace = cmp.Or(meta.GetNamespace(), DefaultNamespace)
	}
	return key
}

// String returns the key as messages show it: "DNSRecord web/www", with the cluster unless it is the default.
func (k Key) String() string {
	s := k.Kind
	if kind := KindByToken(k.Kind); kind != nil {
		s = kind.Name
	}
	s += " " + strings.TrimPrefix(k.Namespace+"/"+k.Name, "/")
	if k.Cluster != DefaultCluster && k.Cluster != "" {
		s += " in cluster " + k.Cluster
	}
	return s
}

// Path returns the four parts with slashes between them. No two keys have the same path.
func (k Key) Path() string { return k.Kind + "/" + k.Cluster + "/" + k.Namespace + "/" + k.Name }

// Tenant returns "cluster/namespace", which references never leave.
func (k Key) Tenant() string { return k.Cluster + "/" + k.Namespace }

// Sibling returns the key of another object of the same tenant.
func (k Key) Sibling(kind, name string) Key {
	return Key{Kind: kind, Cluster: k.Cluster, Namespace: k.Namespace, Name: name}
}

// Compare orders keys by kind, cluster, namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Cluster, other.Cluster),
		cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Child returns the key of a child: NAME.KIND.keelson, after the parent's name and kind. The slot
// tells the children of one kind apart, and is empty where there is only one.
func (k Key) Child(kind, slot string) Key {
	tail := k.Kind + childSuffix
	if slot == "" && len(k.Name)+len(tail) < 253 {
		return k.Sibling(kind, k.Name+"."+tail)
	}
	// The digest shares a label with the kind, where no parent's name can put it.
	head := strings.TrimSuffix(k.Name+"."+slot, ".")
	head = strings.TrimRight(head[:min(len(head), 180)], ".-")
	digest := sha256.Sum256([]byte(k.Name + "/" + slot))
	return k.Sibling(kind, fmt.Sprintf("%s.%x-%s", head, digest[:8], tail))
}

// IsChild reports whether the name is of the form that only services may use.
func (k Key) IsChild() bool { return strings.HasSuffix(k.Name, childSuffix) }

// Check applies Kubernetes' rules for names.
func (k Key) Check() error {
	const label = "lower-case letters, digits and inner hyphens, at most 63"
	switch kind := KindByToken(k.Kind); {
	case kind == nil:
		found, err := FindKind(k.Kind)
		if err == nil {
			err = fmt.Errorf("the kind %q must be written %q", k.Kind, found.Token)
		}
		return err
	case !isLabel(k.Cluster, 63):
		return fmt.Errorf("the cluster %.100q must be %s", k.Cluster, label)
	case kind.Namespaced && !isLabel(k.Namespace, 63):
		return fmt.Errorf("the namespace %.100q must be %s", k.Namespace, label)
	case !kind.Namespaced && k.Namespace != "":
		return fmt.Errorf("a %s has no namespace", kind.Name)
	}
	return checkName(k.Name)
}

func checkName(name string) error {
	valid := func(name string) bool {
		for part := range strings.SplitSeq(name, ".") {
			if !isLabel(part, 253) {
				return false
			}
		}
		return len(name) <= 253
	}
	if valid(name) {
		return nil
	}
	if name == "" {
		return errors.New("a name is required")
	}
	hint := ""
	if near := strings.Trim(strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(name)), ".-"); valid(near) {
		hint = fmt.Sprintf("; did you mean %q?", near)
	}
	return fmt.Errorf("the name %.300q must be lower-case letters, digits, and inner hyphens and dots, at most 253%s", name, hint)
}

func isLabel(s string, limit int) bool {
	for i := range len(s) {
		c := s[i]
		if inner := i > 0 && i < len(s)-1; (c < 'a' || c > 'z') && (c < '0' || c > '9') && (c != '-' || !inner) {
			return false
		}
	}
	return s != "" && len(s) <= limit
}
