package riffle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// get sets dst to row i of a vector.
func get(dst reflect.Value, v *batch.Vector, i int, zone *time.Location) error {
	kind, into := v.Type.Kind, dst.Kind()
	switch {
	case kind == batch.Timestamp && dst.Type() == reflect.TypeFor[time.Time]() && !v.IsNull(i):
		*dst.Addr().Interface().(*time.Time) = time.UnixMicro(v.Ints[i]).In(zone)
	case into == reflect.Struct && isOptional(dst.Type()):
		if dst.SetZero(); !v.IsNull(i) {
			dst.Field(1).SetBool(true)
			return get(dst.Field(0), v, i, zone)
		}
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
	case kind == batch.Bool && into == reflect.Bool:
		dst.SetBool(v.Ints[i] != 0)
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
		return func(dst reflect.Value, cols []*batch.Vector, i int) error {
			row := make([]any, len(columns))
			for j := range row {
				row[j] = natural(cols[j], i, zone)
			}
			*dst.Addr().Interface().(*[]any) = row
			return nil
		}, nil
	case t.Kind() == reflect.Pointer && isRecord(t.Elem()):
		read, err := reader(t.Elem(), columns, zone)
		if err == nil {
			return func(dst reflect.Value, cols []*batch.Vector, i int) error {
				dst.Set(reflect.New(t.Elem()))
				return read(dst.Elem(), cols, i)
			}, nil
		} else if len(columns) != 1 || columns[0].Type.Kind != batch.Row { // else it is the type of the only column
			return nil, err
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
