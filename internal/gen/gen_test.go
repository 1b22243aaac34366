package gen

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/batch"
)

func open(t testing.TB, name string, seed int64, values map[string]float64) *Stream {
	kinds := Kinds()
	kind := kinds[slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == name })]
	s := kind.Defaults()
	s.Seed = seed
	maps.Copy(s.Values, values)
	stream, err := kind.New(s)
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func endlessKinds(t *testing.T) []Kind {
	return slices.DeleteFunc(Kinds(), func(k Kind) bool { return open(t, k.Name, 1, nil).Ends })
}

func (r *Reader) readAt(first int64, n int) *batch.Batch {
	r.Claim(&Pass{claimed: first}, n)
	return r.Read()
}

func wholeReader(s *Stream) *Reader {
	columns := make([]int, len(s.columns))
	for i := range columns {
		columns[i] = i
	}
	return s.Reader(columns)
}

// read returns some rows, as columns by name.
func read(s *Stream, first int64, n int) map[string]*batch.Vector {
	columns := map[string]*batch.Vector{}
	for i, v := range wholeReader(s).readAt(first, n).Cols {
		columns[s.columns[i].Name] = v
	}
	return columns
}

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(low <= got && got <= high) {
		t.Errorf("%s is %v, want %v to %v", what, got, low, high)
	}
}

func TestRowsDependOnlyOnSeedAndNumber(t *testing.T) {
	const n = 3000
	r := rand.New(rand.NewPCG(1, 1))
	for _, kind := range endlessKinds(t) {
		for _, first := range []int64{0, 50<<walkLevels - n/2, 1e15} {
			whole, again := read(open(t, kind.Name, 7, nil), first, n), open(t, kind.Name, 7, nil)
			if !slices.IsSorted(whole[again.Time].Ints) || whole[again.Time].Ints[0] < Start {
				t.Errorf("%s is not in time order from row %d", kind.Name, first)
			}
			for k, f := range again.Fields() {
				reader := again.Reader([]int{k})
				for range 10 {
					from := r.IntN(n)
					part := reader.readAt(first+int64(from), r.IntN(min(n-from, 300)))
					for i := range part.Len {
						if batch.Compare(part.Cols[0], i, whole[f.Name], from+i) != 0 {
							t.Fatalf("%s.%s at row %d+%d is %v alone and %v with the rest", kind.Name, f.Name, first, from+i, part.Cols[0].Value(i), whole[f.Name].Value(from+i))
						}
					}
				}
			}
		}
		hashes := func(seed int64) []uint64 {
			return batch.Hash(nil, wholeReader(open(t, kind.Name, seed, nil)).readAt(0, 10).Cols, 10)
		}
		if slices.Equal(hashes(1), hashes(2)) {
			t.Errorf("%s ignores its seed", kind.Name)
		}
	}
}

func TestParamsAtTheirLimits(t *testing.T) {
	for _, kind := range endlessKinds(t) {
		for _, p := range kind.Params {
			for _, x := range []float64{p.Min, p.Max} {
				s := kind.Defaults()
				s.Values[p.Name] = x
				stream, err := kind.New(s)
				if err != nil {
					if p.Name != "length" && p.Name != "items" {
						t.Errorf("%s with %s = %v: %v", kind.Name, p.Name, x, err)
					}
					continue
				}
				for name, v := range read(stream, 1e15, 100) {
					if v.Len() != 100 {
						t.Errorf("%s.%s with %s = %v has %d rows", kind.Name, name, p.Name, x, v.Len())
					}
				}
			}
		}
	}
}

func TestZipf(t *testing.T) {
	const n, draws = 50, 1e6
	z, counts, harmonic := newZipf(n, 1), make([]float64, n), 0.0
	for i := range int64(draws) {
		counts[z.rank(noise(1).at(i))]++
	}
	for r := range n {
		harmonic += 1 / float64(r+1)
	}
	for r, count := range counts {
		want := draws / harmonic / float64(r+1)
		within(t, "a rank's count", count, want-5*math.Sqrt(want), want+5*math.Sqrt(want))
	}
}

