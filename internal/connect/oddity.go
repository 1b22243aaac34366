package connect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

func (s *fileSource) WhyText(column int) (why string) {
	var narrowed *format.Schema
	schema, columns := s.current(), []int{column}
	empty := true
	_ = s.trial(schema).search(columns, func(r *reader) bool { // the query's own scan reports errors
		values := r.decoded.Batch.Cols[0]
		for row := range r.decoded.Batch.Len {
			empty = empty && values.IsNull(row)
		}
		narrowed = schema.Narrowed(column, values)
		return !empty
	})
	if name := schema.Fields()[column].Name; empty && s.pipe != nil && !schema.Declared() {
		return fmt.Sprintf("%s is TEXT because it had no value in the first records; give its type, as in %s",
			sql.QuoteName(name), s.readWith(format.TypesOption(name, batch.Float.Type())))
	}
	if narrowed == nil {
		return ""
	}
	field := narrowed.Fields()[column]
	_ = s.trial(narrowed).search(columns, func(r *reader) bool {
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
		t.pipe = &pipe{more: supplyFrom(bytes.NewReader(s.pipe.sample)), stop: func() {}, chunk: chunkSize}
	}
	return t
}

// readWith spells a read of the source with some options.
func (s *fileSource) readWith(options string) string {
	return fmt.Sprintf("read('%s', %s)", strings.ReplaceAll(s.name, "'", "''"), options)
}
