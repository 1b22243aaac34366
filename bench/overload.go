package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// samplingSuite measures no time, so its figures are the same on any machine.
func samplingSuite(b *bench) error {
	windows := b.scaled(300)
	all := madeUpSeries(windows)
	real, err := b.realSeries()
	if err != nil {
		b.printf("\nReal streams are %s\n", b.outcome("real streams", err))
	}
	b.coverageTable(append(all, real...), windows)
	return b.enhanceTable(append(all, real...), windows)
}

// asks reports whether a question says anything new of a series.
func (s series) asks(q question) bool {
	return q.ofX || s.name == "normal" || q.name == "k-means" && slices.Contains([]string{"slow drift", "large shifts"}, s.name)
}

func (b *bench) coverageTable(all []series, windows int) {
	var columns []string
	for _, q := range questions() {
		columns = append(columns, q.name)
	}
	t := b.table("The share of 95% intervals that hold the truth, at the worst of the rates 0.01, 0.05 and 0.2: tumbling / sliding.", append(columns, "target")...)
	for _, s := range all {
		t.run("coverage, "+s.name, func() (cells []string, err error) {
			least := 1.0
			for _, q := range questions() {
				if cells = append(cells, ""); s.asks(q) && err == nil {
					apart, failure := s.coverage(q, tumblingRows, windows)
					overlapping, another := s.coverage(q, slidingRows, windows)
					cells[len(cells)-1] = fmt.Sprintf("%.1f / %.1f", 100*apart, 100*overlapping)
					least, err = min(least, apart, overlapping), cmp.Or(failure, another)
				}
			}
			return append(cells, b.verdict("93%", least >= 0.93)), err
		})
	}
}

func (b *bench) enhanceTable(all []series, windows int) error {
	t := b.table("Error as a ratio to that with enhance = off: the mean over the three rates, and the worst.",
		"on", "paper", "on, sliding", "stationary target", "target for any")
	var panels []panel
	for _, q := range questions()[:3] {
		for _, s := range all {
			if !s.asks(q) {
				continue
			}
			t.run("enhance, "+q.name+", "+s.name, func() ([]string, error) {
				errs, err := s.errors(q, tumblingRows, 4*windows, "off", "on", "paper") // with a quarter as many, chance moves a ratio by a twentieth
				slid, failure := s.errors(q, slidingRows, 4*windows, "off", "on")
				if err = cmp.Or(err, failure); err != nil {
					return nil, err
				}
				cell := func(errs, plain []float64) string {
					mean, worst := ratios(errs, plain)
					return fmt.Sprintf("%.2f (%.3f)", mean, worst)
				}
				_, worst := ratios(errs[1], errs[0])
				_, worstSliding := ratios(slid[1], slid[0])
				steady := ""
				if s.stationary {
					steady = b.verdict("0.5x", worst <= 0.5)
				}
				if s.name == "normal" || s.name == "slow drift" {
					panels = append(panels, errorPanel(q.name+", "+s.name, errs))
				}
				return []string{cell(errs[1], errs[0]), cell(errs[2], errs[0]), cell(slid[1], slid[0]), steady,
					b.verdict("1.05x", max(worst, worstSliding) <= 1.05)}, nil
			})
		}
	}
	if panels == nil {
		return nil
	}
	path := filepath.Join(b.dir, "overload.svg")
	b.printf("\nThe plot is in %s.\n", path)
	return os.WriteFile(path, []byte(plot(panels)), 0o644)
}

func errorPanel(title string, errs [][]float64) panel {
	p := panel{title: "Error against sample rate: " + title, shares: true}
	for way, name := range []string{"enhance = off", "enhance = on", "enhance = paper"} {
		c := curve{name: name}
		for i, rate := range sampleRates() {
			c.points = append(c.points, point{rate, errs[way][i]})
		}
		p.curves = append(p.curves, c)
	}
	return p
}

func overloadSuite(b *bench) error {
	n := b.scaled(3_000_000)
	flows := map[string]string{}
	for _, format := range []string{"csv", "jsonl"} {
		var err error
		if flows[format], err = b.generated(fmt.Sprintf("flows-%d.%s", n, format), fmt.Sprintf("FROM read('gen://flows', rows => %d)", n)); err != nil {
			return err
		}
	}
	b.savings(flows)
	b.enhanceCost(flows["csv"])
	b.sharedRates(flows["csv"], n)
	b.burst()
	b.smallMachine()
	return nil
}

func sampleOf(path string, rate float64) string {
	return fmt.Sprintf("read(%s, sample => %g)", literal(path), rate)
}

