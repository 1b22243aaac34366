package engine

import (
	"errors"
	"maps"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Infer returns a stand-in for each parameter of a statement, of the type that its
// place calls for. Bound with them, the statement has the columns that it will have
// with real values. given has the types that are known already, where they are not NULL.
func (s *Session) Infer(st sql.Statement, given []batch.Type) ([]Arg, error) {
	known := map[int]Arg{}
	for i, t := range given {
		if t.Kind != batch.Null {
			known[i+1] = Arg{Type: t}
		}
	}
	args := make([]Arg, sql.Params(st))
	if len(args) == 0 {
		return nil, nil
	}
	probe, err := s.probe(st)
	if err != nil {
		return nil, err
	}
	if probe != nil {
		search := inference{Session: s, probe: probe, tries: 64 + 8*len(args)}
		if known, err = search.from(evident(probe, known)); err != nil {
			return nil, err
		}
	}
	for i := range args {
		if args[i] = known[i+1]; args[i].Type.Kind == batch.Null {
			args[i].Type = batch.Text.Type()
		}
	}
	return args, nil
}

// probe returns a query in which a statement's parameters stand where the same
// types are wanted, or nil if there is none.
func (s *Session) probe(st sql.Statement) (*sql.Query, error) {
	switch st := st.(type) {
	case *sql.Query:
		return st, nil
	case *sql.Subscribe:
		return st.Query, nil
	case *sql.Explain:
		return st.Query, nil
	case *sql.Describe:
		return st.Query, nil
	case *sql.Create:
		return st.Query, nil
	case *sql.Copy:
		return s.probe(st.Rows)
	case *sql.Insert:
		typed, err := s.JoinInserts([]*sql.Insert{st})
		if err != nil {
			return nil, err
		}
		return typed.Query, nil
	case *sql.Update:
		q := sql.SelectFrom(st.Name)
		body := q.Body.(*sql.Select)
		body.From.(*sql.Table).Alias, body.Where = st.Alias, st.Where
		for _, set := range st.Set {
			fields, err := s.Describe(sql.SelectFrom(st.Name, set.Name))
			if err != nil {
				return nil, err
			}
			body.Items = append(body.Items, &sql.SelectItem{Span: set.Span, Expr: castTo(set.Value, fields[0].Type)})
		}
		return q, nil
	}
	return nil, nil
}

// evident returns the stand-ins that are known, and those that need no planning to find.
func evident(q *sql.Query, known map[int]Arg) map[int]Arg {
	known = maps.Clone(known)
	learn := func(e sql.Expr, t batch.Type) {
		if p, ok := e.(*sql.Param); ok && known[p.Index].Type.Kind == batch.Null {
			known[p.Index] = Arg{Type: t}
		}
	}
	sql.Visit(q, func(n sql.Node) {
		switch n := n.(type) {
		case *sql.Cast:
			if t, err := format.TypeNamed(n.Type); err == nil {
				learn(n.Expr, t)
			}
		case *sql.Query:
			learn(n.Limit, batch.Int.Type())
			learn(n.Offset, batch.Int.Type())
		}
	})
	return known
}

// inference plans a query again and again, each time with more of its parameters filled in.
type inference struct {
	*Session
	probe *sql.Query
	tries int // how many more plans may be made
}

// from completes the stand-ins that are known. Where planning cannot name a
// parameter's type, it tries each that an option or an aggregate may want.
func (x *inference) from(known map[int]Arg) (map[int]Arg, error) {
	x.tries--
	_, err := x.Describe(sql.Rewrite(x.probe, func(n sql.Node) sql.Node {
		if p, ok := n.(*sql.Param); ok && known[p.Index].Type.Kind != batch.Null {
			return known[p.Index].Constant(p.Span)
		}
		return n
	}))
	unbound, ok := errors.AsType[*plan.UnboundError](err)
	if !ok {
		return x.withValues(known, err)
	}
	known = maps.Clone(known)
	if len(unbound.Types) > 0 {
		for index, t := range unbound.Types {
			known[index] = Arg{Type: t}
		}
		return x.from(known)
	}
	var first error
	for _, guess := range guesses() {
		if x.tries <= 0 {
			break
		}
		known[unbound.First.Index] = guess
		all, err := x.from(known)
		if err == nil {
			return all, nil
		} else if first == nil {
			first = err
		}
	}
	if mistake, ok := errors.AsType[*sql.Error](first); first == nil || ok && mistake.Pos <= unbound.First.Pos && unbound.First.End <= mistake.End {
		return nil, sql.Errorf(unbound.First, "the columns of this statement cannot be known without the value of $%d", unbound.First.Index).
			Hintf("write the value in the query, or run it without describing it first")
	}
	return nil, first
}

// guesses are stand-ins of several types. The text reads as no other type, and names no file.
func guesses() []Arg {
	return []Arg{
		{batch.Text.Type(), "\x00"}, {batch.Float.Type(), 0.5}, {batch.Int.Type(), int64(1)}, {Type: batch.Bool.Type()},
		{batch.Interval.Type(), batch.Period{Days: 1}}, {Type: batch.ArrayOf(batch.Text.Type())},
	}
}

// withValues answers an error that points at a NULL stand-in, as where an option
// needs a value, by planning again with one.
func (x *inference) withValues(known map[int]Arg, err error) (map[int]Arg, error) {
	mistake, ok := errors.AsType[*sql.Error](err)
	if !ok || x.tries <= 0 {
		return known, err
	}
	valued, more := maps.Clone(known), false
	sql.Visit(x.probe, func(p *sql.Param) {
		arg := known[p.Index]
		for _, guess := range guesses() {
			if mistake.Pos <= p.Pos && p.End <= mistake.End && arg.Value == nil && guess.Value != nil && guess.Type.Equal(arg.Type) {
				valued[p.Index], more = guess, true
			}
		}
	})
	if !more {
		return nil, err
	}
	return x.from(valued)
}
