package site

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/engine"
)

const (
	columns = "ts TIMESTAMP, k TEXT, x BIGINT, y DOUBLE, items TEXT[]"
	names   = "CREATE TABLE names (k TEXT, name TEXT); INSERT INTO names VALUES ('k1', 'one'), ('k2', 'two'), ('k3', 'two');"
)

// randomRows returns rows for VALUES within a minute, in no order. Each site favours other items.
func randomRows(r *rand.Rand, n, site int) []string {
	skewed := func(n int) int { return int(math.Pow(float64(n+1), r.Float64())) }
	orNull := func(text string) string { return []string{"NULL", text}[min(r.IntN(12), 1)] }
	rows := make([]string, n)
	for i := range rows {
		var items []string
		for range r.IntN(7) {
			items = append(items, fmt.Sprintf("'item %d'", skewed(12)+site*r.IntN(2)))
		}
		rows[i] = fmt.Sprintf("'2026-03-01 12:00:%02d.%06d', %s, %s, %d.25, %s", r.IntN(60), r.IntN(1e6), orNull(fmt.Sprintf("'k%d'", skewed(4))),
			orNull(fmt.Sprint(skewed(40)-3)), r.IntN(100), orNull("["+strings.Join(items, ", ")+"]::TEXT[]"))
	}
	return rows
}

// union is one process that has the rows of all the sites.
type union struct {
	t       *testing.T
	session *engine.Session
}

func newUnion(t *testing.T, sites []*node, options string) *union {
	u := &union{t, engine.NewSession(engine.Config{})}
	u.answer("CREATE TABLE s (" + columns + ", site TEXT);" + names)
	for _, n := range sites {
		n.run("CREATE STREAM s (%s) WITH (shared => true%s); %s", columns, options, names)
	}
	return u
}

func (u *union) insert(n *node, rows []string) {
	u.t.Helper()
	if len(rows) > 0 {
		n.run("INSERT INTO s VALUES (%s)", strings.Join(rows, "), ("))
		site := fmt.Sprintf(", '%s')", n.Name)
		u.answer("INSERT INTO s VALUES (" + strings.Join(rows, site+", (") + site)
	}
}

func (u *union) answer(query string) []string {
	u.t.Helper()
	rows, err := runIn(u.t.Context(), u.session, strings.ReplaceAll(query, "GLOBAL ", ""))
	if err != nil {
		u.t.Fatalf("%.300s: %v", query, err)
	}
	slices.Sort(rows)
	return rows
}

func (u *union) check(n *node, query string) {
	u.t.Helper()
	got := strings.Split(n.run("%s", query), " | ")
	slices.Sort(got)
	if got, want := strings.Join(got, "\n"), strings.Join(u.answer(query), "\n"); got != want {
		u.t.Fatalf("%s\n got %.1500s\nwant %.1500s", query, got, want)
	}
}

// randomQuery returns a global query, whose first column is window_end if it has a window.
func randomQuery(r *rand.Rand, windowed bool) string {
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	calls := one("count(*), sum(x), min(k), max(y)", "avg(x), count(k) FILTER (WHERE x > 3)", "approx_count_distinct(x), arg_max(k, ts)",
		"round(var_pop(y), 6), bool_or(x > 30), lower_bound(approx_count_distinct(k))", "approx_quantile(x, 0.5)", "count(*), frequent_items(x, top => 4)",
		"frequent_items(items, support => 0.15)", "frequent_items(k, support => 0.2, weight => x)", "frequent_itemsets(items, support => 0.06)",
		"sum(y), frequent_itemsets(items, min_count => 5, kind => 'closed') FILTER (WHERE y > 20)", "frequent_itemsets(items, top => 7, min_size => 2)",
		"frequent_itemsets([x, x + 1, x % 3], support => 0.1, kind => 'maximal')", "association_rules(items, support => 0.05, confidence => 0.4)",
		"contrast_itemsets(items, x > 2, support => 0.1, ratio => 1.1)")
	from := "GLOBAL s"
	if windowed {
		from += one(" [EVERY 20 SECONDS]", " [LAST 30 SECONDS EVERY 10 SECONDS]", " [LAST 25 SECONDS EVERY 10 SECONDS]", " [SINCE START EVERY 15 SECONDS]",
			" [LAST 4 SECONDS EVERY 20 SECONDS]", " [FROM '2026-03-01 12:00:10' TO '2026-03-01 12:00:45']")
	}
	keys := [][2]string{{}, {"site", "site"}, {"site", "ROLLUP (site)"}, {"k", "k"}, {"k, site, grouping(k)", "CUBE (k, site)"}, {"name", "name"}}[r.IntN(6)]
	if keys[0] == "name" {
		from += one(" JOIN", " LEFT JOIN") + " names USING (k)"
	}
	from += one("", "", " WHERE y < 60", " WHERE site <> 'b'")
	if keys[0] != "" {
		calls, from = keys[0]+", "+calls, from+" GROUP BY "+keys[1]
	}
	if windowed {
		calls = "window_end, window_start, " + calls
	}
	return "SELECT " + calls + " FROM " + from
}

