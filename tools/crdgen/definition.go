package main

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"sigs.k8s.io/yaml"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// object is a part of a manifest that is only ever written out.
type object = map[string]any

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	JSONPath string `json:"jsonPath"`
	Priority int    `json:"priority,omitempty"`
}

// definitions returns the YAML of each CRD by its file's name.
func definitions(set *descriptorpb.FileDescriptorSet) (map[string][]byte, error) {
	files, err := protodesc.NewFiles(set)
	if err != nil {
		return nil, err
	}
	out := map[string][]byte{}
	for file := range files.RangeFiles {
		for i := range file.Messages().Len() {
			m := file.Messages().Get(i)
			kind := proto.GetExtension(m.Options(), v1alpha1.E_Kind).(*v1alpha1.KindOptions)
			if kind == nil || kind.GetReadOnly() && !kind.GetShown() {
				continue
			}
			if out[kind.GetPlural()+".yaml"], err = definition(m, kind); err != nil {
				return nil, fmt.Errorf("%s: %w", m.Name(), err)
			}
		}
	}
	return out, nil
}

func definition(m protoreflect.MessageDescriptor, kind *v1alpha1.KindOptions) ([]byte, error) {
	root, err := kindSchema(m)
	if err != nil {
		return nil, err
	}
	columns, err := printerColumns(root, kind)
	if err != nil {
		return nil, err
	}
	names := object{
		"kind": m.Name(), "listKind": m.Name() + "List", "plural": kind.GetPlural(),
		"singular": strings.ToLower(string(m.Name())), "categories": []string{"keelson"},
	}
	if short := kind.GetShortNames(); len(short) > 0 {
		names["shortNames"] = short
	}
	// A copy is written whole, in one request.
	subresources := object{}
	if !kind.GetShown() {
		subresources["status"] = object{}
	}
	return yaml.Marshal(object{
		"apiVersion": "apiextensions.k8s.io/v1",
		"kind":       "CustomResourceDefinition",
		"metadata":   object{"name": kind.GetPlural() + "." + api.Group},
		"spec": object{"group": api.Group, "scope": "Namespaced", "names": names, "versions": []object{{
			"name": api.Version, "served": true, "storage": true,
			"subresources":             subresources,
			"additionalPrinterColumns": columns,
			"schema":                   object{"openAPIV3Schema": root},
		}}},
	})
}

func printerColumns(root *schema, kind *v1alpha1.KindOptions) (columns []column, err error) {
	for _, own := range kind.GetColumns() {
		at := root
		for step := range strings.SplitSeq(strings.TrimPrefix(own.GetPath(), "."), ".") {
			if at = at.Properties[step]; at == nil {
				return nil, fmt.Errorf("the column %s has the path %s, but there is no field %q", own.GetName(), own.GetPath(), step)
			}
		}
		c := column{Name: own.GetName(), Type: "string", JSONPath: own.GetPath()}
		if at.Type == "integer" || at.Type == "number" || at.Type == "boolean" {
			c.Type = at.Type
		}
		if own.GetWide() {
			c.Priority = 1
		}
		columns = append(columns, c)
	}
	const ready = `.status.conditions[?(@.type=="` + api.Ready + `")]`
	return append(columns,
		column{Name: "Ready", Type: "string", JSONPath: ready + ".status"},
		column{Name: "Reason", Type: "string", JSONPath: ready + ".reason"},
		column{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
	), nil
}
