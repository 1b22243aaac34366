package batch

import "sync"

// Gather makes v a view of the given rows of src, which has v's layout and is
// not v. Rows may repeat and come in any order.
func (v *Vector) Gather(src *Vector, rows []int32) {
	v.Nulls = v.Nulls[:0]
	if len(src.Nulls) > 0 {
		v.Nulls = gather(v.Nulls, src.Nulls, rows)
	}
	switch v.Type.Kind.Layout() {
	case InInts:
		v.Ints = gather(v.Ints, src.Ints, rows)
	case InFloats:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case InData, InElem:
		v.Spans = gather(v.Spans, src.Spans, rows)
		v.Data, v.Elem, v.view = src.Data, src.Elem, true
	}
	for i, f := range v.Fields {
		f.Gather(src.Fields[i], rows)
	}
}

func gather[T any](dst, src []T, rows []int32) []T {
	dst = Sized(dst, len(rows))[:len(rows)]
	for i, r := range rows {
		dst[i] = src[r]
	}
	return dst
}

// GatherOrNull is Gather in which a row of -1 gives NULL.
func (v *Vector) GatherOrNull(src *Vector, rows []int32) {
	var signs int32
	for _, row := range rows {
		signs |= row
	}
	switch {
	case signs >= 0:
		v.Gather(src, rows)
		return
	case src.Len() == 0:
		v.Reset(0)
		v.Grow(len(rows))
	default:
		present := presentRows.Get().(*[]int32)
		defer presentRows.Put(present)
		*present = Sized(*present, len(rows))
		for i, row := range rows {
			(*present)[i] = max(row, 0)
		}
		v.Gather(src, *present)
	}
	v.Nulls = Extend(v.Nulls, len(rows))
	for i, row := range rows {
		null := v.Nulls[i]
		if row < 0 {
			null = true
		}
		v.Nulls[i] = null
	}
}

var presentRows = sync.Pool{New: func() any { return new([]int32) }}

// Slice makes v a read-only window on rows [from, to) of src. It copies
// nothing, so v must never be written to, only sliced again.
func (v *Vector) Slice(src *Vector, from, to int) {
	v.Nulls, v.Ints = cut(src.Nulls, from, to), cut(src.Ints, from, to)
	v.Floats, v.Spans = cut(src.Floats, from, to), cut(src.Spans, from, to)
	v.Data, v.Elem, v.view = src.Data, src.Elem, true
	for i, f := range v.Fields {
		f.Slice(src.Fields[i], from, to)
	}
}

func cut[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}

// Append copies the given rows of src, which is not v, to the end of v.
func (v *Vector) Append(src *Vector, rows []int32) {
	n := v.Len()
	v.Grow(n + len(rows))
	v.put(nil, n, src, rows)
}

// AppendRange copies rows [from, to) of src, which is not v, to the end of v.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if len(v.Nulls)+len(src.Nulls) == 0 && v.Type.Kind.Layout() == InInts {
		v.Ints = append(Reserve(v.Ints, to-from), src.Ints[from:to]...)
		return
	}
	var buf [256]int32
	for ; from < to; from += len(buf) {
		v.Append(src, Iota(buf[:0], from, min(to, from+len(buf))))
	}
}

// Put copies row from[i] of src over row to[i] of v, for each i in turn. Both
// rows must exist; src may be v. The storage of overwritten values is
// reclaimed in time, so a vector can serve as long-lived state.
func (v *Vector) Put(to []int32, src *Vector, from []int32) {
	v.tidy()
	v.put(to, 0, src, from)
}

// Zero sets the given rows to zero or empty values that are not NULL.
func (v *Vector) Zero(rows []int32) {
	zero(v.Nulls, rows)
	zero(v.Ints, rows)
	zero(v.Floats, rows)
	zero(v.Spans, rows)
	for _, f := range v.Fields {
		f.Zero(rows)
	}
}

func zero[T any](s []T, rows []int32) {
	if len(s) > 0 {
		for _, r := range rows {
			s[r] = *new(T)
		}
	}
}

