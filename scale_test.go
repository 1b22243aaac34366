package riffle_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

// series returns a source whose row i has the time at(i), the key i modulo keys, and x = i.
func series(rows, keys, chunk int, at func(i int) int64) *connect.Stored {
	source := &connect.Stored{Name: "series", Fields: []batch.Field{field("t", batch.Timestamp), field("k", batch.Int), field("x", batch.Int)}}
	for from := 0; from < rows; from += chunk {
		b := batch.New(batch.Types(source.Fields))
		for i := from; i < min(from+chunk, rows); i++ {
			for col, value := range []int64{at(i), int64(i % keys), int64(i)} {
				b.Cols[col].Ints = append(b.Cols[col].Ints, value)
			}
			b.Len++
		}
		source.Batches = append(source.Batches, b)
	}
	return source
}

func reading(source connect.Source) engine.Config {
	return engine.Config{Threads: 2, Open: func(string) connect.Source { return source }}
}

func eachMillisecond(i int) int64 { return int64(i) * 1000 }

// The files are long enough for the engine to guess that they are in order, and
// the wide query prints more than it will hold back in case that is wrong.
func TestOrderOfALongFileDoesNotMatter(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	const rows = 200_000
	orders := map[string]func(i int) int{
		"slightly out of order": func(i int) int { return i/5000*5000 + 4999 - i%5000 },
		"the first row last":    func(i int) int { return (i + 1) % rows },
		"the second half first": func(i int) int { return (i + rows/2) % rows },
	}
	wide := strings.Repeat("x", 1300)
	for _, text := range []string{
		"SELECT window_end, count(*), min(t) FROM 'f' [LAST 3 SECONDS EVERY 1 SECOND]",
		"SELECT window_end, count(*), max('" + wide + "') FROM 'f' [EVERY 5 MILLISECONDS]",
		"SELECT window_end, count(*) FROM 'f' [SESSION GAP 1 SECOND]",
		"SELECT window_end, sum(n) FROM (SELECT count(*) AS n FROM 'f' [EVERY 1 SECOND]) [EVERY 1 MINUTE]",
		"SELECT * FROM (SELECT n FROM (SELECT count(*) AS n FROM 'f' [EVERY 1 SECOND]) [SINCE START]) LIMIT 2",
		"SELECT count(*), min(t) FROM 'f' [LAST 1 SECOND]",
	} {
		want := run(t, reading(series(rows, 1, batch.Size, eachMillisecond)), text)
		if want.err != "" || strings.Count(want.csv, "\n") < 2 {
			t.Fatalf("%.100s\ngives %v", text, want)
		}
		for name, place := range orders {
			if got := run(t, reading(series(rows, 1, batch.Size, func(i int) int64 { return eachMillisecond(place(i)) })), text); got != want {
				t.Errorf("%.100s\nwith %s gives\n%.200s%s\nwant\n%.200s", text, name, got.csv, got.err, want.csv)
			}
		}
	}
}

func TestAnOldLogOnAPipeBehavesLikeTheFile(t *testing.T) {
	log := []byte("t,k\n")
	for i := range 50_000 {
		log = time.Unix(1_420_070_400+int64(i/2000*2000+i*7%2000), 0).UTC().AppendFormat(log, time.RFC3339)
		log = fmt.Appendf(log, ",%d\n", i%3)
	}
	t.Chdir(t.TempDir())
	writeFile(t, "old.csv", log)
	const text = "SELECT window_end, k, count(*), revision FROM %s [LAST 10 MINUTES EVERY 5 MINUTES] GROUP BY k ORDER BY k"
	want := run(t, engine.Config{}, fmt.Sprintf(text, "'old.csv'"))
	synctest.Test(t, func(t *testing.T) {
		if got := run(t, engine.Config{Stdin: bytes.NewReader(log)}, fmt.Sprintf(text, "stdin")); got != want || want.err != "" {
			t.Errorf("the pipe gives\n%.500v\nthe file\n%.500v", got, want)
		}
	})
}

