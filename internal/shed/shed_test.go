package shed_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/shed"
)

func numbers(from, n int) []int64 {
	rows := make([]int64, n)
	for i := range rows {
		rows[i] = int64(from + i)
	}
	return rows
}

func TestCountedRowsAreEquallyLikelyAndWeighTheirNumber(t *testing.T) {
	const n, rounds = 50, 20000
	var taken, neighbours [n]float64
	for round := range rounds {
		s, rows := shed.Counted(n, 0.13), numbers(round*n, n)
		kept := s.Draw(s.Draw(nil, 7, rows[:20], 0), 7, rows[20:], 20)
		if len(kept) != 7 || math.Abs(s.Weight*7-n) > 1e-12 {
			t.Fatalf("kept %d rows of weight %v", len(kept), s.Weight)
		}
		for i, row := range kept {
			if taken[row]++; i > 0 && kept[i-1] == row-1 {
				neighbours[row]++
			}
		}
	}
	for row := 1; row < n; row++ {
		if math.Abs(taken[row]/rounds-0.14) > 0.01 || math.Abs(neighbours[row]/rounds-0.14*6/49) > 0.004 {
			t.Errorf("row %d was kept %v times, and %v with the one before", row, taken[row], neighbours[row])
		}
	}
}

func TestTallyNeverUnderstatesAWindow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var tally shed.Tally
	panes := make([]shed.Weights, 10000)
	for at := range panes {
		for range 2 {
			pane, w := max(at-r.IntN(5), 0), shed.Weights{}
			w.Add(3, float64(1+r.IntN(20)/19*7))
			panes[pane].Merge(&w)
			tally.Add(int64(10*pane), int64(10*pane+10), w)
		}
		from, want := max(at-r.IntN(3000), 0), shed.Weights{}
		for i := from; i <= at && at%7 == 0; i++ {
			want.Merge(&panes[i])
		}
		got := tally.Within(int64(10*from), int64(10*at+10))
		if at%7 == 0 && (got.Heavy < want.Heavy || at-from < 2000 && got != want) {
			t.Fatalf("panes %d to %d: got %v, want %v", from, at, got, want)
		}
	}
	if tally.Bytes() > 500_000 {
		t.Errorf("it holds %d bytes", tally.Bytes())
	}
}

// The variances are those of the table in Law and Zaniolo, but for the sum of counted rows.
func TestVariancesOfTheErrorModels(t *testing.T) {
	const rows, rate, mean, spread = 10000.0, 0.1, 10.0, 4.0
	var m shed.Moments
	for i := range int(rows * rate) {
		m.Observe(mean+float64(i%2*4-2), 1/rate)
	}
	loose, counted, lost := &shed.Design{All: m.Weights}, &shed.Design{All: m.Weights, Counted: true, Whole: true}, (1-rate)/rate
	uniform := func(p float64) (value, lower, upper float64) { return 5 * p, 5 * p, 5 * p }
	for name, c := range map[string]struct {
		got             shed.Estimate
		value, variance float64
	}{
		"count":       {m.Count(loose), rows, lost * rows},
		"sum":         {m.Sum(mean*rows*rate, loose), mean * rows, lost * rows * (spread + mean*mean)},
		"counted sum": {m.Sum(mean*rows*rate, counted), mean * rows, lost * rows * spread},
		"mean":        {m.Mean(mean, loose), mean, lost * spread / rows},
		"quantile":    {m.Quantile(0.3, loose, uniform), 1.5, (1 - rate) * 0.3 * 0.7 / (rate * rows * 0.2 * 0.2)},
	} {
		e, reach := c.got, 1.96*math.Sqrt(c.variance)
		if math.Abs(e.Value/c.value-1) > 1e-9 || math.Abs(e.Variance/c.variance-1) > 1e-9 || (e.Upper-e.Lower)/2 < reach || (e.Upper-e.Lower)/2 > 1.1*reach {
			t.Errorf("%s: got %+v, want %v with variance %v", name, e, c.value, c.variance)
		}
	}
	if e := m.Quantile(0.9999, loose, uniform); !math.IsNaN(e.Upper) || math.IsNaN(e.Lower) {
		t.Errorf("a thousand rows bound the 0.9999 quantile by %+v", e)
	}
}

