package batch

// SetStrings makes a vector that is laid out InData hold copies of some strings.
func (v *Vector) SetStrings(values []string) {
	v.Reset(len(values))
	spans, size := v.Spans[:len(values)], 0
	for i, s := range values {
		spans[i], size = SpanOf(size, len(s)), size+len(s)
	}
	data := Reserve(v.Data, size+shortString)[:size+shortString]
	for at := 0; at < len(values); at++ {
		if at += copyShortStrings(data[spans[at].Off():], values[at:]); at < len(values) {
			copy(data[spans[at].Off():], values[at])
		}
	}
	v.Data = data[:size]
}

const shortString = 16