// savings shows how much of the work a fixed rate saves.
func (b *bench) savings(flows map[string]string) {
	t := b.table("The time of a query on all the rows, and on one in a hundred.", "all ms", "sample ms", "ratio")
	for _, format := range []string{"csv", "jsonl"} {
		for _, window := range [][2]string{{"no window", ""}, {"window of time", "[EVERY 1 MINUTE]"}} {
			t.run("sample, "+format+", "+window[0], func() ([]string, error) {
				query := "SELECT router, count(*), sum(bytes), avg(packets), approx_quantile(bytes, 0.9) FROM %s " + window[1] + " GROUP BY router"
				used, err := b.race(each(b.riffle(fmt.Sprintf(query, sampleOf(flows[format], 1))), b.riffle(fmt.Sprintf(query, sampleOf(flows[format], 0.01))))...)
				if err != nil {
					return nil, err
				}
				return []string{ms(used[0].time), ms(used[1].time), times(ratio(used[0].time, used[1].time))}, nil
			})
		}
	}
}

func (b *bench) enhanceCost(flows string) {
	t := b.table("The time that enhance = on adds, at a rate of 0.05 in windows of 2,000 rows.", "off ms", "on ms", "ratio", "target")
	for _, call := range []string{"sum(bytes)", "quantile(bytes, [0.2, 0.4, 0.6, 0.8])", "kmeans(ROW(packets, dst_port), k => 2)"} {
		name, _, _ := strings.Cut(call, "(")
		t.run("cost of enhance, "+name, func() ([]string, error) {
			query := "SELECT " + call + " FROM " + sampleOf(flows, 0.05) + tumblingRows
			used, err := b.race(each(b.riffle(query), b.riffle(query, "--set", "enhance=on"))...)
			if err != nil {
				return nil, err
			}
			r := ratio(used[1].time, used[0].time)
			return []string{ms(used[0].time), ms(used[1].time), fmt.Sprintf("%.3fx", r), b.verdict("at most 1.03x", r <= 1.03)}, nil
		})
	}
}

// costly returns an expression that is always 0, and takes so many hashes a row to find that.
func costly(hashes int) string {
	return "(length(" + strings.Repeat("md5(", hashes) + "src::TEXT" + strings.Repeat(")", hashes) + ") - 32)"
}

// sharedRates overloads three queries that differ in cost and in variance, and compares their
// error with that of one rate for all that costs the same.
func (b *bench) sharedRates(flows string, rows int) {
	t := b.table("Three queries behind one paced source: the summed relative variance of their answers.",
		"rates chosen", "equal rate", "variance, chosen", "variance, equal", "ratio", "target")
	t.run("shared rates", func() ([]string, error) {
		hashes := []int{16, 4, 1}
		var queries []string
		for i, x := range []string{"src_port", "packets % 50", "(dst_port = 53 AND router = 'par')::BIGINT"} {
			queries = append(queries, fmt.Sprintf("SELECT %d + window_end, %s, sample_rate() FROM %%s [EVERY 20000 ROWS]", i, withBounds("avg("+x+" + "+costly(hashes[i])+")")))
		}
		run := func(setting, source string) ([][]float64, error) {
			text, err := b.riffle("CREATE STREAM s FROM " + source + "; " + setting + strings.ReplaceAll(strings.Join(queries, " UNION ALL "), "%s", "s")).text()
			if err != nil {
				return nil, err
			}
			return readFigures(text)
		}
		chosen, err := run("SET max_lag = '1 second'; ", fmt.Sprintf("read(%s, rate => 600000)", literal(flows)))
		if err != nil {
			return nil, err
		}
		chosen = slices.DeleteFunc(chosen, func(row []float64) bool { return row[0] < float64(rows)/5 }) // until the burst is noticed
		rates, costs, equal, all := make([]float64, 3), make([]float64, 3), 0.0, 0.0
		for _, row := range chosen {
			rates[int(row[0])%10] += row[4] * 3 / float64(len(chosen))
		}
		for i, query := range queries {
			used, err := b.race(each(b.riffle(strings.ReplaceAll(query, "%s", sampleOf(flows, 0.1))), b.riffle(strings.ReplaceAll(query, "%s", sampleOf(flows, 0.001))))...)
			if err != nil {
				return nil, err
			}
			costs[i] = (used[0].time - used[1].time).Seconds()
			equal, all = equal+costs[i]*rates[i], all+costs[i]
		}
		exact, err := run("", literal(flows))
		uniform, failure := run("", sampleOf(flows, equal/all))
		if err = cmp.Or(err, failure); err != nil {
			return nil, err
		}
		uniform = slices.DeleteFunc(uniform, func(row []float64) bool { return row[0] < float64(rows)/5 })
		ours, theirs := relativeVariance(chosen, byKey(exact)), relativeVariance(uniform, byKey(exact))
		if slices.Min(rates) == 1 {
			return nil, skip("this machine was not overloaded")
		}
		return []string{fmt.Sprintf("%.3f, %.3f, %.3f", rates[0], rates[1], rates[2]), fmt.Sprintf("%.3f", equal/all),
			fmt.Sprintf("%.2g", ours), fmt.Sprintf("%.2g", theirs), times(ours / theirs), b.verdict("under 1x", ours < theirs)}, nil
	})
}

