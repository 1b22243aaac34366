package connect

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// framing turns messages into the lines that a decoder takes, so that no record reaches
// into the next message.
type framing struct {
	options *fileOptions
	schema  *format.Schema
	layout  *format.Layout // nil until a message shows it
	json    bool
	header  []byte          // which any message may repeat
	probe   *format.Decoder // of no column
	proven  bool            // the layout has fitted a record, and so is final
	unknown error           // why there is no layout
}

// look finds the layout of some messages, if it can, and returns their records.
func (f *framing) look(schema *format.Schema, messages [][]byte) []byte {
	votes := 0
	for _, m := range messages {
		if m = bytes.TrimLeft(m, "\ufeff[ \t\r\n"); bytes.HasPrefix(m, []byte("{")) {
			votes++
		} else if len(m) > 0 {
			votes--
		}
	}
	f.json = f.options.Format == format.JSONL || f.options.Format == format.JSON || f.options.Format == "" && f.options.Delimiter == 0 && votes >= 0
	f.layout, f.header, f.probe, f.unknown = nil, nil, nil, nil
	text, name := f.frameAll(messages), ""
	if f.json {
		name = ".jsonl"
	}
	if f.layout, f.unknown = schema.Sniff(name, text, false); f.unknown != nil || f.layout == nil {
		f.layout = nil
		return nil
	}
	f.json, f.header = f.layout.Format == format.JSONL, bytes.Clone(text[:f.layout.Start])
	if f.layout.Format == format.CSV || f.layout.Format == format.TSV {
		f.probe = f.schema.NewDecoder(f.layout, nil, false)
	}
	return f.frameAll(messages)
}

func (f *framing) frameAll(messages [][]byte) (text []byte) {
	for _, m := range messages {
		text, _ = f.frame(text, m) // a bad one is set aside when it is scanned
	}
	return text
}

// infer learns the layout and the columns, or leaves the layout nil if it needs more messages.
func (f *framing) infer(messages [][]byte) error {
	records := f.look(f.schema, messages)
	if f.layout == nil {
		return f.unknown
	}
	learned := f.schema.Learn(f.layout, records)
	if f.layout.Empty || len(learned.Fields()) == 0 {
		f.layout = nil
		return nil
	}
	for _, typed := range f.options.Types {
		if f.layout.Keyed() {
			learned = learned.With(typed.Name)
		} else if format.IndexField(learned.Fields(), typed.Name) < 0 {
			return noSuchColumn(typed.Name, learned.Fields())
		}
	}
	f.schema, f.proven = learned.Freeze(), true
	return nil
}

// sniff finds the layout for declared columns. Until a record fits them it is found
// afresh each time, so that a stray first message does not decide it.
func (f *framing) sniff(messages [][]byte) {
	records := f.look(f.schema, messages)
	cells := strings.FieldsFunc(string(f.header), func(r rune) bool { return strings.ContainsRune(",;|\t\"\n", r) || r == rune(f.options.Delimiter) })
	names := func(c batch.Field) bool {
		return slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), c.Name) })
	}
	if len(f.header) > 0 && f.options.Header == nil && !slices.ContainsFunc(f.schema.Fields(), names) {
		headless := f.options.Reading // a line that does not fit is bad, and not a header for all that
		headless.Header = new(false)
		records = f.look(format.NewSchema(headless), messages)
	}
	if f.layout != nil {
		all := make([]int, len(f.schema.Fields()))
		for i := range all {
			all[i] = i
		}
		f.proven = len(f.header) > 0 || f.schema.NewDecoder(f.layout, all, false).Decode(records, true).Batch.Len > 0
	}
}

// frame appends the records of a message to text, or nothing if it fails.
func (f *framing) frame(text, message []byte) (_ []byte, err error) {
	if f.options.encoding != nil {
		if message, err = f.options.encoding.NewDecoder().Bytes(message); err != nil {
			return text, err
		}
	}
	switch message = bytes.TrimPrefix(message, []byte("\ufeff")); {
	case len(message) == 0:
		return text, nil
	case len(message) > format.MaxRecord:
		return text, errors.New("the message is longer than 16 MiB")
	case f.unknown != nil:
		return text, f.unknown
	case f.json:
		return frameJSON(text, bytes.TrimSpace(message)), nil
	}
	start := len(text)
	text = endLine(append(text, message...))
	for line := range bytes.Lines(f.header) { // with any title above it, which may come line by line
		if bytes.HasPrefix(text[start:], line) {
			text = slices.Delete(text, start, start+len(line))
		}
	}
	if f.probe != nil && bytes.IndexByte(message, '"') >= 0 && f.probe.Decode(text[start:], false).Used < len(text)-start {
		return text[:start], errors.New("a quote is left open")
	}
	return text, nil
}

// frameJSON puts a value that spans lines on one, and each element of an array on its own.
// Anything else is taken to be JSON Lines already.
func frameJSON(text, message []byte) []byte {
	isArray := bytes.HasPrefix(message, []byte("["))
	if !isArray && bytes.IndexByte(message, '\n') < 0 || !jx.Valid(message) {
		return append(append(text, message...), '\n')
	}
	addLine := func(d *jx.Decoder) error {
		value, err := d.Raw()
		text = append(append(text, bytes.ReplaceAll(value, []byte("\n"), []byte(" "))...), '\n')
		return err
	}
	if d := jx.DecodeBytes(message); isArray {
		_ = d.Arr(addLine) // it is valid
	} else {
		_ = addLine(d)
	}
	return text
}
