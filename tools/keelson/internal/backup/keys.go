package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"filippo.io/age"

	"keelson.dev/keelson/libs/secret"
)

// wrapKeys returns this machine's keyring, encrypted under the passphrase.
func wrapKeys(opts Options, needed string) ([]byte, error) {
	keys, err := secret.LoadKeyring(opts.SealKeys)
	if err == nil && needed != "" && !keys.Has(needed) {
		err = fmt.Errorf("%s does not have the installation's key", opts.SealKeys)
	}
	if err != nil {
		return nil, fmt.Errorf("to carry the key for secrets, set KEELSON_SEAL_KEYS to the services' keyring: %w", err)
	}
	recipient, err := age.NewScryptRecipient(opts.Passphrase)
	if err != nil {
		return nil, err
	}
	var wrapped bytes.Buffer
	w, err := age.Encrypt(&wrapped, recipient)
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(w, keys.Export())
	err = errors.Join(err, w.Close())
	return wrapped.Bytes(), err
}

// keysAtHand returns this machine's keys and then the backup's, or nil if there are none.
func keysAtHand(opts Options, wrapped []byte) (*secret.Keyring, error) {
	text := ""
	if local, err := secret.LoadKeyring(opts.SealKeys); err == nil {
		text = local.Export()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(wrapped) > 0 && opts.Passphrase != "" {
		identity, err := age.NewScryptIdentity(opts.Passphrase)
		if err != nil {
			return nil, err
		}
		r, err := age.Decrypt(bytes.NewReader(wrapped), identity)
		if err != nil {
			return nil, errors.New("the passphrase is not the backup's")
		}
		carried, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		text += string(carried)
	}
	if text == "" {
		return nil, nil
	}
	return secret.ParseKeyring(text)
}
