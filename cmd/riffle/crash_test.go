package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store/storetest"
)

var rounds = flag.Int("rounds", 9, "how many times each crash test crashes")

// service is a database that is about to crash.
type service interface {
	query(script string) (string, error)
	push(body, key string) error
}

const pushRows = 40

// crashViews each have a file sink, which must come to hold what the query gives on the whole stream.
var crashViews = map[string]string{
	"sliding":  `SELECT window_end, k, sum(id), max(id), median(id) FROM events [LAST 200 ROWS EVERY 40 ROWS] GROUP BY k`,
	"landmark": `SELECT window_end, count(*), sum(id), approx_count_distinct(id) FROM events [SINCE START EVERY 40 ROWS]`,
	"sketched": `SELECT window_end, approx_quantile(id, 0.5), approx_count_distinct(id // 3) FROM events [LAST 4000 ROWS EVERY 40 ROWS]`,
	"mined":    `SELECT window_end, frequent_itemsets(items, support => 0.15) FROM events [LAST 400 ROWS EVERY 40 ROWS]`,
	"paired":   `SELECT a.id, b.id AS other FROM events a JOIN events b ON a.id = b.id + 50 WHERE a.k = 0`,
	"named":    `SELECT id, name FROM events JOIN names USING (k) WHERE id % 5 = 0`,
}

// crashResults are compared with their queries as SELECT reads them.
var crashResults = map[string]string{
	"totals": `SELECT k, count(*) AS n, sum(id) AS ids FROM events GROUP BY k`,
	"marked": `SELECT count(*) AS n, sum(push) AS pushes FROM marks`,
}

// crashCube keeps few frames a level, so that they are merged and go to disk between the crashes.
const crashCube = `CREATE CUBE history WITH (grain => '1 second', keep => 2, time => t) AS
	SELECT k, id % 50 AS slot, count(*), sum(id), approx_quantile(id, 0.5) FROM events GROUP BY k, ROLLUP (slot);`

// cubeAnswers has queries of each cuboid of crashCube, and the same of the stream.
var cubeAnswers = map[string]string{
	`SELECT k, count(*), sum(id) FROM history GROUP BY k`:                    `SELECT k, count(*), sum(id) FROM events GROUP BY k`,
	`SELECT slot, sum(id), approx_quantile(id, 0.9) FROM history GROUP BY 1`: `SELECT id % 50, sum(id), approx_quantile(id, 0.9) FROM events GROUP BY 1`,
}

const timed = `SELECT window_end, count(*) AS n, sum(id) AS ids FROM events [EVERY 10 SECONDS] HAVING count(*) > 0`

// load pushes numbered batches of rows, and remembers which were acknowledged.
type load struct {
	t   *testing.T
	dir string // of the sinks

	mu       sync.Mutex
	next     int
	doubtful []int // pushes that got no answer
}

func (l *load) declare(s service) {
	script := `CREATE STREAM events (id BIGINT, t TIMESTAMP, k BIGINT, items TEXT[]) WITH (lateness => 0);
		CREATE TABLE names AS SELECT k, 'n' || k AS name FROM range(7) r(k);
		CREATE TABLE marks (slot BIGINT PRIMARY KEY, push BIGINT);`
	sunk := func(name, query string) {
		script += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s; CREATE SINK %[1]s_file FROM %[1]s INTO '%[3]s';", name, query, l.file(name))
	}
	for name, query := range crashViews {
		sunk(name, query)
	}
	for name, query := range crashResults {
		script += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s;", name, query)
	}
	sunk("timed", timed)
	l.lines(s, script+crashCube)
}

func (l *load) file(view string) string { return filepath.Join(l.dir, view+".csv") }

// lines returns the rows of a result, sorted.
func (l *load) lines(s service, script string) []string {
	l.t.Helper()
	text, err := s.query(script)
	if err != nil {
		l.t.Fatalf("%s: %v", script, err)
	}
	return sortedRows(text)
}

func sortedRows(csv string) []string {
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(csv), "\n")[1:]))
}

func pushBody(push int) string {
	var body strings.Builder
	for id := push * pushRows; id < (push+1)*pushRows; id++ {
		fmt.Fprintf(&body, `{"id": %d, "t": %q, "k": %d, "items": ["a%d", "b%d", "c%d"]}`+"\n",
			id, time.UnixMilli(16e11+100*int64(id)).UTC().Format(time.RFC3339Nano), id%7, id%2, id*id%3, id*id%5)
	}
	return body.String()
}

func (l *load) take() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.doubtful) - 1; last >= 0 {
		defer func() { l.doubtful = l.doubtful[:last] }()
		return l.doubtful[last]
	}
	l.next++
	return l.next - 1
}

func (l *load) send(s service) error {
	push := l.take()
	err := s.push(pushBody(push), fmt.Sprint(push))
	if err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.doubtful = append(l.doubtful, push)
	} else if push%4 == 0 {
		_, err = s.query(fmt.Sprintf(`INSERT OR REPLACE INTO marks VALUES (%d, %d)`, push%28, push))
	}
	return err
}

