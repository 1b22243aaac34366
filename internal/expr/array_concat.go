package expr

import "github.com/riffledb/riffle/internal/batch"

// concat joins its arguments, of which those that are not arrays each stand for an array of one.
// It lays the results out first, and then copies the elements of one argument at a time.
func concat(isArray func(k int) bool) kernel {
	return whole(func(c *call) {
		w := state[concatenation](c)
		w.parts = batch.Extend(w.parts, len(c.args))
		for k := range c.args {
			w.parts[k] = partsOf(w.parts[k], c, k, isArray(k))
		}
		total := 0
		for i := range c.out.Spans {
			c.out.Spans[i] = batch.SpanOf(total, 0)
			for _, parts := range w.parts {
				total += parts[i].Len()
			}
		}
		if !c.fits(int64(total), 8) {
			return
		}
		c.out.Elem.Grow(total)
		for k, src := range c.args {
			if isArray(k) {
				src = src.Elem
			}
			if w.list(c.out.Spans, w.parts[k], total); c.fits(int64(len(c.out.Elem.Data))+storageOf(src, w.from), 1) {
				place(c.out.Elem, w.to, src, w.from)
			}
		}
	}).failing()
}

type concatenation struct {
	parts    [][]batch.Span // by argument and row: the elements that it gives
	to, from []int32
}

func partsOf(parts []batch.Span, c *call, k int, isArray bool) []batch.Span {
	parts = batch.Sized(parts, c.n)
	for i, a := 0, c.args[k]; i < len(parts); i++ {
		switch {
		case c.out.IsNull(i) || isArray && a.IsNull(i):
			parts[i] = 0
		case isArray:
			parts[i] = a.Spans[i]
		default:
			parts[i] = batch.SpanOf(i, 1)
		}
	}
	return parts
}

// list lengthens each result by a part, and notes where each of at most so many elements comes from and goes to.
func (w *concatenation) list(results, parts []batch.Span, most int) {
	to, from, n := batch.Sized(w.to, most), batch.Sized(w.from, most), 0
	for i, part := range parts {
		for j := range part.Len() {
			to[n], from[n], n = int32(results[i].End()+j), int32(part.Off()+j), n+1
		}
		results[i] = batch.SpanOf(results[i].Off(), results[i].Len()+part.Len())
	}
	w.to, w.from = to[:n], from[:n]
}

// storageOf returns the length of the texts or the arrays in some rows.
func storageOf(v *batch.Vector, rows []int32) (n int64) {
	if len(v.Spans) > 0 {
		for _, row := range rows {
			n += int64(v.Spans[row].Len())
		}
	}
	return n
}

func planFlatten(s *site) (*Expr, error) {
	switch s.result.Kind {
	case batch.Null:
		return Const(batch.ArrayOf(s.result), []any{}), nil
	case batch.Array:
		return s.call(whole(flatten).failing()), nil
	}
	return nil, &ArgError{0, "flatten takes an array of arrays, but this is " + s.args[0].Type.String()}
}

func flatten(c *call) {
	inner := c.args[0].Elem
	for c.rows = c.rows[:0]; c.next(); {
		at, s, n := len(c.rows), c.span(0), 0
		parts := inner.Spans[s.Off():s.End()]
		for _, part := range parts {
			n += part.Len()
		}
		if !c.fits(int64(at+n), 8) {
			return
		}
		rows, end := batch.Reserve(c.rows, n)[:at+n], at
		for i, part := range parts {
			if !inner.IsNull(s.Off() + i) {
				end += len(batch.Iota(rows[end:], part.Off(), part.End()))
			}
		}
		c.rows, c.out.Spans[c.i] = rows[:end], batch.SpanOf(at, end-at)
	}
	c.out.Elem.Gather(inner.Elem, c.rows)
}
