package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// A pattern is a search for closed sets, maximal sets or rules.
type pattern struct {
	kind, file string
	minCount   int
}

func patterns() []pattern {
	return []pattern{
		{"closed", "kosarak-100k", 100}, {"closed", "chess", 1279}, {"closed", "retail", 5}, {"closed", "bmspos-175k", 35},
		{"maximal", "kosarak-100k", 100}, {"maximal", "chess", 1279}, {"maximal", "retail", 5}, {"maximal", "bmspos-175k", 35},
		{"rules", "kosarak-100k", 120}, {"rules", "chess", 1900}, {"rules", "retail", 10}, {"rules", "bmspos-175k", 100},
	}
}

// ruleConfidence is a binary fraction, so that the peers' floating point is exact at it.
const ruleConfidence = 0.75

// patternsSuite measures the other uses of the miner.
func patternsSuite(b *bench) error {
	t := b.table(fmt.Sprintf("Closed sets, maximal sets, and rules with a confidence of %g, against the faster of Borgelt's eclat and fpgrowth. "+
		"Both sides write each with its count, and are first checked to write the same ones.", ruleConfidence),
		"results", "riffle, ms", "peer, ms", "peer", "ratio", "target", "riffle, MB", "peer, MB")
	for _, p := range patterns() {
		t.run(fmt.Sprintf("%s %s %d", p.kind, p.file, p.minCount), func() ([]string, error) { return b.racePattern(p) })
	}
	b.table("Rules on Groceries at a support of 0.001, with any number of items on either side, against mlxtend's.", "rules", "measures").
		run("groceries", b.compareRules)
	t = b.table("Lossy counting of generated baskets, whose patterns drift.", "baskets", "result", "target")
	t.run("lossy misses", b.lossyMisses)
	t.run("lossy memory", b.lossyMemory)
	return nil
}

func (b *bench) racePattern(p pattern) ([]string, error) {
	source := itemsets{bench: b, spelling: "numbers"}
	rows, err := source.baskets(p.file)
	if err != nil {
		return nil, err
	}
	path, err := source.stretch(p.file, rows, 0, len(rows))
	if err != nil {
		return nil, err
	}
	query := fmt.Sprintf("SELECT itemset, count FROM (SELECT frequent_itemsets(items, min_count => %d, kind => '%s')", p.minCount, p.kind)
	flags := []string{"-t" + p.kind[:1], fmt.Sprintf("-s-%d", p.minCount), "-v,%a"}
	if p.kind == "rules" {
		query = fmt.Sprintf("SELECT consequent, antecedent, count FROM (SELECT association_rules(items, min_count => %d, confidence => %g)", p.minCount, ruleConfidence)
		flags = append(flags, "-o", "-m2", fmt.Sprintf("-c%g", 100*ruleConfidence))
	}
	entrants := []command{b.riffle(query + " FROM " + literal(path) + ")")}
	for _, name := range []string{"eclat", "fpgrowth"} {
		if _, err := exec.LookPath(name); err == nil {
			entrants = append(entrants, program(name, append(slices.Clone(flags), path, "-")...))
		}
	}
	if len(entrants) == 1 {
		return nil, skip("neither eclat nor fpgrowth is on PATH")
	}
	var want digest
	for i, c := range entrants {
		got, err := parse(c, func(r io.Reader) (digest, error) { return digestPatterns(r, p.kind == "rules") })
		if err != nil {
			return nil, err
		} else if i == 0 {
			want = got
		} else if got != want || got.rows == 0 {
			return nil, fmt.Errorf("the answers differ: %d from riffle and %d from %s", want.rows, got.rows, c.args[0])
		}
	}
	took, err := b.race(each(entrants...)...)
	if err != nil {
		return nil, err
	}
	best := 1
	if took[len(took)-1].time < took[1].time {
		best = len(took) - 1
	}
	us, them := took[0], took[best]
	lead := ratio(them.time, us.time)
	return []string{fmt.Sprint(want.rows), ms(us.time), ms(them.time), entrants[best].args[0], times(lead), b.atLeast(lead, 2), mb(us.peak), mb(them.peak)}, nil
}

// digestPatterns reads lines of numbers, whatever is between them: the items in
// any order, after the consequent if they are rules, and then a count.
func digestPatterns(r io.Reader, rules bool) (d digest, _ error) {
	scanner := bufio.NewScanner(r)
	for scanner.Scan() {
		numbers := strings.FieldsFunc(scanner.Text(), func(c rune) bool { return c < '0' || c > '9' })
		if len(numbers) < 2 {
			continue // a header, or the empty set
		}
		items := numbers[:len(numbers)-1]
		if rules {
			items = items[1:]
		}
		slices.Sort(items)
		d.rows++
		d.sum += xxh3.HashString(strings.Join(numbers, " "))
	}
	return d, scanner.Err()
}

