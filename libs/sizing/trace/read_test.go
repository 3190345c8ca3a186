package trace

import (
	"bytes"
	"compress/gzip"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	header = "series,timestamp,cpu_cores,memory_bytes\n"
	clean  = header + "a,3600,0.5,1000\na,3900,1,2000\nb,3600,2,3000\n"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(clean))
	w.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, err := Read("clean", strings.NewReader(clean))
	if err != nil || len(want) != 2 || want[0].Samples[1] != (Sample{3900, [2]float64{1, 2000}}) {
		t.Fatal(want, err)
	}
	for name, text := range map[string]string{
		"gzip": zipped.String(), "UTF-16": wide, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"semicolons": strings.ReplaceAll(clean, ",", ";"), "tabs": strings.ReplaceAll(clean, ",", "\t"),
		"spaces": strings.ReplaceAll(clean, ",", " , "), "blank rows": "\n" + clean + ",,,\n\n",
		"shuffled": "Memory_Bytes,note,CPU_cores,timestamp,series\n3e3,,2,3600,b\n2000,x,1,1970-01-01T02:05:00+01:00,\"a\"\n1000,,.5,3600.0,a",
	} {
		if got, err := Read(name, strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	if _, err := Read("cut", bytes.NewReader(zipped.Bytes()[:zipped.Len()-5])); err == nil {
		t.Error("a gzip file that was cut short was read")
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "no column series",
		header:                                 "has no samples",
		"series,timestamp,cpu,memory_bytes\n":  "no column cpu_cores",
		header + "a,1700000000000,1,1":         "t:2: timestamp is \"1700000000000\"; it must be Unix time in seconds",
		header + "a,2027-01-02 10:00:00,1,1":   "with a zone",
		header + "a,1,0,5,1":                   "has 5 cells",
		header + "a,1,-1,1":                    "cpu_cores is \"-1\"",
		header + "a,1,1,NaN":                   "memory_bytes is \"NaN\"",
		header + ",1,1,1":                      "series must be",
		header + "a,1,1,1\na,1700000000,1,1\n": "more than five years",
	} {
		if _, err := Read("t", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
