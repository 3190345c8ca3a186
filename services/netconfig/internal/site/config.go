package site

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/reconcile"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/services/netconfig/internal/decide"
	"keelson.dev/keelson/services/netconfig/internal/ledger"
)

// ReasonInvalid is for a Config that breaks a rule of the device's schema.
const ReasonInvalid = "InvalidConfig"

// config is a Config with the values of its Secrets.
type config struct {
	name    string
	intent  ledger.Intent
	blobs   []*v1alpha1.ConfigBlob
	text    []byte
	secrets map[v1alpha1.SecretKeyRef]string
	// stamp changes with the Config and with its Secrets. It stays in memory.
	stamp string
}

type storedBlob struct {
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// storedText writes blobs as a list of storedBlob. Their values are valid JSON already.
func storedText(blobs []*v1alpha1.ConfigBlob) []byte {
	text := []byte{'['}
	for i, b := range blobs {
		if i > 0 {
			text = append(text, ',')
		}
		path, _ := json.Marshal(b.GetPath())
		text = append(append(append(text, `{"path":`...), path...), `,"value":`...)
		text = append(append(text, b.GetValue().GetText()...), '}')
	}
	return append(text, ']')
}

func parseStored(text []byte) (blobs []*v1alpha1.ConfigBlob, err error) {
	var stored []storedBlob
	err = json.Unmarshal(text, &stored)
	for _, b := range stored {
		blobs = append(blobs, &v1alpha1.ConfigBlob{Path: b.Path, Value: &v1alpha1.RawJSON{Text: string(b.Value)}})
	}
	return blobs, err
}

func (s *Site) wanted(r reconcile.Reader, spec *v1alpha1.ConfigSpec) (*config, error) {
	c := &config{name: r.Key().Name, blobs: spec.GetConfig(), text: storedText(spec.GetConfig())}
	c.intent = ledger.Intent{
		Priority: spec.GetPriority(), Created: r.Created(), Revertive: spec.Revertive == nil || spec.GetRevertive(), Config: ledger.PieceOf(c.text),
	}
	return c, s.resolve(r, c)
}

// resolve opens all the Secrets that it can, and returns the first failure.
func (s *Site) resolve(r reconcile.Reader, c *config) (first error) {
	in, hash := c.intent, sha256.New()
	fmt.Fprintln(hash, in.Priority, in.Created.Format(time.RFC3339Nano), in.Revertive, in.Config)
	c.secrets = map[v1alpha1.SecretKeyRef]string{}
	for _, blob := range c.blobs {
		for _, ref := range blob.SecretKeyRefs() {
			values, _, err := s.vault.Open(r, ref.Name)
			if value, ok := values[ref.Key]; ok {
				c.secrets[ref] = string(value)
				fmt.Fprintf(hash, "%q", value)
			} else if err == nil {
				err = reconcile.Waiting("SecretNotFound", "the Secret %s has no key %q; add it", ref.Name, ref.Key)
			}
			if first == nil {
				first = err
			}
		}
	}
	c.stamp = string(hash.Sum(nil))
	return first
}

// decode returns all that is right in a Config, even with an error, and the paths that Secrets feed.
func (s *Site) decode(c *config) (root *tree.Node, fed []string, err error) {
	var clearText error
	if err := s.access.Model.RefuseClearText(c.blobs); err != nil {
		clearText = reconcile.Stalled("ClearTextSecret", "%w", err)
	}
	fromSecrets := map[*schema.Node][]string{}
	root, faults := s.access.Model.Decode(blobsOf(c.blobs), codec.Options{Reference: func(leaf *schema.Node, object []byte) (string, error) {
		ref, err := v1alpha1.ParseSecretKeyRef(object)
		text, ok := c.secrets[ref]
		switch {
		case err != nil:
			return "", err
		case leaf.IsKey():
			return "", errors.New("is a list's key, which shows in paths and so cannot come from a Secret")
		case !ok:
			return "", errors.New("refers to a Secret that is not there")
		}
		// The decoder reports a value that does not parse.
		v, _ := leaf.Parse(schema.Literal{Text: text, Loose: true})
		fromSecrets[leaf] = append(fromSecrets[leaf], v.Text)
		return text, nil
	}})
	sensitive := s.access.Model.Sensitive
	for path, leaf := range root.Leaves(nil) {
		values := fromSecrets[leaf.Schema()]
		if values == nil {
			continue
		}
		items := leaf.Children()
		if items == nil {
			items = []*tree.Node{leaf}
		}
		if slices.ContainsFunc(items, func(n *tree.Node) bool { return slices.Contains(values, n.Text()) }) {
			fed = append(fed, path.String())
		}
	}
	for i, f := range faults {
		if leaf := f.Path.Last().Node; sensitive[leaf] || fromSecrets[leaf] != nil {
			faults[i].Value = ""
		}
	}
	if len(faults) > 0 {
		err = reconcile.Stalled(ReasonInvalid, "spec.config: %w", faults.Err())
	}
	return root, fed, cmp.Or(clearText, err)
}

// Conflict is the error for a change that is well-formed, but would break a rule together with
// the rest of the device. Another Config may yet mend that.
type Conflict struct{ text string }

func (c *Conflict) Error() string { return c.text }

func conflict(veil decide.Veil, faults fault.List, root *tree.Node) error {
	for i, f := range faults {
		if veil.Hides(f.Path) {
			faults[i].Value = ""
		}
	}
	return &Conflict{veil.Scrub(faults.Err().Error(), root)}
}