const mlxtendScript = `
import csv, json, sys, pandas
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
baskets = [[name.strip() for name in row] for row in csv.reader(open(sys.argv[1]))] # as riffle reads them
encoder = TransactionEncoder().fit(baskets)
sets = fpgrowth(pandas.DataFrame(encoder.transform(baskets), columns=encoder.columns_), 0.001, use_colnames=True)
out = csv.writer(sys.stdout)
out.writerow(["sides"] * 7)
for r in association_rules(sets, metric="confidence", min_threshold=float(sys.argv[2])).itertuples():
    out.writerow([json.dumps(sorted(r.antecedents)), json.dumps(sorted(r.consequents)), r.support, r.confidence, r.lift, r.leverage, r.conviction])
`

func (b *bench) compareRules() ([]string, error) {
	if _, err := program(b.python, "-c", "import mlxtend").text(); err != nil {
		return nil, skip(b.python + " has no mlxtend; see -python")
	}
	text, err := b.dataSet("baskets/groceries.basket.csv")
	if err != nil {
		return nil, err
	}
	path, err := b.cached("baskets/groceries.csv", func(w io.Writer) error { _, err := w.Write(text); return err })
	if err != nil {
		return nil, err
	}
	const confidence = "0.20001" // no rule is on the line, where rounding would decide
	want, err := parse(program(b.python, "-c", mlxtendScript, path, confidence), numbersBySets(2))
	if err != nil {
		return nil, err
	}
	got, err := parse(b.riffle("SELECT * EXCLUDE count FROM (SELECT association_rules(items, support => 0.001, confidence => "+confidence+
		", max_consequent => 9) FROM read("+literal(path)+", format => 'baskets'))"), numbersBySets(2))
	if err != nil {
		return nil, err
	}
	if len(got) != len(want) {
		return nil, fmt.Errorf("riffle found %d rules, and mlxtend %d", len(got), len(want))
	}
	for rule, measures := range want {
		if !slices.EqualFunc(got[rule], measures, func(x, y float64) bool { return x == y || math.Abs(x-y) < 1e-9 }) {
			return nil, fmt.Errorf("the measures of %s are %v, and mlxtend's %v", rule, got[rule], measures)
		}
	}
	return []string{fmt.Sprint(len(got)), "all five equal"}, nil
}

// numbersBySets returns a reader of CSV with a header, so many JSON arrays, and then numbers.
func numbersBySets(sets int) func(io.Reader) (map[string][]float64, error) {
	return func(r io.Reader) (map[string][]float64, error) {
		records, err := csv.NewReader(r).ReadAll()
		rows := map[string][]float64{}
		for _, record := range records[min(1, len(records)):] {
			sides, numbers := make([][]string, sets), make([]float64, len(record)-sets)
			for k, field := range record {
				var bad error
				if k < sets {
					bad = json.Unmarshal([]byte(field), &sides[k])
				} else {
					numbers[k-sets], bad = strconv.ParseFloat(field, 64)
				}
				err = errors.Join(err, bad)
			}
			rows[fmt.Sprintf("%q", sides)] = numbers
		}
		return rows, err
	}
}

const lossySupport, lossyError = 0.005, 0.0005

// generatedItemsets returns the command that mines so many generated baskets.
func (b *bench) generatedItemsets(baskets int, columns, params string) command {
	return b.riffle(fmt.Sprintf("SELECT itemset, %s FROM (SELECT frequent_itemsets(items, %s) FROM read('gen://baskets', rows => %d))", columns, params, baskets))
}

func (b *bench) lossy(baskets int) command {
	return b.generatedItemsets(baskets, "lower, upper", fmt.Sprintf("support => %g, error => %g", lossySupport, lossyError))
}

func (b *bench) lossyMisses() ([]string, error) {
	n := b.scaled(10_000_000)
	exact, err := parse(b.generatedItemsets(n, "count", fmt.Sprint("support => ", lossySupport)), numbersBySets(1))
	if err != nil {
		return nil, err
	}
	bounds, err := parse(b.lossy(n), numbersBySets(1))
	if err != nil {
		return nil, err
	}
	for set, count := range exact {
		if got := bounds[set]; got == nil || got[0] > count[0] || got[1] < count[0] || got[1]-got[0] > lossyError*float64(n) {
			return nil, fmt.Errorf("%s has the count %v and the bounds %v", set, count, got)
		}
	}
	return []string{fmt.Sprint(n), fmt.Sprintf("all %d frequent sets within their bounds, among %d given", len(exact), len(bounds)), b.verdict("none missed", true)}, nil
}

// lossyMemory runs each length once, as the long one takes minutes.
func (b *bench) lossyMemory() ([]string, error) {
	n := b.scaled(100_000_000)
	short, err := b.measure(b.lossy(max(n/10, 1)))
	if err != nil {
		return nil, err
	}
	long, err := b.measure(b.lossy(n))
	if err != nil {
		return nil, err
	}
	result := fmt.Sprintf("%s MB in %s ms; a tenth of them, %s MB", mb(long.peak), ms(long.time), mb(short.peak))
	return []string{fmt.Sprint(n), result, b.memoryWithin(long.peak, short.peak+short.peak/4)}, nil
}