func TestPaperTakesThePosteriorUntilAChange(t *testing.T) {
	var h shed.History
	refine := func(k int64, y float64) float64 {
		return h.Refine(shed.Estimate{Value: y, Lower: y - 4, Upper: y + 4, Variance: 4}, shed.Refresh{Start: k, End: k + 1, Unit: 1}, shed.Paper, shed.Prior{}).Value
	}
	for k, y := range []float64{9, 11, 9, 11} {
		refine(int64(k), y)
	}
	for range 2 { // the second is a revision
		if got := refine(4, 12); math.Abs(got-(1*12+4*10)/5.0) > 1e-9 {
			t.Errorf("the posterior is %v", got)
		}
	}
	if changed, next := refine(5, 30), refine(6, 31); changed != 30 || next != 31 {
		t.Errorf("after a change it gives %v and %v", changed, next)
	}
	var groups shed.Prior
	for _, y := range []float64{9, 11, 9, 11, 12} {
		groups.Add(y)
	}
	e := new(shed.History).Refine(shed.Estimate{Value: 12, Variance: 4}, shed.Refresh{End: 1, Unit: 1}, shed.Paper, groups.Without(12))
	if math.Abs(e.Value-10.4) > 1e-9 {
		t.Errorf("the other groups give %v", e.Value)
	}
}

func TestALongTailWidensItsOwnSideUntilItFades(t *testing.T) {
	for _, side := range []float64{1, -1} {
		var h shed.History
		lean := func(k int64, e shed.Estimate) float64 {
			e = h.Refine(e, shed.Refresh{Start: k, End: k + 1, Unit: 0.01, Linear: true}, shed.Off, shed.Prior{})
			return side * (e.Upper + e.Lower)
		}
		lean(0, shed.Estimate{Lower: -30 + 10*side, Upper: 30 + 10*side, Variance: 100})
		for k := int64(1); k < 500; k++ {
			if got := lean(k, shed.Estimate{Lower: -2, Upper: 2, Variance: 1}); k < 30 && got < 10 || k > 400 && math.Abs(got) > 0.1 {
				t.Fatalf("%d windows after a great row on side %v, the interval leans by %v", k, side, got)
			}
		}
	}
}

func TestAllottedRatesBeatAnyOthersOfTheSameCost(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		demands, full := make([]shed.Demand, 2+r.IntN(5)), 0.0
		for i := range demands {
			demands[i] = shed.Demand{Load: math.Exp(2 * r.NormFloat64()), Harm: math.Exp(2 * r.NormFloat64()), Most: 1}
			full += demands[i].Load
		}
		judge := func(rates []float64) (load, harm float64) {
			for i, d := range demands {
				load, harm = load+d.Load*rates[i], harm+d.Harm*(1/rates[i]-1)
			}
			return load, harm
		}
		share := 0.05 + 0.9*r.Float64()
		rates := shed.Allot(demands, share*full)
		load, least := judge(rates)
		if _, uniform := judge(slices.Repeat([]float64{share}, len(demands))); math.Abs(load/full-share) > 1e-6 || least >= uniform {
			t.Fatalf("%v at %v: load %v, harm %v against %v", demands, share, load/full, least, uniform)
		}
		moved := (2*r.Float64() - 1) * 0.1 * min(rates[0]*demands[0].Load, rates[1]*demands[1].Load)
		rates[0], rates[1] = rates[0]+moved/demands[0].Load, rates[1]-moved/demands[1].Load
		if _, harm := judge(rates); slices.Max(rates) <= 1 && harm < least*(1-1e-6) {
			t.Fatalf("%v at %v: %v is better", demands, share, rates)
		}
	}
}

