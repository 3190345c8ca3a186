package secret

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/api/v1alpha1"
	"keelson.dev/keelson/libs/bus"
)

// Kind is the kind's token in a key.
const Kind = "secret"

// MaxBytes is the size of the largest Secret, as in Kubernetes.
const MaxBytes = 1 << 20

// deletedSuffix ends the subject of a Secret's tombstone. It lies beside the value and does not
// replace it, because the value is kept until its last user has cleaned up.
const deletedSuffix = ".deleted"

// Values is a Secret's content. It prints as nothing.
type Values map[string][]byte

// Format keeps the values out of logs and errors.
func (Values) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(secret)") }

// ValuesOf returns the content of a Secret's manifest.
func ValuesOf(s *v1alpha1.Secret) Values {
	values := Values{}
	maps.Copy(values, s.GetData())
	for key, text := range s.GetStringData() {
		values[key] = []byte(text)
	}
	return values
}

// Sealed is a Secret as it rests in NATS.
type Sealed struct {
	// Key is the ID of the key that opens it.
	Key string `json:"key"`
	// Sender is the public half of a key that was used once and thrown away.
	Sender string `json:"sender"`
	Box    []byte `json:"box"`
	// Version is the sealer's own, in the clear, so that a bridge can tell what it has published.
	Version string `json:"version,omitempty"`
}

// content names its Secret, so that a copy under another subject does not open.
type content struct {
	Secret string            `json:"secret"`
	Values map[string][]byte `json:"values"`
}

// isKey must pass before nkeys is given a public key, since it panics on one that is too long.
func isKey(id string) bool { return len(id) == 56 && nkeys.IsValidPublicCurveKey(id) }

// wellFormed is false for a Secret that was published in the clear, whose fields may be its values.
func (s Sealed) wellFormed() bool { return isKey(s.Key) && isKey(s.Sender) }

// Seal seals the values of one Secret to a key's ID.
func Seal(to string, key api.Key, values Values) (Sealed, error) {
	if !isKey(to) {
		return Sealed{}, fmt.Errorf("%s cannot be sealed to something that is not a public curve key", key)
	}
	size := 0
	for name, value := range values {
		size += len(name) + len(value)
	}
	if size > MaxBytes {
		return Sealed{}, fmt.Errorf("%s has %d bytes; the limit is 1 MiB", key, size)
	}
	plain, err := json.Marshal(content{Secret: key.Path(), Values: values})
	if err != nil {
		return Sealed{}, err
	}
	once, err := nkeys.CreateCurveKeys()
	if err != nil {
		return Sealed{}, err
	}
	defer once.Wipe()
	s := Sealed{Key: to}
	s.Sender, _ = once.PublicKey()
	s.Box, err = once.Seal(plain, to)
	return s, err
}

// Open returns the values, if they were sealed as this Secret and to a key on the ring.
func (k *Keyring) Open(key api.Key, s Sealed) (Values, error) {
	if !s.wellFormed() {
		return nil, fmt.Errorf("%s is damaged, or was not sealed; apply it again", key)
	}
	if !k.Has(s.Key) {
		return nil, fmt.Errorf("%s is sealed to the key %s, which is not on this keyring; add that key, or apply the Secret again", key, s.Key)
	}
	var c content
	plain, err := k.pairs[slices.Index(k.ids, s.Key)].Open(s.Box, s.Sender)
	if err != nil || json.Unmarshal(plain, &c) != nil || c.Secret != key.Path() {
		return nil, fmt.Errorf("%s is damaged, or was sealed under another name; apply it again", key)
	}
	return c.Values, nil
}

// Reseal returns a Secret sealed to another key.
func (k *Keyring) Reseal(to string, key api.Key, s Sealed) (Sealed, error) {
	values, err := k.Open(key, s)
	if err != nil {
		return s, err
	}
	again, err := Seal(to, key, values)
	again.Version = s.Version
	return again, err
}

// Subject returns keelson.secret.CLUSTER.NAMESPACE.NAME.
func Subject(key api.Key) string {
	return bus.SecretPrefix + key.Cluster + "." + key.Namespace + "." + bus.Token(key.Name)
}

// Msg returns the message that publishes a sealed Secret.
func (s Sealed) Msg(key api.Key) *nats.Msg {
	data, _ := json.Marshal(s) // Strings and bytes cannot fail.
	return bus.NewMsg(Subject(key), data)
}

// Tombstone returns the message that deletes a Secret, once nothing refers to it.
func Tombstone(key api.Key) *nats.Msg { return bus.NewMsg(Subject(key)+deletedSuffix, nil) }

// Erasure returns the message that takes the place of a value or tombstone for good. Unlike a
// purge it tells every mirror at once.
func Erasure(subject string) *nats.Msg {
	msg := bus.NewMsg(subject, nil)
	msg.Header.Set(bus.OpHeader, erase)
	return bus.Expire(msg, ErasureLife)
}

// ErasureLife is how long an erasure stays in the stream.
const ErasureLife = 10 * time.Minute

const erase = "erase"

// Message is a message of the Secrets stream. Of a value and a tombstone, the later one counts.
type Message struct {
	Key       api.Key
	Tombstone bool
	// Seq is 0 if the value or tombstone is no longer there.
	Seq uint64
	// Sealed is empty unless the message is a sealed Secret.
	Sealed Sealed
}

// Parse reads a message of the Secrets stream. It fails only if the subject names no Secret.
func Parse(e bus.Entry) (m Message, err error) {
	rest := strings.TrimPrefix(e.Subject, bus.SecretPrefix)
	if strings.Count(rest, ".") == 3 {
		rest, m.Tombstone = strings.CutSuffix(rest, deletedSuffix)
	}
	if _, m.Key, err = bus.ParseSubject("keelson.any." + Kind + "." + rest); err != nil {
		return m, err
	}
	if e.Header.Get(bus.OpHeader) != erase {
		m.Seq = e.Seq
	}
	if json.Unmarshal(e.Data, &m.Sealed) != nil || !m.Sealed.wellFormed() {
		m.Sealed = Sealed{}
	}
	return m, nil
}
