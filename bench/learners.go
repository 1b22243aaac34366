package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// learnersSuite compares the classifiers with MOA's and River's, and then the detectors of drift and anomalies.
func learnersSuite(b *bench) error {
	b.classifierAccuracy()
	b.classifierSpeed()
	b.driftQuality()
	b.detectorSpeed()
	return nil
}

// labelled is a data set whose last column is the label.
type labelled struct {
	name   string
	header []string
	rows   [][]byte // each with its line end
}

func (b *bench) labelled(name string) (*labelled, error) {
	text, err := b.dataSet("learning/" + name + ".csv")
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(bytes.Lines(text))
	return &labelled{name, strings.Split(strings.TrimSpace(string(lines[0])), ","), lines[1:]}, nil
}

// features returns the ROW of all but the label.
func (d *labelled) features() string { return "ROW(* EXCLUDE " + d.label() + ")" }
func (d *labelled) label() string    { return d.header[len(d.header)-1] }

// file returns the first n rows, starting again where they run out, as csv or as arff.
func (b *bench) file(d *labelled, n int, format string) (string, error) {
	return b.cached(fmt.Sprintf("learning/%s-%d.%s", d.name, n, format), func(w io.Writer) error {
		text := []byte(strings.Join(d.header, ",") + "\n")
		if format == "arff" {
			text = d.arffHeader(n)
		}
		for i := range n {
			text = append(text, d.rows[i%len(d.rows)]...)
		}
		_, err := w.Write(text)
		return err
	})
}

// arffHeader declares as nominal what riffle takes as categories: the label, and text.
func (d *labelled) arffHeader(n int) []byte {
	values := make([][]string, len(d.header))
	for i, row := range d.rows[:min(n, len(d.rows))] {
		for j, field := range strings.Split(string(bytes.TrimSpace(row)), ",") {
			nominal := values[j] != nil
			if i == 0 {
				_, err := strconv.ParseFloat(field, 64)
				nominal = err != nil || j == len(values)-1
			}
			if nominal && !slices.Contains(values[j], field) {
				values[j] = append(values[j], field)
			}
		}
	}
	text := []byte("@relation " + d.name + "\n")
	for j, name := range d.header {
		kind := "numeric"
		if values[j] != nil {
			kind = "{" + strings.Join(values[j], ",") + "}"
		}
		text = fmt.Appendf(text, "@attribute %s %s\n", name, kind)
	}
	return append(text, "@data\n"...)
}

// A classifier is one method, as each program calls it.
type classifier struct {
	name, moa, river string
	// fields is how many fields riffle, MOA and River are timed on: one to three seconds' worth for the peers.
	fields [3]int
}

func classifiers() []classifier {
	return []classifier{
		{"hoeffding_tree", "trees.HoeffdingTree", "tree.HoeffdingTreeClassifier()", [3]int{20e6, 5e6, 180e3}},
		{"adaptive_tree", "trees.HoeffdingAdaptiveTree", "tree.HoeffdingAdaptiveTreeClassifier(seed=1)", [3]int{20e6, 3e6, 80e3}},
		{"adaptive_forest", "(meta.AdaptiveRandomForest -s 10)", "ARFClassifier(n_models=10, seed=1)", [3]int{3e6, 200e3, 18e3}},
		{"naive_bayes", "bayes.NaiveBayes", "naive_bayes.GaussianNB()", [3]int{20e6, 6e6, 110e3}},
	}
}

// eachClassifier runs a case for each data set and method.
func (t *table) eachClassifier(measure func(*labelled, classifier) ([]string, error)) {
	for _, name := range []string{"elec2", "covtype", "kdd99", "phishing", "shuttle"} {
		var d *labelled
		for _, m := range classifiers() {
			t.run(name+" "+m.name, func() (_ []string, err error) {
				if d == nil {
					if d, err = t.labelled(name); err != nil {
						return nil, err
					}
				}
				return measure(d, m)
			})
		}
	}
}

// classifying returns the commands of riffle, MOA and River that test and then train on n rows.
// Each prints the accuracy in percent.
func (b *bench) classifying(d *labelled, m classifier) [3]func(n int) (command, error) {
	return [...]func(int) (command, error){
		func(n int) (command, error) {
			path, err := b.file(d, n, "csv")
			return b.riffle(fmt.Sprintf("SELECT 100 * count_if(hit) / count(*) FROM (SELECT %s = classify(%[1]s, %s, method => '%s') OVER () AS hit FROM %s)",
				d.label(), d.features(), m.name, literal(path))), err
		},
		func(n int) (command, error) {
			path, err := b.file(d, n, "arff")
			c, absent := b.java("moa.DoTask", fmt.Sprintf(
				"EvaluateInterleavedTestThenTrain -l %s -s (ArffFileStream -f %q) -f 1000000000 -q 1000000000", m.moa, path), "-S")
			return c, cmp.Or(absent, err)
		},
		func(n int) (command, error) {
			path, err := b.file(d, n, "csv")
			c, absent := b.pythonWith("river", riverClassifier, path, m.river)
			return c, cmp.Or(absent, err)
		},
	}
}

