package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/store"
)

// cubesSuite measures how fast cubes take rows and answer for a period, and how they grow.
func cubesSuite(b *bench) error {
	defer func(runs int) { b.runs = runs }(b.runs)
	b.runs = min(b.runs, 2) // the inputs are large
	err := b.cubeGrowth()
	b.cubeIngest()
	return errors.Join(err, b.cubeQueries())
}

// The cubes under test have 4 regions of 5 cities of 10 hosts, and one of two lists of aggregates.
const (
	cubeGroups   = "region, ROLLUP (city, host)"
	cubeSums     = "count(*), sum(bytes), max(latency)"
	cubeSketches = cubeSums + ", approx_count_distinct(client, error => 0.03), approx_quantile(latency, 0.99), frequent_items(server, top => 10, error => 0.01)"
)

// requests returns a query, for riffle and DuckDB alike, of rows that are evenly spread over some
// days from the start of 2025. Hosts and clients are uniform, and the other columns are skewed.
func requests(rows, days int) string {
	return fmt.Sprintf(`SELECT make_timestamp(1735689600000000 + i * %d) AS time, 'region' || h %% 4 AS region, 'city' || h %% 20 AS city, 'host' || h AS host,
		c %% 1000000 AS client, 2147483647 // (c + 20000) AS server, 40 + a %% 1460 * (1 + b %% 7) AS bytes, 1 + 2147483647 // (b + 200000) AS latency
		FROM (SELECT i, a, b, b * b %% 2147483647 AS c, a // 7 %% 200 AS h FROM (SELECT i, a, a * a %% 2147483647 AS b
		FROM (SELECT i, (i * i %% 2147483647 * 48271 + i * 69621) %% 2147483647 AS a FROM range(%d) t(i))))`, int64(days)*86400_000_000/int64(rows), rows)
}

// requestFile returns a file of requests that DuckDB has written.
func (b *bench) requestFile(rows, days int, format string) (string, error) {
	path := filepath.Join(b.dir, fmt.Sprintf("requests-%d-%d.%s", rows, days, format))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if _, err := duckdbVersion(); err != nil {
		return "", err
	}
	write := fmt.Sprintf("COPY (%s) TO %s (FORMAT %s)", requests(rows, days), literal(path+".partial"), format)
	if _, err := program("duckdb", "-init", os.DevNull, "-bail", "-c", write).text(); err != nil {
		return "", err
	}
	return path, os.Rename(path+".partial", path)
}

func createCube(options, aggregates, from string) string {
	return fmt.Sprintf("CREATE CUBE c WITH (%s) AS SELECT %s FROM %s GROUP BY %s", options, aggregates, from, cubeGroups)
}

func (b *bench) cubeIngest() {
	rows := b.scaled(5_000_000)
	t := b.table(fmt.Sprintf("%d rows of CSV into a cube with a grain of a minute, against a plain GROUP BY on its minimal layer of 200 cells.", rows),
		"cube, ms", "GROUP BY, ms", "ratio", "target", "cube, MB", "GROUP BY, MB")
	for _, c := range []struct {
		name, aggregates, tilt string
		days                   int
	}{
		{"sums over a day", cubeSums, "natural", 1}, {"sums over a year", cubeSums, "natural", 365},
		{"sums over a year, logarithmic", cubeSums, "logarithmic", 365},
		{"sketches over a day", cubeSketches, "natural", 1}, {"sketches over a year", cubeSketches, "natural", 365},
	} {
		t.run("ingest "+c.name, func() ([]string, error) {
			path, err := b.requestFile(rows, c.days, "csv")
			if err != nil {
				return nil, err
			}
			const sums = "SELECT region, city, host, " + cubeSums + " FROM %s GROUP BY ALL"
			create := createCube("tilt => "+literal(c.tilt), c.aggregates, literal(path))
			if _, err := agree(b.riffle(create+";"+fmt.Sprintf(sums, "c")), b.riffle(fmt.Sprintf(sums, literal(path)))); err != nil {
				return nil, err
			}
			took, err := b.race(each(b.riffle(create), b.riffle(fmt.Sprintf("SELECT region, city, host, %s FROM %s GROUP BY ALL", c.aggregates, literal(path))))...)
			if err != nil {
				return nil, err
			}
			speed := ratio(took[1].time, took[0].time)
			return []string{ms(took[0].time), ms(took[1].time), times(speed), b.atLeast(speed, 0.5), mb(took[0].peak), mb(took[1].peak)}, nil
		})
	}
}

func folderBytes(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}

