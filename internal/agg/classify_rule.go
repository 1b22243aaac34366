package agg

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/learn"
	"github.com/riffledb/riffle/internal/sql"
)

// ruleWriter spells the rules of explain_class.
type ruleWriter struct {
	text  []byte
	parts []string
	// bounds holds the texts of conditions on numbers, which are the same in any model of one call.
	bounds map[learn.Condition]string
}

const mostBounds = 1024

// spell returns the rule for one row as "IF condition THEN class", both in SQL. It is valid until the next call.
func (w *ruleWriter) spell(m classifier, s *learn.Sheet, arg *batch.Vector, row int) []byte {
	w.text, w.parts = append(w.text[:0], "IF "...), w.parts[:0]
	for _, c := range s.Rule {
		part := w.condition(m, c, arg, row)
		if slices.Contains(w.parts, part) {
			continue
		}
		if len(w.parts) > 0 {
			w.text = append(w.text, " AND "...)
		}
		w.text, w.parts = append(w.text, part...), append(w.parts, part)
	}
	if len(w.parts) == 0 {
		w.text = append(w.text, "true"...)
	}
	w.text = append(append(w.text, " THEN "...), asLiteral(m.Labels(), int(s.Classes[0]))...)
	return w.text
}

func (w *ruleWriter) condition(m classifier, c learn.Condition, arg *batch.Vector, row int) string {
	which, signs := m.numbers, [2]string{" > ", " <= "}
	if c.Code != 0 {
		which, signs = m.categories, [2]string{" <> ", " = "}
	}
	feature := which[c.Feature]
	name := func() string { return sql.QuoteName(m.fields[feature].Name) }
	sign, column := signs[bit(c.Passed)], m.column(arg, feature)
	switch {
	case column.IsNull(row):
		return name() + " IS NULL"
	case c.Code != 0:
		return name() + sign + asLiteral(m.Values(c.Feature), int(c.Code))
	case column.Type.Kind == batch.Float && !learn.Usable(column.Floats[row]):
		return name() + " = '" + asLiteral(column, row) + "'"
	}
	text, known := w.bounds[c]
	if !known {
		if w.bounds == nil || len(w.bounds) == mostBounds {
			w.bounds = map[learn.Condition]string{}
		}
		text = name() + sign + thresholdAs(column.Type, c.Threshold)
		w.bounds[c] = text
	}
	return text
}

func thresholdAs(t batch.Type, x float64) string {
	if t.Kind != batch.Float {
		return asLiteral(batch.VectorOf(t, int64(math.Floor(x))), 0)
	}
	return strings.TrimSuffix(asLiteral(batch.VectorOf(t, x+0), 0), ".0") // -0 and 0 are one key of bounds
}

// asLiteral returns a value as it is written in SQL.
func asLiteral(v *batch.Vector, i int) string {
	text := string(format.AppendText(nil, v, i, time.UTC))
	if v.Type.Kind.Numeric() || v.Type.Kind == batch.Bool {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
