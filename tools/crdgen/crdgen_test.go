package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
)

// image returns the descriptors that are linked in, which have no comments.
func image() *descriptorpb.FileDescriptorSet {
	set, seen := &descriptorpb.FileDescriptorSet{}, map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if seen[file.Path()] {
			return
		}
		seen[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	for _, kind := range api.Kinds() {
		add(kind.Descriptor().ParentFile())
	}
	return set
}

func schemaOf(t *testing.T, kind *api.Kind) *schema {
	t.Helper()
	root, err := kindSchema(kind.Descriptor())
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestFieldsCarryTheirRules(t *testing.T) {
	root := schemaOf(t, api.KindFor[*v1alpha1.FloatingIPPool]())
	spec, status := root.Properties["spec"], root.Properties["status"]
	for name, c := range map[string]struct{ got, want *schema }{
		"bounds":          {spec.Properties["desiredIPs"], &schema{Type: "integer", Format: "int32", Minimum: new(0.0), Maximum: new(1000.0)}},
		"required text":   {spec.Properties["provider"], &schema{Type: "string", MinLength: 1}},
		"optional choice": {spec.Properties["deletionPolicy"], &schema{Type: "string", Enum: []string{"Retain", "Delete", ""}}},
		"list":            {spec.Properties["ips"], &schema{Type: "array", Items: &schema{Type: "string"}, MaxItems: 1000}},
		"time in a map":   {status.Properties["ips"].AdditionalProperties.Properties["strandedSince"], &schema{Type: "string", Format: "date-time"}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, c.got, c.want)
		}
	}
	if got := slices.Concat(root.Required, spec.Required); !slices.Equal(got, []string{"spec", "provider"}) {
		t.Errorf("required: %v", got)
	}
}

func TestNoStatusHasARule(t *testing.T) {
	var check func(path string, s *schema)
	check = func(path string, s *schema) {
		if s == nil {
			return
		}
		rules := *s
		rules.Type, rules.Format, rules.Properties, rules.AdditionalProperties, rules.Items, rules.PreserveUnknown = "", "", nil, nil, nil, false
		if !reflect.DeepEqual(rules, schema{}) {
			t.Errorf("%s has rules: %+v", path, rules)
		}
		for name, property := range s.Properties {
			check(path+"."+name, property)
		}
		check(path+"[]", s.Items)
		check(path+"{}", s.AdditionalProperties)
	}
	for _, kind := range api.IntentKinds() {
		check(kind.Name+".status", schemaOf(t, kind).Properties["status"])
	}
}

func TestAColumnWithoutItsFieldIsRefused(t *testing.T) {
	options := &v1alpha1.KindOptions{Columns: []*v1alpha1.Column{{Name: "Zone", Path: ".spec.zones"}}}
	if _, err := printerColumns(schemaOf(t, api.KindFor[*v1alpha1.DNSRecord]()), options); err == nil || !strings.Contains(err.Error(), `no field "zones"`) {
		t.Errorf("got %v", err)
	}
}

func TestTheFolderGetsEachWritableKindAndLosesOnlyStaleDefinitions(t *testing.T) {
	set, dir := image(), t.TempDir()
	provider := api.KindFor[*v1alpha1.Provider]().Descriptor()
	file := set.File[slices.IndexFunc(set.File, func(f *descriptorpb.FileDescriptorProto) bool { return f.GetName() == provider.ParentFile().Path() })]
	const messagesOfFile = 4
	file.SourceCodeInfo = &descriptorpb.SourceCodeInfo{Location: []*descriptorpb.SourceCodeInfo_Location{
		{Path: []int32{messagesOfFile, int32(provider.Index())}, Span: []int32{0, 0, 0}, LeadingComments: new(" Two\n lines.\n")},
	}}
	for name, text := range map[string]string{"stale.yaml": banner, "kustomization.yaml": "resources: []"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, err := proto.Marshal(set)
	if err == nil {
		err = run(bytes.NewReader(data), dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, want := map[string]bool{}, map[string]bool{"kustomization.yaml": true}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		got[entry.Name()] = true
	}
	for _, kind := range slices.Concat(api.IntentKinds(), api.ShownKinds()) {
		want[kind.GetPlural()+".yaml"] = true
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if text, _ := os.ReadFile(filepath.Join(dir, "providers.yaml")); !bytes.Contains(text, []byte("description: Two lines.\n")) {
		t.Errorf("the comment is not the description:\n%s", text)
	}
}
