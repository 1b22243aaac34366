package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

// sampledRows is the length of a window in the experiments on error.
const sampledRows = 2000

// A series is a column of numbers, with the two coordinates and the basket that go with each.
type series struct {
	name       string
	stationary bool
	rows       *connect.Stored
}

// newSeries gives each number x a point near one of two centres that move with the level,
// and a basket whose items have fixed chances.
func newSeries(name string, stationary bool, xs, levels []float64) series {
	r, number := rand.New(rand.NewPCG(2, 0)), batch.Float.Type()
	fields := []batch.Field{{Name: "x", Type: number}, {Name: "a", Type: number}, {Name: "b", Type: number}, {Name: "items", Type: batch.ArrayOf(batch.Int.Type())}}
	rows := make([][]any, len(xs))
	for i, x := range xs {
		centre, items := 100.0, []any{}
		if levels != nil {
			centre = levels[i]
		}
		centre += 100 * float64(r.IntN(2))
		for item, chance := range []float64{0.9, 0.5, 0.3, 0.05} {
			if r.Float64() < chance {
				items = append(items, int64(item))
			}
		}
		rows[i] = []any{x, centre + 10*r.NormFloat64(), centre/2 + 10*r.NormFloat64(), items}
	}
	s := series{name, stationary, &connect.Stored{Name: name, Fields: fields}}
	for part := range slices.Chunk(rows, 2*sampledRows) {
		s.rows.Batches = append(s.rows.Batches, batch.Of(batch.Types(fields), part))
	}
	return s
}

// madeUpSeries returns streams of so many windows. The level of each is a function of the window.
func madeUpSeries(windows int) (all []series) {
	normal := func(r *rand.Rand) float64 { return 20 * r.NormFloat64() }
	steady := func(float64) float64 { return 100 }
	for _, s := range []struct {
		name       string
		stationary bool
		level      func(window float64) float64
		noise      func(*rand.Rand) float64
	}{
		{"normal", true, steady, normal},
		{"uniform", true, steady, func(r *rand.Rand) float64 { return 100*r.Float64() - 50 }},
		{"lognormal", true, steady, func(r *rand.Rand) float64 { return 100 * (math.Exp(r.NormFloat64()) - 1) }},
		{"slow drift", false, func(k float64) float64 { return 100 + k/20 }, normal},
		{"sine", false, func(k float64) float64 { return 100 + 10*math.Sin(k/8) }, normal},
		{"small shifts", false, func(k float64) float64 { return 100 + 3*math.Mod(math.Floor(k/25), 2) }, normal},
		{"large shifts", false, func(k float64) float64 { return 100 + 40*math.Mod(math.Floor(k/25), 2) }, normal},
		{"spikes", false, func(k float64) float64 { return 100 + 8*math.Floor(math.Mod(k, 20)/19) }, normal},
	} {
		r, xs, levels := rand.New(rand.NewPCG(1, 0)), make([]float64, windows*sampledRows), make([]float64, windows*sampledRows)
		for i := range xs {
			levels[i] = s.level(float64(i) / sampledRows)
			xs[i] = levels[i] + s.noise(r)
		}
		all = append(all, newSeries(s.name, s.stationary, xs, levels))
	}
	return all
}

// realSeries returns columns of the real data sets.
func (b *bench) realSeries() (all []series, err error) {
	for _, s := range [][3]string{
		{"electricity prices", "learning/elec2.csv", "nswprice"},
		{"household power", "events/household_power.txt", "Global_active_power"},
		{"trade sizes", "events/stock_ticks_2014-09-17.csv", "size"},
		{"bytes of connections", "learning/kdd99.csv", "src_bytes"},
	} {
		text, err := b.dataSet(s[1])
		if err != nil {
			return nil, err
		}
		rows, err := figures(engine.Config{Stdin: bytes.NewReader(text)},
			fmt.Sprintf("SELECT x FROM (SELECT try_cast(%s AS DOUBLE) AS x FROM read(stdin, null => '?')) WHERE x IS NOT NULL LIMIT 200000", s[2]))
		if err != nil {
			return nil, err
		}
		all = append(all, newSeries(s[0], false, slices.Concat(rows...), nil))
	}
	return all, nil
}

