package network

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
)

// pgTable is how a result goes into a table. Rows travel as JSON, which the server
// converts to whatever types the columns have.
type pgTable struct {
	encoder *format.Encoder // of the stored fields, under the table's names
	// Each statement takes an array of rows. Clear deletes the rows of their windows, and is
	// empty if the table does not hold the end of those.
	upsert, remove, clear string
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func postgresType(t batch.Type) string {
	switch t.Kind {
	case batch.Decimal:
		return fmt.Sprintf("numeric(18, %d)", t.Scale)
	case batch.Timestamp:
		return "timestamptz"
	case batch.Float:
		return "double precision"
	case batch.Null:
		return "text"
	case batch.JSON, batch.Row:
		return "jsonb"
	case batch.Array:
		if t.Elem.Kind == batch.Array || t.Elem.Kind == batch.Bytes || postgresType(*t.Elem) == "jsonb" {
			return "jsonb"
		}
		return postgresType(*t.Elem) + "[]"
	}
	return t.String()
}

// definition returns the columns and the key of a table made for the result.
func (p *postgres) definition() string {
	var columns, key []string
	for _, f := range p.stored() {
		columns = append(columns, quoteName(f.Name)+" "+postgresType(f.Type))
	}
	for _, i := range p.key {
		key = append(key, quoteName(p.Fields[i].Name))
	}
	constraint, version := "UNIQUE NULLS NOT DISTINCT", 0 // so that the group of NULLs has its row
	if _, _ = fmt.Sscanf(p.conn.ParameterStatus("server_version"), "%d", &version); version < 15 {
		constraint = "PRIMARY KEY"
	}
	if len(key) > 0 {
		columns = append(columns, fmt.Sprintf("%s (%s)", constraint, strings.Join(key, ", ")))
	}
	return strings.Join(columns, ", ")
}

// columnsQuery lists a table's columns, and which are in its primary key, or else in its oldest unique index.
const columnsQuery = `SELECT attrelid::regclass, attname, attnum = ANY (coalesce((
	SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index WHERE indrelid = attrelid AND indisunique AND indpred IS NULL AND indexprs IS NULL
	ORDER BY indisprimary DESC, indexrelid LIMIT 1), '{}'))
FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

func mismatch(format string, args ...any) error {
	return &connect.Refusal{Err: fmt.Errorf(format, args...), Final: true}
}

// describe finds or makes the table, and matches the result's columns to its own.
func (p *postgres) describe(ctx context.Context) error {
	if err := p.ensure(ctx, p.name, p.definition()); err != nil {
		return err
	}
	rows, err := p.query(ctx, columnsQuery, p.name)
	if err != nil {
		return err
	}
	var names, columns, key []string
	for _, row := range rows {
		names = append(names, string(row[1]))
	}
	fields, end := slices.Clone(p.stored()), ""
	for i, f := range fields {
		at := format.IndexName(names, f.Name)
		if at < 0 && p.Revision && i == len(fields)-1 {
			continue
		} else if at < 0 {
			return mismatch("the table %s has no column %s; its columns are %s", p.name, f.Name, strings.Join(names, ", "))
		}
		column, field := quoteName(names[at]), i+len(p.Fields)-len(fields)
		if fields[i].Name, columns = names[at], append(columns, column); f.Type.Kind == batch.Bytes {
			fields[i].Type = batch.Text.Type()
		}
		if slices.Contains(p.key, field) || len(p.key) == 0 && string(rows[at][2]) == "t" {
			key = append(key, column)
		}
		if field == p.WindowEnd() {
			end = column
		}
	}
	if p.Changes && len(key) == 0 {
		return mismatch("rows of this view change, so the table %s needs a key; name its columns, as in key => '%s'", p.name, fields[0].Name)
	}
	p.table = newPGTable(string(rows[0][0]), columns, key, end, p.Changes)
	p.table.encoder = jsonEncoder(connect.Outflow{Fields: fields, Zone: p.Zone})
	if err := p.exec(ctx, p.table.upsert, "[]"); err != nil && len(key) > 0 {
		return fmt.Errorf("rows cannot be put into %s by the key (%s): %w", p.name, strings.Join(key, ", "), err)
	} else if err != nil {
		return err
	}
	return nil
}

// newPGTable takes quoted names. end is the column of the window's end, or "".
func newPGTable(table string, columns, key []string, end string, changes bool) (t pgTable) {
	each := func(names []string, form, separator string) string {
		parts := make([]string, len(names))
		for i, name := range names {
			parts[i] = strings.ReplaceAll(form, "#", name)
		}
		return strings.Join(parts, separator)
	}
	rows := fmt.Sprintf("json_array_elements($1::json) WITH ORDINALITY e(value, place), json_populate_record(NULL::%s, e.value) r", table)
	insert, values := fmt.Sprintf("INSERT INTO %s AS t (%s)", table, each(columns, "#", ", ")), each(columns, "r.#", ", ")
	if end != "" {
		t.clear = fmt.Sprintf("DELETE FROM %s t USING %s WHERE t.%s = r.%[3]s", table, rows, end)
	}
	if len(key) == 0 {
		t.upsert = fmt.Sprintf("%s SELECT %s FROM %s", insert, values, rows)
		return t
	}
	keys := each(key, "r.#", ", ")
	t.upsert = fmt.Sprintf("%s SELECT DISTINCT ON (%s) %s FROM %s ORDER BY %[2]s, e.place DESC ON CONFLICT (%[5]s) DO UPDATE SET %s",
		insert, keys, values, rows, each(key, "#", ", "), each(columns, "# = excluded.#", ", "))
	if end != "" && !changes { // the revision of an old window must not replace a newer one
		t.upsert += fmt.Sprintf(" WHERE (excluded.%s >= t.%[1]s) IS NOT FALSE", end)
	}
	// Only = can use the index, so keys with a NULL are sought apart.
	t.remove = fmt.Sprintf("WITH r AS (SELECT r.* FROM %s), plain AS (DELETE FROM %s t USING r WHERE %s) DELETE FROM %[2]s t USING r WHERE (%[4]s) AND (%s) AND %s",
		rows, table, each(key, "t.# = r.#", " AND "), each(key, "r.# IS NULL", " OR "), each(key, "t.# IS NULL", " OR "), each(key, "t.# IS NOT DISTINCT FROM r.#", " AND "))
	return t
}

// lines returns each row as a JSON object.
func (p *postgres) lines(rows *batch.Batch) [][]byte {
	stored := batch.Batch{Len: rows.Len, Cols: slices.Clone(rows.Cols[len(p.Fields)-len(p.stored()):])}
	for i, v := range stored.Cols {
		if v.Type.Kind != batch.Bytes {
			continue
		}
		stored.Cols[i] = batch.NewVector(batch.Text.Type())
		for row := range rows.Len {
			if stored.Cols[i].AppendValue(`\x` + hex.EncodeToString(v.Text(row))); v.IsNull(row) {
				stored.Cols[i].SetNull(row)
			}
		}
	}
	return slices.Collect(bytes.Lines(p.table.encoder.Append(nil, &stored)))
}

// send runs a statement on some rows, a bounded number at a time.
func (p *postgres) send(ctx context.Context, statement string, lines [][]byte) error {
	for some := range slices.Chunk(lines, 10_000) {
		if err := p.exec(ctx, statement, "["+string(bytes.Join(some, []byte(",")))+"]"); err != nil {
			return err
		}
	}
	return nil
}

func (p *postgres) apply(ctx context.Context, parts []connect.Part) error {
	if p.Changes {
		return p.applyChanges(ctx, parts)
	}
	var lines [][]byte
	for _, part := range parts {
		if part.Old && p.table.clear == "" {
			continue // nothing tells its rows from the newer ones
		}
		if part.Revision > 0 && p.table.clear != "" {
			window := make([]any, len(p.Fields))
			window[p.WindowEnd()] = part.Clock
			if err := p.send(ctx, p.table.upsert, lines); err != nil {
				return err
			}
			if err := p.send(ctx, p.table.clear, p.lines(batch.Of(batch.Types(p.Fields), [][]any{window}))); err != nil {
				return err
			}
			lines = nil
		}
		for _, rows := range part.Rows {
			lines = append(lines, p.lines(rows)...)
		}
	}
	return p.send(ctx, p.table.upsert, lines)
}

// applyChanges sums the changes first, so a row that is replaced is deleted before its successor comes.
func (p *postgres) applyChanges(ctx context.Context, parts []connect.Part) error {
	var all, removed, added [][]byte
	net := map[string]int64{}
	for _, part := range parts {
		for _, rows := range part.Rows {
			for i, line := range p.lines(rows) {
				all = append(all, line)
				net[string(line)] += rows.Cols[0].Ints[i]
			}
		}
	}
	for _, line := range all {
		if n := net[string(line)]; n < 0 {
			removed = append(removed, line)
		} else if n > 0 {
			added = append(added, line)
		}
	}
	if err := p.send(ctx, p.table.remove, removed); err != nil {
		return err
	}
	return p.send(ctx, p.table.upsert, added)
}
