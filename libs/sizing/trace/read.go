// Package trace reads recorded usage, replays it through a recommender and scores the result.
package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"keelson.dev/keelson/libs/sizing"
)

// Columns are those of a trace, and of the requests that are made from it.
var Columns = []string{"series", "timestamp", "cpu_cores", "memory_bytes"}

// The limits of a trace. A replay costs by the hour, however few samples there are.
const (
	maxRows  = 50_000_000
	maxHours = 20_000_000
	maxSpan  = 5 * 366 * day
	lastTime = 1e10
)

// Sample is the usage at one Unix time. An amount that was not recorded is NaN.
type Sample struct {
	Time  int64
	Usage [len(sizing.Resources)]float64
}

// Series is one container's samples, oldest first. There is at least one.
type Series struct {
	Name    string
	Samples []Sample
}

// ReadFile reads a trace from a file.
func ReadFile(path string) ([]Series, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(path, f)
}

// Read reads a trace in CSV, which may be gzipped, and returns its series by name. Rows and
// columns may be in any order, and other columns are passed over. The name is for errors.
func Read(name string, r io.Reader) ([]Series, error) {
	rows, err := open(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	at, err := readHeader(rows)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	byName := map[string]*Series{}
	for n := 0; ; n++ {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return collect(name, byName)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case n == maxRows:
			return nil, fmt.Errorf("%s has more than %d rows; split it by series", name, maxRows)
		case !slices.ContainsFunc(row, func(cell string) bool { return strings.TrimSpace(cell) != "" }):
			continue
		}
		series, sample, err := parseRow(row, at)
		if err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
		if byName[series] == nil {
			byName[series] = &Series{Name: series}
		}
		byName[series].Samples = append(byName[series].Samples, sample)
	}
}

func open(r io.Reader) (*csv.Reader, error) {
	in := bufio.NewReader(r)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReader(unzipped)
	}
	in = bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	rows := csv.NewReader(in)
	rows.FieldsPerRecord, rows.ReuseRecord = -1, true
	head, _ := in.Peek(1024)
	head, _, _ = bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	if bytes.Contains(bytes.TrimSpace(head), []byte("\r")) {
		return nil, errors.New("its lines end in a bare carriage return; save it with LF or CRLF")
	}
	if i := bytes.IndexAny(head, ",;\t"); i >= 0 {
		rows.Comma = rune(head[i])
	}
	rows.TrimLeadingSpace = rows.Comma != '\t'
	return rows, nil
}

// layout is where each of the Columns is, and how many cells a row has.
type layout struct {
	cell  [4]int
	width int
}

func readHeader(rows *csv.Reader) (at layout, err error) {
	header, err := rows.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return at, err
	}
	for i := range header {
		header[i] = strings.ToLower(strings.TrimSpace(header[i]))
	}
	for i, column := range Columns {
		if at.cell[i] = slices.Index(header, column); at.cell[i] < 0 {
			return at, fmt.Errorf("the first line has no column %s; it must name %s", column, strings.Join(Columns, ","))
		} else if slices.Contains(header[at.cell[i]+1:], column) {
			return at, fmt.Errorf("the column %s is there twice", column)
		}
	}
	at.width = len(header)
	return at, nil
}

func parseRow(row []string, at layout) (series string, s Sample, err error) {
	if len(row) < at.width || strings.TrimSpace(strings.Join(row[at.width:], "")) != "" {
		return "", s, fmt.Errorf("the row has %d cells, and the first line has %d", len(row), at.width)
	}
	cell := func(i int) string { return strings.TrimSpace(row[at.cell[i]]) }
	if series = cell(0); series == "" || !utf8.ValidString(series) {
		return "", s, errors.New("series must be a name in UTF-8")
	}
	if s.Time, err = parseTime(cell(1)); err != nil {
		return "", s, err
	}
	for _, r := range sizing.Resources {
		text := cell(2 + int(r))
		if s.Usage[r] = math.NaN(); text == "" {
			continue
		}
		if s.Usage[r], err = strconv.ParseFloat(text, 64); err != nil || !r.Plausible(s.Usage[r]) {
			return "", s, fmt.Errorf("%s is %.40q; it must be a number from 0 to %.0f with a point for decimals, or empty", Columns[2+r], text, r.Limit())
		}
	}
	return series, s, nil
}

func parseTime(text string) (int64, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		var t time.Time
		t, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
		seconds = float64(t.Unix())
	}
	if err != nil || !(seconds >= 0 && seconds < lastTime) {
		return 0, fmt.Errorf("timestamp is %.40q; it must be Unix time in seconds, not milliseconds, or a time with a zone such as 2027-01-02T15:04:05Z", text)
	}
	return int64(seconds), nil
}

func collect(name string, byName map[string]*Series) (all []Series, err error) {
	hours := 0
	for _, key := range slices.Sorted(maps.Keys(byName)) {
		s := byName[key]
		slices.SortStableFunc(s.Samples, func(a, b Sample) int { return cmp.Compare(a.Time, b.Time) })
		if s.Samples[len(s.Samples)-1].Time-s.Samples[0].Time > maxSpan {
			return nil, fmt.Errorf("%s: the series %.100q spans more than five years; check its timestamps", name, key)
		}
		if hours += s.Hours(); hours > maxHours {
			return nil, fmt.Errorf("%s: the series span more than %d hours together; split the file by series", name, maxHours)
		}
		all = append(all, *s)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no samples", name)
	}
	return all, nil
}
