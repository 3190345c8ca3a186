// Package manifest turns the documents of users' files into checked objects.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
)

// maxReported bounds how many faults of one call are spelt out.
const maxReported = 50

// Item is one object and where it was read.
type Item struct {
	Key    api.Key
	Object api.Object
	Source document.Document
}

// Options says where the objects go.
type Options struct {
	Cluster string
	// Namespace is for objects that name none. If it is set, an object may not name another.
	Namespace string
	// NamesOnly checks no more than it takes to know which objects are meant.
	NamesOnly bool
}

// Parse returns the objects in their order, or an error with a line for each fault in any of them.
// An object that is there twice, and the same both times, is returned once.
func Parse(docs []document.Document, opts Options) ([]Item, error) {
	var items []Item
	var faults []error
	index := map[api.Key]int{}
	for _, doc := range docs {
		item, err := parse(doc, opts)
		if errors.Is(err, errNamespace) {
			continue
		} else if err != nil {
			faults = append(faults, locate(item, err)...)
		} else if i, twice := index[item.Key]; !twice {
			index[item.Key] = len(items)
			items = append(items, item)
		} else if first := items[i].Source; !opts.NamesOnly && !proto.Equal(items[i].Object, item.Object) {
			faults = append(faults, locate(item, fmt.Errorf("is also at %s:%d, with other values; keep one", first.File, first.Line))...)
		}
	}
	if len(faults) > maxReported {
		faults = append(faults[:maxReported], fmt.Errorf("and %d more faults", len(faults)-maxReported))
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return items, nil
}

// errNamespace marks a document that files for kubectl often have. Keelson's namespaces need no making.
var errNamespace = errors.New("a Namespace")

func parse(doc document.Document, opts Options) (Item, error) {
	item := Item{Source: doc}
	var head struct {
		Kind string `json:"kind"`
	}
	if err := json.Unmarshal(doc.JSON, &head); err != nil || head.Kind == "" {
		return item, errors.New("the document has no kind; a manifest has apiVersion, kind and metadata")
	}
	if head.Kind == "Namespace" {
		return item, errNamespace
	}
	kind, err := api.FindKind(head.Kind)
	if err != nil {
		return item, err
	}
	item.Object, err = kind.ParseJSON(doc.JSON)
	meta := item.Object.GetMetadata()
	meta.Namespace = cmp.Or(meta.GetNamespace(), opts.Namespace)
	item.Key = api.KeyOf(cmp.Or(opts.Cluster, api.DefaultCluster), item.Object)
	switch {
	case kind.Namespaced && opts.Namespace != "" && item.Key.Namespace != opts.Namespace:
		return item, fmt.Errorf("is not in the namespace %q that was asked for", opts.Namespace)
	case opts.NamesOnly:
		return item, item.Key.Check()
	case kind.GetReadOnly():
		return item, errors.New("only Keelson makes objects of this kind")
	case err != nil:
		return item, err
	}
	return item, api.Validate(item.Key, item.Object)
}

// locate gives each fault its file, line and object.
func locate(item Item, err error) []error {
	doc, object := item.Source, ""
	if item.Object != nil {
		// Its name may be the very thing that is wrong.
		object = strings.Trim(fmt.Sprintf("%.400q", item.Key.String()), `"`) + ": "
	}
	var invalid api.Invalid
	if !errors.As(err, &invalid) {
		return []error{fmt.Errorf("%s:%d: %s%w", doc.File, doc.Line, object, err)}
	}
	var faults []error
	for _, v := range invalid {
		faults = append(faults, fmt.Errorf("%s:%d: %s%s", doc.File, doc.LineOf(v.Path), object, v))
	}
	return faults
}
