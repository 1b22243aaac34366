package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// filesSuite sets riffle, with nothing declared, against DuckDB on a file of Nexmark bids.
func filesSuite(b *bench) error {
	version, err := duckdbVersion()
	if err != nil {
		return err
	}
	bids := b.scaled(5_000_000)
	t := b.table(fmt.Sprintf("%d bids against %s, with its columns declared. Both write the whole result as CSV.", bids, version),
		"result rows", "riffle, ms", "DuckDB, ms", "ratio", "target", "riffle, MB", "DuckDB, MB", "target")
	for _, format := range []string{"jsonl", "csv"} {
		for _, name := range []string{"filter", "tumbling", "hopping", "median"} {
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
				return []string{fmt.Sprint(rows), ms(us.time), ms(them.time), times(lead), b.atLeast(lead, 2),
					mb(us.peak), mb(them.peak), b.memoryWithin(us.peak, them.peak)}, nil
			})
		}
	}
	return nil
}

// bids returns a file of Nexmark bids.
func (b *bench) bids(rows int, format string) (string, error) {
	return b.generated(fmt.Sprintf("bids-%d/bid.%s", rows, format), fmt.Sprintf("SELECT * FROM read('gen://nexmark/bid', rows => %d)", rows))
}
