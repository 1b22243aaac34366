package reference

import (
	"fmt"
	"slices"
	"strings"
)

// Match is a MATCH_RECOGNIZE clause over rows with the columns id, t, k and x, which it
// evaluates by plain backtracking from each row. Its variables are a, b and c, and u is a or b.
type Match struct {
	pattern     *pattern
	defines     map[byte]formula
	measures    []formula
	shows, skip string
	within      int64 // in seconds; negative for none
}

// pattern is a variable, an operator on parts, or if op is '{' a repetition.
type pattern struct {
	op          byte
	parts       []*pattern
	least, most int // most is negative for no limit
	reluctant   bool
}

// mapping is the rows of a key, and the variables of those from start on. A hidden row's is in upper case.
type mapping struct {
	rows        []Row
	start       int
	labels, all string // so far, and in the end
	number      int64
}

// formula is an expression in SQL and in Go. NULL is nil.
type formula struct {
	text string
	eval func(mapping) any
}

// positions returns those of the rows so far that a variable, or "" for any, stands for.
func (m mapping) positions(variable string) (at []int) {
	for i, label := range strings.ToLower(m.labels) {
		if variable == "" || variable == string(label) || variable == "u" && label != 'c' {
			at = append(at, m.start+i)
		}
	}
	return at
}

func qualified(variable, column string) string { return strings.TrimPrefix(variable+"."+column, ".") }

// navigation returns FIRST or LAST of a column, perhaps in PREV or NEXT.
func navigation(function, variable, column string, skip, shift int) formula {
	text := qualified(variable, column)
	if skip > 0 || function != "LAST" {
		text = fmt.Sprintf("%s(%s, %d)", function, text, skip)
	}
	if shift < 0 {
		text = fmt.Sprintf("PREV(%s, %d)", text, -shift)
	} else if shift > 0 {
		text = fmt.Sprintf("NEXT(%s, %d)", text, shift)
	}
	return formula{text, func(m mapping) any {
		if strings.HasPrefix(function, "FINAL") {
			m.labels = m.all
		}
		at := m.positions(variable)
		if strings.HasSuffix(function, "LAST") {
			slices.Reverse(at)
		}
		if skip >= len(at) || at[skip]+shift < 0 || at[skip]+shift >= len(m.rows) {
			return nil
		}
		return m.rows[at[skip]+shift][column]
	}}
}

// tally returns count, sum, min or max of x.
func tally(scope, function, variable string) formula {
	return formula{scope + function + "(" + qualified(variable, "x") + ")", func(m mapping) any {
		if scope != "" {
			m.labels = m.all
		}
		var xs []int64
		var sum int64
		for _, at := range m.positions(variable) {
			if x, ok := m.rows[at]["x"].(int64); ok {
				xs, sum = append(xs, x), sum+x
			}
		}
		if function == "count" {
			return int64(len(xs))
		} else if len(xs) == 0 {
			return nil
		}
		return map[string]int64{"sum": sum, "min": slices.Min(xs), "max": slices.Max(xs)}[function]
	}}
}

func wholeNumber(n int) formula { return formula{fmt.Sprint(n), func(mapping) any { return int64(n) }} }

// quotient returns a / b * 2 + 1, which is a DOUBLE. b is not 0.
func quotient(a formula, b int) formula {
	return formula{fmt.Sprintf("(%s / %d * 2 + 1)", a.text, b), func(m mapping) any {
		if x, known := a.eval(m).(int64); known {
			return float64(float64(x)/float64(b)*2) + 1
		}
		return nil
	}}
}

// nullTest returns IS NULL, or IS NOT NULL.
func nullTest(a formula, not string) formula {
	return formula{a.text + " IS " + not + "NULL", func(m mapping) any { return a.eval(m) == nil == (not == "") }}
}

