// Command keelson is the command line of Keelson, and runs all of it in one process with `keelson up`.
package main

import (
	"os"

	"keelson.dev/keelson/tools/keelson/internal/cli"
)

func main() { os.Exit(cli.Main()) }
