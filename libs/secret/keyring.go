// Package secret seals Secrets to the services' key, so that producers and bridges can publish what
// they cannot read back.
package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"
)

// Keyring holds private curve keys. The first is the one to seal to; the others only open. A key's
// ID is its public key.
type Keyring struct {
	ids   []string
	pairs []nkeys.KeyPair
}

// NewKeyring returns a keyring with one new key.
func NewKeyring() (*Keyring, error) {
	pair, err := nkeys.CreateCurveKeys()
	if err != nil {
		return nil, err
	}
	id, err := pair.PublicKey()
	return &Keyring{ids: []string{id}, pairs: []nkeys.KeyPair{pair}}, err
}

// ParseKeyring reads one key from each line. A # starts a comment.
func ParseKeyring(text string) (*Keyring, error) {
	k := &Keyring{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		seed, _, _ := strings.Cut(line, "#")
		if seed = strings.TrimSpace(seed); seed == "" {
			continue
		}
		pair, err := nkeys.FromCurveSeed([]byte(seed))
		if err != nil {
			return nil, fmt.Errorf("line %d is not a key that `keelson keygen` made", i+1)
		}
		id, _ := pair.PublicKey()
		k.ids, k.pairs = append(k.ids, id), append(k.pairs, pair)
	}
	if len(k.ids) == 0 {
		return nil, errors.New("there is no key in it")
	}
	return k, nil
}

// LoadKeyring reads a keyring's file.
func LoadKeyring(path string) (*Keyring, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	k, err := ParseKeyring(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return k, nil
}

// CreateKeyring writes a file with a new key, unless there is one, and reads the file. Processes
// that do this at once get the same key.
func CreateKeyring(path string) (*Keyring, error) {
	k, err := NewKeyring()
	if err != nil {
		return nil, err
	}
	return k.SaveIfAbsent(path)
}

// SaveIfAbsent writes the keyring to a file, unless there is one, and reads the file.
func (k *Keyring) SaveIfAbsent(path string) (*Keyring, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return nil, err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(k.Export())
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(f.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return LoadKeyring(path)
}

// Current returns the ID of the key to seal to.
func (k *Keyring) Current() string { return k.ids[0] }

// Has reports whether the keyring, which may be nil, opens what is sealed to a key.
func (k *Keyring) Has(id string) bool { return k != nil && slices.Contains(k.ids, id) }

// Export returns the private keys as ParseKeyring reads them.
func (k *Keyring) Export() string {
	var b strings.Builder
	for i, pair := range k.pairs {
		seed, _ := pair.Seed()
		fmt.Fprintf(&b, "%s # private; opens what is sealed to %s\n", seed, k.ids[i])
	}
	return b.String()
}
