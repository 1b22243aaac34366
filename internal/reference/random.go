package reference

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// Random makes streams and queries that suit each other.
type Random struct {
	*rand.Rand
	Zone *time.Location
	// Calendar says that the rows are hours or days apart, and not seconds.
	Calendar bool
	origin   int64
}

// NewRandom returns a generator that depends on the seed alone.
func NewRandom(seed uint64) *Random {
	r := &Random{Rand: rand.New(rand.NewPCG(seed, 0)), Zone: time.UTC}
	r.origin = pick[int64](r, 1_700_000_000e6, 1_700_000_000e6, -20e6+1)
	if r.Calendar = r.oneIn(6); r.Calendar {
		r.Zone, _ = time.LoadLocation(pick(r, "UTC", "Europe/Paris", "America/New_York", "Australia/Lord_Howe"))
		r.origin = time.Date(2024, pick(r, time.January, time.March, time.October), 1+r.IntN(28), 0, 0, 0, 0, r.Zone).UnixMicro()
	}
	return r
}

func pick[T any](r *Random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r *Random) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r *Random) nullable(value any) any {
	if r.oneIn(7) {
		return nil
	}
	return value
}

// tick is about the time between two rows.
func (r *Random) tick() int64 {
	if r.Calendar {
		return 11 * 3600e6
	}
	return 500e3
}

// Events returns n rows in time order, with ties, gaps and times that are just off
// a whole second. The columns are id, g, x (integers), t (a time), f (a double whose
// sums are exact), k, s (text) and items (an array of text).
func (r *Random) Events(n int) []Row {
	rows, t := make([]Row, n), r.origin
	letter := func(of int) string { return string(rune('a' + r.IntN(of))) }
	for i := range rows {
		t += r.tick() * pick[int64](r, 0, 0, 1, 1, 1, 1, 2, 2, 3, 4, int64(r.IntN(30)))
		items := []any{}
		for range r.IntN(4) {
			items = append(items, letter(4))
		}
		rows[i] = Row{"id": int64(i), "t": t - pick[int64](r, 0, 0, 0, 1), "k": r.nullable(letter(3)), "g": r.nullable(r.Int64N(3)),
			"x": r.nullable(r.Int64N(20) - 5), "f": r.nullable(float64(r.IntN(400)-100) / 4), "s": r.nullable(letter(6)),
			"items": r.nullable(items), "d": int64(1)}
	}
	return sortedBy(rows, "t")
}

// Others returns rows to join with: rt (a time), rk (text) and rx (an integer).
func (r *Random) Others(n int) []Row {
	return each(r.Events(n), func(e Row) Row { return Row{"rt": e["t"], "rk": e["k"], "rx": e["x"]} })
}

// Disorder returns the rows as they are, with some moved a little, or shuffled.
func (r *Random) Disorder(rows []Row) []Row {
	rows = slices.Clone(rows)
	reach := pick(r, 1, 5, len(rows))
	for i := range rows {
		j := i + r.IntN(min(reach, len(rows)-i))
		rows[i], rows[j] = rows[j], rows[i]
	}
	return rows
}

// Retract gives some rows a multiplicity of two, and retracts some once, later on.
func (r *Random) Retract(rows []Row) []Row {
	rows = each(rows, maps.Clone)
	for i := len(rows) - 1; i >= 0; i-- {
		if rows[i]["d"] = pick[int64](r, 1, 1, 2); r.oneIn(3) {
			undo := maps.Clone(rows[i])
			undo["d"] = int64(-1)
			rows = slices.Insert(rows, i+1+r.IntN(min(10, len(rows)-i)), undo)
		}
	}
	return rows
}

func (r *Random) rows(most int64) Length { return Length{1 + r.Int64N(most), "ROWS"} }

// span returns a length of time that is at most about so many seconds, or their like on the calendar.
func (r *Random) span(most int64) Length {
	if r.Calendar {
		return pick(r, Length{1 + r.Int64N(most), "DAYS"}, Length{1 + r.Int64N(2), "WEEKS"}, Length{1 + r.Int64N(2), "MONTHS"})
	}
	return r.fixedSpan(most)
}

func (r *Random) fixedSpan(most int64) Length {
	if r.Calendar {
		return Length{10 + r.Int64N(20*most), "HOURS"}
	}
	return Length{1 + r.Int64N(most), "SECONDS"}
}

