package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
)

// sketchesSuite measures the approximate aggregates: their memory for small groups,
// their error for their size, and their speed and error against DuckDB's.
func sketchesSuite(b *bench) error {
	b.smallGroups()
	return errors.Join(b.errorCurves(), b.sketchRaces())
}

// A sketchRace is one question, put to riffle, to DuckDB and to DuckDB's exact
// functions. Each answer is rows of a name and a number.
type sketchRace struct {
	name, ours, theirs, exact string
	// error compares an answer with the exact one, as a share.
	error func(got, exact map[string]float64) float64
}

func sketchQuestions() []sketchRace {
	const (
		distinct  = "SELECT 0, %s(%sprice) FROM bid"
		byMinute  = "SELECT minute(dateTime), %s(%sbidder) FROM bid GROUP BY 1"
		quantiles = "SELECT unnest([1, 2, 3]), unnest(q) FROM (SELECT %s(price, [0.5, 0.9, 0.99]) AS q FROM bid)"
		ourTop    = "SELECT item, count FROM (SELECT frequent_items(%s, top => %d, error => %g) FROM bid)"
		theirTop  = "SELECT unnest(approx_top_k(%s, %d)), 0 FROM bid"
		counts    = "SELECT %s, count(*) FROM bid GROUP BY 1"
	)
	counting := func(name, query string) sketchRace {
		approximate := fmt.Sprintf(query, "approx_count_distinct", "")
		return sketchRace{name, approximate, approximate, fmt.Sprintf(query, "count", "DISTINCT "), worstError}
	}
	top := func(column string, k int, within float64) sketchRace {
		return sketchRace{fmt.Sprintf("top %d %ss", k, column), fmt.Sprintf(ourTop, column, k, within), fmt.Sprintf(theirTop, column, k),
			fmt.Sprintf(counts, column), func(got, exact map[string]float64) float64 { return shortfall(got, exact, k) }}
	}
	approximate := fmt.Sprintf(quantiles, "approx_quantile")
	return []sketchRace{
		counting("distinct prices", distinct), counting("distinct bidders by minute", byMinute),
		{"quantiles", approximate, approximate, fmt.Sprintf(quantiles, "quantile_disc"), worstError},
		top("channel", 10, 0.0001), top("price", 100, 0.0001),
	}
}

func worstError(got, exact map[string]float64) (worst float64) {
	for name, x := range exact {
		worst = max(worst, math.Abs(got[name]/x-1))
	}
	return worst
}

// shortfall is how much less the named items truly count than the true top k.
func shortfall(got, exact map[string]float64, k int) float64 {
	var all []float64
	var found, best float64
	for name, n := range exact {
		if _, ok := got[name]; ok {
			found += n
		}
		all = append(all, n)
	}
	slices.Sort(all)
	for _, n := range all[max(len(all)-k, 0):] {
		best += n
	}
	return 1 - found/best
}

// numbers runs a command that prints a header and then rows of a name and a number.
func numbers(c command) (map[string]float64, error) {
	text, err := c.text()
	rows := map[string]float64{}
	for _, line := range strings.Split(text, "\n")[1:] {
		name, number, _ := strings.Cut(line, ",")
		x, parseErr := strconv.ParseFloat(number, 64)
		rows[name], err = x, cmp.Or(err, parseErr)
	}
	return rows, err
}

func (b *bench) sketchRaces() error {
	version, err := duckdbVersion()
	if err != nil {
		return err
	}
	bids := b.scaled(5_000_000)
	t := b.table(fmt.Sprintf("%d bids against the approximate functions of %s. The error is that of the worst number or, "+
		"for a top, how much less its items count than the true ones.", bids, version),
		"riffle, ms", "DuckDB, ms", "ratio", "target", "riffle's error", "DuckDB's error", "target")
	for _, format := range []string{"jsonl", "csv"} {
		for _, q := range sketchQuestions() {
			t.run(q.name+" "+format, func() ([]string, error) {
				path, err := b.bids(bids, format)
				if err != nil {
					return nil, err
				}
				return b.sketchRace(q, path)
			})
		}
	}
	return nil
}

func (b *bench) sketchRace(q sketchRace, path string) ([]string, error) {
	dir, file := filepath.Split(path)
	ours, theirs := b.riffle(strings.ReplaceAll(q.ours, "FROM bid", "FROM "+literal(file))).in(dir), b.duckdb(q.theirs, file).in(dir)
	exact, exactErr := numbers(b.duckdb(q.exact, file).in(dir))
	ourAnswer, ourErr := numbers(ours)
	theirAnswer, theirErr := numbers(theirs)
	if err := errors.Join(exactErr, ourErr, theirErr); err != nil {
		return nil, err
	}
	took, err := b.race(each(ours, theirs)...)
	if err != nil {
		return nil, err
	}
	lead, us, them := ratio(took[1].time, took[0].time), q.error(ourAnswer, exact), q.error(theirAnswer, exact)
	return []string{ms(took[0].time), ms(took[1].time), times(lead), b.atLeast(lead, 2),
		percent(us), percent(them), b.verdict("no more", us <= them)}, nil
}

func percent(share float64) string { return fmt.Sprintf("%.2g%%", 100*share) }

func (b *bench) smallGroups() {
	const values, target = 5, 200
	groups := b.scaled(1_000_000)
	t := b.table(fmt.Sprintf("The heap that a state holds for each of %d groups of %d distinct BIGINTs.", groups, values), "bytes a group", "target")
	for _, call := range []string{"approx_count_distinct", "distinct_sketch", "approx_quantile p=0.5", "quantile_sketch", "histogram",
		"frequency_sketch", "frequency_moment k=2", "frequency_moment k=3", "frequent_items top=10 error=0.01", "sample size=100", "wavelet"} {
		t.run(call, func() ([]string, error) {
			held, err := heapOf(call, groups, values)
			return []string{fmt.Sprint(held / groups), b.verdict(fmt.Sprint("under ", target), held < target*groups)}, err
		})
	}
}

// heapOf fills the state of a call, written as its name and its numeric parameters.
func heapOf(call string, groups, values int) (int, error) {
	words := strings.Fields(call)
	c := agg.Call{Args: []batch.Type{batch.Int.Type()}, Params: map[string]agg.Param{}}
	for _, word := range words[1:] {
		name, number, _ := strings.Cut(word, "=")
		x, _ := strconv.ParseFloat(number, 64)
		c.Params[name] = agg.Param{Type: batch.Float.Type(), Value: x}
	}
	a, err := agg.Resolve(agg.Lookup(words[0]), c)
	if err != nil {
		return 0, err
	}
	before, state, column := liveHeap(), a.New(), batch.NewVector(a.Args[0])
	var slots []int32
	for round := range values {
		for from := 0; from < groups; from += batch.Size {
			slots = batch.Iota(slots, from, min(from+batch.Size, groups))
			state.Grow(from + len(slots))
			column.Reset(len(slots))
			for i := range column.Ints {
				column.Ints[i] = int64(from + i + round*round)
			}
			for i := range column.Floats {
				column.Floats[i] = float64(from + i + round*round)
			}
			if err := state.Add(slots, []*batch.Vector{column}); err != nil {
				return 0, err
			}
		}
	}
	defer runtime.KeepAlive(state)
	return liveHeap() - before, nil
}

func liveHeap() int {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}
