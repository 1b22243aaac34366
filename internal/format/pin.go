package format

// Pinned returns what to say of an input so that later records of it are read as they
// are with this schema, though nothing is inferred from them. The layout may be nil.
func (s *Schema) Pinned(l *Layout) Reading {
	r := s.reading
	r.Columns, r.Types = s.Fields(), nil
	if l != nil {
		r.Format, r.Delimiter = l.Format, l.delimiter
	}
	for _, c := range s.columns {
		switch {
		case !c.respelt():
		case c.Type.Kind.Numeric():
			r.Decimal = ".,"[c.style]
		default:
			r.DateOrder = [...]string{"dmy", "mdy"}[c.style]
		}
	}
	return r
}