func relativeVariance(rows [][]float64, truth map[float64][]float64) (sum float64) {
	for _, row := range rows {
		sum += square(row[1]/truth[row[0]][1]-1) * 3 / float64(len(rows))
	}
	return sum
}

// sensorQueries returns heavy hitters, quantiles and itemsets of an hour of readings, each
// by a sketch or exactly. A row is a key, a number and its bounds.
func sensorQueries(path string, sketched bool) []string {
	from := " FROM " + literal(path) + " [LAST 1 HOUR EVERY 5 MINUTES] "
	quantile, items, sets, bounds := "quantile", "", "", "count, count"
	if sketched {
		quantile, items, sets, bounds = "approx_quantile", ", error => 0.00002", ", error => 0.0001", "lower, upper"
	}
	precision := map[bool]string{true: ", error => 0.0001"}[sketched]
	last := " WHERE window_end = '2025-01-01 01:00:00'"
	return []string{
		"SELECT item, count, lower, upper FROM (SELECT window_end, frequent_items(sensor, support => 0.002" + items + ")" + from + ")" + last,
		"SELECT zone, q, low, high FROM (SELECT window_end, zone, " + quantile + "(reading, 0.99" + precision + ") AS q, lower_bound(q) AS low, upper_bound(q) AS high" +
			from + "GROUP BY zone)" + last,
		"SELECT hash(itemset) % 1000000000000, count, " + bounds + " FROM (SELECT window_end, frequent_itemsets(alarms, support => 0.01" + sets + ")" + from + ")" + last,
	}
}

// smallMachine runs the sensors' queries together in 64 MB.
func (b *bench) smallMachine() {
	t := b.table("An hour of sensor readings: heavy hitters, quantiles and lossy itemsets in one process.",
		"rows", "MB with no limit", "MB with adapt = on", "error allowed", "bounds that hold", "target")
	t.run("small machine", func() ([]string, error) {
		n := b.scaled(3_600_000)
		path, err := b.generated(fmt.Sprintf("sensors-%d.jsonl", n), fmt.Sprintf(`SELECT TIMESTAMP '2025-01-01' + to_microseconds(row_number * 3600000000 // %d) AS time,
			floor(pow(1000000, (hash(row_number) %% 1000003) / 1000003))::BIGINT AS sensor, row_number %% 16 AS zone,
			round(exp(hash(-row_number) %% 100003 / 20000), 3) AS reading, items AS alarms FROM read('gen://baskets', rows => %[1]d)`, n))
		if err != nil {
			return nil, err
		}
		script := strings.Join(sensorQueries(path, true), " UNION ALL ")
		adapting := []string{"--memory", "64MB", "--set", "adapt=on"}
		free, err := b.measure(b.riffle(script))
		used, failure := b.measure(b.riffle(script, adapting...))
		got, another := b.riffle(script+"; SELECT coalesce(max(new_value), 1) AS level FROM riffle_adaptations", adapting...).text()
		want, yetAnother := b.riffle(strings.Join(sensorQueries(path, false), " UNION ALL ")).text()
		if err = cmp.Or(err, failure, another, yetAnother); err != nil {
			return nil, err
		}
		return b.judgeSensors(n, free, used, got, want)
	})
}

func (b *bench) judgeSensors(n int, free, used usage, got, want string) ([]string, error) {
	got, level, _ := strings.Cut(got, "level\n")
	found, err := readFigures(got)
	levels, failure := readFigures("level\n" + level)
	exact, another := readFigures(want)
	if err = cmp.Or(err, failure, another); err != nil {
		return nil, err
	}
	for _, row := range exact {
		if !slices.ContainsFunc(found, func(x []float64) bool { return x[0] == row[0] && x[2] <= row[1] && row[1] <= x[3] }) {
			return nil, fmt.Errorf("an answer is missing, or outside its bounds: %v", row)
		}
	}
	return []string{fmt.Sprint(n), mb(free.peak), mb(used.peak), fmt.Sprintf("%gx", levels[0][0]), fmt.Sprintf("%d of %[1]d", len(exact)), b.memoryWithin(used.peak, 64*megabyte)}, nil
}
