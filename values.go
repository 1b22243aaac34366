package riffle

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// field is a field of a struct that stands for a column.
type field struct {
	name string
	reflect.StructField
}

// fieldsOf returns the exported fields of a struct, those of embedded structs among them.
func fieldsOf(t reflect.Type) (fields []field) {
	for f := range t.Fields() {
		switch name := f.Tag.Get("riffle"); {
		case name == "" && f.Anonymous && isRecord(f.Type):
			for _, inner := range fieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				fields = append(fields, inner)
			}
		case name == "-" || !f.IsExported():
		case name == "":
			fields = append(fields, field{f.Name, f})
		default:
			fields = append(fields, field{name, f})
		}
	}
	return fields
}

// isRecord reports whether a type is a struct that stands for several values.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]() && t != reflect.TypeFor[netip.Addr]() && t != reflect.TypeFor[netip.Prefix]() &&
		!isOptional(t)
}

// isOptional reports whether a type is sql.NullString or its like: a value, and whether that is valid.
func isOptional(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
}

// named returns the place among n names of one that is spelt the same or, failing
// that, the same but for letter case and underscores; or -1.
func named(name string, n int, nameOf func(int) string) int {
	loose, found := strings.ReplaceAll(name, "_", ""), -1
	for i := range n {
		if nameOf(i) == name {
			return i
		} else if found < 0 && strings.EqualFold(strings.ReplaceAll(nameOf(i), "_", ""), loose) {
			found = i
		}
	}
	return found
}

// typeOf returns the SQL type that a Go type stands for. outer are the types that it is part of.
func typeOf(t reflect.Type, outer ...reflect.Type) (batch.Type, error) {
	switch kind := t.Kind(); {
	case slices.Contains(outer, t):
		return batch.Type{}, fmt.Errorf("%s holds itself, which no SQL type does", t)
	case t == reflect.TypeFor[time.Time]():
		return batch.Timestamp.Type(), nil
	case t == reflect.TypeFor[time.Duration]():
		return batch.Interval.Type(), nil
	case t == reflect.TypeFor[netip.Addr](), t == reflect.TypeFor[netip.Prefix]():
		return batch.Inet.Type(), nil
	case t == reflect.TypeFor[json.RawMessage]():
		return batch.JSON.Type(), nil
	case kind == reflect.Bool:
		return batch.Bool.Type(), nil
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return batch.Int.Type(), nil
	case kind == reflect.Float32 || kind == reflect.Float64:
		return batch.Float.Type(), nil
	case kind == reflect.String:
		return batch.Text.Type(), nil
	case kind == reflect.Pointer:
		return typeOf(t.Elem(), append(outer, t)...)
	case isOptional(t):
		return typeOf(t.Field(0).Type, append(outer, t)...)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return batch.Bytes.Type(), nil
	case kind == reflect.Slice:
		elem, err := typeOf(t.Elem(), append(outer, t)...)
		return batch.ArrayOf(elem), err
	case kind == reflect.Struct && fieldsOf(t) != nil:
		var fields []batch.Field
		for _, f := range fieldsOf(t) {
			as, err := typeOf(f.Type, append(outer, t)...)
			if err != nil {
				return as, fmt.Errorf("field %s: %w", f.Name, err)
			}
			fields = append(fields, batch.Field{Name: f.name, Type: as})
		}
		return batch.RowOf(fields...), nil
	}
	return batch.Type{}, fmt.Errorf("no SQL type stands for %s", t)
}
