package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle"
)

// librarySuite measures pushing columns through the Go package against `riffle run` on a file of the same rows.
func librarySuite(b *bench) error {
	rows := b.scaled(5_000_000)
	path, err := b.generated(fmt.Sprintf("library-%d/meters.csv", rows), fmt.Sprintf("SELECT time, meter, city, kwh FROM read('gen://meters', rows => %d)", rows))
	if err != nil {
		return err
	}
	data, err := loadReadings(path)
	if err != nil {
		return err
	}
	t := b.table(fmt.Sprintf("%d meter readings, pushed %d at a time into a view of an engine in memory, from Open to the view's last row; "+
		"and the same query on a CSV file of them.", rows, libraryPush), "package, ms", "riffle run, ms", "ratio", "target")
	const all, filter = "kwh DOUBLE, time TIMESTAMP, meter BIGINT, city TEXT", "SELECT count(*), max(kwh) FROM %s WHERE kwh > 0.2"
	for _, c := range []libraryCase{
		{"groups", all, "SELECT city, count(*), max(kwh), max(time), max(meter) FROM %s GROUP BY city"},
		{"filter, pushing its one column", "kwh DOUBLE", filter},
		{"filter, pushing all four", all, filter},
		{"sliding top", all, fmt.Sprintf("SELECT window_end, meter, max(kwh) AS peak FROM %%s [LAST %d ROWS EVERY %d ROWS] "+
			"GROUP BY meter ORDER BY peak DESC, meter LIMIT 5", rows/10, rows/50)},
		{"sketches", all, "SELECT city, approx_count_distinct(meter), approx_quantile(kwh, 0.99) FROM %s GROUP BY city"},
	} {
		t.run("library "+c.name, func() ([]string, error) { return b.library(data, path, c) })
	}
	return nil
}

const libraryPush = 100_000

// libraryCase is a query, with a verb for its source, and the columns that are pushed for it.
type libraryCase struct{ name, columns, query string }

type readings struct {
	time  []time.Time
	meter []int64
	city  []string
	kwh   []float64
}

func loadReadings(path string) (r readings, err error) {
	e, err := riffle.Open(riffle.Options{})
	if err != nil {
		return r, err
	}
	defer e.Close() //nolint:errcheck // it is in memory
	type reading struct {
		Time  time.Time
		Meter int64
		City  string
		Kwh   float64
	}
	for row, err := range riffle.Query[reading](context.Background(), e, "FROM read($1)", path) {
		if err != nil {
			return r, err
		}
		r.time, r.meter, r.city, r.kwh = append(r.time, row.Time), append(r.meter, row.Meter), append(r.city, row.City), append(r.kwh, row.Kwh)
	}
	return r, nil
}

// pushed returns the rows that a query's view ends with, as CSV, and how long it took to have them.
func (b *bench) pushed(r readings, c libraryCase) (lines []string, took time.Duration, err error) {
	runtime.GC() // so that no run pays for the engine of the one before
	ctx, start := context.Background(), time.Now()
	e, err := riffle.Open(riffle.Options{Threads: b.threads})
	if err != nil {
		return nil, 0, err
	}
	defer e.Close() //nolint:errcheck // it is in memory
	_, err = e.Exec(ctx, "CREATE STREAM s ("+c.columns+"); CREATE MATERIALIZED VIEW m AS "+fmt.Sprintf(c.query, "s"))
	for from := 0; from < len(r.kwh) && err == nil; from += libraryPush {
		to := min(from+libraryPush, len(r.kwh))
		columns := []riffle.Column{
			riffle.Col("kwh", r.kwh[from:to]), riffle.Col("time", r.time[from:to]), riffle.Col("meter", r.meter[from:to]), riffle.Col("city", r.city[from:to]),
		}
		err = e.PushColumns(ctx, "s", columns[:1+strings.Count(c.columns, ",")]...)
	}
	if err != nil {
		return nil, 0, err
	}
	for row, err := range riffle.Query[[]any](ctx, e, "FROM m") {
		if err != nil {
			return nil, 0, err
		}
		cells := make([]string, len(row))
		for i, x := range row {
			if cells[i] = fmt.Sprint(x); strings.HasSuffix(cells[i], " UTC") {
				cells[i] = x.(time.Time).Format(time.RFC3339Nano)
			}
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return lines, time.Since(start), nil
}

func (b *bench) library(r readings, path string, c libraryCase) ([]string, error) {
	run := b.riffle(fmt.Sprintf(c.query, literal(path)))
	printed, err := run.text()
	if err != nil {
		return nil, err
	}
	// The file gives every refresh, and the view the last. Go prints a whole DOUBLE without its point.
	want := strings.Split(strings.NewReplacer(".0,", ",", ".0\n", "\n").Replace(printed+"\n"), "\n")
	var ours, theirs []time.Duration
	for range b.runs {
		got, took, err := b.pushed(r, c)
		if err != nil {
			return nil, err
		}
		last := slices.Clone(want[max(1, len(want)-1-len(got)) : len(want)-1])
		slices.Sort(got)
		if slices.Sort(last); len(got) == 0 || !slices.Equal(got, last) {
			return nil, fmt.Errorf("the view has %q, and riffle run ends with %q", got, last)
		}
		u, err := b.measure(run)
		if err != nil {
			return nil, err
		}
		ours, theirs = append(ours, took), append(theirs, u.time)
	}
	gain := ratio(slices.Min(theirs), slices.Min(ours))
	return []string{ms(slices.Min(ours)), ms(slices.Min(theirs)), times(gain), b.atLeast(gain, 1)}, nil
}
