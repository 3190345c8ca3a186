package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/client"
	"keelson.dev/keelson/libs/home"
	"keelson.dev/keelson/tools/keelson/internal/backup"
)

func newBackup() *cobra.Command {
	return backupCommand(backup.Take, "backed up", &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all streams and buckets to one file, while the services go on",
	})
}

func newRestore() *cobra.Command {
	return backupCommand(backup.Restore, "restored", &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into an installation that holds no objects",
	})
}

func backupCommand(do func(context.Context, *client.Client, backup.Options) (backup.Summary, error), verb string, cmd *cobra.Command) *cobra.Command {
	var passphraseFile string
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().StringVar(&passphraseFile, "passphrase-file", "", "a `file` with the passphrase under which the backup carries the key for secrets (or set KEELSON_PASSPHRASE)")
	return online(cmd, 0, func(ctx context.Context, c *client.Client, args []string) error {
		opts := backup.Options{Path: args[0], SealKeys: home.SealKeys(), Passphrase: os.Getenv("KEELSON_PASSPHRASE")}
		if passphraseFile != "" {
			text, err := os.ReadFile(passphraseFile)
			if err != nil {
				return err
			}
			if opts.Passphrase = strings.Trim(string(text), "\ufeff\r\n"); opts.Passphrase == "" {
				return fmt.Errorf("%s is empty", passphraseFile)
			}
		}
		done, err := do(ctx, c, opts)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s %d objects, %d facts and %d secrets\n", verb, done.Objects, done.Facts, done.Secrets)
		if done.Note != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), done.Note)
		}
		return nil
	})
}
