package site

import (
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
)

func blobsOf(given []*v1alpha1.ConfigBlob) []yang.Blob {
	blobs := make([]yang.Blob, len(given))
	for i, b := range given {
		blobs[i] = yang.Blob{Path: b.GetPath(), Value: []byte(b.GetValue().GetText())}
	}
	return blobs
}

// RefuseClearText returns an error if values give a sensitive leaf otherwise than from a Secret.
func (m *Model) RefuseClearText(given []*v1alpha1.ConfigBlob) error {
	names := map[string]bool{}
	for leaf := range m.Sensitive {
		names[leaf.Name] = true
	}
	mentioned := false
	for name := range names {
		mentioned = mentioned || slices.ContainsFunc(given, func(b *v1alpha1.ConfigBlob) bool {
			text := b.GetValue().GetText()
			return strings.Contains(b.GetPath(), name) || strings.Contains(text, name+`"`) || strings.Contains(text, `\u`)
		})
	}
	if !mentioned {
		return nil
	}
	// References are not resolved, so every value that is read was in clear text.
	root, faults := m.Decode(blobsOf(given), codec.Options{})
	const refusal = "spec.config: %s " + v1alpha1.ClearTextAdvice
	for path, leaf := range root.Leaves(nil) {
		if m.Sensitive[leaf.Schema()] {
			return fmt.Errorf(refusal, path)
		}
	}
	for _, f := range faults {
		if m.Sensitive[f.Path.Last().Node] && f.Value != "" {
			return fmt.Errorf(refusal, f.Path)
		}
	}
	return nil
}
