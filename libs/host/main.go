package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	"keelson.dev/keelson/libs/account"
	"keelson.dev/keelson/libs/home"
)

// Main is the main function of a service's own binary. The flags are parsed before Setup is called.
func Main(service Service, flags func(*pflag.FlagSet)) {
	if err := runMain(service, flags); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "keelson-%s: %v\n", service.Name, err)
		os.Exit(1)
	}
}

func runMain(service Service, flags func(*pflag.FlagSet)) (err error) {
	cfg := Config{SealKeys: home.SealKeys(), Accounts: account.Policy{Defaults: account.FromEnvironment()}}
	fs := pflag.NewFlagSet("keelson-"+service.Name, pflag.ContinueOnError)
	cfg.Flags(fs)
	flags(fs)
	if err := fs.Parse(os.Args[1:]); err != nil {
		return err
	}
	if fs.NArg() > 0 {
		return fmt.Errorf("%q is not a flag; see --help", fs.Arg(0))
	}
	if cfg.NATS, err = home.Connection(); err != nil {
		return err
	}
	cfg.Log = NewLogger(cfg.Verbose, false)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return New(cfg, service).Run(ctx)
}
