package format

import (
	"fmt"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/sql"
)

// TypeNamed returns the type that t spells. Every integer type is BIGINT, every
// DECIMAL has 18 digits, and a length or a precision is accepted and ignored.
func TypeNamed(t *sql.Type) (batch.Type, error) {
	kind := kindNamed(t.Name)
	typ := kind.Type()
	switch {
	case kind == batch.Null:
		return typ, fmt.Errorf("unknown type %s; the types are BOOLEAN, BIGINT, DOUBLE, DECIMAL, TEXT, BYTEA, "+
			"TIMESTAMP, DATE, TIME, INTERVAL, INET, JSON and arrays such as TEXT[]", t.Name)
	case kind != batch.Decimal || len(t.Args) == 1:
	case len(t.Args) == 0:
		typ.Scale = 3
	case len(t.Args) > 2 || t.Args[1] < 0 || t.Args[1] > min(t.Args[0], batch.MaxDigits):
		return typ, fmt.Errorf("write DECIMAL(precision, scale), with a scale of at most %d and at most the precision", batch.MaxDigits)
	default:
		typ.Scale = uint8(t.Args[1])
	}
	for range t.Dims {
		typ = batch.ArrayOf(typ)
	}
	return typ, nil
}

func kindNamed(name string) batch.Kind {
	switch name {
	case "boolean", "bool", "logical":
		return batch.Bool
	case "bigint", "integer", "int", "smallint", "tinyint", "long", "short", "int1", "int2", "int4", "int8", "int16",
		"int32", "int64", "signed", "hugeint", "ubigint", "uinteger", "usmallint", "utinyint":
		return batch.Int
	case "double", "float", "real", "float4", "float8":
		return batch.Float
	case "decimal", "numeric", "dec":
		return batch.Decimal
	case "text", "varchar", "string", "char", "character", "bpchar", "uuid":
		return batch.Text
	case "bytea", "blob", "binary", "varbinary":
		return batch.Bytes
	case "timestamp", "timestamptz", "datetime":
		return batch.Timestamp
	case "date":
		return batch.Date
	case "time":
		return batch.Time
	case "interval":
		return batch.Interval
	case "inet", "cidr":
		return batch.Inet
	case "json", "jsonb":
		return batch.JSON
	}
	return batch.Null
}
