package main

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs; it needs 10 minutes or more")

// TestSoak keeps a server busy with everything at once. Once its windows and logs have
// filled, its memory, goroutines and folder must not grow.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give a length of time with -soak")
	}
	dir, out := t.TempDir(), t.TempDir()
	s := serve(t, dir, "--allow", out)
	l := &load{t: t}
	const brief = `WITH (retain => '1 minute')`
	l.lines(s, `SET revise_memory = '2MB';
		CREATE STREAM events (id BIGINT, t TIMESTAMP, k BIGINT, items TEXT[]) `+brief+`;
		CREATE TABLE names (k BIGINT PRIMARY KEY, name TEXT); INSERT INTO names SELECT k, 'n' FROM range(1000) r(k);
		CREATE MATERIALIZED VIEW top `+brief+` AS SELECT id // 50 AS visit, count(*) AS n FROM events [LAST 30 SECONDS EVERY 1 SECOND] GROUP BY visit ORDER BY n DESC LIMIT 10;
		CREATE MATERIALIZED VIEW spread `+brief+` AS SELECT k % 10 AS d, approx_count_distinct(id), approx_quantile(id, 0.9) FROM events [LAST 1 MINUTE EVERY 2 SECONDS] GROUP BY d;
		CREATE MATERIALIZED VIEW mined `+brief+` AS SELECT frequent_itemsets(items, support => 0.05) FROM events [LAST 100000 ROWS EVERY 20000 ROWS];
		CREATE MATERIALIZED VIEW named `+brief+` AS SELECT id, name FROM events JOIN names USING (k) WHERE id % 100 = 0;
		CREATE MATERIALIZED VIEW visits `+brief+` AS SELECT id // 500 AS visit, count(*) FROM events [SESSION GAP 2 SECONDS PER id // 500] GROUP BY visit;
		CREATE MATERIALIZED VIEW totals `+brief+` AS SELECT k % 20 AS d, count(*) AS n FROM events GROUP BY d;
		CREATE SINK file FROM top INTO '`+filepath.Join(out, "top.csv")+`'`)
	const batch = 2000
	var samples [][4]float64
	pushed, began, pace := 0, time.Now(), time.NewTicker(100*time.Millisecond)
	for beat := 1; time.Since(began) < *soak; beat++ {
		var body strings.Builder
		for now := (<-pace.C).UTC().Format(time.RFC3339Nano); pushed < beat*batch; pushed++ {
			fmt.Fprintf(&body, `{"id":%d,"t":%q,"k":%d,"items":["a%d","b%d"]}`+"\n", pushed, now, pushed%1000, pushed%3, pushed*pushed%11)
		}
		if err := s.push(body.String(), ""); err != nil {
			t.Fatal(err)
		}
		if beat%10 == 0 {
			l.lines(s, fmt.Sprintf(`UPDATE names SET name = 'n%d' WHERE k %% 10 = %d; SELECT * FROM top`, beat, beat/10%10))
			glance(t, s)
		}
		if beat%100 == 0 {
			l.lines(s, `CREATE OR REPLACE MATERIALIZED VIEW passing `+brief+` AS SELECT count(*) FROM events [EVERY 1 SECOND]`)
			samples = append(samples, footprint(t, s, dir))
		}
	}
	if got := l.lines(s, `SELECT sum(n) FROM totals`); got[0] != fmt.Sprint(pushed) {
		t.Errorf("the view counts %s rows of %d", got[0], pushed)
	}
	third := len(samples) / 3
	for i, name := range []string{"live heap", "resident bytes", "goroutines", "bytes on disk"} {
		middle, last := medianOf(samples[third:2*third], i), medianOf(samples[2*third:], i)
		if t.Logf("%s: %.0f in the middle third, %.0f in the last (%d rows)", name, middle, last, pushed); last > 1.1*middle {
			t.Errorf("%s grew", name)
		}
	}
}

// glance subscribes, reads a little, and goes away.
func glance(t *testing.T, s process) {
	events, err := s.Open(t.Context(), http.MethodGet, "/v1/views/totals/events", nil)
	if err == nil {
		_, err = io.ReadFull(events, make([]byte, 100))
		_ = events.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func footprint(t *testing.T, s process, dir string) [4]float64 {
	metrics, err := s.Metrics()
	if err != nil {
		t.Fatal(err)
	}
	var disk, size, pages float64
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // files come and go
		if err == nil {
			disk += float64(info.Size())
		}
		return nil
	})
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.PID())) // only Linux has it
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return [4]float64{metrics["go_gc_heap_live_bytes"], pages * float64(os.Getpagesize()), metrics["go_goroutines"], disk}
}

func medianOf(samples [][4]float64, i int) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, s[i])
	}
	slices.Sort(values)
	return values[len(values)/2]
}