// figures runs a script in this process, and returns the numbers of its result. NULL is NaN.
func figures(config engine.Config, script string) ([][]float64, error) {
	var out bytes.Buffer
	if err := engine.NewSession(config).Run(context.Background(), script, engine.Encode(&out, "csv")); err != nil {
		return nil, fmt.Errorf("%s: %w", script, err)
	}
	return readFigures(out.String())
}

func readFigures(text string) (rows [][]float64, err error) {
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	for _, record := range records[min(1, len(records)):] {
		row := make([]float64, len(record))
		for i, field := range record {
			if row[i], err = strconv.ParseFloat(field, 64); field == "" {
				row[i], err = math.NaN(), nil
			} else if err != nil {
				return nil, err
			}
		}
		rows = append(rows, row)
	}
	return rows, err
}

// A question is a query that gives, in order, rows of a key and then each of some numbers with its bounds.
type question struct {
	name, query string // with %s for the source and its window
	// ofX says that it asks about x, which is all that a real series has of its own.
	ofX bool
}

func withBounds(numbers ...string) string {
	for i, x := range numbers {
		numbers[i] = fmt.Sprintf("%s, lower_bound(%[1]s), upper_bound(%[1]s)", x)
	}
	return strings.Join(numbers, ", ")
}

func questions() []question {
	scalars := func(name string, calls ...string) question {
		return question{name, "SELECT window_end, " + withBounds(calls...) + " FROM %s", true}
	}
	const coordinates = `center[1], lower_bound(center)[1], upper_bound(center)[1], center[2], lower_bound(center)[2], upper_bound(center)[2]`
	return []question{
		scalars("sum", "sum(x)"),
		scalars("quantiles", "quantile(x, 0.2)", "quantile(x, 0.4)", "quantile(x, 0.6)", "quantile(x, 0.8)"),
		{"k-means", `SELECT window_end + row_number() OVER (ORDER BY center[1]), ` + coordinates +
			` FROM (SELECT window_end, kmeans(ROW(a, b), k => 2) FROM %s)`, false},
		scalars("avg", "avg(x)", "avg(x) FILTER (WHERE a > 150)"),
		scalars("filtered count, sum", "count(*) FILTER (WHERE a > 150)", "count(*) FILTER (WHERE b < 35)", "sum(x) FILTER (WHERE a > 150)"),
		scalars("approx_quantile", "approx_quantile(x, 0.5)", "approx_quantile(x, 0.95)"),
		{"items", "SELECT window_end + item, count, lower, upper FROM (SELECT window_end, frequent_items(items, top => 4) FROM %s)", false},
		{"itemsets", "SELECT window_end + 16 * len(itemset) + itemset[1] * 4 + itemset[-1], " + withBounds("count") +
			" FROM (SELECT window_end, frequent_itemsets(items, support => 0.01, max_size => 2) FROM %s)", false},
	}
}

// trial is a way of answering a question from a sample.
type trial struct {
	question
	window  string
	rate    float64
	enhance string
	seeds   int
}

const (
	tumblingRows = "[EVERY 2000 ROWS]"
	slidingRows  = "[LAST 2000 ROWS EVERY 500 ROWS]"
)

// score is how near some answers came to the truth.
type score struct {
	answers, covered, squares float64
}

func (s *score) add(other score) {
	*s = score{s.answers + other.answers, s.covered + other.covered, s.squares + other.squares}
}

func (s *score) coverage() float64 { return s.covered / s.answers }

// error is the root mean square of the errors, each as a share of the mean size of its true values.
func (s *score) error() float64 { return math.Sqrt(s.squares / s.answers) }

