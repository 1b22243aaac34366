package pgwire

import (
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/batch"
)

// The numbers of the types that are used by name.
const (
	textOID      = 25
	jsonOID      = 114
	unknownOID   = 705
	wallClockOID = 1114 // timestamp without time zone
	uuidOID      = 2950
)

// The start of 2000, from which the binary format counts.
const (
	epochDays   = 10957
	epochMicros = epochDays * batch.Day
)

// pgType is one of PostgreSQL's types, and the kind that holds its values.
type pgType struct {
	oid, array    uint32
	name, spelled string // in pg_type, and in SQL
	size          int16  // -1 if it varies
	kind          batch.Kind
}

// pgTypes lists the types that a client may send. The first of each kind is the one
// that it is sent.
func pgTypes() []pgType {
	return []pgType{
		{16, 1000, "bool", "boolean", 1, batch.Bool},
		{20, 1016, "int8", "bigint", 8, batch.Int},
		{701, 1022, "float8", "double precision", 8, batch.Float},
		{1700, 1231, "numeric", "numeric", -1, batch.Decimal},
		{textOID, 1009, "text", "text", -1, batch.Text},
		{17, 1001, "bytea", "bytea", -1, batch.Bytes},
		{1184, 1185, "timestamptz", "timestamp with time zone", 8, batch.Timestamp},
		{1082, 1182, "date", "date", 4, batch.Date},
		{1083, 1183, "time", "time without time zone", 8, batch.Time},
		{1186, 1187, "interval", "interval", 16, batch.Interval},
		{869, 1041, "inet", "inet", -1, batch.Inet},
		{jsonOID, 199, "json", "json", -1, batch.JSON},
		{21, 1005, "int2", "smallint", 2, batch.Int},
		{23, 1007, "int4", "integer", 4, batch.Int},
		{26, 1028, "oid", "oid", 4, batch.Int},
		{700, 1021, "float4", "real", 4, batch.Float},
		{19, 1003, "name", "name", 64, batch.Text},
		{1042, 1014, "bpchar", "character", -1, batch.Text},
		{1043, 1015, "varchar", "character varying", -1, batch.Text},
		{uuidOID, 2951, "uuid", "uuid", 16, batch.Text},
		{wallClockOID, 1115, "timestamp", "timestamp without time zone", 8, batch.Timestamp},
		{650, 651, "cidr", "cidr", -1, batch.Inet},
		{3802, 3807, "jsonb", "jsonb", -1, batch.JSON},
	}
}

// asJSON reports whether a type is sent as JSON. PostgreSQL's rows have no names on
// the wire, and its arrays of arrays must be rectangles.
func asJSON(t batch.Type) bool {
	return t.Kind == batch.Row || t.Kind == batch.Array && (t.Elem.Kind == batch.Array || t.Elem.Kind == batch.Row)
}

// sentAs returns the type in which values of t are sent, or in an array of which they are.
func sentAs(t batch.Type) (p pgType, array bool) {
	kind := t.Kind
	if asJSON(t) {
		kind = batch.JSON
	} else if array = kind == batch.Array; array {
		kind = t.Elem.Kind
	}
	if kind == batch.Null {
		kind = batch.Text
	}
	types := pgTypes()
	return types[slices.IndexFunc(types, func(p pgType) bool { return p.kind == kind })], array
}

func oidOf(t batch.Type) uint32 {
	p, array := sentAs(t)
	if array {
		return p.array
	}
	return p.oid
}

// modifier returns what PostgreSQL keeps beside a type's number: a numeric's digits.
func modifier(t batch.Type) int32 {
	if t.Kind != batch.Decimal {
		return -1
	}
	return (batch.MaxDigits<<16 | int32(t.Scale)) + 4
}

// typeOf returns the type that holds values of one of PostgreSQL's, or that of NULL.
func typeOf(oid uint32) batch.Type {
	for _, p := range pgTypes() {
		switch oid {
		case p.oid:
			return p.kind.Type()
		case p.array:
			return batch.ArrayOf(p.kind.Type())
		}
	}
	return batch.Null.Type()
}

// isOpen reports whether a client has left a parameter's type to the server.
func isOpen(oid uint32) bool { return oid == 0 || oid == unknownOID }

// formats says which values are binary: none, all as the only entry says, or each as its own does.
type formats []int16

func (f formats) binary(i int) bool {
	if len(f) == 1 {
		i = 0
	}
	return i < len(f) && f[i] == pgproto3.BinaryFormat
}

// keeping returns the formats in which columns must be sent to be what was promised. One
// whose type was not known was described as text, which is alike in both formats.
func (f formats) keeping(promised []batch.Field) formats {
	if promised == nil {
		return f
	}
	kept := make(formats, len(promised))
	for i, field := range promised {
		if f.binary(i) && field.Type.Kind != batch.Null {
			kept[i] = pgproto3.BinaryFormat
		}
	}
	return kept
}

func keepsPromise(fields, promised []batch.Field) bool {
	return slices.EqualFunc(fields, promised, func(a, b batch.Field) bool {
		return a.Type.Kind == batch.Null || b.Type.Kind == batch.Null || oidOf(a.Type) == oidOf(b.Type)
	})
}

func rowDescription(fields []batch.Field, f formats) *pgproto3.RowDescription {
	m := &pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, len(fields))}
	for i, field := range fields {
		d := &m.Fields[i]
		d.Name, d.DataTypeOID, d.DataTypeSize, d.TypeModifier = []byte(cString(field.Name)), oidOf(field.Type), -1, modifier(field.Type)
		if p, array := sentAs(field.Type); !array {
			d.DataTypeSize = p.size
		}
		if f.binary(i) {
			d.Format = pgproto3.BinaryFormat
		}
	}
	return m
}
