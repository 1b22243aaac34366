package format

import (
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sql"
)

// Narrowed returns the schema in which column i, inferred to be TEXT, has instead
// the type of most of these values of it. It returns nil if most are plain text.
// Whole numbers give DOUBLE and dates TIMESTAMP, so that only odd values do not fit.
func (s *Schema) Narrowed(i int, values *batch.Vector) *Schema {
	if s.Declared() || s.columns[i].typed {
		return nil
	}
	wider := map[batch.Kind]batch.Kind{batch.Int: batch.Float, batch.Date: batch.Timestamp}
	j, total := judge{parsing: s.reading.Parsing}, 0
	seen, counts := map[batch.Kind]evidence{}, map[batch.Kind]int{}
	for row := range values.Len() {
		if values.IsNull(row) || isMissing(values.Text(row)) {
			continue
		}
		e := j.evidenceOf(values.Text(row))
		kind := e.either().kind
		if wide, ok := wider[kind]; ok && !e.either().big {
			kind, e = wide, e.join(plainly(shape{kind: wide}))
		}
		seen[kind] = seen[kind].join(e)
		counts[kind]++
		total++
	}
	delete(counts, batch.Text)
	t := s.clone()
	for kind, n := range counts {
		if 2*n > total || 2*n == total && len(counts) == 1 {
			t.columns[i].inferred, t.columns[i].seen = true, seen[kind]
			t.settle()
		}
	}
	if t.columns[i].Type.Kind == batch.Text {
		return nil
	}
	return t
}

// TypesOption spells the option that gives a column a type.
func TypesOption(name string, t batch.Type) string {
	return "types => '" + strings.ReplaceAll(sql.QuoteName(name), "'", "''") + " " + t.String() + "'"
}
