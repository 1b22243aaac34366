package site

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffledb/riffle/internal/engine"
)

const (
	sales  = "CREATE STREAM sales (ts TIMESTAMP, n BIGINT) WITH (shared => true, lateness => 0)"
	totals = "CREATE MATERIALIZED VIEW totals WITH (site_timeout => '300 milliseconds') AS " +
		"SELECT window_end, missing_sites, sum(n) FROM GLOBAL sales [LAST 2 HOURS EVERY 1 HOUR]"
)

func (n *node) sell(hour, amount int) {
	n.t.Helper()
	n.run("INSERT INTO sales VALUES ('2026-03-01 %02d:00:00', %d)", hour, amount)
}

func hourly(rows ...string) string {
	for i, row := range rows {
		rows[i] = fmt.Sprintf("2026-03-01T%02d:00:00Z,%s", i+1, row)
	}
	return strings.Join(rows, " | ")
}

func TestASiteThatIsCutOffIsNamedAndThenCounted(t *testing.T) {
	t.Parallel()
	a := startAll(t, "a")[0]
	w := newWire(t, a.HubURL())
	b := start(t, Options{Name: "b", Join: w.url})
	a.run(sales)
	b.run(sales + ";" + totals + "; CREATE MATERIALIZED VIEW whole WITH (site_timeout => 0) AS SELECT missing_sites, sum(n) FROM GLOBAL sales")
	seen := a.subscribe("SUBSCRIBE totals")
	all := func() string { return seen.final("3") }
	for hour := range 2 {
		a.sell(hour, 1)
		b.sell(hour, 10)
	}
	eventually(t, hourly("[],11"), all)
	a.await("FROM whole", "[],22")
	b.await("FROM totals", hourly("[],11")) // which it must still have when it starts again alone

	w.set(true)
	b.sell(2, 10)
	b.sell(0, 100)
	a.sell(2, 1)
	a.sell(3, 1)
	eventually(t, hourly("[],11", `"[""b""]",2`, `"[""b""]",2`), all)
	a.await("FROM whole", `"[""b""]",4`)
	a.expect("SET site_timeout = 0; SELECT missing_sites, sum(n) FROM GLOBAL sales", `"[""b""]",4`)
	a.await("SELECT name, up, rows, state_bytes > 0, lag, rejected FROM riffle_sites", "a,true,4,true,00:00:00,0 | b,false,,,,")
	b.expect("SELECT sum(n) FROM sales", "130")
	b.refuse("DROP MATERIALIZED VIEW totals", "cannot reach the hub")

	b.close()
	b = b.again()
	b.expect("FROM totals", "2026-03-01T01:00:00Z,[],11")
	w.set(false)
	eventually(t, hourly("[],111", "[],122", "[],22"), all)
	b.await("FROM totals", "2026-03-01T03:00:00Z,[],22")
	b.await("FROM whole", "[],134")
	b.expect("SELECT count(*) > 3, max(rounds), min(bytes_between) > 0, max(efficiency) <= 1 FROM riffle_refreshes WHERE view = 'totals'", "true,1,true,true")
}

// The second site says that it is idle, and then takes rows just before the first makes a refresh due.
func TestARefreshHasTheRowsThatAnIdleSiteHasAcknowledged(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b")
	sites[0].run(sales)
	sites[1].run(sales + "; CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM GLOBAL sales [EVERY 1 HOUR]")
	seen := sites[0].subscribe("SUBSCRIBE v")
	sites[0].sell(0, 1)
	rows := 1_000_000
	if testing.Short() {
		rows /= 50
	}
	sites[1].run("INSERT INTO sales SELECT '2026-03-01', range FROM range(%d)", rows)
	sites[0].sell(1, 1)
	eventually(t, fmt.Sprintf("[%d,0]", rows+1), func() string { return fmt.Sprint(seen.rows()) })
}

