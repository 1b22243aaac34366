package riffle_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/engine"
)

// An itemMask is a set of the items a to f, a being the lowest bit.
type itemMask uint

const allItems itemMask = 1<<6 - 1

func (m itemMask) size() int { return bits.OnesCount(uint(m)) }

func (m itemMask) letters() (s string) {
	for ; m != 0; m &= m - 1 {
		s += string(rune('a' + bits.TrailingZeros(uint(m))))
	}
	return s
}

// A sale is one row of the input.
type sale struct {
	items   itemMask
	shop    int
	flagged bool
}

// A finding is one row of a result, as the queries below print it.
type finding struct {
	count int
	text  string
}

// A miningCase is a call, the columns that are compared, and its answer by brute force.
type miningCase struct {
	call, columns string
	answer        func([]sale) []finding
	top           int
}

// holders returns how many sales hold each set.
func holders(sales []sale) (counts [allItems + 1]int) {
	for _, s := range sales {
		for m := range allItems + 1 {
			if s.items&m == m {
				counts[m]++
			}
		}
	}
	return counts
}

// drawThreshold returns some parameters, and the least count that they ask of n sales.
func drawThreshold(r *rand.Rand) (params string, top int, least func(n int) int) {
	k := 1 + r.IntN(4)
	switch top = 1 + r.IntN(12); r.IntN(4) {
	case 0:
		return fmt.Sprint("top => ", top), top, func(int) int { return 1 }
	case 1:
		return fmt.Sprintf("min_count => %d, top => %d", k, top), top, func(int) int { return k }
	case 2:
		return fmt.Sprint("min_count => ", k), 0, func(int) int { return k }
	}
	return fmt.Sprint("support => 0.", k), 0, func(n int) int { return max((k*n+9)/10, 1) }
}

func drawItemsets(r *rand.Rand) miningCase {
	params, top, least := drawThreshold(r)
	kind, minSize := []string{"all", "closed", "maximal"}[r.IntN(3)], 1+r.IntN(2)
	maxSize := minSize + r.IntN(5)
	if !strings.Contains(params, "min_count") && r.IntN(2) == 0 {
		params += ", error => 0.01" // exact on so few rows
	}
	call := fmt.Sprintf("frequent_itemsets(items, %s, kind => '%s', min_size => %d, max_size => %d)", params, kind, minSize, maxSize)
	return miningCase{call, "count, array_to_string(itemset, '')", func(sales []sale) (all []finding) {
		counts, least := holders(sales), least(len(sales))
		for m, count := range counts {
			set, above := itemMask(m), 0
			for larger := range allItems + 1 {
				if larger&set == set && larger != set {
					above = max(above, counts[larger])
				}
			}
			ofKind := kind == "all" || kind == "closed" && above < count || above < least
			if count >= least && ofKind && set.size() >= minSize && set.size() <= maxSize {
				all = append(all, finding{count, set.letters()})
			}
		}
		return all
	}, top}
}

func drawRules(r *rand.Rand) miningCase {
	params, top, least := drawThreshold(r)
	confidence, lift, maxSize, most := r.IntN(11), r.IntN(14), 2+r.IntN(4), 1+r.IntN(3)
	call := fmt.Sprintf("association_rules(items, %s, confidence => %g, min_lift => %g, max_size => %d, max_consequent => %d)",
		params, float64(confidence)/10, float64(lift)/10, maxSize, most)
	return miningCase{call, "count, array_to_string(antecedent, '') || ' ' || array_to_string(consequent, '')", func(sales []sale) (all []finding) {
		counts := holders(sales)
		for a := itemMask(1); a <= allItems; a++ {
			for c := itemMask(1); c <= allItems; c++ {
				both := counts[a|c]
				if a&c == 0 && both >= least(len(sales)) && (a|c).size() <= maxSize && c.size() <= most &&
					10*both >= confidence*counts[a] && 10*both*len(sales) >= lift*counts[a]*counts[c] {
					all = append(all, finding{both, a.letters() + " " + c.letters()})
				}
			}
		}
		return all
	}, top}
}

func drawContrast(r *rand.Rand) miningCase {
	support, ratio, maxSize := 1+r.IntN(4), 2+r.IntN(5), 1+r.IntN(5)
	call := fmt.Sprintf("contrast_itemsets(items, flagged, support => 0.%d, ratio => %g, max_size => %d)", support, float64(ratio)/2, maxSize)
	return miningCase{call, "count_in, array_to_string(itemset, '') || count_out", func(sales []sale) (all []finding) {
		counts, in := holders(sales), holders(slices.DeleteFunc(slices.Clone(sales), func(s sale) bool { return !s.flagged }))
		var least []itemMask
		for m := itemMask(1); m <= allItems; m++ { // subsets come first
			if in[m] > 0 && 10*in[m] >= support*in[0] && counts[m] < counts[0] && m.size() <= maxSize &&
				2*in[m]*(counts[0]-counts[m]) >= ratio*counts[m]*(in[0]-in[m]) &&
				!slices.ContainsFunc(least, func(part itemMask) bool { return part&m == part }) {
				least, all = append(least, m), append(all, finding{in[m], m.letters() + strconv.Itoa(counts[m]-in[m])})
			}
		}
		return all
	}, 0}
}

