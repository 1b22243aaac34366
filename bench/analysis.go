package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// analysisSuite checks pca and correlations against numpy, and kmeans against scikit-learn.
func analysisSuite(b *bench) error {
	b.principalComponents()
	b.clusterErrors()
	b.correlationRaces()
	return nil
}

// pointsFile returns the numeric features of a data set, each plus an offset.
func (b *bench) pointsFile(name string, offset float64) (string, error) {
	d, err := b.labelled(name)
	if err != nil {
		return "", err
	}
	path, err := b.file(d, len(d.rows), "csv")
	if err != nil {
		return "", err
	}
	var items []string
	for _, column := range d.header[:len(d.header)-1] {
		items = append(items, fmt.Sprintf("%s::DOUBLE + %g AS %[1]s", column, offset))
	}
	return b.generated(fmt.Sprintf("learning/points-%s-%g.csv", name, offset), "SELECT "+strings.Join(items, ", ")+" FROM "+literal(path))
}

// checkedBy runs a query on a file, and has a script judge the result. That is given the file, the result as JSON
// lines, and args, and prints a number.
func (b *bench) checkedBy(module, script, query, path string, args ...string) (float64, error) {
	result := filepath.Join(b.dir, "learning", "result.jsonl")
	judge, err := b.pythonWith(module, "import json, sys, numpy as np\n"+
		"x = np.loadtxt(sys.argv[1], delimiter=',', skiprows=1)\nrows = [json.loads(line) for line in open(sys.argv[2])]\n"+script,
		append([]string{path, result}, args...)...)
	if err != nil {
		return 0, err
	}
	if _, err := b.riffle(query, "--format", "jsonl", "-o", result).text(); err != nil {
		return 0, err
	}
	return lastField(judge, 0)
}

// numpyPCA gives the greatest difference in a loading or, relatively, in a variance. It measures from the
// window's first row, since numpy's own mean is not exact enough near 1e9.
const numpyPCA = `
worst = 0
assert rows
for r in rows:
    window = x[max(r["window_start"], 0):r["window_end"]]
    values, vectors = np.linalg.eigh(np.cov(window - window[0], rowvar=False))
    value, vector, ours = values[-r["component"]], vectors[:, -r["component"]], np.array(r["loadings"])
    worst = max(worst, abs(r["variance"] / value - 1), abs(ours - vector * np.sign(ours @ vector)).max())
print(worst)
`

func (b *bench) principalComponents() {
	t := b.table("The first three principal components of the last 5,000 rows, every 1,000, against numpy's on each window: "+
		"the greatest difference in a loading or, relatively, in a variance.", "difference", "target")
	for _, name := range []string{"elec2", "covtype", "shuttle"} {
		for _, offset := range []float64{0, 1e9} {
			t.run(fmt.Sprintf("pca %s + %g", name, offset), func() ([]string, error) {
				path, err := b.pointsFile(name, offset)
				if err != nil {
					return nil, err
				}
				worst, err := b.checkedBy("numpy", numpyPCA,
					"SELECT window_start, window_end, pca(ROW(*), components => 3) FROM "+literal(path)+" [LAST 5000 ROWS EVERY 1000 ROWS]", path)
				if err == nil && !(worst <= 1e-9) {
					err = fmt.Errorf("differs from numpy's by %g", worst)
				}
				if err != nil {
					return nil, err
				}
				return []string{fmt.Sprintf("%.1e", worst), b.verdict("1e-9", true)}, nil
			})
		}
	}
}

const sklearnKMeans = `
from sklearn.cluster import KMeans
centers = np.array([r["center"] for r in rows if r["window_end"] == rows[-1]["window_end"]])
if sys.argv[4] == "true":
    unit = np.where(x.std(0) > 0, x.std(0), 1)
    x, centers = x / unit, centers / unit
ours = np.min([((x - c) ** 2).sum(1) for c in centers], axis=0).sum()
print(ours / KMeans(int(sys.argv[3]), n_init=10, random_state=1).fit(x).inertia_)
`