// press pushes from several clients, and adds and drops a view, until strike has returned.
func (l *load) press(s service, strike func()) {
	ctx, stop := context.WithCancel(l.t.Context())
	var clients sync.WaitGroup
	for range 3 {
		clients.Go(func() {
			for ctx.Err() == nil && l.send(s) == nil {
				time.Sleep(time.Duration(rand.IntN(6000)) * time.Microsecond)
			}
		})
	}
	clients.Go(func() {
		_, _ = s.query(`DROP MATERIALIZED VIEW IF EXISTS passing; CREATE MATERIALIZED VIEW passing AS SELECT k, min(id) FROM events GROUP BY k`)
	})
	strike()
	stop()
	clients.Wait()
}

// check finds each acknowledged push whole and once, any other whole or not at all, and the views and the cube in step.
func (l *load) check(s service) {
	l.t.Helper()
	stored := l.lines(s, fmt.Sprintf(`SELECT id // %d AS push, count(*), count(DISTINCT id) FROM events GROUP BY push`, pushRows))
	found := 0
	for push := range l.next {
		if _, whole := slices.BinarySearch(stored, fmt.Sprintf("%d,%d,%[2]d", push, pushRows)); whole {
			found++
		} else if !slices.Contains(l.doubtful, push) {
			l.t.Fatalf("push %d was acknowledged, and is not in the stream once", push)
		}
	}
	if found != len(stored) {
		l.t.Fatalf("%d pushes are in the stream in part, or twice", len(stored)-found)
	}
	for name, query := range crashResults {
		if got, want := l.lines(s, "SELECT * FROM "+name), l.lines(s, query); !slices.Equal(got, want) {
			l.t.Fatalf("%s has %v, want %v", name, got, want)
		}
	}
	for ofCube, ofRows := range cubeAnswers {
		if got, want := l.lines(s, ofCube), l.lines(s, ofRows); !slices.Equal(got, want) {
			l.t.Fatalf("%s gives %v, want %v", ofCube, got, want)
		}
	}
}

// finish sends what is in doubt again, and compares every sink with its query.
func (l *load) finish(s service) {
	for len(l.doubtful) > 0 {
		if err := l.send(s); err != nil {
			l.t.Fatal(err)
		}
	}
	l.check(s)
	for name, query := range crashViews {
		l.awaitSink(name, l.lines(s, query), func(rows []string) []string { return rows })
	}
	want := l.lines(s, timed)
	l.lines(s, `INSERT INTO events (id, t) SELECT -100, max(t) + INTERVAL 1 DAY FROM events`) // it closes the last window
	l.awaitSink("timed", want, l.lastRevisions)
	l.t.Logf("%d rows in %d pushes, over %d crashes", l.next*pushRows, l.next, *rounds)
}

// lastRevisions keeps the last revision of each window, once it has found each of them once.
func (l *load) lastRevisions(rows []string) (last []string) {
	windows := map[string]map[string]string{}
	for _, row := range rows {
		end, _, _ := strings.Cut(row, ",")
		at := strings.LastIndexByte(row, ',')
		if windows[end] == nil {
			windows[end] = map[string]string{}
		}
		if revision := fmt.Sprintf("%9s", row[at+1:]); windows[end][revision] != "" {
			l.t.Fatalf("the sink has a revision twice: %s", row)
		} else {
			windows[end][revision] = row[:max(at, 0)]
		}
	}
	for _, revisions := range windows {
		last = append(last, revisions[slices.Max(slices.Collect(maps.Keys(revisions)))])
	}
	slices.Sort(last)
	return slices.DeleteFunc(last, func(row string) bool { return strings.HasSuffix(row, ",1,-100") })
}

func (l *load) awaitSink(view string, want []string, reduce func([]string) []string) {
	var got []string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(l.file(view))
		if got = reduce(sortedRows(string(text))); len(want) > 0 && slices.Equal(got, want) {
			return
		}
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	l.t.Fatalf("the sink of %s has %d rows, want %d; they part at %v and %v", view, len(got), len(want), got[at:min(at+3, len(got))], want[at:min(at+3, len(want))])
}

type embedded struct{ *db.DB }

func (e embedded) query(script string) (string, error) {
	var out strings.Builder
	err := e.Session(engine.Config{}).Run(context.Background(), script, engine.Encode(&out, "csv"))
	return out.String(), err
}

func (e embedded) push(body, key string) error {
	_, err := e.Push(context.Background(), "events", strings.NewReader(body), nil, key)
	return err
}

// TestFailingDisk loses power, fills the disk and fails an fsync, each at a random operation.
func TestFailingDisk(t *testing.T) {
	l, disk, random := &load{t: t, dir: t.TempDir()}, storetest.New(1), rand.New(rand.NewPCG(1, 2))
	open := func() embedded {
		d, err := db.Open(db.Options{FS: disk, Threads: 1 + random.IntN(3)})
		if err != nil {
			t.Fatal(err)
		}
		return embedded{d}
	}
	s := open()
	l.declare(s)
	for round := range *rounds {
		fault := []storetest.Fault{storetest.Crash, storetest.Fill, storetest.FailSync}[round%3]
		l.press(s, func() {
			time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
			disk.Inject(fault, random.IntN(30))
			time.Sleep(30 * time.Millisecond)
			if fault == storetest.Fill {
				disk.Heal()
			}
		})
		if fault == storetest.Fill && round%2 == 0 { // it goes on once there is room
			l.check(s)
		}
		disk = disk.Reboot()
		_ = s.Close() // it has no disk
		s = open()
		l.check(s)
	}
	l.finish(s)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}
