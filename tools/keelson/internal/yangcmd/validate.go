package yangcmd

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/fault"
)

func newValidate() *cobra.Command {
	var flags modelFlags
	cmd := &cobra.Command{
		Use:     "validate --schema DIR [--module M]... FILE",
		Short:   "Check RFC 7951 JSON as a whole configuration",
		Example: "  keelson yang validate --schema models --module ietf-interfaces --module iana-if-type config.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			data, err := readData(args[0], cmd.InOrStdin())
			if err != nil {
				return err
			}
			model, err := flags.load()
			if err != nil {
				return err
			}
			if faults := model.ValidateJSON(data); len(faults) > 0 {
				return faults.Located(func(f fault.Fault) string { return location(args[0], f.Line) })
			}
			fmt.Fprintln(cmd.OutOrStdout(), args[0], "is valid")
			return nil
		},
	}
	flags.register(cmd)
	return cmd
}

// readData reads one byte past the decoder's limit at most, which is enough for it to refuse.
func readData(file string, in io.Reader) ([]byte, error) {
	if file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.Size() > codec.MaxBytes {
			return nil, fmt.Errorf("%s is larger than %d MiB", file, codec.MaxBytes>>20)
		}
		in = f
	}
	return io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), codec.MaxBytes+1))
}