// A queue is served by two queries that can take 100,000 rows a second between them.
func TestControllerHoldsTheLagAndRecovers(t *testing.T) {
	const limit, burstFrom, burstTo, capacity = 2.0, 5.0, 25.0, 1e5
	seconds := func(x float64) time.Duration { return time.Duration(x * float64(time.Second)) }
	for _, overload := range []float64{1.02, 5, 20} {
		c, rates, costs := shed.Controller{Limit: seconds(limit)}, []float64{1, 1}, []float64{0.49 / capacity, 0.49 / capacity}
		var clock, worst, lastShed, kept float64
		for arrival, span := 0.0, limit/100; arrival < 35; arrival += span {
			rows := span * capacity / 2
			if arrival >= burstFrom && arrival < burstTo {
				rows = span * capacity * overload
			}
			f, busy := shed.Frame{Span: seconds(span)}, rows*0.02/capacity
			for i, rate := range rates {
				busy += rows * rate * costs[i]
				f.Queries = append(f.Queries, shed.Usage{Offered: int64(rows), Kept: int64(rows * rate), Spent: seconds(rows * rate * costs[i]),
					Harm: 1, Priority: float64(1 + 3*i), Most: 1})
			}
			if rates[0] < 1 {
				lastShed = arrival
			}
			if math.Abs(arrival-20) < span {
				kept = rates[1] / rates[0]
			}
			clock = max(clock, arrival) + busy
			f.Busy, f.Lag, worst = seconds(busy), seconds(max(clock-arrival-span, 0)), max(worst, clock-arrival)
			rates = c.Rates(f)
		}
		if worst > limit/2 || lastShed > burstTo+1 || overload > 2 && math.Abs(kept-2) > 0.01 {
			t.Errorf("at %v times the capacity: lag %v, shedding until %v, and rates in the ratio %v", overload, worst, lastShed, kept)
		}
	}
}

func TestBatteryLastsItsLifetime(t *testing.T) {
	const lifetime = 10 * time.Hour
	for _, hours := range []float64{3, 8, 30} { // that it lasts at the full rate
		b, charge, sum := shed.Battery{Lifetime: lifetime}, 1.0, 0.0
		for at := time.Duration(0); at < lifetime; at += time.Second {
			rate := b.Rate(at, math.Ceil(charge*100)/100, true)
			charge, sum = charge-(0.1+0.9*rate)/hours/3600, sum+rate/lifetime.Seconds()
		}
		if best := min((hours/10-0.1)/0.9, 1); charge < shed.Flat-0.01 || sum < 0.85*best {
			t.Errorf("%v hours: %.3f is left, after a mean rate of %.3f of a possible %.3f", hours, charge, sum, best)
		}
	}
}

func TestProcessorEasesMiningBeforeItSheds(t *testing.T) {
	p, rate := shed.Processor{Cores: 0.5}, 1.0
	run := func(work float64) {
		for range 30 {
			rate = p.Rate(work*rate/float64(1+p.Level), true)
		}
	}
	if run(0.9); p.Level != 1 || rate != 1 {
		t.Errorf("a little over: level %d, rate %v", p.Level, rate)
	}
	if run(6); p.Level != 2 || rate > 0.25 || rate < 0.18 {
		t.Errorf("far over: level %d, rate %v", p.Level, rate)
	}
	if run(0.1); p.Level != 0 || rate != 1 {
		t.Errorf("afterwards: level %d, rate %v", p.Level, rate)
	}
}

func TestOnlyLargeSummariesAreCoarsened(t *testing.T) {
	large := shed.Room{Limit: 800, Small: 50, Most: 3}
	small := large
	for _, c := range []struct{ used, steps, large, small int }{{400, 9, 0, 0}, {500, 9, 3, 0}, {750, 2, 3, 0}, {50, 300, 2, 0}, {50, 600, 0, 0}} {
		for range c.steps {
			large.Review(int64(c.used), 60)
			small.Review(int64(c.used), 40)
		}
		if large.Level != c.large || small.Level != c.small {
			t.Errorf("%+v: the levels are %d and %d", c, large.Level, small.Level)
		}
	}
}
