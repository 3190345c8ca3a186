// Package home is the folder in which `keelson up` keeps its data and credentials, and through which
// the other commands find it. Everything in it is private to its owner.
package home

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"keelson.dev/keelson/libs/bus"
)

// Dir returns KEELSON_HOME, or .keelson in the user's home.
func Dir() string {
	user, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("KEELSON_HOME"), filepath.Join(user, ".keelson"))
}

// SealKeys returns the path of the services' keyring: KEELSON_SEAL_KEYS, or a file in Dir.
func SealKeys() string {
	return cmp.Or(os.Getenv("KEELSON_SEAL_KEYS"), filepath.Join(Dir(), "seal.keys"))
}

// Access is how to reach the embedded NATS.
type Access struct {
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
}

func accessPath() string { return filepath.Join(Dir(), "nats.json") }

// ErrNeverRun says that the folder has no Access.
var ErrNeverRun = errors.New("no Keelson has run")

// ReadAccess returns what `keelson up` wrote last.
func ReadAccess() (a Access, err error) {
	data, err := os.ReadFile(accessPath())
	if errors.Is(err, fs.ErrNotExist) {
		return a, fmt.Errorf("%w in %s: start one with `keelson up`, or set KEELSON_HOME or NATS_URL", ErrNeverRun, Dir())
	} else if err != nil {
		return a, err
	}
	if err := json.Unmarshal(data, &a); err != nil {
		return a, fmt.Errorf("%s: %w", accessPath(), err)
	}
	return a, nil
}

// Write replaces the file in one step, so that no reader or crash finds half of it.
func (a Access) Write() error {
	f, err := os.CreateTemp(Dir(), ".nats")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(json.NewEncoder(f).Encode(a), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), accessPath())
}

// Connection returns how to reach NATS: by NATS_URL and the variables beside it, or else as
// `keelson up` wrote it down. Its credentials are never sent to a server that NATS_URL names.
func Connection() (bus.Options, error) {
	url := os.Getenv("NATS_URL")
	if url == "" {
		a, err := ReadAccess()
		return bus.Options{URL: a.URL, User: a.User, Password: a.Password}, err
	}
	opts := bus.Options{URL: url, User: os.Getenv("NATS_USER"), Password: os.Getenv("NATS_PASSWORD"), Creds: os.Getenv("NATS_CREDS"), CA: os.Getenv("NATS_CA")}
	if text := os.Getenv("KEELSON_STREAM_REPLICAS"); text != "" {
		var err error
		if opts.Replicas, err = strconv.Atoi(text); err != nil || opts.Replicas < 1 || opts.Replicas > 5 {
			return opts, fmt.Errorf("KEELSON_STREAM_REPLICAS is %q; it may be 1 to 5", text)
		}
	}
	return opts, nil
}