// cubeQueries makes a cube of sums and one of sketches, each in a data folder of its own, and asks them about periods.
func (b *bench) cubeQueries() error {
	const sums, sketches = "city, " + cubeSums, "city, approx_count_distinct(client), approx_quantile(latency, 0.99), "
	rows := b.scaled(100_000_000)
	for _, c := range []struct{ name, aggregates, ours, theirs string }{
		{"sums", cubeSums, sums, sums},
		{"sketches", cubeSketches, sketches + "frequent_items(server, top => 10)", sketches + "approx_top_k(server, 10)"},
	} {
		if !b.only.MatchString("query " + c.name) {
			continue
		}
		path, err := b.requestFile(rows, 365, "parquet")
		if err != nil {
			return err
		}
		dir, err := b.cubeFolder(fmt.Sprintf("cube-%s-%d", c.name, rows), createCube("time => time", c.aggregates, literal(path)))
		stored, storedErr := folderBytes(dir)
		parquet, parquetErr := folderBytes(path)
		if err := cmp.Or(err, storedErr, parquetErr); err != nil {
			return err
		}
		t := b.table(fmt.Sprintf("A period by city, of %d rows over a year. The cube of %s takes %.2f MB, which is %s of the Parquet file's %s MB. "+
			"The first times are of the query alone, in a process that has the data open; the last are of whole processes.",
			rows, c.name, float64(stored)/megabyte, percent(float64(stored)/float64(parquet)), mb(parquet)),
			"riffle, ms", "DuckDB, ms", "ratio", "target", "read, share of the Parquet", "target", "riffle run --data, ms", "duckdb, ms", "ratio")
		for _, p := range [][3]string{{"a day", "2025-12-09", "2025-12-10"}, {"a month", "2025-03-01", "2025-04-01"}, {"the year", "2025-01-01", "2026-01-01"}} {
			t.run("query "+c.name+" for "+p[0], func() ([]string, error) {
				return b.cubeQuestion(cubeQuestion{p[1], p[2], c.ours, c.theirs}, dir, path, parquet)
			})
		}
	}
	return nil
}

// cubeFolder returns a data folder with a cube in it, which is kept between runs.
func (b *bench) cubeFolder(name, create string) (string, error) {
	dir := filepath.Join(b.dir, name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir + ".partial"); err != nil {
		return "", err
	}
	if _, err := b.riffle(create, "--data", dir+".partial").text(); err != nil {
		return "", err
	}
	return dir, os.Rename(dir+".partial", dir)
}

// cubeQuestion is a period, and the select list of each engine.
type cubeQuestion struct{ from, to, ours, theirs string }

// cubeQuestion first checks the exact aggregates, which both cubes have.
func (b *bench) cubeQuestion(q cubeQuestion, dir, parquet string, parquetBytes int64) ([]string, error) {
	ours := func(items string) string {
		return fmt.Sprintf("SELECT %s FROM c [FROM '%s' TO '%s'] GROUP BY city", items, q.from, q.to)
	}
	theirs := func(items string) string {
		return fmt.Sprintf("SELECT %s FROM %s WHERE time >= '%s' AND time < '%s' GROUP BY city", items, literal(parquet), q.from, q.to)
	}
	if _, err := agree(b.riffle(ours("city, "+cubeSums), "--data", dir), b.duckdb(theirs("city, "+cubeSums))); err != nil {
		return nil, err
	}
	once := *b
	once.runs = 1
	whole, err := once.race(each(b.riffle(ours(q.ours), "--data", dir), b.duckdb(theirs(q.theirs)))...)
	if err != nil {
		return nil, err
	}
	us, read, ourErr := b.timeInFolder(dir, ours(q.ours))
	them, theirErr := b.timeInDuckDB(theirs(q.theirs), whole[1].time)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return nil, err
	}
	lead := ratio(them, us)
	return []string{fmt.Sprintf("%.2f", us.Seconds()*1000), ms(them), times(lead), b.atLeast(lead, 100),
		fmt.Sprintf("%.3f%%", 100*float64(read)/float64(parquetBytes)), b.verdict("under 1%", 100*read < parquetBytes),
		ms(whole[0].time), ms(whole[1].time), times(ratio(whole[1].time, whole[0].time))}, nil
}

// timeInFolder returns the best time of a query, and the bytes that opening the folder and its first run read.
func (b *bench) timeInFolder(dir, query string) (best time.Duration, read int64, err error) {
	folder := meteredFS{store.OS(dir), new(atomic.Int64)}
	d, err := db.Open(db.Options{FS: folder, Threads: b.threads})
	if err != nil {
		return 0, 0, err
	}
	session, best := d.Session(engine.Config{}), time.Hour
	for run := 0; run <= b.runs && err == nil; run++ {
		start := time.Now()
		err = session.Run(context.Background(), query, engine.Encode(io.Discard, "csv"))
		best, read = min(best, time.Since(start)), cmp.Or(read, folder.read.Load())
	}
	return best, read, errors.Join(err, d.Close())
}

// meteredFS counts the bytes that are read from its files.
type meteredFS struct {
	store.FS
	read *atomic.Int64
}

func (m meteredFS) Open(name string) (store.File, error) {
	file, err := m.FS.Open(name)
	if err != nil {
		return nil, err
	}
	return meteredFile{file, m.read}, nil
}

type meteredFile struct {
	store.File
	read *atomic.Int64
}

func (m meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	m.read.Add(int64(len(p)))
	return m.File.ReadAt(p, offset)
}

// timeInDuckDB returns the best time by DuckDB's own timer. A query that takes over two
// seconds as a whole process is run once only.
func (b *bench) timeInDuckDB(query string, whole time.Duration) (time.Duration, error) {
	runs := 1 + b.runs
	if whole > 2*time.Second {
		runs = 1
	}
	args := []string{"-init", os.DevNull, "-bail", "-c", fmt.Sprintf("SET threads = %d; SET parquet_metadata_cache = true", b.threads), "-c", ".timer on"}
	out, err := program("duckdb", append(args, slices.Repeat([]string{"-c", query}, runs)...)...).text()
	var took []time.Duration
	for line := range strings.Lines(out) {
		if rest, timed := strings.CutPrefix(line, "Run Time (s): real "); timed {
			seconds, parseErr := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			took, err = append(took, time.Duration(seconds*float64(time.Second))), errors.Join(err, parseErr)
		}
	}
	if len(took) == 0 {
		return 0, errors.Join(err, errors.New("duckdb printed no time"))
	}
	return slices.Min(took), err
}
