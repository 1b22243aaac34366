package connect

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

func (s *fileSource) WhyText(column int) (why string) {
	var narrowed *format.Schema
	schema, columns := s.current(), []int{column}
	_ = s.trial(schema).search(columns, true, func(r *reader) bool { // the query's own scan reports errors
		narrowed = schema.Narrowed(column, r.decoded.Batch.Cols[0])
		return r.decoded.Batch.Len > 0
	})
	if narrowed == nil {
		return ""
	}
	field := narrowed.Fields()[column]
	_ = s.trial(narrowed).search(columns, true, func(r *reader) bool {
		at := slices.IndexFunc(r.decoded.Faults, func(f format.Fault) bool { return f.Misfit })
		if at < 0 {
			return false
		}
		f, name := r.decoded.Faults[at], sql.QuoteName(field.Name)
		why = fmt.Sprintf("%s is TEXT because of %s in %s, line %d; TRY_CAST(%s AS %s) gives NULL where a value does not convert, "+
			"and %s sets such records aside", name, f.Value, r.part.name, r.part.line-r.decoded.Lines+f.Line+1, name, field.Type,
			s.readWith(format.TypesOption(field.Name, field.Type)+", on_error => 'skip'"))
		return true
	})
	return why
}

// trial returns the source with another schema, which does not widen. Of a pipe,
// it reads only what the columns were inferred from.
func (s *fileSource) trial(schema *format.Schema) *fileSource {
	t := &fileSource{name: s.name, options: s.options, inputs: s.inputs, fixed: true, schema: schema}
	if s.pipe != nil {
		t.pipe = &pipe{pump: startPump(func() (io.Reader, error) { return bytes.NewReader(s.pipe.sample), nil })}
	}
	return t
}

// readWith spells a read of the source with some options.
func (s *fileSource) readWith(options string) string {
	return fmt.Sprintf("read('%s', %s)", strings.ReplaceAll(s.name, "'", "''"), options)
}
