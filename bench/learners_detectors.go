package main

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// moaDriver feeds a CSV file to those parts of MOA that have no task of their own. For adwin the
// columns are a series' number and a value, and it prints the rows that raise an alarm. For the others
// the last column is left out. Half-space trees need features from 0 to 1, which the file must give.
const moaDriver = `
import com.yahoo.labs.samoa.instances.*;
import java.io.*;
import java.util.*;

public class Driver {
  public static void main(String[] args) throws Exception {
    BufferedReader in = new BufferedReader(new FileReader(args[1]));
    String[] names = in.readLine().split(",");
    List<Attribute> attributes = new ArrayList<>();
    for (int j = 1; j < names.length; j++) attributes.add(new Attribute(names[j - 1]));
    attributes.add(new Attribute("class", List.of("0", "1")));
    Instances header = new Instances("rows", attributes, 0);
    header.setClassIndex(names.length - 1);
    var trees = new moa.classifiers.oneclass.HSTrees();
    var clusters = new moa.clusterers.clustream.Clustream();
    trees.prepareForUse();
    clusters.prepareForUse();
    moa.classifiers.core.driftdetection.ADWIN window = null;
    double series = -1, total = 0;
    System.out.println("row");
    int row = 0;
    for (String line; (line = in.readLine()) != null; row++) {
      String[] fields = line.split(",");
      double[] x = new double[fields.length];
      for (int j = 0; j < x.length; j++) x[j] = Double.parseDouble(fields[j]);
      if (args[0].equals("adwin")) {
        if (x[0] != series) window = new moa.classifiers.core.driftdetection.ADWIN(0.002);
        series = x[0];
        if (window.setInput(x[1])) System.out.println(row);
      } else if (args[0].equals("clustream")) {
        clusters.trainOnInstanceImpl(new DenseInstance(1, Arrays.copyOf(x, x.length - 1)));
      } else {
        Instance instance = new DenseInstance(1, x);
        instance.setDataset(header);
        if (row > 0) total += trees.getAnomalyScore(instance);
        trees.trainOnInstance(instance);
      }
    }
    System.err.println(total);
  }
}
`

// driving returns the command that runs moaDriver.
func (b *bench) driving(part, path string) (command, error) {
	source, err := b.cached(fmt.Sprintf("learning/driver-%x.java", xxh3.HashString(moaDriver)), func(w io.Writer) error {
		_, err := io.WriteString(w, moaDriver)
		return err
	})
	c, absent := b.java(source, part, path)
	return c, cmp.Or(absent, err)
}

// A shift is many series whose mean goes from one value to another halfway. With no spread the values are 0 or 1.
type shift struct {
	from, to, spread float64
	series, length   int
}

func (b *bench) shiftFile(s shift) (string, error) {
	return b.cached(fmt.Sprintf("learning/shift-%g-%g-%g-%d-%d.csv", s.from, s.to, s.spread, s.series, s.length), func(w io.Writer) error {
		random, text := rand.New(rand.NewPCG(1, 2)), []byte("series,x\n")
		for i := range s.series * s.length {
			x := []float64{s.from, s.to}[2*(i%s.length)/s.length]
			switch {
			case s.spread > 0:
				x += s.spread * random.NormFloat64()
			case random.Float64() < x:
				x = 1
			default:
				x = 0
			}
			text = fmt.Appendf(text, "%d,%.4g\n", i/s.length, x)
		}
		_, err := w.Write(text)
		return err
	})
}

// judge runs a command that prints the rows of alarms. It returns the median delay, in which a change that is
// missed counts as long as the rest of its series, and the alarms before any change.
func (s shift) judge(c command) (delay, spurious int, err error) {
	text, err := c.text()
	delays := slices.Repeat([]int{s.length / 2}, s.series)
	for _, line := range strings.Split(text, "\n")[1:] {
		row, parseErr := strconv.Atoi(line)
		if after := row%s.length - s.length/2; s.from != s.to && after >= 0 {
			delays[row/s.length] = min(delays[row/s.length], after)
		} else {
			spurious++
		}
		err = cmp.Or(err, parseErr)
	}
	slices.Sort(delays)
	return delays[len(delays)/2], spurious, err
}

