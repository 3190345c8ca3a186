package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/tools/keelson/internal/sdc"
	"keelson.dev/keelson/tools/keelson/internal/view"
)

func newValidate() *cobra.Command {
	var s scope
	var items []manifest.Item
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check manifests, and report every fault with its file, line, object and field",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkPolicies(items); err != nil {
				return err
			}
			for _, item := range items {
				fmt.Fprintln(cmd.OutOrStdout(), ref(item.Key), "is valid")
			}
			return nil
		},
	}
	s.flags(cmd)
	s.readFirst(false, &items)
	return cmd
}

func newConvert() *cobra.Command {
	var s scope
	var o output
	var items []manifest.Item
	cmd := &cobra.Command{
		Use:     "convert -f FILE",
		Short:   "Rewrite flipop's, SDC's and Katalyst's manifests as Keelson's, for kubectl",
		Example: "  kubectl get floatingippools.flipop.digitalocean.com -A -o yaml | keelson convert -f -",
		RunE: func(cmd *cobra.Command, _ []string) error {
			docs := make([][]byte, len(items))
			for i, item := range items {
				var err error
				if docs[i], err = convert(item, s.namespace); err != nil {
					return err
				}
			}
			return view.Documents(cmd.OutOrStdout(), cmp.Or(o.format, "yaml"), docs)
		},
	}
	s.flags(cmd)
	s.readFirst(false, &items)
	s.rewrite = func(docs []document.Document) ([]document.Document, error) {
		docs, notes, err := sdc.Fold(docs)
		for _, note := range notes {
			fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
		}
		return docs, err
	}
	o.flag(cmd, "yaml", "json")
	return cmd
}

// convert passes Kubernetes' own kinds through whole, since Keelson reads only a part of them.
func convert(item manifest.Item, namespace string) ([]byte, error) {
	kind, meta := api.KindOf(item.Object), item.Object.GetMetadata()
	if kind.Class != api.Intents {
		return item.Source.JSON, nil
	}
	// A manifest without a namespace leaves it to kubectl's context.
	written, err := kind.ParseJSON(item.Source.JSON)
	if err != nil {
		return nil, err
	}
	meta.Namespace = cmp.Or(written.GetMetadata().GetNamespace(), namespace)
	meta.Uid, meta.Generation, meta.CreationTimestamp, meta.DeletionTimestamp = "", 0, nil, nil
	delete(meta.Annotations, api.LastApplied)
	return api.Marshal(item.Object)
}
