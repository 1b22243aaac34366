package connect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// parseColumns parses a list such as: id BIGINT, "unit price" DECIMAL(18, 2).
func parseColumns(list string) ([]batch.Field, error) {
	var fields []batch.Field
	start, depth, quoted := 0, 0, false
	for i, c := range list + "," {
		switch {
		case i == len(list) || c == ',' && depth == 0 && !quoted:
			f, err := parseColumn(strings.TrimSpace(list[start:i]))
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(fields, func(g batch.Field) bool { return g.Name == f.Name }) {
				return nil, fmt.Errorf("%q is declared twice", f.Name)
			}
			fields, start = append(fields, f), i+1
		case c == '"':
			quoted = !quoted
		case c == '(' && !quoted:
			depth++
		case c == ')' && !quoted:
			depth--
		}
	}
	return fields, nil
}

func parseColumn(text string) (batch.Field, error) {
	end := strings.IndexAny(text, " \t\r\n")
	name := text[:max(end, 0)]
	if strings.HasPrefix(text, `"`) {
		end = strings.LastIndexByte(text, '"') + 1
		name = strings.ReplaceAll(text[1:max(end-1, 1)], `""`, `"`)
	}
	if name == "" || end == len(text) {
		return batch.Field{}, fmt.Errorf("expected a name and a type, as in 'id BIGINT, name TEXT', not %q", text)
	}
	f := batch.Field{Name: name}
	written, err := sql.ParseType(text[end:])
	if err == nil {
		f.Type, err = format.TypeNamed(written)
	}
	if err != nil {
		// Not wrapped: a place within the option is no place in the statement.
		return f, fmt.Errorf("the type of %s: %s", name, err.Error())
	}
	return f, nil
}

// ColumnsOption spells some fields as the option columns takes them.
func ColumnsOption(fields []batch.Field) string {
	columns := make([]string, len(fields))
	for i, f := range fields {
		columns[i] = sql.QuoteName(f.Name) + " " + f.Type.String()
	}
	return strings.Join(columns, ", ")
}