// operation applies an operator. AND and OR take NULL for false, which no NOT above them can show.
func operation(a formula, op string, b formula) formula {
	return formula{"(" + a.text + " " + op + " " + b.text + ")", func(m mapping) any {
		left, right := a.eval(m), b.eval(m)
		x, xKnown := asDouble(left)
		y, yKnown := asDouble(right)
		switch {
		case op == "AND":
			return left == true && right == true
		case op == "OR":
			return left == true || right == true
		case !xKnown || !yKnown:
			return nil
		}
		return map[string]any{"+": int64(x + y), "<": x < y, "<=": x <= y, "=": x == y, "<>": x != y, ">=": x >= y, ">": x > y}[op]
	}}
}

func asDouble(v any) (x float64, known bool) {
	if n, whole := v.(int64); whole {
		return float64(n), true
	}
	x, known = v.(float64)
	return x, known
}

func (r *Random) pattern(depth int) *pattern {
	p := &pattern{op: pick[byte](r, ' ', ' ', ' ', ' ', '|', '|', '{', '{', '{', '{', '{', '-', ',')}
	if depth == 0 || r.IntN(6) == 0 {
		return &pattern{op: "abcabcabcabcabc "[r.IntN(16)]}
	}
	if p.parts = []*pattern{r.pattern(depth - 1)}; p.op == '{' {
		p.least, p.reluctant = pick(r, 0, 0, 1, 1, 2), r.IntN(4) == 0
		p.most = pick(r, -1, -1, -1, p.least, p.least+1, p.least+2)
	} else if p.op != '-' {
		for range 1 + r.IntN(4)/3 {
			p.parts = append(p.parts, r.pattern(depth-1))
		}
	}
	return p
}

func (p *pattern) String() string {
	var parts []string
	for _, part := range p.parts {
		parts = append(parts, part.String())
	}
	switch text := strings.Join(parts, string(p.op)); p.op {
	case ' ', '|':
		return "(" + text + ")"
	case ',':
		return "PERMUTE(" + text + ")"
	case '-':
		return "{-" + text + "-}"
	case '{':
		return "(" + text + strings.Replace(fmt.Sprintf("{%d,%d}", p.least, p.most), "-1", "", 1) + map[bool]string{true: "?"}[p.reluctant] + ")"
	}
	return string(p.op)
}

// reading returns a value of a match. scopes are what may come before FIRST, LAST and aggregates.
func (r *Random) reading(column string, scopes ...string) formula {
	scope, variable := pick(r, scopes...), pick(r, "", "a", "b", "c", "u")
	if r.IntN(3) == 0 {
		return tally(scope, pick(r, "count", "sum", "min", "max"), variable)
	}
	return navigation(scope+pick(r, "FIRST", "LAST"), variable, column, pick(r, 0, 0, 0, 1, 2), pick(r, 0, 0, 0, 0, 0, 0, -1, -2, 1))
}

func (r *Random) definition(recalls bool) formula {
	x, compare := navigation("LAST", "", "x", 0, 0), pick(r, "<", "<=", "<=", "=", "<>", "<>", ">=", ">=", ">")
	switch n := r.IntN(10); {
	case n < 2:
		return operation(r.definition(recalls), pick(r, "AND", "OR"), r.definition(recalls && n == 0))
	case n < 4:
		return operation(x, compare, navigation("LAST", "", "x", 0, pick(r, -1, -1, -1, -2, 1)))
	case n == 7 && recalls:
		return pick(r, nullTest(r.reading("x", ""), pick(r, "", "NOT ")), operation(x, compare, quotient(r.reading("x", ""), 1+r.IntN(4))))
	case n < 7 && recalls:
		return operation(r.reading("x", ""), compare, pick(r, x, wholeNumber(r.IntN(6)), operation(x, "+", r.reading("x", ""))))
	}
	return operation(x, compare, wholeNumber(r.IntN(4)))
}

