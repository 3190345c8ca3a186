// Package backup copies an installation to a file and back.
//
// The file is gzipped JSON, one value on each line: a head, the messages of each stream in their
// order, and an end. It holds messages and not the server's files, so it restores onto any number
// of servers, and under running services.
package backup

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"keelson.dev/keelson/libs/bus"
)

// Options are those of Take and Restore.
type Options struct {
	Path string
	// SealKeys is the path of this machine's keyring, which need not exist.
	SealKeys   string
	Passphrase string
}

// Summary is what a backup holds.
type Summary struct {
	Objects, Facts, Secrets int
	// Note is for the person who asked.
	Note string
}

type head struct {
	Format       int              `json:"keelsonBackup"`
	Time         time.Time        `json:"time"`
	Installation bus.Installation `json:"installation"`
	// Keys is the keyring, encrypted with age under the passphrase.
	Keys []byte `json:"keys,omitempty"`
}

// line is a message, or the end of the file.
type line struct {
	Stream  bus.Stream  `json:"stream,omitempty"`
	Subject string      `json:"subject,omitempty"`
	Seq     uint64      `json:"seq,omitempty"`
	Time    time.Time   `json:"time,omitzero"`
	Header  nats.Header `json:"header,omitempty"`
	Data    []byte      `json:"data,omitempty"`
	End     *Summary    `json:"end,omitempty"`
}

func (l line) entry() bus.Entry {
	return bus.Entry{Subject: l.Subject, Seq: l.Seq, Time: l.Time, Header: l.Header, Data: l.Data}
}

// read hands over each message of a backup. It fails unless the file is whole.
func read(path string, each func(line) error) (h head, s Summary, err error) {
	f, err := os.Open(path)
	if err != nil {
		return h, s, err
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(bufio.NewReader(f))
	if err != nil {
		return h, s, fmt.Errorf("%s is not a Keelson backup", path)
	}
	dec := json.NewDecoder(unzipped)
	if dec.Decode(&h) != nil || h.Format == 0 {
		return h, s, fmt.Errorf("%s is not a Keelson backup", path)
	}
	if err := bus.CheckFormat(path, strconv.Itoa(h.Format)); err != nil {
		return h, s, err
	}
	for {
		var l line
		err := dec.Decode(&l)
		if err == nil && l.End != nil {
			// Reading to the very end is what checks the checksum.
			if err = dec.Decode(&l); errors.Is(err, io.EOF) {
				return h, *l.End, nil
			}
			err = errors.Join(err, errors.New("it does not end where it should"))
		}
		if err != nil {
			return h, s, fmt.Errorf("%s is damaged or cut short: %w", path, err)
		}
		if err := each(l); err != nil {
			return h, s, err
		}
	}
}
