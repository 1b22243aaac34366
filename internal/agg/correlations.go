package agg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/learn"
)

func correlations() *Function {
	return &Function{
		Name: "correlations", Usage: "correlations(key, value, step => interval, min => 0.9, absolute => false, time => t)",
		Doc:  "The pairs of series that move together, as rows of `a, b, correlation`.",
		Args: 2, Params: []string{"step", "min", "absolute"}, Columns: []string{"time"}, Reading: []string{"min", "absolute"}, Timed: true,
		Bind: bindCorrelations,
		Examples: func() []Call {
			c := callOn(batch.Text, batch.Float, batch.Int).withNumber("min", 0.3)
			c.Named = []string{"time"}
			return []Call{c.withNumber("step", 3).withFlag("absolute"), c}
		},
	}
}

func bindCorrelations(c Call) (*Aggregate, error) {
	if len(c.Args) != 3 {
		return nil, errors.New("correlations needs one time for each value, as in time => ts")
	}
	key := c.Args[0]
	_, valueErr := doubles("correlations", c.Args[1:2])
	time, err := accept("time", c.Args[2], batch.Int, batch.Timestamp, batch.Date, batch.Time)
	if err != nil {
		return nil, &ParamError{"time", err.Error()}
	}
	step, stepErr := c.step(time.Kind)
	absolute, absoluteErr := c.flag("absolute")
	least, leastErr := 0.9, error(nil)
	if p, given := c.Params["min"]; given {
		if x := p.number(); x != nil && asFloat(x) >= -1 && asFloat(x) <= 1 {
			least = asFloat(x)
		} else {
			leastErr = p.refuse("min", "a number from -1 to 1")
		}
	}
	a := &Aggregate{Args: []batch.Type{key, batch.Float.Type(), time}, Unbounded: true,
		Columns:  []batch.Field{{Name: "a", Type: key}, {Name: "b", Type: key}, field("correlation", batch.Float)},
		Omission: gaps("correlations", 3, "with no key or time, or a NULL, NaN or infinite value")}
	a.New = func() State {
		s := &comparisons{call: a, step: step, least: least, absolute: absolute, run: batch.NewVectors([]batch.Type{key, batch.Float.Type(), batch.Int.Type()})}
		s.empty = learn.NewSeries(key)
		return s
	}
	return a, cmp.Or(valueErr, stepErr, absoluteErr, leastErr)
}

// step returns the parameter step, in the units of a kind of time. Without it each distinct time is a step.
func (c Call) step(time batch.Kind) (int64, error) {
	p, given := c.Params["step"]
	if !given || time == batch.Int {
		n, err := c.PositiveInt("step", 1)
		return int64(n), err
	}
	unit, want := int64(1), "a fixed length of time, such as INTERVAL '1 minute'"
	if time == batch.Date {
		unit, want = batch.Day, "a number of days, such as INTERVAL '7 days'"
	}
	period, _ := p.Value.(batch.Period)
	if text, isText := p.Value.(string); isText {
		period = periodOf(text)
	}
	if period.Months != 0 || period.Length() <= 0 || period.Length()%unit != 0 {
		return 0, p.refuse("step", want)
	}
	return period.Length() / unit, nil
}

// periodOf reads an interval, and gives zero if the text is none.
func periodOf(text string) batch.Period {
	e, err := expr.Coerce(expr.Env{}, expr.String(text), batch.Interval.Type())
	if err != nil {
		return batch.Period{}
	}
	period, _ := e.Value.(batch.Period)
	return period
}

type comparisons struct {
	sketches[learn.Series, *learn.Series]
	call     *Aggregate
	step     int64
	least    float64
	absolute bool

	omitted []bool
	rows    []int32         // a run of rows of one slot
	run     []*batch.Vector // their arguments
	steps   []int64
	room    learn.Numbering
}

func (s *comparisons) Add(slots []int32, args []*batch.Vector) error {
	defer s.end()
	s.omitted = s.call.Omission.Omits(s.omitted, args, len(slots))
	for i := 0; i < len(slots); {
		slot := slots[i]
		for s.rows = s.rows[:0]; i < len(slots) && slots[i] == slot; i++ {
			if !s.omitted[i] {
				s.rows = append(s.rows, int32(i))
			}
		}
		if len(s.rows) == 0 {
			continue
		}
		run := args
		if len(s.rows) < len(slots) {
			run = gatherAll(s.run, args[:3], s.rows)
		}
		s.begin(slot)
		s.at[slot].Add(&s.room, run[0], s.stepsOf(run[2].Ints), run[1].Floats)
	}
	return nil
}

// stepsOf returns the number of each time's step.
func (s *comparisons) stepsOf(times []int64) []int64 {
	if s.step == 1 {
		return times
	}
	s.steps = batch.Sized(s.steps, len(times))
	var time, step int64 // neighbours often have one time, and dividing is slow
	for i, t := range times {
		if t != time {
			time, step = t, t/s.step-bit(t%s.step < 0)
		}
		s.steps[i] = step
	}
	return s.steps
}

func (s *comparisons) Bytes() int {
	return s.sketches.Bytes() + s.room.Bytes() + batch.BytesOf(s.run) + bytesOf(s.rows) + bytesOf(s.steps) + bytesOf(s.omitted)
}

func (s *comparisons) Rows(ctx context.Context, slot int32, workers batch.Workers, emit func(int, *batch.Batch) error) error {
	if err := s.settle(slot); err != nil {
		return err
	}
	all := s.read(slot)
	limit, _ := ctx.Value(memoryKey{}).(int64)
	if series, steps := all.Size(); int64(series)*int64(steps) > cmp.Or(limit, 16<<30)/learn.GridBytes {
		return fmt.Errorf("correlations cannot hold %d series of %d steps in memory; give a longer step, use a shorter window, or raise --memory", series, steps)
	}
	out := batch.New(batch.Types(s.call.Columns))
	var as, bs []int32
	return all.Correlated(ctx, s.least, s.absolute, workers, func(pairs []learn.Pair) error {
		for some := range slices.Chunk(pairs, batch.Size) {
			out.Len, as, bs = len(some), as[:0], bs[:0]
			out.Cols[2].Reset(len(some))
			for i, p := range some {
				as, bs, out.Cols[2].Floats[i] = append(as, p.A), append(bs, p.B), p.Correlation
			}
			out.Cols[0].Gather(all.Names(), as)
			out.Cols[1].Gather(all.Names(), bs)
			if err := emit(0, out); err != nil {
				return err
			}
		}
		return nil
	})
}