// commonTriples returns the sets of three items that are in 3% of some baskets, and the baskets' mean length.
func commonTriples(t *testing.T, s *Stream, first int64) (common map[[3]batch.Span]int, length float64) {
	const n = 2000
	v := read(s, first, n)["items"]
	common = map[[3]batch.Span]int{}
	for _, span := range v.Spans {
		items := slices.Sorted(slices.Values(v.Elem.Spans[span.Off():span.End()]))
		if len(items) == 0 || len(slices.Compact(items)) != span.Len() {
			t.Fatal("a basket is empty or has an item twice")
		}
		for i := range items {
			for j := range i {
				for k := range j {
					common[[3]batch.Span{items[i], items[j], items[k]}]++
				}
			}
		}
	}
	maps.DeleteFunc(common, func(_ [3]batch.Span, count int) bool { return count < n*3/100 })
	return common, float64(v.Elem.Len()) / n
}

func TestBasketPatternsDrift(t *testing.T) {
	s := open(t, "baskets", 1, nil)
	early, length := commonTriples(t, s, 0)
	late, _ := commonTriples(t, s, 500000)
	none, short := commonTriples(t, open(t, "baskets", 1, map[string]float64{"patterns": 0, "length": 4.5}), 0)
	if len(early) == 0 || len(late) == 0 || len(none) > 0 {
		t.Errorf("there are %d common triples early, %d late and %d with no patterns", len(early), len(late), len(none))
	}
	for triple := range early {
		if late[triple] > 0 {
			t.Error("a pattern outlived its time")
		}
	}
	within(t, "the default length", length, 9.7, 10.3)
	within(t, "a chosen length", short, 4.4, 4.6)
}

func TestProductNamesDiffer(t *testing.T) {
	names, seen := productNames(5000), map[string]bool{}
	for _, s := range names.spans {
		seen[string(names.data[s.Off():s.End()])] = true
	}
	if len(seen) != 5000 {
		t.Errorf("5000 products have %d names", len(seen))
	}
}

func TestFlowsHaveHeavyHitters(t *testing.T) {
	const n = 50000
	rows, pairs := read(open(t, "flows", 1, nil), 0, n), map[string]int{}
	for i := range n {
		pairs[string(rows["src"].Text(i))+string(rows["dst"].Text(i))]++
		within(t, "a packet's size", float64(rows["bytes"].Ints[i])/float64(rows["packets"].Ints[i]), 40, 1500)
	}
	within(t, "the number of pairs", float64(len(pairs)), n/2, n)
	maps.DeleteFunc(pairs, func(_ string, count int) bool { return count < n/100 })
	within(t, "the number of heavy pairs", float64(len(pairs)), heavyPairs, heavyPairs)
}

func TestMetersFollowTheDay(t *testing.T) {
	const n = 86400
	rows, byHour, total := read(open(t, "meters", 1, nil), 0, n), [24]float64{}, 0.0
	for i, kwh := range rows["kwh"].Floats {
		byHour[rows["time"].Ints[i]%batch.Day/batch.Hour] += kwh
		total += kwh
	}
	within(t, "evening use over night use", byHour[18]/byHour[3], 4, 6)
	within(t, "a home's daily kWh", total/900, 11, 14)
}

func TestStocksMoveBySector(t *testing.T) {
	const symbols, ticks = 50, 4000
	prices := read(open(t, "stocks", 1, nil), 0, symbols*(ticks+1))["price"].Floats
	covariance := func(a, b, lag int) (sum float64) {
		for i := lag * symbols; i < symbols*ticks; i += symbols {
			j := i - lag*symbols
			sum += math.Log(prices[i+symbols+a]/prices[i+a]) * math.Log(prices[j+symbols+b]/prices[j+b])
		}
		return sum / ticks
	}
	correlation := func(a, b, lag int) float64 {
		return covariance(a, b, lag) / math.Sqrt(covariance(a, a, 0)*covariance(b, b, 0))
	}
	within(t, "the correlation in a sector", correlation(0, len(sectors), 0), 0.7, 0.85)
	within(t, "the correlation across sectors", correlation(0, 1, 0), 0.03, 0.17)
	within(t, "the correlation with the step before", correlation(0, 0, 1), -0.1, 0.1)
	within(t, "the volatility", math.Sqrt(covariance(0, 0, 0)), 0.00037, 0.00044)
}

