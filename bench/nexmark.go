package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
)

// nexmarkRate is the events in a second of event time. It is the most at which no two share a millisecond, so that "the
// earliest" and "the latest" have one answer.
const nexmarkRate = 1000

func nexmarkFiles() []string {
	return []string{"person.jsonl", "auction.jsonl", "bid.jsonl", "side.jsonl"}
}

func nexmarkQueries() []string {
	names := make([]string, 23)
	for i := range names {
		names[i] = fmt.Sprint("q", i)
	}
	return names
}

// flinkAppends reports whether Flink should give a query's final rows and no others. Most of the rest update their results
// as they go; in q5 it also closes the windows that run past the input, and q12 depends on the wall clock.
func flinkAppends(name string) bool {
	return !slices.Contains([]string{"q4", "q5", "q6", "q9", "q12", "q15", "q16", "q17", "q18", "q19"}, name)
}

// nexmarkSuite sets riffle against DuckDB's batch form and Flink's streaming form of each Nexmark query.
func nexmarkSuite(b *bench) error {
	duckdb, err := duckdbVersion()
	names := slices.DeleteFunc(nexmarkQueries(), func(name string) bool { return !b.only.MatchString(name) })
	if err != nil || len(names) == 0 {
		return err
	}
	events := b.scaled(1_000_000)
	dir, err := b.nexmarkTables(events, nexmarkRate)
	if err != nil {
		return err
	}
	idle, err := b.nexmarkTables(100, nexmarkRate)
	if err != nil {
		return err
	}
	race := b.onFlink("nexmark", names, nexmarkFiles(), dir, idle)
	t := b.table(fmt.Sprintf("%d events over %d seconds of event time, as JSONL. Riffle and %s write the whole result as CSV. %s.",
		events, events/nexmarkRate, duckdb, race.method),
		"result rows", "riffle, ms", "riffle, MB", "DuckDB, ms", "DuckDB, MB", "ratio", "target", "Flink, ms", "ratio", "target")
	for _, name := range names {
		t.run(name, func() ([]string, error) {
			rows, entrants, err := b.checkNexmark(name, dir)
			if err != nil {
				return nil, err
			}
			took, err := b.race(each(entrants...)...)
			if err != nil {
				return nil, err
			}
			us, them := took[0], took[1]
			lead := ratio(them.time, us.time)
			cells := []string{fmt.Sprint(rows), ms(us.time), mb(us.peak), ms(them.time), mb(them.peak), times(lead), b.atLeast(lead, 1)}
			return append(cells, race.cells(name, us.time, rows, flinkAppends(name))...), nil
		})
	}
	return nil
}

// checkNexmark compares riffle's answer with DuckDB's. It returns the number of rows, and the two commands.
func (b *bench) checkNexmark(name, dir string) (int64, []command, error) {
	ours := b.riffle(query("nexmark/" + name)).in(dir)
	theirs := b.duckdb(query("nexmark/"+name+".duckdb"), nexmarkFiles()...).in(dir)
	check := agree
	if name == "q12" {
		check = agreeInTotal // its windows depend on the wall clock
	}
	rows, err := check(ours, theirs)
	return rows, []command{ours, theirs}, err
}

// agreeInTotal is like agree, but compares only the sums of the last column.
func agreeInTotal(ours, theirs command) (int64, error) {
	got, ourErr := total(ours, true)
	want, theirErr := total(theirs, true)
	err := errors.Join(ourErr, theirErr)
	if err == nil && got.sum != want.sum {
		err = fmt.Errorf("the totals differ: %d against %d", got.sum, want.sum)
	}
	return got.rows, err
}

// nexmarkTables returns a folder that holds nexmarkFiles.
func (b *bench) nexmarkTables(events int, perSecond float64) (string, error) {
	folder := fmt.Sprintf("nexmark-%d-at-%g", events, perSecond)
	for _, table := range []string{"person", "auction", "bid"} {
		source := fmt.Sprintf("SELECT * FROM read('gen://nexmark/%s', events => %d, per_second => %g)", table, events, perSecond)
		if _, err := b.generated(folder+"/"+table+".jsonl", source); err != nil {
			return "", err
		}
	}
	side, err := b.cached(folder+"/side.jsonl", func(w io.Writer) error {
		var text []byte
		for id := range 10_000 {
			text = fmt.Appendf(text, `{"id":%d,"label":"lot %[1]d"}`+"\n", id)
		}
		_, err := w.Write(text)
		return err
	})
	return filepath.Dir(side), err
}
