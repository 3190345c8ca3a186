package backup

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAWholeFileOfAKnownFormatIsRead(t *testing.T) {
	zip := func(text string) []byte {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		_, _ = w.Write([]byte(text))
		w.Close()
		return b.Bytes()
	}
	const body = `{"keelsonBackup":1}{"stream":"KEELSON_FACTS","subject":"a"}`
	whole := zip(body + `{"end":{"Facts":1}}`)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-6]++
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"whole":          {whole, ""},
		"without an end": {zip(body), "cut short"},
		"cut":            {whole[:len(whole)-3], "cut short"},
		"wrong checksum": {flipped, "damaged"},
		"newer":          {zip(`{"keelsonBackup":2}`), "use a newer Keelson"},
		"other JSON":     {zip(`{}`), "not a Keelson backup"},
	} {
		path := filepath.Join(t.TempDir(), "backup")
		if err := os.WriteFile(path, c.data, 0o600); err != nil {
			t.Fatal(err)
		}
		_, summary, err := read(path, func(line) error { return nil })
		if c.want == "" && (err != nil || summary.Facts != 1) || c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s gave %+v, %v", name, summary, err)
		}
	}
}
