package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/home"
	"keelson.dev/keelson/libs/secret"
)

func newEnv() *cobra.Command {
	return &cobra.Command{
		Use:     "env",
		Short:   "Print the settings with which other NATS clients reach `keelson up`",
		Example: `  eval "$(keelson env)" && nats sub 'keelson.status.>'`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a, err := home.ReadAccess()
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "export NATS_URL=%s NATS_USER=%s NATS_PASSWORD=%s\n", shellWord(a.URL), shellWord(a.User), shellWord(a.Password))
			}
			return err
		},
	}
}

var plainWord = regexp.MustCompile(`^[\w:/.-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func newKeygen() *cobra.Command {
	return &cobra.Command{
		Use:     "keygen",
		Short:   "Print a new private key for sealing secrets, as a line of a keyring",
		Example: "  (umask 077; keelson keygen > seal.keys)",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keys, err := secret.NewKeyring()
			if err == nil {
				fmt.Fprint(cmd.OutOrStdout(), keys.Export())
			}
			return err
		},
	}
}
