package gen

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

func stocksKind() Kind {
	return Kind{
		Name: "stocks", Format: "csv", Help: "stock prices, as random walks that move together by sector",
		Params: []Param{perSecond(50), {Name: "symbols", Default: 50, Min: 1, Max: 1e4, Whole: true}},
		New:    newStocks,
	}
}

// sectors are the first two letters of the symbols, which are dealt to them in turn.
var sectors = [...]string{"BK", "EN", "HC", "RT", "TC"}

// stocks has the symbols trade in turn, each once a tick. The logarithm of a price
// is the sum of three random walks: the market's, its sector's and its own.
type stocks struct {
	symbols                     int64
	bases, market, sectors, own noise
}

func newStocks(s Settings) (*Stream, error) {
	m := &stocks{int64(s.Values["symbols"]), s.noise("bases"), s.noise("market"), s.noise("sectors"), s.noise("own")}
	names := newWords(int(m.symbols), func(buf []byte, i int) []byte {
		buf = append(buf, sectors[i%len(sectors)]...)
		letters := len(buf)
		for n := i/len(sectors) + 1; n > 0; n = (n - 1) / 26 { // A to Z, then AA
			buf = slices.Insert(buf, letters, 'A'+byte((n-1)%26))
		}
		return buf
	})
	volumes := s.noise("volume")
	return timed(s, 0,
		newColumn("symbol", batch.Text, func(v *batch.Vector, c *chunk) {
			v.ShareData(names.data)
			for i := range v.Spans {
				v.Spans[i] = names.spans[(c.first+int64(i))%m.symbols]
			}
		}),
		newColumn("price", batch.Float, m.prices),
		newColumn("volume", batch.Int, func(v *batch.Vector, c *chunk) {
			for i := range v.Ints {
				scale, rest := volumes.at(c.first + int64(i)).pick(7)
				v.Ints[i] = 10 * (1 + rest.below(4<<scale))
			}
		}),
	), nil
}

func (m *stocks) prices(v *batch.Vector, c *chunk) {
	const volatility = 0.0004 // of a tick; 10% of its variance is the market's, and 70% the sector's
	marketShare, sectorShare, ownShare := math.Sqrt(0.1), math.Sqrt(0.7), math.Sqrt(0.2)
	firstTick := c.first / m.symbols
	for i := range c.paths {
		c.paths[i] = batch.Sized(c.paths[i], c.n/int(m.symbols)+2)
	}
	market, sector, own := c.paths[0], c.paths[1], c.paths[2]
	walk(market, m.market, firstTick)
	for k := range int64(len(sectors)) {
		walk(sector, m.sectors.table(k), firstTick)
		for symbol := k; symbol < m.symbols; symbol += int64(len(sectors)) {
			tick, i := 0, firstTick*m.symbols+symbol-c.first
			if i < 0 {
				tick, i = 1, i+m.symbols
			}
			if i >= int64(c.n) {
				continue
			}
			walk(own, m.own.table(symbol), firstTick)
			base := 40 + 360*m.bases.at(symbol).unit()
			for ; i < int64(c.n); tick, i = tick+1, i+m.symbols {
				move := marketShare*market[tick] + sectorShare*sector[tick] + ownShare*own[tick]
				v.Floats[i] = math.Floor(base*math.Exp(volatility*move)*100+0.5) / 100
			}
		}
	}
}

// walkLevels sets the length of a leg, over which a walk forgets where it was: 2^20 steps.
const walkLevels = 20

// walk fills path with a random walk, whose steps have variance 1, from position
// first on. By Lévy's construction, it places the ends of a leg and then midpoints,
// and only in the halves that it needs, so it can start anywhere in few steps.
func walk(path []float64, t noise, first int64) {
	const leg = 1 << walkLevels
	end := func(at int64) float64 { return t.at(at).bell() * math.Sqrt(leg/2) }
	w := bridge{path, t, first}
	for at := first &^ (leg - 1); at < first+int64(len(path)); at += leg {
		w.fill(at, leg, end(at), end(at+leg))
	}
}

type bridge struct {
	path  []float64
	noise noise
	first int64
}

// fill sets what the path has of the n positions from at, given the values at
// both ends. It has at least one, and n is a power of two.
func (w *bridge) fill(at, n int64, from, to float64) {
	for n > 1 {
		n /= 2
		middle := (from+to)/2 + w.noise.at(at+n).bell()*math.Sqrt(float64(n)/2)
		if at+n >= w.first+int64(len(w.path)) {
			to = middle
			continue
		}
		if at+n > w.first {
			w.fill(at, n, from, middle)
		}
		at, from = at+n, middle
	}
	w.path[at-w.first] = from
}
