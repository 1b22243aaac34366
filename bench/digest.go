package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// A digest stands for a result, whatever its row order and its spelling of numbers and timestamps.
type digest struct {
	rows int64
	sum  uint64 // of the rows' hashes
}

// digestCSV reads CSV with a header, which it leaves out.
func digestCSV(r io.Reader) (digest, error) { return spelling(appendNormal).digest(r) }

// A spelling appends the one form of a field that stands for all those of its value.
type spelling func(to []byte, field string) []byte

func (spell spelling) digest(r io.Reader) (digest, error) {
	records := csv.NewReader(r)
	records.ReuseRecord = true
	var d digest
	var row []byte
	for header := true; ; header = false {
		fields, err := records.Read()
		if errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return d, err
		} else if header {
			continue
		}
		row = row[:0]
		for _, field := range fields {
			row = append(spell(row, field), 0)
		}
		d.rows++
		d.sum += xxh3.Hash(row)
	}
}

// appendNormal appends one spelling for all those of a value. Whole numbers are kept exactly. Fractions are rounded to 40
// bits, about 12 figures, since their last digits depend on the order of the arithmetic.
func appendNormal(to []byte, field string) []byte {
	if field == "" || field[0] != '-' && (field[0] < '0' || field[0] > '9') {
		return append(to, field...)
	}
	if len(field) >= len(time.DateTime) && field[13] == ':' {
		stamp := field[:10] + " " + strings.TrimSuffix(field[11:], "Z")
		if t, err := time.Parse(time.DateTime, stamp); err == nil {
			return t.AppendFormat(to, time.RFC3339Nano)
		}
	}
	if strings.ContainsAny(field, ".eE") {
		if x, err := strconv.ParseFloat(field, 64); err == nil {
			if x != math.Trunc(x) {
				const dropped = 1 << 13
				x = math.Float64frombits((math.Float64bits(x) + dropped/2) &^ (dropped - 1))
			}
			return strconv.AppendFloat(to, x, 'f', -1, 64)
		}
	}
	return append(to, field...)
}

// appendRough is appendNormal that keeps 6 figures of a fraction, since two libraries of maths differ in the last few, and
// that reads an array with or without quotes round its elements.
func appendRough(to []byte, field string) []byte {
	if strings.HasPrefix(field, "[") {
		for element := range strings.FieldsFuncSeq(field, func(r rune) bool { return strings.ContainsRune(`[],"' `, r) }) {
			to = append(appendRough(to, element), ' ')
		}
		return to
	}
	if field != "" && field[0] <= '9' && strings.ContainsAny(field, ".e") {
		if x, err := strconv.ParseFloat(field, 64); err == nil {
			x = math.Float64frombits((math.Float64bits(x) + 0x9e37_79b9) &^ (1<<32 - 1)) // a cut that simple fractions are not near
			return strconv.AppendFloat(to, x, 'f', -1, 64)
		}
	}
	return appendNormal(to, field)
}

// agree runs two commands that print CSV, and returns the number of rows if they print the same ones.
// An empty result is an error too, as it would show nothing.
func agree(ours, theirs command) (int64, error) { return spelling(appendNormal).agree(ours, theirs) }

func (spell spelling) agree(ours, theirs command) (int64, error) {
	got, err := parse(ours, spell.digest)
	if err != nil {
		return 0, err
	}
	want, err := parse(theirs, spell.digest)
	switch {
	case err != nil:
		return 0, err
	case got != want:
		return 0, fmt.Errorf("the answers differ: %d rows against %d\n%s\n%s", got.rows, want.rows,
			strings.Join(ours.args, " "), strings.Join(theirs.args, " "))
	case got.rows == 0:
		return 0, errors.New("both answers are empty; use a larger -scale")
	}
	return got.rows, nil
}