func (r *Random) instant() int64 { return r.origin + r.tick()*(r.Int64N(60)-5) }

// TimeWindow returns a window that is measured and refreshed by time alone.
func (r *Random) TimeWindow() Window {
	w := Window{Every: r.span(6), Time: "t", Zone: r.Zone}
	switch r.IntN(9) {
	case 0, 1:
	case 2:
		w.SinceStart = true
	case 3:
		w.From = r.instant()
		w.To = pick(r, 0, w.From+r.tick()*(1+r.Int64N(60)))
	case 4:
		if w.Last = r.fixedSpan(30); r.Calendar {
			w.Last, w.Every = Length{1 + r.Int64N(9), "DAYS"}, r.fixedSpan(2)
		}
	case 5:
		if w.SinceEach = (Length{1, "SECONDS"}); r.Calendar {
			w.SinceEach.Unit, w.Every = pick(r, "DAYS", "WEEKS", "MONTHS"), pick(r, r.fixedSpan(2), r.span(3))
		}
	default:
		w.Last = r.span(pick[int64](r, 6, 40))
	}
	return w
}

// Session returns a session window.
func (r *Random) Session() Window {
	return Window{Gap: r.fixedSpan(4), Per: pick(r, "", "k", "g"), Time: "t", Zone: r.Zone}
}

// Window returns a window of any form.
func (r *Random) Window() Window {
	from, per := r.instant(), pick(r, "k", "g")
	w := pick(r, r.TimeWindow(), r.TimeWindow(), r.TimeWindow(), r.Session(), pick(r,
		Window{Every: r.rows(12)},
		Window{Last: r.rows(10), Every: r.rows(10)},
		Window{Last: r.rows(40), Every: r.rows(5)},
		Window{SinceStart: true, Every: r.rows(12)},
		Window{From: from, Every: r.rows(12)},
		Window{From: from, To: from + 30*r.tick()},
	), pick(r,
		Window{Last: r.fixedSpan(10), Every: r.rows(8)},
		Window{Last: r.rows(10), Every: r.span(5)},
		Window{Last: r.rows(3), Per: per, Every: pick(r, r.rows(8), r.span(5))},
		Window{Last: r.rows(3), Per: per, On: r.oneIn(2)},
	), pick(r,
		Window{Last: r.fixedSpan(10)},
		Window{Last: r.rows(10), On: r.oneIn(3)},
		Window{SinceStart: true, On: r.oneIn(2)},
		Window{From: from},
	))
	w.Time, w.Zone = "t", r.Zone
	return w
}

// compared returns a condition on two integers.
func compared(a Expr, operator string, b Expr) Expr {
	return Expr{a.SQL + " " + operator + " " + b.SQL, func(s Scope) any {
		x, y := a.Eval(s), b.Eval(s)
		if x == nil || y == nil {
			return nil
		}
		return map[string]bool{"<": compare(x, y) < 0, ">": compare(x, y) > 0, "<>": compare(x, y) != 0}[operator]
	}}
}

func constant(n int64) Expr { return Expr{fmt.Sprint(n), func(Scope) any { return n }} }

// WindowStart returns the expression window_start.
func WindowStart() Expr { return Expr{"window_start", func(s Scope) any { return s.Start }} }

// WindowEnd returns the expression window_end.
func WindowEnd() Expr { return Expr{"window_end", func(s Scope) any { return s.End }} }

// wobble returns a small number that changes with a bound of the window.
func (r *Random) wobble(w Window) Expr {
	bound := pick(r, WindowStart(), WindowEnd())
	if w.TimeBounds() {
		bound.SQL = "epoch_us(" + bound.SQL + ")"
	}
	return Expr{"abs(" + bound.SQL + ") % 7", func(s Scope) any { return max(bound.Eval(s).(int64), -bound.Eval(s).(int64)) % 7 }}
}

func (r *Random) condition(w Window) Expr {
	return pick(r, compared(column("x"), ">", constant(r.Int64N(14))), compared(column("g"), "<>", constant(1)),
		compared(column("x"), "<", constant(8)), compared(column("x"), ">", r.wobble(w)))
}

