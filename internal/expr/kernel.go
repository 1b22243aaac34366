package expr

import (
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// kernel is one implementation of a function. Threads share it, so whatever
// changes while it runs belongs to the call.
type kernel struct {
	// run fills c.out, which has c.n rows. Unless nulls is set, the rows with a
	// NULL argument are already NULL, and run must raise no error for them.
	run func(c *call)
	// plan, in place of run, looks at the arguments and returns the expression.
	plan func(s *site) (*Expr, error)
	// lazy, in place of run, compiles a form that evaluates some arguments for
	// some rows only.
	lazy func(s *scope, e *Expr) evaluator

	nulls bool // it decides for itself what a NULL argument gives
	fails bool // some values make it raise an error
	cheap bool // it costs no more than copying its arguments
	first bool // it reads only its first argument
	zone  *time.Location
	route *route // if all that it does is to follow one into its first argument
}

func (k kernel) failing() kernel   { k.fails = true; return k }
func (k kernel) withNulls() kernel { k.nulls = true; return k }
func (k kernel) quick() kernel     { k.cheap = true; return k }
func (k kernel) ofFirst() kernel   { k.first = true; return k }

// call is one thread's use of a kernel.
type call struct {
	name string
	args []*batch.Vector
	out  *batch.Vector
	n    int
	i    int // the current row
	err  error
	clock

	buf   []byte
	rows  []int32
	state any
	cache any // of an argument that is compiled; see compiledArg
}

// next moves to the next row that is not NULL. It is false at the end, or after an error.
func (c *call) next() bool {
	for c.i++; c.i < len(c.out.Nulls) && c.out.Nulls[c.i]; {
		c.i++
	}
	return c.i < c.n
}

// These read argument k of the current row.
func (c *call) int(k int) int64           { return c.args[k].Ints[c.i] }
func (c *call) float(k int) float64       { return c.args[k].Floats[c.i] }
func (c *call) text(k int) []byte         { return c.args[k].Text(c.i) }
func (c *call) span(k int) batch.Span     { return c.args[k].Spans[c.i] }
func (c *call) period(k int) batch.Period { return c.args[k].Period(c.i) }
func (c *call) isNull(k int) bool         { return c.args[k].IsNull(c.i) }
func (c *call) show(k int) string         { return brief(c.args[k], c.i) }

// intOr reads an optional argument.
func (c *call) intOr(k int, otherwise int64) int64 {
	if k < len(c.args) {
		return c.int(k)
	}
	return otherwise
}

// null makes the current row NULL. It returns zero for a kernel to return.
func (c *call) null() int64 {
	c.out.SetNull(c.i)
	return 0
}

// fail ends the call with an error. It returns zero for a kernel to return.
func (c *call) fail(format string, args ...any) int64 {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	c.n = 0
	return 0
}

// refuse fails with the call and its values, followed by the cause.
func (c *call) refuse(cause string) int64 {
	e := Expr{Op: OpCall, Name: c.name, Type: c.out.Type}
	for k := range c.args {
		e.Args = append(e.Args, Column(0, c.show(k), batch.Type{}))
	}
	return c.fail("%s %s", e.String(), cause)
}

// overflow fails because the result does not fit its type.
func (c *call) overflow() int64 {
	if t := c.out.Type; t.Kind.Numeric() {
		return c.refuse("overflows " + t.String() + "; cast to DOUBLE for a wider range")
	}
	return c.refuse("is out of range for " + c.out.Type.String())
}

// maxResult bounds the bytes that one call may produce for one batch.
const maxResult = batch.MaxSpan

// fits reports whether the batch's result has room for count more units of the
// given size, and fails if not.
func (c *call) fits(count int64, size int) bool {
	used := len(c.out.Data)
	if c.out.Elem != nil {
		used = 8 * c.out.Elem.Len()
	}
	if used > maxResult || size > 0 && count > int64((maxResult-used)/size) {
		c.fail("the results of %s pass 256 MiB for one batch of rows; ask for smaller ones", c.name)
		return false
	}
	return true
}

// state returns the call's own T, which starts as zero and lasts between batches.
func state[T any](c *call) *T { return held[T](&c.state) }

func held[T any](slot *any) *T {
	s, ok := (*slot).(*T)
	if !ok {
		s = new(T)
		*slot = s
	}
	return s
}

// planned makes a kernel that is chosen once the arguments are known.
func planned(plan func(s *site) (*Expr, error)) kernel { return kernel{plan: plan} }

// whole makes a kernel from a function of the whole batch.
func whole(run func(c *call)) kernel { return kernel{run: run} }

// The rest make a kernel from a function of the current row.

func ints(f func(c *call) int64) kernel {
	return whole(func(c *call) {
		for out := c.out.Ints; c.next(); {
			out[c.i] = f(c)
		}
	})
}

func bools(f func(c *call) bool) kernel {
	return whole(func(c *call) {
		for out := c.out.Ints; c.next(); {
			out[c.i] = bit(f(c))
		}
	})
}

func floats(f func(c *call) float64) kernel {
	return whole(func(c *call) {
		for out := c.out.Floats; c.next(); {
			out[c.i] = f(c)
		}
	})
}

func periods(f func(c *call) batch.Period) kernel {
	return whole(func(c *call) {
		for c.next() {
			p := f(c)
			if length := (float64(p.Months)*30+float64(p.Days))*float64(batch.Day) + float64(p.Micros); !fitsInt(length) {
				c.overflow()
			}
			c.out.SetPeriod(c.i, p)
		}
	}).failing()
}

// texts is for a function that appends its result to buf.
func texts(f func(c *call, buf []byte) []byte) kernel {
	return whole(func(c *call) {
		for out, size := c.out, 0; c.next(); {
			at := len(out.Data)
			// Left to append, the room would grow by only a quarter at a time.
			if out.Data = f(c, batch.Reserve(out.Data, min(2*size, 1<<16))); c.fits(0, 0) {
				size = len(out.Data) - at
				out.Spans[c.i] = batch.SpanOf(at, size)
			}
		}
	})
}

// views is for a function that returns a part of s, its first argument.
func views(f func(c *call, s []byte) []byte) kernel {
	return whole(func(c *call) {
		data := c.args[0].Data
		c.out.ShareData(data)
		for c.next() {
			c.out.Spans[c.i] = spanIn(data, f(c, c.text(0)))
		}
	})
}

// spanIn locates part, which was sliced from data without limiting its capacity.
func spanIn(data, part []byte) batch.Span {
	if len(part) == 0 {
		return 0
	}
	return batch.SpanOf(cap(data)-cap(part), len(part))
}
