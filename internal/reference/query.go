package reference

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Expr is an expression, both as SQL and as a function. A condition gives a bool or nil.
type Expr struct {
	SQL  string
	Eval func(Scope) any
}

// Scope is what an expression can see.
type Scope struct {
	Row        Row   // of a group: its keys
	Group      []Row // in order of arrival
	Start, End int64
}

// Item is an entry of the select list. One with no Name gives rows, as [][]any.
type Item struct {
	Expr
	Name string
}

// Query is a SELECT over a window of the table "events", or of another Query's results.
type Query struct {
	Inner  *Query
	Signed bool // the column d gives each row's multiplicity
	Window Window
	// Join, unless empty, is the kind of join with the table "others" on k = rk.
	Join       string
	JoinWindow Window

	Where    *Expr
	Grouped  bool
	Keys     []string
	Rollup   bool
	Having   *Expr
	Items    []Item
	Distinct bool
	// Ordered sorts by all the columns from the last to the first, the last descending.
	Ordered bool
	Limit   int // or 0
	Emit    string
}

// String returns the query as SQL.
func (q *Query) String() string {
	from := "'events'"
	if q.Inner != nil {
		from = "(" + q.Inner.String() + ")"
	} else if q.Signed {
		from = "read('events', diff => d)"
	}
	text := "SELECT "
	add := func(given bool, parts ...any) {
		if given {
			text += fmt.Sprint(parts...)
		}
	}
	add(q.Distinct, "DISTINCT ")
	add(true, strings.Join(each(q.Items, func(it Item) string { return strings.TrimSuffix(it.SQL+" AS "+it.Name, " AS ") }), ", "))
	add(true, " FROM ", from, " ", q.Window)
	add(q.Join != "", " ", q.Join, " JOIN 'others' ", q.JoinWindow, " ON k = rk")
	if q.Where != nil {
		text += " WHERE " + q.Where.SQL
	}
	add(len(q.Keys) > 0 && !q.Rollup, " GROUP BY ", strings.Join(q.Keys, ", "))
	add(q.Rollup, " GROUP BY ROLLUP (", strings.Join(q.Keys, ", "), ")")
	if q.Having != nil {
		text += " HAVING " + q.Having.SQL
	}
	add(q.Ordered, " ORDER BY ", len(q.Items), " DESC")
	for i := len(q.Items) - 1; i > 0; i-- {
		add(q.Ordered, ", ", i)
	}
	add(q.Limit > 0, " LIMIT ", q.Limit)
	add(q.Emit != "", " EMIT ", q.Emit)
	return text
}

// Result is the rows that are sent for one refresh.
type Result struct {
	End  int64
	Rows [][]any
}

// Run returns what the query prints for files of these rows.
func (q *Query) Run(events, others []Row) []Result {
	snapshots := q.snapshots(events, others)
	switch {
	case q.Emit == "" && !q.Window.Scheduled():
		return snapshots[max(len(snapshots)-1, 0):]
	case q.Emit == "" || q.Emit == "SNAPSHOT":
		return snapshots
	}
	var before [][]any
	return each(snapshots, func(now Result) Result {
		inserts, deletes := minus(now.Rows, before), minus(before, now.Rows)
		before = now.Rows
		return Result{now.End, map[string][][]any{"INSERTS": inserts, "DELETES": deletes,
			"CHANGES": append(signed(deletes, -1), signed(inserts, 1)...)}[q.Emit]}
	})
}

func signed(rows [][]any, sign int64) [][]any {
	return each(rows, func(row []any) []any { return append([]any{sign}, row...) })
}