func TestNexmarkTablesAreTheStream(t *testing.T) {
	const events = 5023
	all := read(open(t, "nexmark", 3, nil), 0, events)
	for _, table := range nexmarkTables() {
		rows, next := read(open(t, "nexmark/"+table.name, 3, nil), 0, int(table.rows(events))), 0
		for i := range events {
			if string(all["type"].Text(i)) != table.name {
				continue
			}
			for name, v := range all {
				if own := rows[name]; own != nil && batch.Compare(v, i, own, next) != 0 || own == nil && name != "type" && !v.IsNull(i) {
					t.Fatalf("event %d has the wrong %s: %v", i, name, v.Value(i))
				}
			}
			next++
		}
		if next != rows[nexmarkTime].Len() {
			t.Errorf("the stream has %d of %s, and the table %d", next, table.name, rows[nexmarkTime].Len())
		}
	}
}

func TestNexmarkDistributions(t *testing.T) {
	const first, n = 1000000, 100000
	rows, person, auction := read(open(t, "nexmark", 1, nil), first, n), int64(0), int64(0)
	sums := map[string]float64{}
	count := func(what string, holds bool) {
		if holds {
			sums[what]++
		}
	}
	for i := range n {
		number, text := func(name string) int64 { return rows[name].Ints[i] }, func(name string) int { return rows[name].Spans[i].Len() }
		within(t, "the time in ms", float64(number(nexmarkTime)-Start)/1000, float64((first+i)/10), float64((first+i)/10))
		switch string(rows["type"].Text(i)) {
		case "person":
			person = number("id")
			sums["person size"] += float64(8 + text("name") + text("emailAddress") + text("creditCard") + text("city") + text("state") + text("extra"))
		case "auction":
			auction = number("id")
			within(t, "a lifetime in ms", float64(number("expires")-number(nexmarkTime))/1000, 1, 333)
			within(t, "the reserve's excess", float64(number("reserve")-number("initialBid")), 100, 1e8)
			count("hot seller", number("seller") == person/100*100)
			sums["auction size"] += float64(48 + text("itemName") + text("description") + text("extra"))
		default:
			within(t, "a bid's auction", float64(number("auction")-auction), -100, 10)
			within(t, "a bidder", float64(number("bidder")-person), -999, 10)
			count("hot auction", number("auction") == auction/100*100)
			count("hot bidder", number("bidder") == person/100*100+1)
			count("hot channel", text("channel") < len("channel-0"))
			count("cheap", number("price") < 1e4)
		}
	}
	within(t, "the last person", float64(person), 22999, 22999)
	within(t, "the last auction", float64(auction), 66999, 66999)
	const people, auctions, bids = n / 50, 3 * n / 50, 46 * n / 50
	for what, want := range map[string]float64{
		"person size": 200 * people, "auction size": 500 * auctions, "hot seller": 0.75 * auctions,
		"hot auction": 0.505 * bids, "hot bidder": 0.75 * bids, "hot channel": 0.5 * bids, "cheap": bids / 3.0,
	} {
		within(t, what, sums[what], 0.97*want, 1.03*want)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, kind := range Kinds() {
		b.Run(kind.Name, func(b *testing.B) {
			s := open(b, kind.Name, 1, nil)
			r, pass, row := wholeReader(s), s.Pass(), 0
			for b.Loop() {
				if r.Claim(pass, batch.Size) == 0 {
					pass = s.Pass()
				}
				row += r.Read().Len
			}
			b.ReportMetric(float64(row)/1e6/b.Elapsed().Seconds(), "Mrows/s")
		})
	}
}

// The validator in bench/road checks that the cars follow the rules.
func TestRoadHasTheBenchmarksLoad(t *testing.T) {
	const seconds = 300
	s := open(t, "linear-road", 1, map[string]float64{"expressways": 2, "seconds": seconds, "ramp": 60})
	r, pass, last := s.Reader([]int{roadType, roadTime}), s.Pass(), map[int64]float64{}
	for r.Claim(pass, 1000) > 0 {
		b := r.Read()
		for i, time := range b.Cols[1].Ints {
			if time >= seconds-100 {
				last[b.Cols[0].Ints[i]]++
			}
		}
	}
	within(t, "reports a second on an expressway", last[0]/200, 1700, 1701)
	within(t, "requests for a balance", last[2]/last[0], 0.0045, 0.0055)
	within(t, "requests for a travel time", last[4]/last[0], 0.0035, 0.0045)
}
