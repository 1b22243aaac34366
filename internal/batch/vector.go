package batch

// Span locates one text in a vector's Data, or one array in its Elem.
type Span uint64

// MaxSpan is the greatest length of one text, in bytes, or of one array.
const MaxSpan = 1<<28 - 1

// SpanOf returns the span of n units from offset off; n is at most MaxSpan.
func SpanOf(off, n int) Span { return Span(off)<<28 | Span(n) }

// Off returns where the span starts.
func (s Span) Off() int { return int(s >> 28) }

// Len returns the span's length.
func (s Span) Len() int { return int(s & MaxSpan) }

// End returns the offset just past the span.
func (s Span) End() int { return s.Off() + s.Len() }

// Vector is one column. Its Kind's Layout says which members are in use.
//
// Spans may overlap, repeat and come in any order, so a filtered column, a
// substring and a dictionary all share their storage without copying it. A
// vector that shares Data or Elem is a view: it is valid for as long as the
// owner leaves that storage alone. The value under a NULL is arbitrary, except
// that its span is in range.
type Vector struct {
	Type   Type
	Nulls  []bool // empty if no row is NULL, else one for each row
	Ints   []int64
	Floats []float64
	Spans  []Span
	Data   []byte
	Elem   *Vector
	Fields []*Vector

	view      bool // Data or Elem belongs to another
	compacted int  // the size of Data or Elem that was last found to be live
}

// NewVector returns an empty vector of type t.
func NewVector(t Type) *Vector {
	v := &Vector{Type: t}
	switch t.Kind {
	case Array:
		v.Elem = NewVector(*t.Elem)
	case Row:
		v.Fields = NewVectors(Types(t.Fields))
	case Interval:
		v.Fields = NewVectors([]Type{Int.Type(), Int.Type(), Int.Type()})
	}
	return v
}

// NewVectors returns an empty vector for each type.
func NewVectors(types []Type) []*Vector {
	vs := make([]*Vector, len(types))
	for i, t := range types {
		vs[i] = NewVector(t)
	}
	return vs
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	if len(v.Fields) > 0 {
		return v.Fields[0].Len()
	}
	return len(v.Ints) + len(v.Floats) + len(v.Spans)
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return i < len(v.Nulls) && v.Nulls[i] }

// SetNull makes row i, which must exist, NULL.
func (v *Vector) SetNull(i int) {
	if len(v.Nulls) == 0 {
		v.Nulls = Extend(v.Nulls, v.Len())
	}
	v.Nulls[i] = true
}

// Text returns the bytes of row i of a vector laid out InData, without copying.
func (v *Vector) Text(i int) []byte {
	s := v.Spans[i]
	return v.Data[s.Off():s.End()]
}

// Period returns row i of an INTERVAL vector.
func (v *Vector) Period(i int) Period {
	p := Period{Months: v.Fields[1].Ints[i], Days: v.Fields[2].Ints[i]}
	p.Micros = v.Fields[0].Ints[i] - p.Length()
	return p
}

// SetPeriod sets row i of an INTERVAL vector.
func (v *Vector) SetPeriod(i int, p Period) {
	v.Fields[0].Ints[i], v.Fields[1].Ints[i], v.Fields[2].Ints[i] = p.Length(), p.Months, p.Days
}

// SetText copies text to the end of Data and makes it row i's value.
func (v *Vector) SetText(i int, text []byte) {
	v.own()
	v.Spans[i] = SpanOf(len(v.Data), len(text))
	v.Data = append(v.Data, text...)
}

// ShareData makes v a view of data, for the caller to fill Spans.
func (v *Vector) ShareData(data []byte) { v.Data, v.view = data, true }

// ShareElem makes v a view of elem, for the caller to fill Spans.
func (v *Vector) ShareElem(elem *Vector) { v.Elem, v.view = elem, true }

// Reset reuses v for n rows, none NULL, whose values the caller must set,
// spans under NULLs included. Data and Elem are emptied and are v's own.
func (v *Vector) Reset(n int) {
	v.Nulls = v.Nulls[:0]
	if v.view {
		v.view, v.Data = false, nil
		if v.Elem != nil {
			v.Elem = NewVector(*v.Type.Elem)
		}
	}
	v.Data, v.compacted = v.Data[:0], 0
	if v.Elem != nil {
		v.Elem.Reset(0)
	}
	v.size(n)
	for _, f := range v.Fields {
		f.Reset(n)
	}
}

// size sets the length of v's own values, keeping none.
func (v *Vector) size(n int) {
	switch v.Type.Kind.Layout() {
	case InInts:
		v.Ints = Sized(v.Ints, n)
	case InFloats:
		v.Floats = Sized(v.Floats, n)
	case InData, InElem:
		v.Spans = Sized(v.Spans, n)
	}
}

// Grow adds rows of zero or empty values until there are at least n.
func (v *Vector) Grow(n int) {
	switch v.Type.Kind.Layout() {
	case InInts:
		v.Ints = Extend(v.Ints, n)
	case InFloats:
		v.Floats = Extend(v.Floats, n)
	case InData, InElem:
		v.Spans = Extend(v.Spans, n)
	}
	for _, f := range v.Fields {
		f.Grow(n)
	}
	if len(v.Nulls) > 0 {
		v.Nulls = Extend(v.Nulls, n)
	}
}

// Bytes returns the memory that v holds, not counting what it shares.
func (v *Vector) Bytes() int {
	n := cap(v.Nulls) + 8*(cap(v.Ints)+cap(v.Floats)+cap(v.Spans)) + BytesOf(v.Fields)
	if !v.view {
		n += cap(v.Data)
		if v.Elem != nil {
			n += v.Elem.Bytes()
		}
	}
	return n
}

// BytesOf returns the memory that the vectors hold.
func BytesOf(vs []*Vector) int {
	n := 0
	for _, v := range vs {
		n += v.Bytes()
	}
	return n
}
