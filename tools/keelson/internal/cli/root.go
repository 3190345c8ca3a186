// Package cli holds the commands of `keelson`, one file for each.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/home"
	"keelson.dev/keelson/tools/keelson/internal/yangcmd"
)

// Main runs the command line and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends a command that is stuck, for instance reading its standard input.
	context.AfterFunc(ctx, stop)
	if err := newRoot().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "keelson",
		Short: "One control plane for what lies under Kubernetes clusters",
		Long: "One control plane for what lies under Kubernetes clusters.\n\n" +
			"Commands find `keelson up` through KEELSON_HOME. NATS_URL, with NATS_CREDS or with\nNATS_USER and NATS_PASSWORD, points them at another NATS.",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Objects:", []*cobra.Command{newApply(), newDelete(), newGet(), newDescribe(), newWatch(), newWait(), newPlan(), newHistory(), newRollback(), newRecommend()}},
		{"Network devices:", []*cobra.Command{newSchema(), newBlame()}},
		{"Offline:", []*cobra.Command{newValidate(), newConvert(), yangcmd.New()}},
		{"Installation:", []*cobra.Command{newUp(), newEnv(), newCluster(), newKeygen(), newBackup(), newRestore()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// online makes a command that talks to NATS. It gets --timeout, with this default; 0 is none.
func online(cmd *cobra.Command, timeout time.Duration, run func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	cmd.Flags().DurationVar(&timeout, "timeout", timeout, "give up after this long; 0 is never")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
			defer cancel()
		}
		c, err := connect(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(ctx, c, args)
	}
	return cmd
}

func connect(ctx context.Context) (*client.Client, error) {
	c, err := client.Connect()
	if errors.Is(err, nats.ErrNoServers) && os.Getenv("NATS_URL") == "" {
		return nil, fmt.Errorf("the Keelson of %s is not running; start it with `keelson up`", home.Dir())
	} else if err != nil {
		return nil, err
	}
	// This also refuses data of a newer format. Intents may be published before any service has run.
	if _, err = c.Conn.Created(ctx, bus.Meta); errors.Is(err, jetstream.ErrStreamNotFound) {
		err = c.Conn.Ensure(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// usualTimeout outlasts a NATS election many times over.
const usualTimeout = 2 * time.Minute