func (s series) ask(t trial, seed int) ([][]float64, error) {
	return figures(engine.Config{Threads: 1, Open: func(string) connect.Source { return s.rows }},
		fmt.Sprintf("SET enhance = %s; SET sample_seed = %d; ", t.enhance, seed)+fmt.Sprintf(t.query, fmt.Sprintf("read('s', sample => %g) %s", t.rate, t.window)))
}

// truth returns the answers from all the rows, by their keys.
func (s series) truth(q question, window string) (map[float64][]float64, error) {
	q.query = strings.NewReplacer("approx_quantile", "quantile", "lower_bound", "", "upper_bound", "").Replace(q.query)
	rows, err := s.ask(trial{question: q, window: window, rate: 1, enhance: "off"}, 0)
	return byKey(rows), err
}

func byKey(rows [][]float64) map[float64][]float64 {
	keyed := map[float64][]float64{}
	for _, row := range rows {
		keyed[row[0]] = row
	}
	return keyed
}

func (s series) try(t trial, truth map[float64][]float64) (total score, err error) {
	for seed := range t.seeds {
		rows, err := s.ask(t, seed)
		if err != nil {
			return total, err
		}
		total.add(scoreOf(rows, truth))
	}
	return total, nil
}

// scoreOf leaves out what has no true answer or no estimate. A bound that is NULL claims nothing, and so holds.
func scoreOf(rows [][]float64, truth map[float64][]float64) (total score) {
	for at := 1; len(rows) > 0 && at+2 < len(rows[0]); at += 3 {
		var one score
		var size float64
		for _, row := range rows {
			if want := truth[row[0]]; want != nil && !math.IsNaN(row[at]+want[at]) {
				one.answers, one.squares, size = one.answers+1, one.squares+square(row[at]-want[at]), size+math.Abs(want[at])
				if slack := 1e-9 * math.Abs(want[at]); !(want[at] < row[at+1]-slack || want[at] > row[at+2]+slack) {
					one.covered++
				}
			}
		}
		if size > 0 {
			one.squares /= square(size / one.answers)
		}
		total.add(one)
	}
	return total
}

func square(x float64) float64 { return x * x }

func sampleRates() []float64 { return []float64{0.01, 0.05, 0.2} }

// seedsFor returns how many seeds give a series about so many windows in all.
func (s series) seedsFor(windows int) int { return max(1, windows/(2*len(s.rows.Batches))) }

// coverage returns the share of a question's intervals that hold the truth, at the worst of the rates.
func (s series) coverage(q question, window string, windows int) (least float64, err error) {
	truth, err := s.truth(q, window)
	least = 1
	for i := 0; i < len(sampleRates()) && err == nil; i++ {
		var got score
		got, err = s.try(trial{q, window, sampleRates()[i], "off", s.seedsFor(windows)}, truth)
		least = min(least, got.coverage())
	}
	return least, err
}

// errors returns a question's error for each way of enhancing, at each of the rates.
func (s series) errors(q question, window string, windows int, ways ...string) ([][]float64, error) {
	truth, err := s.truth(q, window)
	errs := make([][]float64, len(ways))
	for way, enhance := range ways {
		for i := 0; i < len(sampleRates()) && err == nil; i++ {
			var got score
			got, err = s.try(trial{q, window, sampleRates()[i], enhance, s.seedsFor(windows)}, truth)
			errs[way] = append(errs[way], got.error())
		}
	}
	return errs, err
}

// ratios returns the mean and the greatest ratio of some errors to the plain ones.
func ratios(errs, plain []float64) (mean, worst float64) {
	for i := range errs {
		ratio := (errs[i] + 1e-12) / (plain[i] + 1e-12)
		mean, worst = mean+ratio/float64(len(errs)), max(worst, ratio)
	}
	return mean, worst
}
