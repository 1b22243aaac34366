package batch

// Value returns row i in a form for slow paths and tests: nil for NULL, and
// otherwise by layout an int64, a float64, a string, or []any for an array or
// a row. An INTERVAL is a Period.
func (v *Vector) Value(i int) any {
	switch layout := v.Type.Kind.Layout(); {
	case v.IsNull(i):
		return nil
	case layout == InInts:
		return v.Ints[i]
	case layout == InFloats:
		return v.Floats[i]
	case layout == InData:
		return string(v.Text(i))
	case v.Type.Kind == Interval:
		return v.Period(i)
	}
	parts := []any{}
	if v.Elem != nil {
		for j := v.Spans[i].Off(); j < v.Spans[i].End(); j++ {
			parts = append(parts, v.Elem.Value(j))
		}
	}
	for _, f := range v.Fields {
		parts = append(parts, f.Value(i))
	}
	return parts
}

// AppendValue adds a row given in the form that Value returns.
func (v *Vector) AppendValue(x any) {
	n := v.Len()
	v.Grow(n + 1)
	v.setValue(n, x)
}

func (v *Vector) setValue(i int, x any) {
	switch x := x.(type) {
	case nil:
		v.SetNull(i)
	case int64:
		v.Ints[i] = x
	case float64:
		v.Floats[i] = x
	case string:
		v.SetText(i, []byte(x))
	case Period:
		v.SetPeriod(i, x)
	case []any:
		if v.Elem != nil {
			v.own()
			v.Spans[i] = SpanOf(v.Elem.Len(), len(x))
			for _, e := range x {
				v.Elem.AppendValue(e)
			}
		}
		for j, f := range v.Fields {
			f.setValue(i, x[j])
		}
	default:
		panic("batch: not a value")
	}
}

// VectorOf returns a vector of the values, given in the form that Value returns.
func VectorOf(t Type, values ...any) *Vector {
	v := NewVector(t)
	for _, x := range values {
		v.AppendValue(x)
	}
	return v
}

// Of returns a batch of the rows, whose values are in the form that Vector.Value returns.
func Of(types []Type, rows [][]any) *Batch {
	b := New(types)
	for _, row := range rows {
		for i, x := range row {
			b.Cols[i].AppendValue(x)
		}
	}
	b.Len = len(rows)
	return b
}