func (b *bench) driftQuality() {
	t := b.table("ADWIN with delta 0.002 on the same series: the median delay in rows, and the alarms where there has been no change.",
		"rows", "riffle's delay", "MOA's", "riffle's false alarms", "MOA's", "target")
	series, long := b.scaled(100), b.scaled(1_000_000)
	for _, s := range []shift{{0.2, 0.4, 0, series, 4000}, {0.5, 0.4, 0, series, 8000}, {0, 0.5, 1, series, 4000}, {0.2, 0.2, 0, 1, long}, {0, 0, 1, 1, long}} {
		kind := map[bool]string{false: "0 or 1", true: "normal"}[s.spread > 0]
		t.run(fmt.Sprintf("adwin, %s, mean %g then %g", kind, s.from, s.to), func() ([]string, error) {
			path, err := b.shiftFile(s)
			peer, absent := b.driving("adwin", path)
			if err = cmp.Or(absent, err); err != nil {
				return nil, err
			}
			delay, spurious, err := s.judge(b.riffle("SELECT row_number FROM " + literal(path) + " QUALIFY drift(x) OVER (PARTITION BY series)"))
			theirDelay, theirSpurious, peerErr := s.judge(peer)
			cells := []string{strconv.Itoa(s.series * s.length), strconv.Itoa(delay), strconv.Itoa(theirDelay), strconv.Itoa(spurious), strconv.Itoa(theirSpurious),
				b.verdict("no worse", delay <= theirDelay && spurious <= theirSpurious)}
			if s.from == s.to {
				cells[1], cells[2] = "", ""
			}
			return cells, cmp.Or(err, peerErr)
		})
	}
}

// riverDetector runs a statement on each row, which is row as a list and x without its last column.
const riverDetector = `
import csv, sys
from river import anomaly, cluster, drift
model, rows = eval(sys.argv[2]), csv.reader(open(sys.argv[1]))
step = eval("lambda row, x: " + sys.argv[3])
next(rows)
for row in rows:
    row = [float(field) for field in row]
    step(row, dict(enumerate(row[:-1])))
`

// unitShuttle returns n rows of the shuttle data, with each feature scaled to run from 0 to 1.
func (b *bench) unitShuttle(n int) (string, error) {
	d, err := b.labelled("shuttle")
	if err != nil {
		return "", err
	}
	path, err := b.file(d, n, "csv")
	if err != nil {
		return "", err
	}
	var items []string
	for _, name := range d.header[:len(d.header)-1] {
		items = append(items, fmt.Sprintf("round((%s - min(%[1]s) OVER ()) / (1 + max(%[1]s) OVER () - min(%[1]s) OVER ()), 5) AS %[1]s", name))
	}
	return b.generated(fmt.Sprintf("learning/unit-shuttle-%d.csv", n), "SELECT "+strings.Join(items, ", ")+", anomaly FROM "+literal(path))
}

func (b *bench) detectorSpeed() {
	steady := func(n int) (string, error) { return b.shiftFile(shift{0.2, 0.2, 0, 1, n}) }
	r := b.racer("Detectors and clusters")
	for _, c := range []struct {
		name                      string
		input                     func(n int) (string, error)
		query, part, model, learn string
		rows                      [3]int
	}{
		{"drift", steady, "SELECT count_if(d) FROM (SELECT drift(x) OVER () AS d FROM %s)", "adwin",
			"drift.ADWIN()", "model.update(row[1])", [3]int{5e6, 5e6, 500e3}},
		{"anomaly_score", b.unitShuttle, "SELECT avg(s) FROM (SELECT anomaly_score(ROW(* EXCLUDE anomaly)) OVER () AS s FROM %s)", "trees",
			"anomaly.HalfSpaceTrees(n_trees=25, seed=1)", "(model.score_one(x), model.learn_one(x))", [3]int{500e3, 100e3, 10e3}},
		{"kmeans", b.unitShuttle, "SELECT kmeans(ROW(* EXCLUDE anomaly), k => 5) FROM %s", "clustream",
			"cluster.CluStream(time_gap=10**9, seed=1)", "model.learn_one(x)", [3]int{500e3, 50e3, 1e3}},
	} {
		r.run(c.name, func() ([]string, error) {
			on := func(run func(path string) (command, error)) func(int) (command, error) {
				return func(n int) (command, error) {
					path, err := c.input(n)
					if err != nil {
						return command{}, err
					}
					return run(path)
				}
			}
			return r.race([...]func(int) (command, error){
				on(func(path string) (command, error) { return b.riffle(fmt.Sprintf(c.query, literal(path))), nil }),
				on(func(path string) (command, error) { return b.driving(c.part, path) }),
				on(func(path string) (command, error) {
					return b.pythonWith("river", riverDetector, path, c.model, c.learn)
				}),
			}, [...]int{b.scaled(c.rows[0]), b.scaled(c.rows[1]), b.scaled(c.rows[2])})
		})
	}
	r.finish()
}
