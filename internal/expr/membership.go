package expr

import "github.com/riffledb/riffle/internal/batch"

func planIn(s *site) (*Expr, error) {
	if err := s.comparable(true); err != nil {
		return nil, err
	}
	x, list := s.args[0], s.args[1:]
	if x.isNull() {
		return Const(s.result, nil), nil
	}
	if len(list) > 2 && all(list, isConst) && x.Type.Kind != batch.JSON {
		return s.call(inConstants(x.Type, list).withNulls().ofFirst()), nil
	}
	tests := make([]*Expr, len(list))
	for i, item := range list {
		var err error
		if tests[i], err = Bind(s.env, "=", x, item); err != nil {
			return nil, err
		}
	}
	return connect("or", tests), nil
}

func planAny(s *site) (*Expr, error) {
	x := s.args[0]
	if values, _ := s.args[1].Value.([]any); len(values) > 0 {
		list := make([]*Expr, len(values))
		for i, value := range values {
			list[i] = Const(x.Type, value)
		}
		if !all(list, (*Expr).isNull) {
			return s.call(inConstants(x.Type, list).withNulls().ofFirst()), nil
		}
	}
	return s.call(ints(func(c *call) int64 {
		switch a := c.args[1]; {
		case c.isNull(1) || c.isNull(0) && c.span(1).Len() > 0:
			return c.null()
		case indexOf(a, c.i, c.args[0], c.i) > 0:
			return 1
		case hasNull(a.Elem, c.span(1)):
			return c.null()
		}
		return 0
	}).withNulls()), nil
}

// inConstants searches a short list of integers directly, and hashes any other.
func inConstants(t batch.Type, list []*Expr) kernel {
	const short = 8
	values := batch.NewVector(t)
	for _, e := range list {
		if !e.isNull() {
			values.AppendValue(e.Value)
		}
	}
	n, cols := values.Len(), []*batch.Vector{values}
	keys := batch.NewKeys([]batch.Type{t})
	keys.Insert(nil, cols, batch.Hash(nil, cols, n))
	return whole(func(c *call) {
		x, out := c.args[0], c.out.Ints
		clear(out)
		addNulls(c.out, x.Nulls)
		if n <= short && t.Kind.Layout() == batch.InInts {
			for _, want := range values.Ints {
				for i, got := range x.Ints {
					out[i] |= bit(got == want)
				}
			}
		} else {
			hashes := state[[]uint64](c)
			*hashes = batch.Hash(*hashes, c.args, c.n)
			c.rows = keys.Find(c.rows, c.args, *hashes)
			for i, id := range c.rows {
				out[i] = bit(id >= 0)
			}
		}
		for n < len(list) && c.next() {
			if out[c.i] == 0 {
				c.null()
			}
		}
	})
}
