package agg

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Resolve binds a call of f, and is the one entry for the binder. To what f.Bind
// gives it adds DISTINCT, ORDER BY and retraction, in the same way for every
// function. The Args of the result match those of c, sort keys included.
func Resolve(f *Function, c Call) (*Aggregate, error) {
	n := len(c.Args) - len(c.Order)
	if c.Distinct && n == 0 {
		return nil, fmt.Errorf("DISTINCT needs an argument, as in %s(DISTINCT x)", f.Name)
	}
	plain := Call{Args: c.Args[:n:n], Named: c.Named, Params: c.Params, Signed: c.Signed, Sliding: c.Sliding}
	bound, err := f.Bind(plain)
	if err != nil {
		return nil, err
	}
	a := *bound
	a.Args = slices.Concat(bound.Args, c.Args[n:])
	distinct, order, kept := c.Distinct && !a.Idempotent, c.Order, a.Args
	if !a.Ordered {
		order, kept = nil, bound.Args
	}
	switch {
	case !distinct && len(order) == 0 && (!c.Signed || retracts(bound)):
	case !distinct && a.choice != nil:
		chosen := a.choice.sortedBy(kept, order)
		a.New, a.Unbounded = func() State { return newPick(chosen) }, c.Signed
		if c.Signed {
			a.New = func() State { return newRanked(chosen, a.Ordered) }
		}
	case !distinct && len(order) == 0 && c.Queued && a.queued != nil:
		a.New = a.queued
	case distinct && a.distinct != nil:
		a.New, a.Unbounded = a.distinct, true
	default:
		plain.Signed = false
		if bound, err = f.Bind(plain); err != nil {
			return nil, err
		}
		r := replay{inner: bound, order: order, distinct: distinct || a.Idempotent}
		r.queued = c.Queued && a.Ordered && !r.distinct
		a.New, a.Unbounded = func() State { return r.newState(kept, c.Signed) }, true
	}
	return &a, nil
}

// Retracts reports whether a call has a way of its own to retract rows, so that
// Resolve need not feed it all those that remain for each result.
func Retracts(f *Function, c Call) bool {
	bound, err := f.Bind(Call{Args: c.Args[:len(c.Args)-len(c.Order)], Named: c.Named, Params: c.Params, Signed: true})
	return err == nil && retracts(bound)
}

func retracts(a *Aggregate) bool {
	_, ok := a.New().(Retracter)
	return ok
}

// sortedBy returns c for rows of these types, the last of which are sort keys
// that break its ties.
func (c choice) sortedBy(types []batch.Type, order []batch.Order) choice {
	c.keys, c.orders = slices.Clone(c.keys), slices.Clone(c.orders)
	for i, o := range order {
		c.keys = append(c.keys, len(c.types)+i)
		c.orders = append(c.orders, batch.Order{Desc: o.Desc != c.later, NullsFirst: o.NullsFirst != c.later})
	}
	c.types = types
	return c
}