// Match returns a random clause.
func (r *Random) Match() *Match {
	m := &Match{pattern: r.pattern(1 + r.IntN(3)), defines: map[byte]formula{}, within: pick[int64](r, -1, -1, 0, 2, 3, 5, 8, 13),
		shows: pick(r, "ONE ROW PER MATCH", "ONE ROW PER MATCH", "ALL ROWS PER MATCH", "ALL ROWS PER MATCH OMIT EMPTY MATCHES", "ALL ROWS PER MATCH WITH UNMATCHED ROWS"),
		skip:  pick(r, "PAST LAST ROW", "PAST LAST ROW", "PAST LAST ROW", "TO NEXT ROW", "TO NEXT ROW", pick(r, "TO FIRST c", "TO LAST c", "TO LAST u"))}
	for _, variable := range []byte("abc") {
		if !strings.Contains(m.pattern.String(), string(variable)) || variable == 'c' && r.IntN(3) == 0 {
			m.pattern = &pattern{op: ' ', parts: []*pattern{m.pattern, {op: variable}}}
		}
	}
	recalls := r.IntN(2) == 0
	for _, variable := range []byte("abc") {
		if r.IntN(5) > 0 {
			m.defines[variable] = r.definition(recalls)
		}
	}
	m.measures = []formula{navigation("FIRST", "", "id", 0, 0), r.reading("id", "", "FINAL "), r.reading("id", "", "FINAL "),
		{"coalesce(string_agg(CLASSIFIER(), ''), '')", func(m mapping) any { return strings.ToLower(m.labels) }},
		{"coalesce(CLASSIFIER(), '')", func(m mapping) any { return strings.ToLower(m.labels[max(len(m.labels)-1, 0):]) }}}
	if r.IntN(4) == 0 {
		m.measures = append(m.measures, formula{"MATCH_NUMBER()", func(m mapping) any { return m.number }})
	}
	return m
}

// String returns the clause, to be put after a source.
func (m *Match) String() string {
	var measures, defines []string
	for i, f := range m.measures {
		measures = append(measures, fmt.Sprintf("%s AS m%d", f.text, i))
	}
	text := fmt.Sprintf(" MATCH_RECOGNIZE (PARTITION BY k ORDER BY t, id MEASURES %s %s AFTER MATCH SKIP %s PATTERN (%s)",
		strings.Join(measures, ", "), m.shows, m.skip, m.pattern)
	if m.within >= 0 {
		text += fmt.Sprintf(" WITHIN INTERVAL %d SECOND", m.within)
	}
	for variable, f := range m.defines {
		defines = append(defines, string(variable)+" AS "+f.text)
	}
	if slices.Sort(defines); len(defines) > 0 {
		defines[0] = " DEFINE " + defines[0]
	}
	return text + " SUBSET u = (a, b)" + strings.Join(defines, ", ") + ")"
}

// backtracking is one search. It gives up when steps runs out.
type backtracking struct {
	*Match
	mapping
	steps *int
}

// try calls then with each way that p can follow the labels, the preferred first, until it returns true.
func (b backtracking) try(p *pattern, labels string, hidden bool, then func(string) bool) bool {
	if *b.steps--; *b.steps < 0 {
		return false
	}
	switch p.op {
	case ' ':
		if len(p.parts) == 0 {
			return then(labels)
		}
		return b.try(p.parts[0], labels, hidden, func(l string) bool { return b.try(&pattern{op: ' ', parts: p.parts[1:]}, l, hidden, then) })
	case '|':
		return slices.ContainsFunc(p.parts, func(part *pattern) bool { return b.try(part, labels, hidden, then) })
	case ',':
		for i, part := range p.parts {
			rest := &pattern{op: ',', parts: slices.Concat(p.parts[:i], p.parts[i+1:])}
			if b.try(part, labels, hidden, func(l string) bool { return b.try(rest, l, hidden, then) }) {
				return true
			}
		}
		return len(p.parts) == 0 && then(labels)
	case '-':
		return b.try(p.parts[0], labels, true, then)
	case '{':
		return b.repeat(p, 0, labels, hidden, then)
	}
	at, label := b.start+len(labels), string(p.op)
	if at == len(b.rows) || b.within >= 0 && b.rows[at]["t"].(int64)-b.rows[b.start]["t"].(int64) > b.within*1e6 {
		return false
	}
	if hidden {
		label = strings.ToUpper(label)
	}
	b.labels = labels + label
	cond, defined := b.defines[p.op]
	return (!defined || cond.eval(b.mapping) == true) && then(b.labels)
}