func TestQueriesEqualThoseOfTheUnion(t *testing.T) {
	t.Parallel()
	r, sites := rand.New(rand.NewPCG(1, 7)), startAll(t, "a", "b", "tiny", "empty")
	u := newUnion(t, sites, "")
	for i, rows := range []int{900, 150, 2, 0} {
		u.insert(sites[i], randomRows(r, rows, i))
	}
	queries := 60
	if testing.Short() {
		queries = 6
	}
	for i := range queries {
		if i == queries/2 {
			sites[0].lend(sites[0].HubURL())
			sites[0].lend(sites[0].HubURL())
			sites[1].lend(sites[0].HubURL())
		}
		u.check(sites[r.IntN(len(sites))], randomQuery(r, r.IntN(3) > 0))
	}
	for _, query := range []string{
		"SELECT count(*), sum(x) FROM GLOBAL s WHERE false",
		"SELECT k, sum(x) AS total FROM GLOBAL s GROUP BY ALL HAVING total > 0 ORDER BY total DESC LIMIT 2",
		"SELECT name, n FROM (SELECT k, count(*) AS n FROM GLOBAL s GROUP BY k) JOIN names USING (k)",
		"SELECT window_end, name, n FROM (SELECT window_end, k, count(*) AS n FROM GLOBAL s [EVERY 30 SECONDS] GROUP BY k) JOIN names USING (k)",
		"SELECT item, sum(z) FROM (SELECT unnest(items) AS item, 2 * x AS z FROM GLOBAL s) GROUP BY item",
		"SELECT name, count(*) FROM names JOIN GLOBAL s USING (k) GROUP BY name",
		"SELECT window_end, name, count(*) FROM names JOIN GLOBAL s [EVERY 30 SECONDS] USING (k) GROUP BY name",
		"SELECT window_end, first(x), last(k) FROM GLOBAL s [EVERY 15 SECONDS]",
		"SELECT window_end, count(*) FROM GLOBAL s [EVERY 1 SECOND] WHERE site = 'tiny'",
	} {
		u.check(sites[1], query)
	}
	sites[2].expect("SELECT missing_sites, count(*) FROM GLOBAL s", "[],1052")
	exact := sites[0].run("SELECT itemset, count, count, count FROM (SELECT frequent_itemsets(items, support => 0.1) FROM GLOBAL s)")
	sites[0].expect("SELECT itemset, count, lower, upper FROM (SELECT frequent_itemsets(items, support => 0.1, error => 0.01) FROM GLOBAL s)", exact)
}

// Blocks that are alike must not draw alike, or a sample would be a few values many times over.
func TestSamplesOfEqualBlocksAreIndependent(t *testing.T) {
	t.Parallel()
	a := startAll(t, "a")[0]
	a.run("CREATE STREAM s (ts TIMESTAMP, x BIGINT) WITH (shared => true); INSERT INTO s SELECT to_timestamp(range // 1000), range %% 1000 FROM range(20000)")
	a.expect("SELECT count(DISTINCT x) > 15 FROM (SELECT unnest(xs) AS x FROM (SELECT window_end, sample(x, size => 20) AS xs FROM GLOBAL s [SINCE START EVERY 1 SECOND]) "+
		"WHERE epoch(window_end) = 20) HAVING count(*) > 0", "true")
}

// The sites' clocks differ by days, so one has hours where the other has minutes.
func TestCubesEqualTheCubeOfTheUnion(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b", "empty", "reader")
	u := &union{t, engine.NewSession(engine.Config{})}
	const cube = "CREATE CUBE c WITH (shared => true) AS SELECT %s k, count(*), sum(x), approx_count_distinct(x), frequent_items(x, top => 3, error => 0.01) FROM s GROUP BY ALL;"
	u.answer("CREATE TABLE s (ts TIMESTAMP, k TEXT, x BIGINT, site TEXT)")
	for i, minutes := range []int{500, 6000, 0} {
		rows := fmt.Sprintf("SELECT TIMESTAMP '2026-03-01' + range * INTERVAL '1 minute', 'k' || range %% 3, range * range %% 17 %%s FROM range(%d)", minutes)
		sites[i].run("CREATE STREAM s (ts TIMESTAMP, k TEXT, x BIGINT); %s INSERT INTO s %s", fmt.Sprintf(cube, ""), strings.Replace(rows, "%s", "", 1))
		u.answer("INSERT INTO s " + strings.Replace(rows, "%s", ", '"+sites[i].Name+"'", 1))
	}
	u.answer(fmt.Sprintf(cube, "site,"))
	for i, query := range []string{
		"SELECT window_start, window_end, site, sum(x), count(*) FROM GLOBAL c GROUP BY ROLLUP (site)",
		"SELECT window_start, window_end, k, approx_count_distinct(x), sum(x) FROM GLOBAL c [FROM '2026-03-01 07:10' TO '2026-03-01 08:05'] GROUP BY k",
		"SELECT window_start, frequent_items(x, top => 2, error => 0.01) FROM GLOBAL c [LAST 90 MINUTES] WHERE k <> 'k1'",
		"SELECT window_start, window_end, site, count(*) FROM GLOBAL c [EVERY 12 HOURS] GROUP BY site",
	} {
		u.check(sites[i], query)
	}
	sites[0].refuse("FROM GLOBAL c", "would send the rows")
	sites[3].run("CREATE STREAM s (ts TIMESTAMP, k TEXT, x BIGINT); %s", strings.Replace(fmt.Sprintf(cube, ""), "0.01", "0.1", 1))
	sites[0].refuse("SELECT count(*) FROM GLOBAL c", "at site reader")
}

