// Package sdc folds SDC's inventory (Targets, their profiles and static DiscoveryRules) into Keelson's Targets.
package sdc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// profiles is how a Target or a DiscoveryRule says how to connect.
type profiles struct {
	Credentials       string `json:"credentials"`
	TLSSecret         string `json:"tlsSecret"`
	ConnectionProfile string `json:"connectionProfile"`
	SyncProfile       string `json:"syncProfile"`
}

type release struct {
	Provider string `json:"provider"`
	Version  string `json:"version"`
}

type marks struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// object has the fields of all the kinds that are read.
type object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		marks
	} `json:"metadata"`
	Spec struct {
		profiles
		release
		Address string `json:"address"`

		Protocol   string `json:"protocol"`
		Port       int    `json:"port"`
		Encoding   string `json:"encoding"`
		Insecure   bool   `json:"insecure"`
		SkipVerify *bool  `json:"skipVerify"`
		TargetName string `json:"targetName"`
		Sync       []struct {
			Mode     string   `json:"mode"`
			Interval string   `json:"interval"`
			Paths    []string `json:"paths"`
		} `json:"sync"`

		DefaultSchema *release `json:"defaultSchema"`
		Addresses     []struct {
			Address  string `json:"address"`
			HostName string `json:"hostName"`
		} `json:"addresses"`
		Prefixes        jsontext.Value `json:"prefixes"`
		PodSelector     jsontext.Value `json:"podSelector"`
		ServiceSelector jsontext.Value `json:"serviceSelector"`
		Profiles        []profiles     `json:"targetConnectionProfiles"`
		TargetTemplate  marks          `json:"targetTemplate"`
	} `json:"spec"`
}

type inventory struct {
	objects []*object
	notes   []string
}

// Fold returns the documents with SDC's inventory replaced by Targets, and notes on what works otherwise from then on.
func Fold(docs []document.Document) (folded []document.Document, notes []string, err error) {
	inv := inventory{objects: make([]*object, len(docs))}
	for i, doc := range docs {
		o := &object{}
		failed := json.Unmarshal(doc.JSON, o)
		if !strings.Contains(o.APIVersion, ".sdcio.dev/") || strings.HasPrefix(o.Kind, "Config") {
			o = &object{}
		} else if failed != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", doc.File, doc.Line, failed)
		}
		inv.objects[i] = o
	}
	for i, doc := range docs {
		var targets []*v1alpha1.Target
		var failed error
		switch o := inv.objects[i]; o.Kind {
		case "TargetConnectionProfile", "TargetSyncProfile":
		case "Target":
			targets = make([]*v1alpha1.Target, 1)
			targets[0], failed = inv.target(o, o.Metadata.Name, o.Spec.Address, o.Metadata.marks, o.Spec.profiles, o.Spec.release)
		case "DiscoveryRule":
			targets, failed = inv.discovered(o)
		default:
			folded = append(folded, doc)
		}
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("%s:%d: %s %s: %w", doc.File, doc.Line, inv.objects[i].Kind, inv.objects[i].Metadata.Name, failed))
			continue
		}
		for _, target := range targets {
			doc.JSON, failed = api.Marshal(target)
			folded, err = append(folded, doc), errors.Join(err, failed)
		}
	}
	slices.Sort(inv.notes)
	return folded, slices.Compact(inv.notes), err
}

func (inv *inventory) find(user *object, kind string, matches func(*object) bool) (found []*object) {
	for _, o := range inv.objects {
		if o.Kind == kind && cmp.Or(o.Metadata.Namespace, "default") == cmp.Or(user.Metadata.Namespace, "default") && matches(o) {
			found = append(found, o)
		}
	}
	return found
}

func (inv *inventory) named(user *object, kind, name string) (*object, error) {
	found := inv.find(user, kind, func(o *object) bool { return o.Metadata.Name == name })
	if len(found) == 0 {
		return nil, fmt.Errorf("the %s %q is not among the files; add it with -f", kind, name)
	}
	return found[0], nil
}