// Every row has a key of its own, so anything that is kept for a key would show.
func TestMemoryStaysFlatOnALiveSource(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	const rows = 120_000
	file := series(rows, rows, 250, eachMillisecond)
	for _, text := range []string{
		"SELECT k, min(x), count(*) FROM 'f' [LAST 2 SECONDS EVERY 1 SECOND] GROUP BY k",
		"SELECT window_end, x FROM 'f' [EVERY 1 SECOND] EMIT INSERTS",
		"SELECT k, count(*) FROM 'f' [SESSION GAP 1 SECOND PER k] GROUP BY k",
		"SELECT k, max(x) FROM 'f' [LAST 1000 ROWS EVERY 100 ROWS] GROUP BY k EMIT CHANGES",
		"SELECT x FROM 'f' [LAST 1 SECOND EVERY 500 ROWS]",
		"SELECT sum(x) FROM 'f' [SINCE START EVERY 10 MILLISECONDS]",
		"SELECT max(n) FROM (SELECT count(*) AS n FROM 'f' [SESSION GAP 1 SECOND PER k]) [EVERY 1 SECOND]",
	} {
		var heap []uint64
		source := &trickle{Stored: file, pause: 250 * time.Millisecond, each: func(chunk int) {
			if chunk == len(file.Batches)/2 || chunk == len(file.Batches)-1 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				heap = append(heap, stats.HeapAlloc)
			}
		}}
		synctest.Test(t, func(t *testing.T) {
			collect(t, reading(source), "SET revise_memory = '200kB'; "+text, func([]any) {})
		})
		if heap[1] > heap[0]+1<<18 {
			t.Errorf("%s\nthe heap goes from %d to %d bytes", text, heap[0], heap[1])
		}
	}
}

func benchmark(b *testing.B, source *connect.Stored, rows int, text string) {
	for b.Loop() {
		if err := engine.NewSession(reading(source)).Run(b.Context(), text, engine.Encode(io.Discard, "csv")); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

// BenchmarkSlide makes 50,000 slides, each of one pane with 20 groups.
func BenchmarkSlide(b *testing.B) {
	const rows = 1_000_000
	source := series(rows, 20, batch.Size, eachMillisecond)
	for _, call := range []string{"sum(x)", "max(x)", "avg(x::DOUBLE)", "count(DISTINCT x % 7)"} {
		for _, panes := range []int{10, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", call, panes), func(b *testing.B) {
				benchmark(b, source, rows, fmt.Sprintf("SELECT k, %s FROM 'f' [LAST %d MILLISECONDS EVERY 20 MILLISECONDS] GROUP BY k", call, 20*panes))
			})
		}
	}
}

// BenchmarkRefreshEachRow has the windows that refresh about once a row.
func BenchmarkRefreshEachRow(b *testing.B) {
	const rows = 2_000_000
	source := series(rows, 10_000, batch.Size, eachMillisecond)
	for _, c := range [][2]string{
		{"time", "SELECT k, sum(x) FROM 'f' [LAST 1 MINUTE] GROUP BY k"},
		{"time changes", "SELECT k, sum(x) FROM 'f' [LAST 1 MINUTE] GROUP BY k EMIT CHANGES"},
		{"time max", "SELECT window_end, max(x) FROM 'f' [LAST 1 MINUTE] EMIT SNAPSHOT"},
		{"rows", "SELECT k, sum(x) FROM 'f' [LAST 100000 ROWS] GROUP BY k"},
		{"rows changes", "SELECT k, sum(x) FROM 'f' [LAST 100000 ROWS] GROUP BY k EMIT CHANGES"},
		{"per key", "SELECT k, avg(x) FROM 'f' [LAST 3 ROWS PER k] GROUP BY k"},
		{"per key changes", "SELECT k, avg(x) FROM 'f' [LAST 3 ROWS PER k] GROUP BY k EMIT CHANGES"},
		{"short sessions", "SELECT k, window_end, count(*) FROM 'f' [SESSION GAP 5 SECONDS PER k] GROUP BY k"},
		{"long sessions", "SELECT k, window_end, count(*) FROM 'f' [SESSION GAP 15 SECONDS PER k] GROUP BY k"},
	} {
		b.Run(c[0], func(b *testing.B) { benchmark(b, source, rows, c[1]) })
	}
}