// Each kind of state either crosses or is refused for holding rows, with no code of its own.
func TestEveryAggregateCrossesOrIsRefused(t *testing.T) {
	var refused []string
	for _, f := range agg.Functions() {
		for _, call := range f.Examples() {
			a, err := agg.Resolve(f, call)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := agg.Cross(f, call, a); err != nil && !slices.Contains(refused, f.Name) {
				refused = append(refused, f.Name)
			}
		}
	}
	if got, want := strings.Join(refused, " "), "array_agg string_agg median quantile_cont quantile_disc mode wavelet correlations"; got != want {
		t.Errorf("refused: %s\nwant those that the manual lists: %s", got, want)
	}
}

// Rows come in no order, so most of them revise refreshes that have been made.
func TestViewsEndUpEqualToTheUnion(t *testing.T) {
	t.Parallel()
	r, sites := rand.New(rand.NewPCG(2, 7)), startAll(t, "a", "b", "tiny", "empty")
	u := newUnion(t, sites, ", lateness => 0")
	queries := make([]string, 10)
	if testing.Short() {
		queries = queries[:3]
	}
	seen := make([]*transcript, len(queries))
	for i := range queries {
		queries[i] = randomQuery(r, true)
		sites[i%4].run("CREATE MATERIALIZED VIEW v%d AS %s", i, queries[i])
		seen[i] = sites[(i+1)%4].subscribe(fmt.Sprint("SUBSCRIBE v", i))
	}
	const whole = "SELECT site, count(*), frequent_items(k, top => 2) FROM GLOBAL s GROUP BY ROLLUP (site)"
	sites[0].run("CREATE MATERIALIZED VIEW whole AS %s", whole)
	stop := func() {}
	for round := range 4 {
		for i, rows := range []int{200, 40, round / 3} {
			u.insert(sites[i], randomRows(r, rows, i))
		}
		if stop(); round == 0 {
			u.insert(sites[0], []string{"'2026-03-01 12:00:00', 'k1', 1, 1, NULL", "'2026-03-01 12:02:00', 'k1', 1, 1, NULL"})
		} else if round == 1 {
			stop = sites[0].lend(sites[0].HubURL())
		}
		sites[3].await("SELECT * FROM whole ORDER BY ALL", strings.Join(u.ordered(whole), " | "))
	}
	const end = "2026-03-01T12:02"
	for i, query := range queries {
		t.Log(query)
		want := slices.DeleteFunc(u.answer(query), func(row string) bool { return row >= end })
		eventually(t, strings.Join(want, " | "), func() string { return seen[i].final(end) })
	}
}

func (u *union) ordered(query string) []string {
	rows, err := runIn(u.t.Context(), u.session, "SELECT * FROM ("+strings.ReplaceAll(query, "GLOBAL ", "")+") ORDER BY ALL")
	if err != nil {
		u.t.Fatal(err)
	}
	return rows
}

// The example of Figure 4 in Cesario, Mastroianni and Talia's paper: at a support of 10%, abc has 14%
// at one site and 6% at the other, and so is frequent at the first and globally; ace has 9% at the second.
func TestFigure4(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "one", "two")
	for i, baskets := range []map[string]int{{"abc": 14, "ad": 9, "d": 5, "f": 12, "": 60}, {"abc": 6, "ace": 9, "ae": 2, "ce": 2, "bc": 5, "ad": 9, "d": 3, "": 64}} {
		sites[i].run("CREATE STREAM s (items TEXT[]) WITH (shared => true)")
		for basket, n := range baskets {
			sites[i].run("INSERT INTO s SELECT string_split('%s', '') FROM range(%d)", basket, n)
		}
	}
	sites[1].expect(`SELECT site, array_to_string(itemset, ''), support
		FROM (SELECT site, frequent_itemsets(items, support => 0.1, min_size => 3) FROM GLOBAL s GROUP BY ROLLUP (site)) ORDER BY site`, "one,abc,0.14 | ,abc,0.1")
}
