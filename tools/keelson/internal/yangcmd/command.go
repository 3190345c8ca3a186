// Package yangcmd is the offline `keelson yang` command.
package yangcmd

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/schema"
)

// New returns the command with its subcommands.
func New() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "yang",
		Short: "Validate and merge network configuration against YANG models, offline",
		// Without these two, cobra answers a mistyped subcommand with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newValidate(), newMerge())
	return cmd
}

type modelFlags struct {
	dir     string
	modules []string
}

func (f *modelFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "schema", "", "folder of .yang files, searched with its subfolders")
	cmd.Flags().StringSliceVar(&f.modules, "module", nil, "module to implement; repeat for more (default all)")
	cobra.CheckErr(cmd.MarkFlagRequired("schema"))
}

func (f *modelFlags) load() (*yang.Model, error) {
	if info, err := os.Stat(f.dir); err != nil {
		return nil, fmt.Errorf("--schema: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("--schema takes a folder, and %s is a file: give its folder, and its module with --module", f.dir)
	}
	return yang.Load(os.DirFS(f.dir), schema.Options{Modules: f.modules, Label: f.dir})
}

// location is the prefix of a message about a file. A line of 0 is unknown.
func location(file string, line int) string {
	if line == 0 {
		return file + ": "
	}
	return fmt.Sprintf("%s:%d: ", file, line)
}
