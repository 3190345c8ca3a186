package provider

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// Throttled reports whether an error is the rate budget's, or the provider's demand for a pause.
func Throttled(err error) bool {
	var pause interface{ RetryAfter() time.Duration }
	return errors.As(err, &pause)
}

// Ambiguous is the error for a name that several of an account's zones have.
func Ambiguous(ids []string) error {
	return fmt.Errorf("the account has several zones of this name; set zone to one of %s", strings.Join(ids, ", "))
}

// Steady strips a transport's error of the URL and the local port, which differ from try to try.
func Steady(err error) error {
	if request := (*url.Error)(nil); errors.As(err, &request) {
		err = request.Err
	}
	if op := (*net.OpError)(nil); errors.As(err, &op) {
		steady := *op
		steady.Source = nil
		return &steady
	}
	return err
}
