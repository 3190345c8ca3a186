package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// marker is the file that shows a folder to be the demo's.
const marker = "simulated"

// freshHome returns an empty KEELSON_HOME, since the simulated cloud starts empty too. It empties
// no folder but one that an earlier demo has marked.
func freshHome() (string, error) {
	dir, err := filepath.Abs(cmp.Or(os.Getenv("KEELSON_HOME"), ".run"))
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if len(entries) > 0 {
		if _, err := os.Stat(filepath.Join(dir, marker)); err != nil {
			return "", fmt.Errorf("%s has data that is not the demo's; unset KEELSON_HOME, or point it at an empty folder", dir)
		}
		lock := flock.New(filepath.Join(dir, "lock"))
		if free, err := lock.TryLock(); err != nil || !free {
			return "", errors.Join(fmt.Errorf("a demo is already running in %s", dir), err)
		}
		defer lock.Close()
		for _, name := range []string{"data", "nats.json", "seal.keys", "up.log"} {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return "", err
			}
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, marker), []byte("`make run` empties this folder each time it starts.\n"), 0o600)
}
