package main

import (
	"fmt"
	"slices"
	"time"
)

// scalingSuite measures riffle against itself: what must not grow with the input or the window, and start-up.
func scalingSuite(b *bench) error {
	b.lengthTable()
	b.panesTable()
	b.table("Start-up.", "ms", "MB", "target").run("SELECT 1", b.startUp)
	return nil
}

// lengthCase is a windowed query, with a verb for its source, on a generated input.
type lengthCase struct {
	name, query         string
	file, columns, kind string // the input's name, and what it takes from which generator
}

func lengthCases() []lengthCase {
	const bid = "auction, bidder, price, channel, dateTime"
	// A live source adds revision to the output unless the query selects it.
	return []lengthCase{
		{"tumbling", "SELECT window_end, revision, auction, sum(price) FROM %s [EVERY 10 SECONDS] GROUP BY auction",
			"bid.csv", bid, "nexmark/bid"},
		{"sliding", "SELECT window_end, revision, auction, count(*) AS bids FROM %s [LAST 60 SECONDS EVERY 2 SECONDS] " +
			"GROUP BY auction ORDER BY bids DESC, auction LIMIT 5",
			"bid.csv", bid, "nexmark/bid"},
		{"itemsets", "SELECT window_end, revision, frequent_itemsets(items, support => 0.02) FROM %s [LAST 100000 ROWS EVERY 20000 ROWS]",
			"items.baskets", "items", "baskets"},
	}
}

func (b *bench) lengthTable() {
	rows := b.scaled(1_000_000)
	t := b.table(fmt.Sprintf("%d rows, and ten times as many. Memory counts as flat if it grows by at most a fifth and 10 MB. "+
		"A pipe must give the same answer as its file.", rows),
		"1x, ms", "10x, ms", "ratio", "1x, MB", "10x, MB", "target")
	for _, c := range lengthCases() {
		for _, source := range []string{"file", "pipe"} {
			t.run(c.name+" "+source, func() ([]string, error) { return b.length(c, rows, source == "pipe") })
		}
	}
}

func (b *bench) length(c lengthCase, rows int, pipe bool) ([]string, error) {
	var entrants []command
	for _, n := range []int{rows, 10 * rows} {
		path, err := b.generated(fmt.Sprintf("scaling-%d/%s", n, c.file),
			fmt.Sprintf("SELECT %s FROM read('gen://%s', rows => %d)", c.columns, c.kind, n))
		if err != nil {
			return nil, err
		}
		const source = "read(%s, format => '%s')"
		filed := b.riffle(fmt.Sprintf(c.query, fmt.Sprintf(source, literal(path), formatOf(path))))
		piped := b.riffle(fmt.Sprintf(c.query, fmt.Sprintf(source, "'stdin'", formatOf(path))))
		piped.pipe = path
		if _, err := agree(piped, filed); err != nil {
			return nil, err
		}
		if pipe {
			entrants = append(entrants, piped)
		} else {
			entrants = append(entrants, filed)
		}
	}
	took, err := b.race(each(entrants...)...)
	if err != nil {
		return nil, err
	}
	short, long := took[0], took[1]
	return []string{ms(short.time), ms(long.time), times(ratio(long.time, short.time)), mb(short.peak), mb(long.peak),
		b.memoryWithin(long.peak, short.peak*6/5+10*megabyte)}, nil
}

const (
	paneGroups = 100
	fewPanes   = 10
	manyPanes  = 10_000
)

func (b *bench) panesTable() {
	slides := b.scaled(50_000)
	t := b.table(fmt.Sprintf("The cost of a slide, with %d groups in every pane: a run of %d further slides, less one that only fills the larger window.",
		paneGroups, slides),
		fmt.Sprint(fewPanes, " panes, ms"), fmt.Sprint(manyPanes, " panes, ms"), "ratio", "target")
	for _, aggregate := range []string{"sum", "max"} {
		t.run("panes "+aggregate, func() ([]string, error) { return b.panes(aggregate, slides) })
	}
}

func (b *bench) panes(aggregate string, slides int) ([]string, error) {
	var entrants []command
	for _, panes := range []int{fewPanes, manyPanes} {
		for _, seconds := range []int{manyPanes, manyPanes + slides} {
			c := b.riffle(fmt.Sprintf("SELECT meter, %s(kwh), count(*) FROM read('gen://meters', meters => %d, per_second => %[2]d, rows => %d) "+
				"[LAST %d SECONDS EVERY 1 SECOND] GROUP BY meter", aggregate, paneGroups, paneGroups*seconds, panes))
			// Each meter reports once a second, so its count rises to the number of panes and stays there.
			want := tally{paneGroups * int64(seconds), paneGroups * int64(panes*seconds-panes*(panes-1)/2)}
			if err := expect(c, want); err != nil {
				return nil, err
			}
			entrants = append(entrants, c)
		}
	}
	took, err := b.race(each(entrants...)...)
	if err != nil {
		return nil, err
	}
	var costs []time.Duration
	for pair := range slices.Chunk(took, 2) {
		cost, err := perStep(pair[0].time, pair[1].time, slides)
		if err != nil {
			return nil, err
		}
		costs = append(costs, cost)
	}
	growth := ratio(costs[1], costs[0])
	return []string{ms(costs[0]), ms(costs[1]), times(growth), b.verdict("at most 1.5x", growth <= 1.5)}, nil
}

func (b *bench) startUp() ([]string, error) {
	c := b.riffle("SELECT 1")
	if err := expect(c, tally{1, 1}); err != nil {
		return nil, err
	}
	took, err := b.race(each(c)...)
	if err != nil {
		return nil, err
	}
	return []string{ms(took[0].time), mb(took[0].peak), b.verdict("under 15 ms", took[0].time < 15*time.Millisecond)}, nil
}
