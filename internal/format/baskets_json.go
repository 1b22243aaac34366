package format

import (
	"bytes"
	"errors"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
)

// startsArrays reports whether the first line is a JSON array of items.
func startsArrays(text []byte) bool {
	line, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	items := 0
	return eachItem(new(jx.Decoder), line, func([]byte) { items++ }) == nil && items > 0
}

var errNotItems = errors.New("expected a JSON array of strings or numbers on each line")

// eachItem gives the text of each element of a JSON array, but for nulls.
func eachItem(d *jx.Decoder, line []byte, yield func(text []byte)) error {
	d.ResetBytes(line)
	err := d.Arr(func(d *jx.Decoder) (err error) {
		var text []byte
		switch d.Next() {
		case jx.Null:
			return d.Null()
		case jx.Object, jx.Array:
			return errNotItems
		case jx.String:
			text, err = d.StrBytes()
		default:
			text, err = d.Raw()
			text = bytes.TrimSpace(text)
		}
		yield(text)
		return err
	})
	if err != nil || !jx.Valid(line) {
		return errNotItems
	}
	return nil
}

// splitArrays reads a JSON array a line, and copies its items past the chunk.
func (s *basketScanner) splitArrays() {
	s.items, s.ends, s.ascii = s.items[:0], append(s.ends[:0], basketEnd{}), false
	var json jx.Decoder
	add := func(text []byte) {
		s.items = append(s.items, batch.SpanOf(len(s.data), len(text)))
		s.data = append(batch.Reserve(s.data, len(text)+Slack), text...)
	}
	for at := 0; at < s.used; s.rows, s.lines = s.rows+1, s.lines+1 {
		line := s.lineAt(at)
		if at = line.End(); !isBlank(s.data, int32(line.Off()), int32(at-1)) {
			if err := eachItem(&json, s.bytes(line), add); err != nil {
				s.broken(line, err.Error())
			}
		}
		s.ends = append(s.ends, basketEnd{int32(len(s.items)), int32(at)})
	}
}