func (b *bench) clusterErrors() {
	t := b.table("The squared distance of all rows to the nearest of kmeans's centers, over that for scikit-learn's KMeans with ten restarts. "+
		"The clusters are merged from panes of 2,000 rows.", "ratio", "target")
	for _, c := range []struct {
		name  string
		k     int
		scale bool
	}{{"elec2", 5, true}, {"elec2", 20, false}, {"covtype", 7, false}, {"covtype", 7, true}, {"shuttle", 10, false}, {"shuttle", 5, true}} {
		t.run(fmt.Sprintf("kmeans %s, k %d, scale %t", c.name, c.k, c.scale), func() ([]string, error) {
			path, err := b.pointsFile(c.name, 0)
			if err != nil {
				return nil, err
			}
			query := fmt.Sprintf("SELECT window_end, kmeans(ROW(*), k => %d, scale => %t) FROM %s [LAST 100000 ROWS EVERY 2000 ROWS]", c.k, c.scale, literal(path))
			excess, err := b.checkedBy("sklearn", sklearnKMeans, query, path, strconv.Itoa(c.k), strconv.FormatBool(c.scale))
			if err != nil {
				return nil, err
			}
			return []string{fmt.Sprintf("%.3f", excess), b.verdict("at most 1.1", excess <= 1.1)}, nil
		})
	}
}

// seriesFile returns series in which each five share a part, so that their correlations are around 0.9. They
// are random walks, or else noise, in which no coefficient tells more than another.
func (b *bench) seriesFile(series, steps int, walks bool) (string, error) {
	return b.cached(fmt.Sprintf("learning/series-%d-%d-%t.csv", series, steps, walks), func(w io.Writer) error {
		out, random, values := bufio.NewWriter(w), rand.New(rand.NewPCG(3, 4)), make([]float64, series)
		_, _ = out.WriteString("step,series,value\n") // Flush reports any failure
		for step := range steps {
			var shared float64
			for i := range values {
				if i%5 == 0 {
					shared = random.NormFloat64()
				}
				if !walks {
					values[i] = 0
				}
				values[i] += shared + random.NormFloat64()/3
				_, _ = fmt.Fprintf(out, "%d,%d,%.3f\n", step, i, values[i])
			}
		}
		return out.Flush()
	})
}

// numpyCorrelations writes to a file the seconds that it took once the values were in a matrix.
const numpyCorrelations = `
import sys, time, numpy as np
rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
step, series = rows[:, 0].astype(int), rows[:, 1].astype(int)
x = np.zeros((series.max() + 1, step.max() + 1))
x[series, step] = rows[:, 2]
start = time.perf_counter()
r = np.corrcoef(x)
a, b = np.nonzero(r >= 0.9)
a, b = a[a < b], b[a < b]
open(sys.argv[2], "w").write("%f" % (time.perf_counter() - start))
print("pair,correlation")
print("\n".join(f"{i} {j},{c!r}" for i, j, c in zip(a.tolist(), b.tolist(), r[a, b].tolist())))
`

func (b *bench) correlationRaces() {
	series := max(b.scaled(5000), 10)
	t := b.table(fmt.Sprintf("The pairs among %d series with a correlation of 0.9 or more, against numpy's full matrix. Both read one CSV row a value; "+
		"the last column is numpy's time once the values are in memory.", series), "pairs", "riffle, ms", "numpy, ms", "ratio", "target", "numpy's matrix alone, ms")
	for _, steps := range []int{256, 1000} {
		for _, kind := range []string{"walks", "noise"} {
			t.run(fmt.Sprintf("correlations, %s of %d steps", kind, steps), func() ([]string, error) {
				path, err := b.seriesFile(series, steps, kind == "walks")
				if err != nil {
					return nil, err
				}
				return b.correlationRace(path)
			})
		}
	}
}

func (b *bench) correlationRace(path string) ([]string, error) {
	clock := filepath.Join(b.dir, "learning", "seconds")
	ours := b.riffle("SELECT a || ' ' || b, correlation FROM (SELECT correlations(series, value, time => step, min => 0.9) FROM " + literal(path) + ")")
	theirs, err := b.pythonWith("numpy", numpyCorrelations, path, clock)
	if err != nil {
		return nil, err
	}
	got, err := numbers(ours)
	want, peerErr := numbers(theirs)
	if err = cmp.Or(err, peerErr); err != nil {
		return nil, err
	}
	for pair, r := range want {
		if len(got) != len(want) || !(math.Abs(got[pair]-r) <= 1e-9) {
			return nil, fmt.Errorf("%d pairs, and numpy has %d; %s is %g, and numpy has %g", len(got), len(want), pair, got[pair], r)
		}
	}
	best, err := b.race(each(ours, theirs)...)
	text, readErr := os.ReadFile(clock)
	alone, parseErr := time.ParseDuration(string(text) + "s")
	if err = errors.Join(err, readErr, parseErr); err != nil {
		return nil, err
	}
	lead := ratio(best[1].time, best[0].time)
	return []string{strconv.Itoa(len(want)), ms(best[0].time), ms(best[1].time), times(lead), b.atLeast(lead, 2), ms(alone)}, nil
}