// riverClassifier leaves text out for GaussianNB, which takes only numbers.
const riverClassifier = `
import csv, sys
from river import naive_bayes, tree
try:
    from river.forest import ARFClassifier
except ImportError:  # its older name
    from river.ensemble import AdaptiveRandomForestClassifier as ARFClassifier
model, rows = eval(sys.argv[2]), csv.reader(open(sys.argv[1]))
names, kinds, hits, n = next(rows)[:-1], None, 0, 0
for row in rows:
    if kinds is None:
        kinds = [(j, name, str if row[j][0].isalpha() else float) for j, name in enumerate(names)]
        kinds = [k for k in kinds if k[2] is float or "NB" not in sys.argv[2]]
    x = {name: kind(row[j]) for j, name, kind in kinds}
    hits, n = hits + (model.predict_one(x) == row[-1]), n + 1
    model.learn_one(x, row[-1])
print(100 * hits / n)
`

// java returns a command that has MOA on its class path.
func (b *bench) java(args ...string) (command, error) {
	if b.moa == "" {
		return command{}, skip("give MOA's class path with -moa")
	}
	return program("java", append([]string{"-cp", b.moa}, args...)...), nil
}

// pythonWith returns a command that runs a script, which needs a package.
func (b *bench) pythonWith(module, script string, args ...string) (command, error) {
	python := cmp.Or(b.river, b.python)
	if _, err := program(python, "-c", "import importlib.util as u; assert u.find_spec('"+module+"')").text(); err != nil {
		return command{}, skip("give a Python that has " + module + " with -river")
	}
	return program(python, append([]string{"-c", script}, args...)...), nil
}

// lastField runs a command and returns a field of its last line, as a number.
func lastField(c command, field int) (float64, error) {
	text, err := c.text()
	fields := strings.Split(text[strings.LastIndexByte(text, '\n')+1:], ",")
	if err != nil || field >= len(fields) {
		return 0, cmp.Or(err, fmt.Errorf("%s printed no result", c.args[0]))
	}
	return strconv.ParseFloat(fields[field], 64)
}

func (b *bench) classifierAccuracy() {
	const moaAccuracy = 4 // its column
	most := b.scaled(100_000)
	t := b.table(fmt.Sprintf("Test-then-train accuracy in percent, with each program's defaults, on at most %d rows.", most), "rows", "riffle", "MOA", "target")
	t.eachClassifier(func(d *labelled, m classifier) ([]string, error) {
		n, commands := min(len(d.rows), most), b.classifying(d, m)
		var accuracy [2]float64
		for i, field := range []int{0, moaAccuracy} {
			c, err := commands[i](n)
			if err == nil {
				accuracy[i], err = lastField(c, field)
			}
			if err != nil {
				return nil, err
			}
		}
		return []string{strconv.Itoa(n), fmt.Sprintf("%.2f", accuracy[0]), fmt.Sprintf("%.2f", accuracy[1]),
			b.verdict("at most 1 under", accuracy[0] >= accuracy[1]-1)}, nil
	})
}

// pace returns the rows a second of one run on n rows, and its cell. A peer is let off its start-up, which is
// its time on a few rows.
func (b *bench) pace(on func(n int) (command, error), n int, startUp *time.Duration) (float64, string, error) {
	took := func(n int) (time.Duration, error) {
		c, err := on(n)
		if err != nil {
			return 0, err
		}
		u, err := b.measure(c)
		return u.time, err
	}
	whole, err := took(n)
	if startUp != nil && *startUp == 0 && err == nil {
		*startUp, err = took(20)
	}
	if startUp != nil && whole > *startUp*5/4 { // else the difference is noise
		whole -= *startUp
	}
	rate := float64(n) / whole.Seconds()
	return rate, fmt.Sprintf("%.1f (%d)", rate/1000, n), err
}

// racer compares riffle's rows a second with MOA's and River's.
type racer struct {
	*table
	startUps [3]time.Duration
	ratios   [3][]float64
}

func (b *bench) racer(what string) *racer {
	return &racer{table: b.table(what+": thousands of rows a second in one whole command, and in brackets on how many rows. Data is repeated as needed, "+
		"and slower programs get fewer rows. The peers' start-up is taken off their times, and riffle's is not.",
		"riffle", "MOA", "ratio", "target", "River", "ratio", "target")}
}

func (r *racer) race(commands [3]func(int) (command, error), rows [3]int) ([]string, error) {
	ours, cell, err := r.pace(commands[0], rows[0], nil)
	cells := []string{cell}
	for peer := 1; peer < len(commands) && err == nil; peer++ {
		var theirs float64
		theirs, cell, err = r.pace(commands[peer], rows[peer], &r.startUps[peer])
		if reason, absent := errors.AsType[skip](err); absent {
			cells, err = append(cells, "skipped: "+string(reason), "", ""), nil
			continue
		} else if err != nil {
			break
		}
		r.ratios[peer], cells = append(r.ratios[peer], ours/theirs), append(cells, cell, times(ours/theirs), "")
		if peer == 1 {
			cells[len(cells)-1] = r.atLeast(ours/theirs, 2)
		}
	}
	return cells, err
}

func (r *racer) finish() {
	cells := []string{""}
	for i, target := range []float64{5, 50} {
		if cells = append(cells, "", "", ""); len(r.ratios[i+1]) > 0 {
			mean := geometricMean(r.ratios[i+1])
			cells[len(cells)-2], cells[len(cells)-1] = times(mean), r.atLeast(mean, target)
		}
	}
	if r.begun {
		r.row("geometric mean", cells...)
	}
}

func (b *bench) classifierSpeed() {
	r := b.racer("Classifiers")
	r.eachClassifier(func(d *labelled, m classifier) ([]string, error) {
		var rows [3]int
		for i, fields := range m.fields {
			rows[i] = b.scaled(min(fields/len(d.header), 1_000_000))
		}
		return r.race(b.classifying(d, m), rows)
	})
	r.finish()
}