// Query returns a query of any form.
func (r *Random) Query() *Query {
	q := &Query{Window: r.Window(), Emit: pick(r, "", "", "", "SNAPSHOT", "CHANGES", "INSERTS", "DELETES")}
	switch r.IntN(7) {
	case 0:
		q.Inner = r.Subquery(pick(r, r.TimeWindow(), r.TimeWindow(), r.Session()))
		q.Window.On, q.Window.From, q.Window.To = false, 0, 0
		if q.Window.Every.N+q.Window.Last.N+q.Window.Gap.N == 0 {
			q.Window.SinceStart = true
		}
	case 1: // a retraction is in the same windows as its row
		q.Signed, q.Window = true, pick(r, r.TimeWindow(), r.TimeWindow(), Window{Last: r.fixedSpan(10), Time: "t", Zone: r.Zone},
			Window{SinceStart: true, Every: pick(r, Length{}, r.rows(8))})
	case 2:
		q.Join, q.Window = pick(r, "INNER", "LEFT", "RIGHT", "FULL"), Window{Last: r.span(12), Every: r.span(5), Time: "t", Zone: r.Zone}
		q.JoinWindow = Window{Last: pick(r, Length{}, r.span(12)), Every: q.Window.Every, Time: "rt", Zone: r.Zone}
	}
	r.Clauses(q)
	return q
}

// Subquery returns a query whose results have the columns of Events, in a set order.
// It suits at most 62 events.
func (r *Random) Subquery(w Window) *Query {
	q := &Query{Window: w, Grouped: true, Keys: []string{"k", "g"}, Ordered: true, Items: []Item{
		{column("k"), "k"}, {column("g"), "g"},
		{over("sum(x)", "x", orNull(sum[int64])), "x"}, {over("sum(f)", "f", orNull(sum[float64])), "f"},
		{over("min(s)", "s", orNull(least)), "s"}, {inOrder("last(items ORDER BY id)", "items", "id", last), "items"},
		{over("sum(1 << id)", "id", func(ids []any) any {
			return sum[int64](each(ids, func(id any) any { return int64(1) << id.(int64) }))
		}), "id"},
	}}
	if r.oneIn(2) {
		q.Having = new(compared(countRows(), ">", constant(1)))
	}
	return q
}

// Clauses fills in all of a query but its sources and its EMIT.
func (r *Random) Clauses(q *Query) {
	w := q.Window
	var list []Expr
	for _, e := range []Expr{WindowStart(), WindowEnd()} {
		if r.oneIn(3) {
			list = append(list, e)
		}
	}
	if r.oneIn(3) {
		q.Where = new(r.condition(w))
	}
	if q.Grouped = !r.oneIn(4); q.Grouped {
		q.Keys = pick(r, nil, []string{"k"}, []string{"g"}, []string{"k", "g"})
		q.Rollup = len(q.Keys) > 0 && r.oneIn(4)
		list = append(list, each(q.Keys, column)...)
		for range 1 + r.IntN(3) {
			list = append(list, r.aggregate(q))
		}
		if r.oneIn(4) {
			q.Having = new(compared(countRows(), pick(r, "<", ">"), pick(r, constant(2), r.wobble(w))))
		}
	} else {
		list = append(list, each(pick(r, []string{"id", "x"}, []string{"k"}, []string{"s", "g"}), column)...)
		if q.Join != "" {
			list = append(list, column("rx"))
		}
	}
	for i, e := range list {
		q.Items = append(q.Items, Item{e, fmt.Sprint("c", i)})
	}
	if q.Distinct = r.oneIn(6); q.Grouped && r.oneIn(5) {
		q.Items = append(q.Items, Item{Expr: pick(r, topItems(), itemsets())})
	} else if q.Ordered = r.oneIn(3); q.Ordered {
		q.Limit = r.IntN(4)
	}
}

func (r *Random) aggregate(q *Query) Expr {
	w, choices := q.Window, aggregates()
	if q.Join != "" {
		choices = append(choices, over("sum(rx)", "rx", orNull(sum[int64])))
	} else if !q.Signed && q.Inner == nil && !w.evicts() {
		by := map[bool]string{true: w.Time}[w.Timed()]
		choices = append(choices, inOrder("first(x)", "x", by, first), inOrder("last(s)", "s", by, last))
		if !w.Timed() {
			choices = append(choices, inOrder("array_agg(s)", "s", "", array))
		}
	}
	e := pick(r, choices...)
	if r.oneIn(5) {
		return filtered(e, r.condition(w))
	}
	return e
}
