package yangcmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/merge"
)

const targetLabel = v1alpha1.TargetLabel

var (
	apiVersions = []string{"keelson.dev/v1alpha1", "config.sdcio.dev/v1alpha1"}
	specFields  = []string{"lifecycle", "revertive", "target"}
	// An object that does not exist yet is younger than any that does.
	notCreated = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
)

// A config is a Config or ConfigSet, with its values not yet decoded.
type config struct {
	merge.Intent
	file, target string
	line         int
	blobs        []yang.Blob
}

type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

type manifest struct {
	Metadata struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Created   *time.Time        `json:"creationTimestamp"`
		Labels    map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Priority int64 `json:"priority"`
		Config   []struct {
			Path   string      `json:"path"`
			Value  placed      `json:"value"`
			Others otherFields `json:",embed"`
		} `json:"config"`
		Others otherFields `json:",embed"`
	} `json:"spec"`
}

type otherFields map[string]jsontext.Value

// placed is where a value lies in its document.
type placed struct{ start, end int }

func (p *placed) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	p.end = int(dec.InputOffset())
	p.start = p.end - len(value)
	return err
}

// readConfig returns nil for an object of another kind, with its header.
func readConfig(doc document.Document) (*config, header, error) {
	var h header
	refuse := func(path, format string, args ...any) (*config, header, error) {
		return nil, h, errors.New(location(doc.File, doc.LineOf(strings.Split(path, "."))) + fmt.Sprintf(format, args...))
	}
	if err := json.Unmarshal(doc.JSON, &h); err != nil || h.Kind == "" {
		return refuse("kind", "the object has no kind; expected a Config manifest")
	}
	if h.Kind != "Config" && h.Kind != "ConfigSet" {
		if strings.EqualFold(h.Kind, "Config") || strings.EqualFold(h.Kind, "ConfigSet") {
			return refuse("kind", "kind is %q, but must be spelled Config or ConfigSet", h.Kind)
		}
		return nil, h, nil
	}
	if !slices.Contains(apiVersions, h.APIVersion) {
		return refuse("apiVersion", "apiVersion is %q, but must be %s", h.APIVersion, strings.Join(apiVersions, " or "))
	}
	var m manifest
	if err := json.Unmarshal(doc.JSON, &m); err != nil {
		wrong, ok := errors.AsType[*json.SemanticError](err)
		if !ok {
			return refuse("", "%v", err)
		}
		field := strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), ".")
		return refuse(field, "%s must be %s", field, describe(wrong.GoType))
	}
	if m.Metadata.Name == "" {
		return refuse("metadata", "metadata.name is missing")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Spec.Others)) {
		if !slices.Contains(specFields, name) {
			return refuse("spec."+name, "spec.%s is not a field of a %s", name, h.Kind)
		}
	}
	if m.Spec.Config == nil {
		return refuse("spec", "spec.config is missing")
	}
	c := &config{file: doc.File, line: doc.Line, target: cmp.Or(m.Metadata.Labels[targetLabel], m.Metadata.Labels[v1alpha1.SDCTargetLabel])}
	c.Name = h.Kind + " " + cmp.Or(m.Metadata.Namespace, "default") + "/" + m.Metadata.Name
	c.Priority, c.Created = m.Spec.Priority, *cmp.Or(m.Metadata.Created, &notCreated)
	line, counted := doc.Line, 0
	for i, blob := range m.Spec.Config {
		if blob.Value.end == 0 || len(blob.Others) > 0 {
			return refuse(fmt.Sprint("spec.config.", i), "spec.config.%d must hold a value and its path, and nothing else", i)
		}
		line, counted = line+bytes.Count(doc.JSON[counted:blob.Value.start], []byte("\n")), blob.Value.start
		c.blobs = append(c.blobs, yang.Blob{Path: blob.Path, Value: doc.JSON[blob.Value.start:blob.Value.end], Line: line})
	}
	return c, h, nil
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2026-01-02T15:04:05Z"
	case t.Kind() == reflect.Int64:
		return "a whole number without quotes"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Slice:
		return "a list"
	}
	return "an object"
}