// put writes to the rows in to or, if that is nil, to those from base on.
func (v *Vector) put(to []int32, base int, src *Vector, from []int32) {
	v.own()
	if len(src.Nulls) > 0 {
		v.Nulls = Extend(v.Nulls, v.Len())
		scatter(v.Nulls, to, base, src.Nulls, from)
	} else {
		zero(v.Nulls, to)
	}
	switch v.Type.Kind.Layout() {
	case InInts:
		scatter(v.Ints, to, base, src.Ints, from)
	case InFloats:
		scatter(v.Floats, to, base, src.Floats, from)
	case InData, InElem:
		if src == v {
			scatter(v.Spans, to, base, v.Spans, from)
			break
		}
		if v.Elem == nil {
			v.putTexts(to, base, src, from)
			break
		}
		for i, r := range from {
			v.Spans[placeOf(to, base, i)] = v.store(nil, src.Elem, src.spanOf(r))
		}
	}
	for i, f := range v.Fields {
		f.put(to, base, src.Fields[i], from)
	}
}

func placeOf(to []int32, base, i int) int {
	if to != nil {
		return int(to[i])
	}
	return base + i
}

// spanOf returns the span of a row, which is empty if that is NULL.
func (v *Vector) spanOf(row int32) Span {
	if v.IsNull(int(row)) {
		return 0
	}
	return v.Spans[row]
}

// putTexts is put for the spans and the data. A short text is moved as shortString bytes, where there is room.
func (v *Vector) putTexts(to []int32, base int, src *Vector, from []int32) {
	size := textBytes(src, from)
	data, texts, at := Reserve(v.Data, size), src.Data, len(v.Data)
	v.Data, data = data[:at+size], data[:at+size]
	for i, r := range from {
		s := src.spanOf(r)
		if s.Len() <= shortString && s.Off()+shortString <= len(texts) && at+shortString <= len(data) {
			*(*[shortString]byte)(data[at:]) = [shortString]byte(texts[s.Off():])
		} else {
			copy(data[at:], texts[s.Off():s.End()])
		}
		v.Spans[placeOf(to, base, i)] = SpanOf(at, s.Len())
		at += s.Len()
	}
}

func scatter[T any](dst []T, to []int32, base int, src []T, from []int32) {
	if to == nil {
		gather(dst[base:base], src, from)
		return
	}
	for i, r := range from {
		dst[to[i]] = src[r]
	}
}

// store copies span s of data or elem into v's own storage.
func (v *Vector) store(data []byte, elem *Vector, s Span) Span {
	at := v.stored()
	if elem != nil {
		v.Elem.AppendRange(elem, s.Off(), s.End())
	} else {
		v.Data = append(Reserve(v.Data, s.Len()), data[s.Off():s.End()]...)
	}
	return SpanOf(at, s.Len())
}

func (v *Vector) stored() int {
	if v.Elem != nil {
		return v.Elem.Len()
	}
	return len(v.Data)
}

// own gives a view storage of its own.
func (v *Vector) own() {
	if v.view {
		v.compact(v.used() * 3 / 2)
	}
}

// used returns how much storage the values would take by themselves.
func (v *Vector) used() int {
	n := 0
	for _, s := range v.Spans {
		n += s.Len()
	}
	return n
}

// tidy looks for garbage once the storage has outgrown what was live at the last
// look by enough to pay for another.
func (v *Vector) tidy() {
	if v.stored() > v.nextLook() {
		if v.compacted = v.used(); v.compacted < v.stored()*3/4 {
			v.compact(v.nextLook() * 9 / 8) // so that it need not be copied again before then
		}
	}
	for _, f := range v.Fields {
		f.tidy()
	}
}

func (v *Vector) nextLook() int { return 2*v.compacted + len(v.Spans) + 1024 }

// compact moves the values to fresh storage, so that views of the old stay valid. room is the bytes for texts.
func (v *Vector) compact(room int) {
	data, elem := v.Data, v.Elem
	v.Data, v.view = nil, false
	if elem != nil {
		v.Elem = NewVector(elem.Type)
	} else if room > 0 {
		v.Data = allocate[byte](0, room)
	}
	for i, s := range v.Spans {
		v.Spans[i] = v.store(data, elem, s)
	}
	v.compacted = v.stored()
}
