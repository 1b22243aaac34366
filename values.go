package riffle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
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
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]() && t != reflect.TypeFor[netip.Addr]() && t != reflect.TypeFor[netip.Prefix]()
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

// put makes x row i of a vector of the type that typeOf gives for it.
func put(v *batch.Vector, i int, x reflect.Value) error {
	for x.Kind() == reflect.Pointer {
		x = x.Elem()
	}
	switch kind := v.Type.Kind; {
	case !x.IsValid() || (kind == batch.JSON || kind == batch.Inet) && x.IsZero():
		v.SetNull(i)
	case kind == batch.Int && x.CanInt():
		v.Ints[i] = x.Int()
	case kind == batch.Int:
		if v.Ints[i] = int64(x.Uint()); x.Uint() > math.MaxInt64 {
			return fmt.Errorf("%d is too large for BIGINT", x.Uint())
		}
	case kind == batch.Float:
		v.Floats[i] = x.Float()
	case kind == batch.Text:
		v.Spans[i], v.Data = batch.SpanOf(len(v.Data), x.Len()), append(v.Data, x.String()...)
	case kind == batch.Bool:
		if v.Ints[i] = 0; x.Bool() {
			v.Ints[i] = 1
		}
	case kind == batch.Timestamp:
		t, _ := reflect.TypeAssert[time.Time](x)
		v.Ints[i] = t.UnixMicro()
	case kind == batch.Interval:
		v.SetPeriod(i, batch.Period{Micros: time.Duration(x.Int()).Microseconds()})
	case kind == batch.JSON && !json.Valid(x.Bytes()):
		return fmt.Errorf("%.40q is not JSON", x.Bytes())
	case kind == batch.JSON || kind == batch.Bytes:
		v.SetText(i, x.Bytes())
	case kind == batch.Inet:
		prefix, ok := reflect.TypeAssert[netip.Prefix](x)
		if addr, _ := reflect.TypeAssert[netip.Addr](x); !ok {
			prefix = netip.PrefixFrom(addr, addr.BitLen())
		}
		address := prefix.Addr().AsSlice()
		v.SetText(i, slices.Concat([]byte{byte(min(len(address), 6))}, address, []byte{byte(prefix.Bits())}))
	case kind == batch.Array:
		first := v.Elem.Len()
		v.Spans[i] = batch.SpanOf(first, x.Len())
		v.Elem.Grow(first + x.Len())
		for j := range x.Len() {
			if err := put(v.Elem, first+j, x.Index(j)); err != nil {
				return err
			}
		}
	default:
		for j, f := range fieldsOf(x.Type()) {
			if err := put(v.Fields[j], i, x.FieldByIndex(f.Index)); err != nil {
				return err
			}
		}
	}
	return nil
}

// putAll makes v a vector of n values, of the type that typeOf gives for them.
func putAll(v *batch.Vector, n int, value func(i int) reflect.Value) error {
	v.Reset(0)
	v.Grow(n)
	for i := range n {
		if err := put(v, i, value(i)); err != nil {
			return err
		}
	}
	return nil
}

// get sets dst to row i of a vector.
func get(dst reflect.Value, v *batch.Vector, i int, zone *time.Location) error {
	kind, into := v.Type.Kind, dst.Kind()
	switch {
	case v.IsNull(i):
		if into != reflect.Pointer && into != reflect.Slice && into != reflect.Interface && into != reflect.Map {
			return fmt.Errorf("NULL does not fit in %s; use a pointer, or coalesce", dst.Type())
		}
		dst.SetZero()
	case into == reflect.Pointer:
		dst.Set(reflect.New(dst.Type().Elem()))
		return get(dst.Elem(), v, i, zone)
	case kind == batch.Int && dst.CanInt() && !dst.OverflowInt(v.Ints[i]):
		dst.SetInt(v.Ints[i])
	case kind == batch.Int && dst.CanUint() && v.Ints[i] >= 0 && !dst.OverflowUint(uint64(v.Ints[i])):
		dst.SetUint(uint64(v.Ints[i]))
	case kind == batch.Float && dst.CanFloat():
		dst.SetFloat(v.Floats[i])
	case kind.Numeric() && dst.CanFloat():
		dst.SetFloat(float64(v.Ints[i]) / float64(batch.Pow10(int(v.Type.Scale))))
	case kind == batch.Text && into == reflect.String:
		dst.SetString(string(v.Text(i)))
	case into == reflect.String:
		dst.SetString(string(format.AppendText(nil, v, i, zone)))
	case dst.Type() == reflect.TypeFor[json.RawMessage]():
		dst.SetBytes(format.AppendJSON(nil, v, i, zone))
	case kind == batch.Array && into == reflect.Slice:
		span := v.Spans[i]
		dst.Set(reflect.MakeSlice(dst.Type(), span.Len(), span.Len()))
		for j := range span.Len() {
			if err := get(dst.Index(j), v.Elem, span.Off()+j, zone); err != nil {
				return err
			}
		}
	case kind == batch.Row && isRecord(dst.Type()):
		read, err := reader(dst.Type(), v.Type.Fields, zone)
		if err != nil {
			return err
		}
		return read(dst, v.Fields, i)
	default:
		x := reflect.ValueOf(natural(v, i, zone))
		if into == reflect.Interface && x.Type().Implements(dst.Type()) || x.Kind() == into && x.CanConvert(dst.Type()) {
			dst.Set(x.Convert(dst.Type()))
		} else if addr, ok := x.Interface().(netip.Addr); ok && dst.Type() == reflect.TypeFor[netip.Prefix]() {
			dst.Set(reflect.ValueOf(netip.PrefixFrom(addr, addr.BitLen())))
		} else {
			return fmt.Errorf("the %s %.40s does not fit in %s", v.Type, format.AppendText(nil, v, i, zone), dst.Type())
		}
	}
	return nil
}