// lines returns the lines that a case should print for one window.
func (c miningCase) lines(end int, window []sale) (lines []string) {
	for shop := range 3 {
		all := c.answer(slices.DeleteFunc(slices.Clone(window), func(s sale) bool { return s.shop != shop }))
		slices.SortFunc(all, func(a, b finding) int { return cmp.Or(b.count-a.count, strings.Compare(a.text, b.text)) })
		for i, f := range all {
			if c.top == 0 || i < c.top {
				lines = append(lines, fmt.Sprintf("%d,%d,%d,%s", end, shop, f.count, f.text))
			}
		}
	}
	return lines
}

func TestMinersAgainstBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for round := range fewerIfShort(450) {
		c := []func(*rand.Rand) miningCase{drawItemsets, drawRules, drawContrast}[round%3](r)
		sales, input := make([]sale, 10*(1+r.IntN(6))), "items,shop,flagged,diff\n"
		row := func(s sale, diff int) string {
			return fmt.Sprintf("%s,%d,%t,%d\n", strings.Join(strings.Split(s.items.letters(), ""), " "), s.shop, s.flagged, diff)
		}
		for i := range sales {
			sales[i] = sale{itemMask(r.UintN(uint(allItems)) + 1), r.IntN(1 + round%4%3), r.IntN(3) == 0}
			input += row(sales[i], 1)
		}
		var want []string
		options, window, end, size := "", "", "window_end", []int{10, 25, 100}[r.IntN(3)]
		if r.IntN(4) == 0 { // no window, and the first third is retracted
			for _, s := range sales[:len(sales)/3] {
				input += row(s, -1)
			}
			options, end, want = ", diff => 'diff'", "0", c.lines(0, sales[len(sales)/3:])
		} else {
			window = fmt.Sprintf("[LAST %d ROWS EVERY 10 ROWS]", size)
			if size == 100 {
				window = "[SINCE START EVERY 10 ROWS]"
			}
			for at := 10; at <= len(sales); at += 10 {
				want = append(want, c.lines(at, sales[max(at-size, 0):at])...)
			}
		}
		query := fmt.Sprintf("SELECT e, shop, %s FROM (SELECT %s AS e, shop, %s FROM read('stdin', format => 'csv', header => true%s) %s GROUP BY shop)",
			c.columns, end, strings.Replace(c.call, "(items,", "(string_split(items, ' '),", 1), options, window)
		result := run(t, engine.Config{Threads: 1 + r.IntN(3), Stdin: strings.NewReader(input)}, query)
		got := strings.Split(strings.TrimSpace(result.csv), "\n")[1:]
		slices.Sort(got)
		slices.Sort(want)
		if result.err != "" || !slices.Equal(got, want) {
			t.Fatalf("%s\non\n%s\n%sgives %q\nwant  %q", query, input, result.err, got, want)
		}
	}
}

// These windows are long enough for their older rows to be folded into summaries.
func TestLossyItemsetsMissNothing(t *testing.T) {
	const support, epsilon = 0.02, 0.005
	for _, window := range []string{"[SINCE START EVERY 70000 ROWS]", "[LAST 150000 ROWS EVERY 50000 ROWS]"} {
		mined := func(columns, params string) map[string][]string {
			result := run(t, engine.Config{Threads: 2}, fmt.Sprintf("SELECT e || ' ' || g || itemset::TEXT, %s FROM (SELECT window_end AS e, "+
				"window_end - window_start AS n, row_number %% 2 AS g, frequent_itemsets(items, %s) "+
				"FROM read('gen://baskets', rows => 250000, length => 6, drift => 60000) %s GROUP BY g)", columns, params, window))
			records, err := csv.NewReader(strings.NewReader(result.csv)).ReadAll()
			if err != nil || result.err != "" {
				t.Fatal(err, result.err)
			}
			rows := map[string][]string{}
			for _, record := range records[1:] {
				rows[record[0]] = record[1:]
			}
			return rows
		}
		exact := mined("count, n / 2.0", fmt.Sprint("support => ", support-epsilon))
		lossy, inexact := mined("lower, upper", fmt.Sprintf("support => %g, error => %g", support, epsilon)), 0
		for key, truth := range exact {
			number := func(text string) float64 { x, _ := strconv.ParseFloat(text, 64); return x }
			count, n := number(truth[0]), number(truth[1])
			if bounds, found := lossy[key]; found {
				if lower, upper := number(bounds[0]), number(bounds[1]); lower > count || upper < count || upper-lower > epsilon*n {
					t.Errorf("%s: %s is in %v of %v rows, and has the bounds %v", window, key, count, n, bounds)
				} else if lower < upper {
					inexact++
				}
			} else if count >= support*n {
				t.Errorf("%s: missed %s, which is in %v of %v rows", window, key, count, n)
			}
			delete(lossy, key)
		}
		if len(lossy) > 0 || inexact == 0 {
			t.Errorf("%s: %d sets are too rare to be given, and %d have a count that is not exact", window, len(lossy), inexact)
		}
	}
}