func (inv *inventory) discovered(rule *object) (targets []*v1alpha1.Target, err error) {
	spec := rule.Spec
	if spec.DefaultSchema == nil || len(spec.Profiles) != 1 || len(spec.Prefixes)+len(spec.PodSelector)+len(spec.ServiceSelector) > 0 {
		return nil, errors.New("only a rule with addresses, a defaultSchema and one connection profile converts, as Keelson does not probe; convert the Targets that it has found")
	}
	for _, a := range spec.Addresses {
		own := marks{Labels: map[string]string{"inv.sdcio.dev/discovery-rule": rule.Metadata.Name}, Annotations: spec.TargetTemplate.Annotations}
		maps.Copy(own.Labels, spec.TargetTemplate.Labels)
		target, err := inv.target(rule, cmp.Or(a.HostName, strings.ReplaceAll(a.Address, ":", "-")), a.Address, own, spec.Profiles[0], *spec.DefaultSchema)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func (inv *inventory) target(user *object, name, address string, m marks, p profiles, r release) (*v1alpha1.Target, error) {
	schemas := inv.find(user, "Schema", func(o *object) bool {
		return o.Spec.Provider == r.Provider && (r.Version == "" || o.Spec.Version == r.Version)
	})
	if len(schemas) != 1 {
		return nil, fmt.Errorf("the files have %d Schemas for %s; give exactly one with -f", len(schemas), strings.TrimSpace(r.Provider+" "+r.Version))
	}
	spec := &v1alpha1.TargetSpec{Address: address, Credentials: p.Credentials, Schema: schemas[0].Metadata.Name}
	if err := errors.Join(inv.connection(user, p, spec), inv.sync(user, p.SyncProfile, spec)); err != nil {
		return nil, err
	}
	target := &v1alpha1.Target{Spec: spec, Metadata: &v1alpha1.ObjectMeta{Name: name, Namespace: user.Metadata.Namespace, Labels: m.Labels, Annotations: m.Annotations}}
	api.Stamp(target)
	return target, nil
}

func (inv *inventory) connection(user *object, p profiles, spec *v1alpha1.TargetSpec) error {
	profile, err := inv.named(user, "TargetConnectionProfile", p.ConnectionProfile)
	if err != nil {
		return err
	}
	c := profile.Spec
	if c.TargetName != "" {
		return fmt.Errorf("the profile %s has a targetName, which Keelson does not send", p.ConnectionProfile)
	}
	if _, _, err := net.SplitHostPort(spec.GetAddress()); err != nil {
		spec.Address = net.JoinHostPort(spec.GetAddress(), strconv.Itoa(cmp.Or(c.Port, 57400)))
	}
	note := func(text string) {
		inv.notes = append(inv.notes, "Targets with the profile "+p.ConnectionProfile+" "+text)
	}
	const verified = "will have their identity checked, which SDC does not do; each one's status shows the fingerprint to trust"
	if spec.Protocol = cmp.Or(c.Protocol, "gnmi"); spec.GetProtocol() == "netconf" {
		note(verified)
		return nil
	}
	if spec.Encoding = c.Encoding; c.Encoding == "JSON" {
		spec.Encoding = "JSON_IETF"
		note("use JSON_IETF in place of JSON")
	}
	switch {
	case c.Insecure:
		spec.Tls = &v1alpha1.TargetTLS{Plaintext: true}
	case c.SkipVerify == nil:
		note(verified)
	case *c.SkipVerify:
		spec.Tls = &v1alpha1.TargetTLS{SkipVerify: true}
		note("trust any certificate, as the profile says; spec.tls.fingerprint is safer")
	}
	if p.TLSSecret != "" {
		note("do not read the Secret " + p.TLSSecret + "; put its CA in spec.tls.ca, and tls.crt and tls.key in the credentials")
	}
	return nil
}

func (inv *inventory) sync(user *object, name string, spec *v1alpha1.TargetSpec) error {
	if name == "" {
		return nil
	}
	profile, err := inv.named(user, "TargetSyncProfile", name)
	if err != nil || len(profile.Spec.Sync) == 0 {
		return err
	}
	first := profile.Spec.Sync[0]
	spec.Sync = &v1alpha1.TargetSync{Mode: strings.Replace(first.Mode, "once", "poll", 1), Interval: cmp.Or(first.Interval, "60s")}
	if spec.GetSync().Subscribes() {
		spec.Sync.Paths = first.Paths
	}
	if len(profile.Spec.Sync) > 1 || !spec.GetSync().Subscribes() && !slices.Equal(first.Paths, []string{"/"}) {
		inv.notes = append(inv.notes, "Targets with the profile "+name+" read the whole configuration, in the mode of its first entry")
	}
	return nil
}