func (q *Query) snapshots(events, others []Row) []Result {
	if q.Inner != nil {
		events = q.Inner.stream(events)
	}
	var refreshes []Refresh
	if q.Join == "" {
		refreshes = q.Window.Refreshes(events)
	} else {
		refreshes = q.Window.refreshesWith(events, each(others, q.JoinWindow.timeOf))
	}
	return each(refreshes, func(r Refresh) Result {
		if q.Signed {
			r.Rows = net(r.Rows)
		}
		if q.Join != "" {
			r.Rows = q.join(r.Rows, q.JoinWindow.atTime(others, r.End).Rows)
		}
		return Result{r.End, q.evaluate(r)}
	})
}

// stream returns all the query's results as rows, each with its window_end as t.
func (q *Query) stream(events []Row) (rows []Row) {
	for _, result := range q.snapshots(events, nil) {
		for _, values := range result.Rows {
			row := Row{"t": result.End}
			for i, it := range q.Items {
				row[it.Name] = values[i]
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// net returns the rows that remain of signed ones, which are equal if their ids are.
func net(signed []Row) (rows []Row) {
	for _, same := range partition(signed, func(r Row) any { return r["id"] }) {
		var count int64
		for _, r := range same {
			count += r["d"].(int64)
		}
		rows = append(rows, slices.Repeat(same[:1], int(count))...)
	}
	return rows
}

func (q *Query) join(left, right []Row) (rows []Row) {
	match := func(l, r Row) bool { return l["k"] != nil && l["k"] == r["rk"] }
	for _, l := range left {
		matches := keep(right, func(r Row) bool { return match(l, r) })
		if len(matches) == 0 && (q.Join == "LEFT" || q.Join == "FULL") {
			rows = append(rows, l)
		}
		for _, r := range matches {
			rows = append(rows, maps.Clone(l))
			maps.Copy(rows[len(rows)-1], r)
		}
	}
	if q.Join == "RIGHT" || q.Join == "FULL" {
		rows = append(rows, keep(right, func(r Row) bool {
			return !slices.ContainsFunc(left, func(l Row) bool { return match(l, r) })
		})...)
	}
	return rows
}

// evaluate is ordinary SQL on the rows of one refresh.
func (q *Query) evaluate(r Refresh) (out [][]any) {
	passes := func(cond *Expr) func(Scope) bool {
		return func(s Scope) bool { return cond == nil || cond.Eval(s) == true }
	}
	scopes := keep(each(r.Rows, func(row Row) Scope { return Scope{Row: row, Start: r.Start, End: r.End} }), passes(q.Where))
	if q.Grouped {
		r.Rows = each(scopes, func(s Scope) Row { return s.Row })
		scopes = keep(q.groups(r), passes(q.Having))
	}
	for _, s := range scopes {
		values := each(q.Items, func(it Item) any { return it.Eval(s) })
		if last := len(values) - 1; q.Items[last].Name != "" {
			out = append(out, values)
		} else {
			out = append(out, each(values[last].([][]any), func(more []any) []any { return slices.Concat(values[:last], more) })...)
		}
	}
	if q.Distinct {
		out = distinct(out)
	}
	if q.Ordered {
		slices.SortFunc(out, orderRows)
	}
	if q.Limit > 0 {
		out = out[:min(q.Limit, len(out))]
	}
	return out
}

func orderRows(a, b []any) int {
	last := len(a) - 1
	for i := last; i >= 0; i-- {
		if order := compare(a[i], b[i]); order != 0 && i == last && a[i] != nil && b[i] != nil {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func (q *Query) groups(r Refresh) (groups []Scope) {
	for n := len(q.Keys); n >= 0 && (q.Rollup || n == len(q.Keys)); n-- {
		parts := [][]Row{r.Rows}
		if n > 0 {
			parts = partition(r.Rows, func(row Row) any { return each(q.Keys[:n], func(key string) any { return row[key] }) })
		}
		for _, rows := range parts {
			keys := Row{}
			for _, key := range q.Keys[:n] {
				keys[key] = rows[0][key]
			}
			groups = append(groups, Scope{keys, rows, r.Start, r.End})
		}
	}
	return groups
}
