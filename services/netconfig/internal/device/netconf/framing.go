package netconf

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"keelson.dev/keelson/services/netconfig/internal/device"
)

const endOfMessage = "]]>]]>"

var errTooLarge = fmt.Errorf("the device's reply is larger than %d MiB", device.MaxReplyBytes>>20)

// frame wraps a message as RFC 6242 says: in one chunk for NETCONF 1.1, or else before a marker.
func frame(message string, chunked bool) []byte {
	if chunked {
		return fmt.Appendf(nil, "\n#%d\n%s\n##\n", len(message), message)
	}
	return []byte(message + endOfMessage)
}

func readMarked(in *bufio.Reader) (message []byte, err error) {
	for !bytes.HasSuffix(message, []byte(endOfMessage)) {
		part, err := in.ReadSlice('>')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if message = append(message, part...); len(message) > device.MaxReplyBytes {
			return nil, errTooLarge
		}
	}
	return message[:len(message)-len(endOfMessage)], nil
}

func readChunked(in *bufio.Reader) ([]byte, error) {
	var message bytes.Buffer
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return nil, err
		}
		header := string(bytes.TrimSpace(line))
		if header == "" {
			continue
		} else if header == "##" {
			return message.Bytes(), nil
		}
		size, err := strconv.ParseUint(header[1:], 10, 32)
		if err != nil || header[0] != '#' {
			return nil, errors.New("the device's reply is not in NETCONF 1.1 chunks")
		} else if uint64(message.Len())+size > device.MaxReplyBytes {
			return nil, errTooLarge
		}
		if _, err := io.CopyN(&message, in, int64(size)); err != nil {
			return nil, err
		}
	}
}