// natural returns row i of a vector as an interface holds it.
func natural(v *batch.Vector, i int, zone *time.Location) any {
	if v.IsNull(i) {
		return nil
	}
	switch v.Type.Kind {
	case batch.Bool:
		return v.Ints[i] != 0
	case batch.Decimal:
		return float64(v.Ints[i]) / float64(batch.Pow10(int(v.Type.Scale)))
	case batch.Timestamp:
		return time.UnixMicro(v.Ints[i]).In(zone)
	case batch.Date:
		return time.UnixMicro(v.Ints[i] * batch.Day).UTC()
	case batch.Time:
		return time.Duration(v.Ints[i]) * time.Microsecond
	case batch.Interval:
		if length := v.Period(i).Length(); max(length, -length) <= math.MaxInt64/1000 {
			return time.Duration(length) * time.Microsecond
		}
		return string(format.AppendText(nil, v, i, zone)) // it is longer than any Duration
	case batch.Bytes:
		return append([]byte{}, v.Text(i)...)
	case batch.JSON:
		return json.RawMessage(bytes.Clone(v.Text(i)))
	case batch.Inet:
		s := v.Text(i)
		addr, _ := netip.AddrFromSlice(s[1 : len(s)-1])
		if bits := int(s[len(s)-1]); bits != addr.BitLen() {
			return netip.PrefixFrom(addr, bits)
		}
		return addr
	case batch.Array:
		list := make([]any, v.Spans[i].Len())
		for j := range list {
			list[j] = natural(v.Elem, v.Spans[i].Off()+j, zone)
		}
		return list
	case batch.Row:
		return naturalRow(v.Type.Fields, v.Fields, i, zone)
	}
	return v.Value(i)
}

func naturalRow(fields []batch.Field, cols []*batch.Vector, i int, zone *time.Location) map[string]any {
	row := make(map[string]any, len(fields))
	for j, f := range fields {
		row[f.Name] = natural(cols[j], i, zone)
	}
	return row
}

// rowReader sets dst to row i of some columns.
type rowReader func(dst reflect.Value, cols []*batch.Vector, i int) error

// reader returns what reads rows with these columns into a type; see [Query].
func reader(t reflect.Type, columns []batch.Field, zone *time.Location) (rowReader, error) {
	place := func(dst reflect.Value, _ int) reflect.Value { return dst }
	switch {
	case t == reflect.TypeFor[map[string]any]():
		return func(dst reflect.Value, cols []*batch.Vector, i int) error {
			dst.Set(reflect.ValueOf(naturalRow(columns, cols, i, zone)))
			return nil
		}, nil
	case t == reflect.TypeFor[[]any]():
		place = func(dst reflect.Value, j int) reflect.Value {
			if j == 0 {
				dst.Set(reflect.ValueOf(make([]any, len(columns))))
			}
			return dst.Index(j)
		}
	case isRecord(t):
		fields, paths := fieldsOf(t), make([][]int, len(columns))
		for j, column := range columns {
			at := named(column.Name, len(fields), func(k int) string { return fields[k].name })
			if at < 0 {
				return nil, fmt.Errorf("%s has no field for the column %s; add one, or name the column with AS", t, column.Name)
			}
			paths[j], fields[at].name = fields[at].Index, "-"
		}
		place = func(dst reflect.Value, j int) reflect.Value { return dst.FieldByIndex(paths[j]) }
	case len(columns) != 1:
		return nil, fmt.Errorf("%s takes one column, and there are %d; use a struct", t, len(columns))
	}
	return func(dst reflect.Value, cols []*batch.Vector, i int) error {
		for j, column := range columns {
			if err := get(place(dst, j), cols[j], i, zone); err != nil {
				return fmt.Errorf("column %s: %w", column.Name, err)
			}
		}
		return nil
	}, nil
}
