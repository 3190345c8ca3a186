package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/api/manifest"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/policy"
	"keelson.dev/keelson/libs/sizing/trace"
	"keelson.dev/keelson/tools/keelson/internal/recommendview"
)

type recommend struct {
	selection
	output
	trace, algorithm string
}

func newRecommend() *cobra.Command {
	var r recommend
	cmd := &cobra.Command{
		Use:   "recommend [NAME...] | --trace FILE",
		Short: "Show the advice of ResourceRecommends, or replay a usage trace offline",
		Example: "  keelson recommend -A\n  keelson recommend web -o patch | kubectl patch deployment web --patch-file /dev/stdin\n" +
			"  keelson recommend --trace usage.csv.gz --algorithm adaptive -o csv",
	}
	r.flags(cmd)
	r.flag(cmd, "patch", "csv")
	cmd.Flags().StringVar(&r.trace, "trace", "", "a CSV `file`, or - for standard input, with the columns "+strings.Join(trace.Columns, ","))
	cmd.Flags().StringVar(&r.algorithm, "algorithm", string(sizing.Percentile), "the algorithm for --trace: percentile or adaptive")
	for _, live := range []string{"filename", "namespace", "all-namespaces", "selector", "cluster"} {
		cmd.MarkFlagsMutuallyExclusive("trace", live)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return r.complete(cmd, []string{"rec"}, typed)
	}
	cmd.PreRunE = r.prepare
	live := online(cmd, usualTimeout, r.live).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("trace") {
			return r.replay()
		}
		return live(cmd, args)
	}
	return cmd
}

func (r *recommend) prepare(cmd *cobra.Command, args []string) error {
	switch offline := cmd.Flags().Changed("trace"); {
	case offline && (len(args) > 0 || r.format == "patch"):
		return errors.New("names and -o patch are for a live system, not for --trace")
	case offline:
		return nil
	case r.format == "csv" || cmd.Flags().Changed("algorithm"):
		return errors.New("-o csv and --algorithm are for --trace; a ResourceRecommend names its own algorithm")
	case len(r.files) > 0:
		return r.parse(args)
	}
	return r.parse(append([]string{"rec"}, args...))
}

func (r *recommend) replay() (err error) {
	algorithm := sizing.Algorithm(strings.ToLower(r.algorithm))
	if !slices.Contains(sizing.Algorithms, algorithm) {
		return fmt.Errorf("--algorithm: %q is not percentile or adaptive", r.algorithm)
	}
	var all []trace.Series
	if r.trace == "-" {
		all, err = trace.Read("standard input", r.cmd.InOrStdin())
	} else {
		all, err = trace.ReadFile(r.trace)
	}
	if err != nil {
		return err
	}
	if r.format == "csv" {
		return recommendview.Requests(r.cmd.Context(), r.cmd.OutOrStdout(), all, algorithm)
	}
	return recommendview.Replay(r.cmd.Context(), r.cmd.OutOrStdout(), all, algorithm)
}

func (r *recommend) live(ctx context.Context, c *client.Client, _ []string) error {
	records, missing, err := r.records(ctx, c)
	if err := errors.Join(err, missing); err != nil {
		return err
	}
	var found []recommendview.Advice
	for _, rec := range records {
		if obj, ok := rec.Object.(*v1alpha1.ResourceRecommend); ok {
			found = append(found, recommendview.Advice{Key: rec.Key, ResourceRecommend: obj})
		}
	}
	switch {
	case len(found) == 0:
		return errors.New("no ResourceRecommend found; apply one for each workload, or look in all namespaces with -A")
	case r.format == "patch":
		return recommendview.Patches(r.cmd.OutOrStdout(), r.cmd.ErrOrStderr(), found)
	}
	return recommendview.Live(r.cmd.OutOrStdout(), found)
}

// checkPolicies finds, offline, the faults that the recommender would report as not Validated.
func checkPolicies(items []manifest.Item) (faults error) {
	for _, item := range items {
		if obj, ok := item.Object.(*v1alpha1.ResourceRecommend); ok && !obj.Foreign() {
			if _, err := policy.Parse(obj.GetSpec()); err != nil {
				faults = errors.Join(faults, fmt.Errorf("%s:%d: %s: %w", item.Source.File, item.Source.Line, item.Key, err))
			}
		}
	}
	return faults
}