// repeat is try for a repetition that has had some rounds. An empty round ends one that has enough.
func (b backtracking) repeat(p *pattern, rounds int, labels string, hidden bool, then func(string) bool) bool {
	more := func() bool {
		return rounds != p.most && b.try(p.parts[0], labels, hidden, func(l string) bool {
			if l == labels && rounds+1 >= p.least {
				return then(l)
			}
			return b.repeat(p, rounds+1, l, hidden, then)
		})
	}
	if rounds < p.least {
		return more()
	} else if p.reluctant {
		return then(labels) || more()
	}
	return more() || then(labels)
}

// Run returns the rows of the result for some that are in order, or else why it fails.
// It gives up, and reports false, if that takes very many steps.
func (m *Match) Run(rows []Row) (result [][]any, failure string, finished bool) {
	byKey, steps := map[any][]Row{}, 50_000
	for _, row := range rows {
		byKey[row["k"]] = append(byKey[row["k"]], row)
	}
	for _, rows := range byKey {
		b, covered := backtracking{m, mapping{rows: rows}, &steps}, 0
		for ; b.start < len(rows); b.start++ {
			if !b.try(m.pattern, "", false, func(l string) bool { b.all = l; return true }) {
				if strings.Contains(m.shows, "UNMATCHED") && b.start >= covered {
					result = append(result, m.row(rows[b.start], make([]any, len(m.measures))))
				}
				continue
			}
			b.number, b.labels, covered = b.number+1, b.all, max(covered, b.start+len(b.all))
			result = append(result, m.show(b.mapping)...)
			if next := m.resume(b.mapping); next > b.start {
				b.start = next - 1
			} else {
				failure = "it cannot skip " + m.skip
			}
		}
	}
	return result, failure, steps >= 0
}

// Resumes reports whether the search goes on from a match that has rows, among some that are in order.
func (m *Match) Resumes(rows []Row) bool {
	all := *m
	all.shows, all.measures = "ONE ROW PER MATCH", []formula{{eval: func(found mapping) any { return found.all != "" && m.resume(found) > found.start }}}
	result, _, _ := all.Run(rows)
	return slices.ContainsFunc(result, func(row []any) bool { return row[1] == true })
}

// resume returns where the search goes on after a match, or -1.
func (m *Match) resume(found mapping) int {
	at := found.positions(m.skip[len(m.skip)-1:])
	switch {
	case found.all == "" || m.skip == "TO NEXT ROW":
		return found.start + 1
	case m.skip == "PAST LAST ROW":
		return found.start + len(found.all)
	case len(at) == 0:
		return -1
	case strings.Contains(m.skip, "FIRST"):
		return at[0]
	}
	return at[len(at)-1]
}

// show returns the rows of the result for one match.
func (m *Match) show(found mapping) (rows [][]any) {
	add := func(at int) {
		var values []any
		for _, f := range m.measures {
			values = append(values, f.eval(found))
		}
		rows = append(rows, m.row(found.rows[at], values))
	}
	if strings.HasPrefix(m.shows, "ONE") || found.all == "" && !strings.Contains(m.shows, "OMIT") {
		add(found.start)
		return rows
	}
	for i, label := range found.all {
		if found.labels = found.all[:i+1]; label >= 'a' {
			add(found.start + i)
		}
	}
	return rows
}

func (m *Match) row(in Row, measures []any) []any {
	if strings.HasPrefix(m.shows, "ONE") {
		return slices.Concat([]any{in["k"]}, measures)
	}
	return slices.Concat([]any{in["k"], in["t"], in["id"]}, measures, []any{in["x"]})
}
