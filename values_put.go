package riffle

import (
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// put makes x row i of a vector of the type that typeOf gives for it.
func put(v *batch.Vector, i int, x reflect.Value) error {
	for x.Kind() == reflect.Pointer {
		x = x.Elem()
	}
	switch kind := v.Type.Kind; {
	case !x.IsValid() || (kind == batch.JSON || kind == batch.Inet) && x.IsZero():
		v.SetNull(i)
	case x.Kind() == reflect.Struct && isOptional(x.Type()):
		if x.Field(1).Bool() {
			return put(v, i, x.Field(0))
		}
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

// putSlice makes v a vector of the values, with which it may share memory.
func putSlice[T any](v *batch.Vector, values []T) error {
	switch values := any(values).(type) {
	case []int64:
		v.Ints = values
	case []float64:
		v.Floats = values
	case []string:
		v.SetStrings(values)
	case []time.Time:
		v.Reset(len(values))
		micros := v.Ints[:len(values)]
		for i := range values {
			micros[i] = values[i].UnixMicro()
		}
	default:
		all := reflect.ValueOf(values)
		return putAll(v, all.Len(), all.Index)
	}
	return nil
}
