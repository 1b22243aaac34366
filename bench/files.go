package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// filesSuite sets riffle, with nothing declared, against DuckDB and Flink on a file of Nexmark bids.
func filesSuite(b *bench) error {
	version, err := duckdbVersion()
	if err != nil {
		return err
	}
	bids := b.scaled(5_000_000)
	names := []string{"filter", "tumbling", "hopping", "median"}
	full, err := b.bids(bids, "jsonl")
	idle, idleErr := b.bids(100, "jsonl")
	if err = cmp.Or(err, idleErr); err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !b.only.MatchString(name + " jsonl") })
	race := b.onFlink("files", chosen, []string{filepath.Base(full)}, filepath.Dir(full), filepath.Dir(idle))
	t := b.table(fmt.Sprintf("%d bids against %s, with its columns declared. Both write the whole result as CSV. %s.", bids, version, race.method),
		"result rows", "riffle, ms", "DuckDB, ms", "ratio", "target", "riffle, MB", "DuckDB, MB", "target", "Flink, ms", "ratio", "target")
	for _, format := range []string{"jsonl", "csv"} {
		for _, name := range names {
			t.run(name+" "+format, func() ([]string, error) {
				path, err := b.bids(bids, format)
				if err != nil {
					return nil, err
				}
				dir, file := filepath.Split(path)
				ours := b.riffle(strings.ReplaceAll(query("files/"+name), "bid.jsonl", file)).in(dir)
				theirs := b.duckdb(query("files/"+name+".duckdb"), file).in(dir)
				rows, err := agree(ours, theirs)
				if err != nil {
					return nil, err
				}
				took, err := b.race(each(ours, theirs)...)
				if err != nil {
					return nil, err
				}
				us, them := took[0], took[1]
				lead := ratio(them.time, us.time)
				cells := []string{fmt.Sprint(rows), ms(us.time), ms(them.time), times(lead), b.atLeast(lead, 2),
					mb(us.peak), mb(them.peak), b.memoryWithin(us.peak, them.peak)}
				if format == "jsonl" { // Flink updates a count as it goes, and hops on past the last bid
					cells = append(cells, race.cells(name, us.time, rows, name == "tumbling" || name == "median")...)
				}
				return cells, nil
			})
		}
	}
	return nil
}

// bids returns a file of Nexmark bids.
func (b *bench) bids(rows int, format string) (string, error) {
	return b.generated(fmt.Sprintf("bids-%d/bid.%s", rows, format), fmt.Sprintf("SELECT * FROM read('gen://nexmark/bid', rows => %d)", rows))
}
