package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
)

// readsAtOnce is how many objects are read in parallel.
const readsAtOnce = 64

// selection picks objects as kubectl does: by KIND [NAME...], by KIND/NAME..., or by files.
type selection struct {
	scope
	everywhere bool
	label      string
	// oneCluster keeps -A from reaching into other clusters.
	oneCluster bool

	// These are set by parse. A filter with a name is one object.
	filters  []api.Key
	selector labels.Selector
}

func (s *selection) flags(cmd *cobra.Command) {
	s.scope.flags(cmd)
	cmd.Flags().BoolVarP(&s.everywhere, "all-namespaces", "A", false, "look in all namespaces")
	cmd.Flags().StringVarP(&s.label, "selector", "l", "", "a label selector, such as app=web")
	cmd.ValidArgsFunction = s.complete
	cmd.PreRunE = func(_ *cobra.Command, args []string) error { return s.parse(args) }
}

func (s *selection) parse(args []string) (err error) {
	if s.selector, err = labels.Parse(s.label); err != nil {
		return fmt.Errorf("-l: %w", err)
	}
	if err := s.check(); err != nil {
		return err
	}
	switch {
	case len(s.files) > 0 && len(args) > 0:
		return errors.New("give either -f or kinds and names")
	case len(s.files) > 0:
		items, err := s.read(true)
		for _, item := range items {
			s.filters = append(s.filters, item.Key)
		}
		return err
	case len(args) == 0:
		return s.add("all", "")
	case strings.Contains(args[0], "/"):
		for _, arg := range args {
			kind, name, _ := strings.Cut(arg, "/")
			if name == "" {
				return fmt.Errorf("%q is not KIND/NAME", arg)
			}
			err = errors.Join(err, s.add(kind, name))
		}
		return err
	}
	names := args[1:]
	if len(names) == 0 {
		names = []string{""}
	} else if slices.Contains(names, "") {
		return errors.New("a name is empty")
	}
	for kind := range strings.SplitSeq(args[0], ",") {
		for _, name := range names {
			err = errors.Join(err, s.add(kind, name))
		}
	}
	return err
}

func (s *selection) add(kindName, name string) error {
	key := api.Key{Cluster: s.clusterName(), Namespace: cmp.Or(s.namespace, api.DefaultNamespace), Name: name}
	if s.everywhere {
		if name != "" {
			return errors.New("a name needs its namespace: use -n, not -A")
		}
		if key.Namespace = ""; !s.oneCluster {
			key.Cluster = s.cluster
		}
	}
	if kindName != "all" || name != "" {
		kind, err := api.FindKind(kindName)
		if err != nil {
			return err
		}
		if key.Kind = kind.Token; !kind.Namespaced {
			key.Namespace = ""
		}
	}
	if !slices.Contains(s.filters, key) {
		s.filters = append(s.filters, key)
	}
	if name != "" {
		return key.Check()
	}
	return nil
}

// named reports whether the objects were given one by one.
func (s *selection) named() bool { return s.filters[0].Name != "" }

func (s *selection) takes(rec *bus.Record) bool {
	return s.selector.Matches(labels.Set(rec.Object.GetMetadata().GetLabels()))
}

// records returns the selected objects. Those that were named and are not there come as missing.
func (s *selection) records(ctx context.Context, c *client.Client) (found []*bus.Record, missing, err error) {
	results, absent := make([][]*bus.Record, len(s.filters)), make([]error, len(s.filters))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(readsAtOnce)
	for i, filter := range s.filters {
		g.Go(func() (err error) {
			if filter.Name == "" {
				results[i], err = c.List(ctx, filter)
				return err
			}
			rec, err := c.Get(ctx, filter)
			if errors.Is(err, client.ErrNotFound) {
				absent[i] = err
				return nil
			}
			results[i] = []*bus.Record{rec}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, nil, err
	}
	return slices.DeleteFunc(slices.Concat(results...), func(rec *bus.Record) bool { return !s.takes(rec) }), errors.Join(absent...), nil
}

// one returns the key of the single object that a command is about.
func (s *selection) one() (api.Key, error) {
	if len(s.filters) != 1 || !s.named() || api.KindByToken(s.filters[0].Kind).Class != api.Intents {
		return api.Key{}, errors.New("name one object of one of Keelson's kinds, as in dnsrecord/www")
	}
	return s.filters[0], nil
}

// complete offers kinds for the first word, and then the names that there are.
func (s *selection) complete(cmd *cobra.Command, args []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	kind, _, slashed := strings.Cut(typed, "/")
	prefix := ""
	switch {
	case slashed:
		prefix = kind + "/"
	case len(args) > 0 && !strings.Contains(args[0], "/"):
		kind = args[0]
	default:
		for _, k := range api.Kinds() {
			words = append(words, k.GetPlural())
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
	defer cancel()
	c, err := client.Connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer c.Close()
	if s.parse([]string{kind}) == nil {
		records, _, _ := s.records(ctx, c)
		for _, rec := range records {
			words = append(words, prefix+rec.Key.Name)
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
