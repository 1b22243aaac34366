package db

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
)

// The rows that are set aside are a stream like any other, and the first object.
func rejectsDefinition(id int64) definition {
	text := batch.Text.Type()
	return definition{ID: id, Log: id,
		SQL: "CREATE STREAM riffle_rejects (time TIMESTAMP, object TEXT, reason TEXT, record TEXT, bytes BYTEA) WITH (retain => '7 days')",
		Fields: []batch.Field{{Name: "time", Type: batch.Timestamp.Type()}, {Name: "object", Type: text}, {Name: "reason", Type: text},
			{Name: "record", Type: text}, {Name: "bytes", Type: batch.Bytes.Type()}}}
}

// setAside durably keeps the records that an object could not use. One that is not
// UTF-8 is kept as bytes too.
func (d *DB) setAside(object string, rejects []connect.Reject) error {
	var records []record
	var scratch batch.Encoder
	for part := range slices.Chunk(rejects, batch.Size) {
		rows := make([][]any, len(part))
		for i, r := range part {
			whole := strings.TrimSuffix(string(r.Record), "\n")
			rows[i] = []any{wall(), object, strings.ToValidUTF8(r.Reason.Error(), "\ufffd"), strings.ToValidUTF8(whole, "\ufffd"), nil}
			if rows[i][3] != whole {
				rows[i][4] = whole
			}
		}
		records = append(records, batchRecord(rowsKind, batch.Of(batch.Types(d.rejects.Fields), rows), &scratch))
	}
	return d.rejects.write(records)
}

// SetAside keeps in riffle_rejects the rows that a global query could not use.
func (d *DB) SetAside(name string, rejects []connect.Reject) error {
	err := d.setAside(name, rejects)
	if s := d.streamNamed(name); s != nil && err == nil {
		s.rejected.Add(int64(len(rejects)))
	}
	return err
}
