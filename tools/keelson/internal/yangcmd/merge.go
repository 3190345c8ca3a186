package yangcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api/document"
	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
	"keelson.dev/keelson/libs/yang/merge"
)

func newMerge() *cobra.Command {
	var flags modelFlags
	var paths []string
	var target string
	cmd := &cobra.Command{
		Use:     "merge --schema DIR [--module M]... -f CONFIGS",
		Short:   "Merge Configs by priority, validate the result and print it as RFC 7951 JSON",
		Example: "  keelson yang merge --schema models -f base.yaml -f overrides/",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			docs, err := document.ReadPaths(paths, cmd.InOrStdin())
			if err != nil {
				return err
			}
			configs, err := selectConfigs(docs, target, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			model, err := flags.load()
			if err != nil {
				return err
			}
			state, err := mergeConfigs(model, configs, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			data, err := codec.EncodeJSON(state.Tree())
			if err != nil {
				return err
			}
			return jsontext.NewEncoder(cmd.OutOrStdout(), jsontext.WithIndent("  ")).WriteValue(data)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "file or folder of Config manifests, or - for standard input; repeat for more")
	cmd.Flags().StringVar(&target, "target", "", "leave out the Configs whose "+targetLabel+" label names another target")
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return cmd
}

// selectConfigs returns the Configs of one target, with those that name none.
func selectConfigs(docs []document.Document, target string, notes io.Writer) ([]*config, error) {
	var configs []*config
	var firstTarget string
	byName := map[string]*config{}
	for _, doc := range docs {
		c, h, err := readConfig(doc)
		here := location(doc.File, doc.Line)
		switch {
		case err != nil:
			return nil, err
		case c == nil:
			fmt.Fprintf(notes, "%sskipping a %s\n", here, h.Kind)
		case target != "" && cmp.Or(c.target, target) != target:
		case byName[c.Name] != nil:
			return nil, fmt.Errorf("%s%s is also at %s:%d", here, c.Name, byName[c.Name].file, byName[c.Name].line)
		case firstTarget != "" && cmp.Or(c.target, firstTarget) != firstTarget:
			return nil, fmt.Errorf("%sthe Configs are for different targets, %s and %s: choose one with --target", here, firstTarget, c.target)
		default:
			configs, byName[c.Name], firstTarget = append(configs, c), c, cmp.Or(firstTarget, c.target)
		}
	}
	if target != "" && firstTarget == "" {
		return nil, fmt.Errorf("no Config has the label %s: %s", targetLabel, target)
	}
	if len(configs) == 0 {
		return nil, errors.New("the input holds no Config")
	}
	return configs, nil
}

func mergeConfigs(model *yang.Model, configs []*config, notes io.Writer) (yang.State, error) {
	var intents []merge.Intent
	var faults fault.List
	files := map[string]string{}
	for _, c := range configs {
		root, found := model.Decode(c.blobs, codec.Options{})
		for _, f := range found {
			f.Owners = []string{c.Name}
			faults = append(faults, f)
		}
		c.Tree, files[c.Name] = root, c.file
		intents = append(intents, c.Intent)
	}
	var state yang.State
	if len(faults) == 0 {
		state = model.Merge(intents...)
		faults = state.Faults()
		reportTies(state.Merged(), notes)
	}
	return state, faults.Located(func(f fault.Fault) string {
		if len(f.Owners) == 0 {
			return ""
		}
		return location(files[f.Owners[0]], f.Line)
	})
}

func reportTies(set merge.Set, notes io.Writer) {
	for _, in := range set.Intents() {
		for _, lost := range set.Overruled(in) {
			if !lost.Tie {
				continue
			}
			reason := "it is older"
			if lost.Winner.Created.Equal(in.Created) {
				reason = "its name sorts first"
			}
			fmt.Fprintf(notes, "warning: %s: tie at priority %d: %s wins over %s, as %s\n", lost.Path, in.Priority, lost.Winner.Name, in.Name, reason)
		}
	}
}