func TestAnotherSiteTakesOverFromTheCoordinator(t *testing.T) {
	t.Parallel()
	hub, err := startHub(Options{Name: "hub", Folder: t.TempDir(), Cluster: "127.0.0.1:0", Access: Access{Token: testToken}, Log: quiet()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Shutdown)
	w := newWire(t, urlOf(hub))
	a := start(t, Options{Name: "a", Join: w.url})
	a.await("SELECT name FROM riffle_sites WHERE coordinator", "a")
	b := start(t, Options{Name: "b", Join: urlOf(hub)})
	a.run(sales)
	b.run(sales + ";" + totals)
	seen := b.subscribe("SUBSCRIBE totals")
	a.sell(0, 1)
	b.sell(0, 10)
	b.sell(1, 10)
	eventually(t, hourly("[],11"), func() string { return seen.final("3") })
	deposed := b.allViews()[0].resume(0)
	deposed.term = deposed.known.term

	w.set(true)
	b.sell(2, 10)
	eventually(t, hourly("[],11", `"[""a""]",20`), func() string { return seen.final("3") })
	if err := deposed.write(t.Context(), &record{End: 1}); !errors.Is(err, errOvertaken) {
		t.Errorf("a write that missed the new coordinator's gave %v", err)
	}
	if err := b.allViews()[0].resume(deposed.term).run(t.Context()); !errors.Is(err, errDeposed) {
		t.Errorf("a coordinator of an earlier term gave %v", err)
	}
	w.set(false)
	eventually(t, hourly("[],11", "[],21"), func() string { return seen.final("3") })
	a.await("SELECT name FROM riffle_sites WHERE coordinator", "b")
}

func TestAForgottenSiteIsNoLongerWaitedFor(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b")
	a, b := sites[0], sites[1]
	a.run(sales)
	b.run(sales + ";" + totals)
	wantError(t, Forget(t.Context(), "b", a.HubURL(), a.Access), "site b is running")
	b.close()
	a.sell(0, 1)
	a.sell(1, 1)
	a.await("FROM totals", hourly(`"[""b""]",1`))
	_, err := tryStart(t, nil, Options{Name: "b", Join: a.HubURL()})
	wantError(t, err, "there is a site named b already")
	wantError(t, Forget(t.Context(), "c", a.HubURL(), a.Access), "there is no site c")
	if err := Forget(t.Context(), "b", a.HubURL(), a.Access); err != nil {
		t.Fatal(err)
	}
	a.await("FROM totals", hourly("[],1"))
	b = start(t, Options{Name: "b", Join: a.HubURL()})
	b.run(sales)
	b.sell(0, 10)
	b.await("FROM totals", hourly("[],11"))
}

func TestOldPanesAreFreedAndTheirLateRowsSetAside(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b")
	a, b := sites[0], sites[1]
	a.run(sales)
	b.run(sales + "; SET revise_memory = '40KB';" + totals +
		"; CREATE MATERIALIZED VIEW ever AS SELECT window_end, sum(n) FROM GLOBAL sales [SINCE START EVERY 1 HOUR]")
	for hour := range 21 {
		a.sell(hour, 1)
		b.sell(hour, 10)
	}
	a.await("FROM ever", "2026-03-01T20:00:00Z,220")
	// A landmark's final blocks are merged only once there are mergeBlocks of them.
	most := map[string]int{"totals": 7, "ever": 7 + mergeBlocks - 1}
	eventually(t, "", func() (text string) {
		for _, v := range b.allViews() {
			b.mu.Lock()
			p := b.shares[v.ID]
			b.mu.Unlock()
			p.mu.Lock()
			if n := len(p.stock.blocks); n > most[v.Name] {
				text += fmt.Sprintf("%s has %d blocks at %+v; ", v.Name, n, p.stock.Horizon)
			}
			p.mu.Unlock()
		}
		return text
	})
	b.sell(3, 1000)
	b.sell(19, 100)
	a.await("FROM totals", "2026-03-01T20:00:00Z,[],122")
	a.await("FROM ever", "2026-03-01T20:00:00Z,1320")
	b.await("SELECT object, reason LIKE '%too late%', record LIKE '%1000%' FROM riffle_rejects", "sales,true,true")
}

func TestViewsAreReplacedAndDroppedEverywhere(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b", "reader")
	a, b, reader := sites[0], sites[1], sites[2]
	a.run(sales)
	b.run(sales)
	a.sell(0, 1)
	b.sell(0, 10)
	reader.run("CREATE VIEW sums AS SELECT site, sum(n) AS n FROM GLOBAL sales GROUP BY site; CREATE MATERIALIZED VIEW v (most) AS SELECT max(n) FROM sums")
	a.await("SELECT most FROM v", "10")
	a.refuse("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM GLOBAL sales", "already")
	a.refuse("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT count(*) FROM sales", "cannot replace each other")
	a.refuse("CREATE MATERIALIZED VIEW w AS SELECT count(*) FROM v", "cannot be built on a global view")
	b.close()
	a.run("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT 100 // sum(n - 6) FROM GLOBAL sales")
	b = b.again()
	b.await("FROM v", "-100")
	changes := reader.subscribe("SUBSCRIBE (SELECT sum(n) FROM GLOBAL sales)")
	eventually(t, "[1,11]", func() string { return fmt.Sprint(changes.rows()) })
	b.sell(1, 5)
	eventually(t, "[1,11 -1,11 1,16]", func() string { return fmt.Sprint(changes.rows()) })
	b.run("DROP MATERIALIZED VIEW v")
	reader.refuse("FROM v", "there is no stream, table or view v")

	a.run("CREATE MATERIALIZED VIEW v AS SELECT (CASE WHEN count(*) = 3 THEN 'x' ELSE '1' END)::BIGINT FROM GLOBAL sales")
	eventually(t, "true", func() string {
		_, err := b.try("FROM v")
		return fmt.Sprint(err != nil && strings.Contains(err.Error(), "the latest refresh of v failed"))
	})
	a.sell(1, 1)
	b.await("FROM v", "1")
}

func TestMinersDoTheWorkAndKeepWhatTheyRead(t *testing.T) {
	t.Parallel()
	a := startAll(t, "a")[0]
	b := start(t, Options{Name: "b", Join: a.HubURL(), Cluster: "127.0.0.1:0"})
	c := start(t, Options{Name: "c", Join: urlOf(b.home)}) // by way of b
	u := newUnion(t, []*node{b, c}, ", lateness => 0")
	stop := b.lend(urlOf(b.home))
	const query = "SELECT window_end, frequent_itemsets(items, support => 0.1) FROM GLOBAL s [LAST 5 HOURS EVERY 1 HOUR]"
	a.run("CREATE MATERIALIZED VIEW v AS " + query)
	seen, r := a.subscribe("SUBSCRIBE v"), rand.New(rand.NewPCG(3, 7))
	reads, err := b.shelf.conn.SubscribeSync("$JS.API.DIRECT.GET." + shelfStream + ".>")
	if err != nil {
		t.Fatal(err)
	}
	for hour := range 8 {
		rows := randomRows(r, 300, 0)
		for i := range rows {
			rows[i] = strings.Replace(rows[i], " 12:", fmt.Sprintf(" %02d:", hour), 1)
		}
		if hour == 6 {
			// Five refreshes have each had several rounds, and yet none of their blocks was read twice.
			if n, _, _ := reads.Pending(); n == 0 || n > 5 {
				t.Errorf("the miner has read %d blocks", n)
			}
			stop()
		}
		u.insert(b, rows)
		end := fmt.Sprintf("2026-03-01T%02d:00:01", hour)
		var want []string
		for _, row := range u.answer(query) {
			if row < end {
				want = append(want, row)
			}
		}
		eventually(t, strings.Join(want, " | "), func() string { return seen.final(end) })
	}
}

func TestAMinerThatFallsSilentLosesItsTasks(t *testing.T) {
	t.Parallel()
	a := startAll(t, "a")[0]
	a.run(sales + "; INSERT INTO sales SELECT '2026-03-01', range FROM range(100000)")
	conn, err := dial(urlOf(a.home), nil, "a", a.Access)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	asked := make(chan struct{}, 1)
	if _, err = conn.Subscribe(linkSubject("mute", "*", "*"), func(*nats.Msg) { signal(asked) }); err != nil {
		t.Fatal(err)
	}
	background(t, func(ctx context.Context) {
		for len(asked) == 0 && sleep(ctx, time.Millisecond, nil) {
			_ = conn.Publish(freeSubject, []byte("mute 1"))
		}
	})
	eventually(t, "1", func() string { return fmt.Sprint(a.pool.size()) })
	if a.expect("SELECT sum(n) FROM GLOBAL sales", "4999950000"); len(asked) == 0 {
		t.Error("the miner had no task")
	}
}

func TestLargeAnswersAndResultsAreCutIntoMessages(t *testing.T) {
	if testing.Short() {
		t.Skip("it sends megabytes")
	}
	t.Parallel()
	sites := startAll(t, "a", "b")
	sites[1].run("CREATE STREAM s (k TEXT) WITH (shared => true); INSERT INTO s SELECT md5(range::TEXT) FROM range(80000)")
	sites[0].run("SET max_raw_rows = 80000; CREATE MATERIALIZED VIEW v AS SELECT k, count(*) AS n FROM GLOBAL s GROUP BY k")
	sites[1].await("SELECT count(DISTINCT k), sum(n) FROM v", "80000,80000")
	sites[1].await("SELECT max(bytes_between) > 2 << 20 FROM riffle_refreshes", "true")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b")
	a, b, hub := sites[0], sites[1], sites[0].HubURL()
	for want, o := range map[string]Options{
		"refused the token of site c":                  {Name: "c", Join: hub, Access: Access{Token: "wrong"}},
		"there is a site named b already":              {Name: "b", Join: hub},
		"site a runs riffle v1.0.0, and c runs v2.0.0": {Name: "c", Join: hub, Release: "v2.0.0"},
		`"c.d" cannot name a site`:                     {Name: "c.d", Join: hub},
		"address already in use":                       {Name: "c", Cluster: hub[len("nats://"):]},
	} {
		_, err := tryStart(t, nil, o)
		wantError(t, err, want)
	}
	wantError(t, Mine(t.Context(), MinerOptions{Site: "b", Release: "v2.0.0", Join: hub, Access: a.Access}), "site b runs riffle v1.0.0, and this miner runs v2.0.0")
	wantError(t, Mine(t.Context(), MinerOptions{Site: "b", Join: hub, Access: Access{Token: "wrong"}}), "refused the token")

	a.run(sales + "; CREATE STREAM private (n BIGINT); CREATE TABLE t (n BIGINT)")
	b.refuse("CREATE STREAM sales (ts TIMESTAMP, n TEXT) WITH (shared => true)", "sales has the columns (ts TIMESTAMP, n BIGINT) at site a")
	b.refuse("CREATE STREAM sales (ts TIMESTAMP, n BIGINT) WITH (shared => true, time => 'ts')", "sales has no option time at site a, and time => 'ts'")
	b.run(sales + "; CREATE STREAM private (n BIGINT)") // so that both sites refuse the join alike, whichever answers first
	for query, want := range map[string]string{
		"SELECT * FROM GLOBAL sales":                                                         "would send the rows of sales",
		"SELECT DISTINCT n FROM GLOBAL sales":                                                "would send the rows of sales",
		"SELECT ts, n FROM GLOBAL sales GROUP BY ALL":                                        "would send the rows of sales",
		"SELECT row_number, max(n) FROM GLOBAL sales GROUP BY 1":                             "would send the rows of sales",
		"SELECT sum(n) FROM (SELECT n FROM GLOBAL sales ORDER BY ts LIMIT 5)":                "would send the rows of sales",
		"SELECT sum(d) FROM (SELECT n - lag(n) OVER (ORDER BY ts) AS d FROM GLOBAL sales)":   "would send the rows of sales",
		"SELECT count(*) FROM t WHERE n IN (SELECT n FROM GLOBAL sales)":                     "would send the rows of sales",
		"SELECT count(*) FROM GLOBAL sales [EVERY 1 HOUR] WHERE ts > window_start":           "no use of window_start",
		"SELECT count(*) FROM GLOBAL sales JOIN private USING (n)":                           "only filter, compute, unnest and join tables",
		"SELECT sample(n, size => 101) FROM GLOBAL sales":                                    "would send the rows of sales",
		"SET max_raw_rows = 0":                                                               "not a number of rows",
		"SELECT median(n) FROM GLOBAL sales":                                                 "median keeps the values of its rows",
		"SELECT count(DISTINCT n) FROM GLOBAL sales":                                         "count keeps the values of its rows",
		"SELECT count(*) FROM GLOBAL sales [LAST 10 ROWS EVERY 5 ROWS]":                      "cannot count ROWS",
		"SELECT count(*) FROM GLOBAL sales [LAST 1 HOUR]":                                    "needs an EVERY",
		"SELECT count(*) FROM GLOBAL private":                                                "no site shares a stream or cube private",
		"SELECT count(*) FROM GLOBAL sales x, GLOBAL sales y":                                "only once",
		"SELECT count(*) FROM GLOBAL sales JOIN t USING (n)":                                 "site b has no table t",
		"SELECT max(c) FROM (SELECT count(*) c FROM GLOBAL sales [EVERY 1 HOUR]) [LAST DAY]": "no other window",
		"CREATE TABLE u (n BIGINT) WITH (shared => true)":                                    "only a stream or a cube",
		"CREATE MATERIALIZED VIEW v AS FROM (SELECT count(*) FROM GLOBAL sales), t":          "cannot read t after its aggregation",
	} {
		t.Run(query, func(t *testing.T) { (&node{a.Site, t, nil}).refuse(query, want) })
	}
	_, err := runIn(t.Context(), engine.NewSession(engine.Config{}), "SELECT count(*) FROM GLOBAL sales")
	wantError(t, err, "this process is not a site")
	b.close()
	b.Name = "c"
	_, err = tryStart(t, b.files, b.Options)
	wantError(t, err, "this data folder is that of site b")
}

func TestGroupsOfOneRowStayAtTheirSite(t *testing.T) {
	t.Parallel()
	sites := startAll(t, "a", "b")
	a, b := sites[0], sites[1]
	const (
		rows    = "INSERT INTO sales SELECT '2026-03-01', range FROM range(%d)"
		unique  = "SELECT count(*) FROM (SELECT n, count(*) FROM GLOBAL sales GROUP BY n)"
		refusal = "site b has 101 groups for 102 rows of sales"
	)
	b.run(sales+";"+rows, 100)
	a.expect(unique, "100")
	b.sell(0, 0)
	b.sell(0, 100)
	a.refuse(unique, refusal)
	a.refuse("SELECT n, frequent_itemsets([n], support => 0.5) FROM GLOBAL sales [EVERY 1 HOUR] GROUP BY n", refusal)
	a.refuse("SELECT row_number + 0, max(n) FROM GLOBAL sales GROUP BY 1", "site b has 102 groups")
	a.expect("SET max_raw_rows = 101;"+unique, "101")
	a.expect("SET max_raw_rows = 200; SELECT len(sample(n, size => 200)) FROM GLOBAL sales", "102")

	a.run("CREATE MATERIALIZED VIEW v AS " + unique)
	eventually(t, "true", func() string {
		_, err := a.try("FROM v")
		return fmt.Sprint(err != nil && strings.Contains(err.Error(), refusal))
	})
	b.close()
	b.again().run(rows, 50)
	a.await("FROM v", "101")
}

func TestASiteIsKeptToItsOwnSubjects(t *testing.T) {
	t.Parallel()
	a := startAll(t, "a")[0]
	refused := make(chan error, 1)
	for url, uses := range map[string][]string{
		a.HubURL(): {"hear " + linkSubject("a", "*", "*"), "hear riffle.>", "hear " + inbox("a") + ".>", linkSubject("c", "a", "1"), siteSubject + "a",
			"$JS.API.STREAM.DELETE." + resultStream},
		urlOf(a.home): {"hear >", "$JS.API.DIRECT.GET." + shelfStream, freeSubject},
	} {
		conn, err := dial(url, nil, "b", a.Access, nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refused <- err }))
		if err != nil {
			t.Fatal(err)
		}
		for _, use := range uses {
			if subject, hears := strings.CutPrefix(use, "hear "); hears {
				_, err = conn.SubscribeSync(subject)
			} else {
				err = conn.Publish(subject, nil)
			}
			select {
			case err = <-refused:
			case <-time.After(patience):
			}
			if !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("%s at %s: %v", use, url, err)
			}
		}
		conn.Close()
	}
}
