package sketch

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Quantiles counts numbers in bins. A bin is the numbers whose sign, exponent and
// leading digits agree, so its width is a bounded share of any number in it, as in
// DDSketch. Unlike there, the bins start as single numbers and widen only when
// there are too many, and finding one takes a shift and no logarithm. The sketch
// is a function of the multiset of numbers alone.
type Quantiles struct {
	bins     counts
	loose    *[]uint64 // the keys of numbers that are not counted in bins; a pointer keeps a small sketch small
	total    int64
	min, max uint64 // as ordinals
	room     int32  // the bins widen when there are more than this
	shift    uint8  // the low bits of an ordinal that its bin leaves out
	maxShift uint8
}

const mantissaBits = 52

// NewQuantiles returns a sketch whose answers are within this share of their true
// values, without fail.
func NewQuantiles(relativeError float64) (Quantiles, error) {
	digits := math.Ceil(-math.Log2(relativeError))
	if digits > 20 {
		return Quantiles{}, ErrTooFine
	}
	s := Quantiles{maxShift: mantissaBits - uint8(max(digits, 1))}
	s.makeRoom()
	return s, nil
}

// makeRoom allows as many bins as eight doublings take at their widest, up to a limit.
func (s *Quantiles) makeRoom() { s.room = 8<<min(mantissaBits-s.maxShift, 7) - 1 }

// NewBins returns a sketch of finite numbers that keeps to about so many bins,
// however wide they get.
func NewBins(room int) Quantiles { return Quantiles{room: int32(room), maxShift: mantissaBits} }

// ordinal numbers the DOUBLEs in order, with NaN last.
func ordinal(x float64) uint64 {
	b := floatBits(x)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

func fromOrdinal(n uint64) float64 { return math.Float64frombits(n ^ (uint64(int64(^n)>>63) | 1<<63)) }

// Add counts a number.
func (s *Quantiles) Add(x float64) {
	n := ordinal(x)
	if key, cells := n>>(s.shift&63), s.bins.cells; len(cells) > listMax && s.min <= n && n <= s.max {
		if c := &cells[home(key, len(cells))]; c.key == key && c.count > 0 { // as nearly always
			c.count++
			s.total++
			return
		}
	}
	s.AddTimes(x, 1)
}

// AddTimes counts a number n times.
func (s *Quantiles) AddTimes(x float64, n int64) {
	at := ordinal(x)
	s.cover(at, at)
	s.total += n
	if s.count(at>>(s.shift&63), n); s.crowded() {
		s.fit()
	}
}

// count adds to a bin. While none of the first few numbers comes again, most of the
// others will need a bin each, so they are only listed: that is quicker and smaller than a table.
func (s *Quantiles) count(key uint64, n int64) {
	if len(s.bins.cells) == listMax {
		if n == 1 && listMax+len(s.listed()) <= int(s.room) && s.bins.get(key) == 0 {
			if s.loose == nil {
				s.loose = new([]uint64)
			}
			*s.loose = append(batch.Reserve(*s.loose, 1), key)
			return
		}
		if s.loose != nil {
			s.widen(s.shift)
		}
	}
	s.bins.add(key, n)
}

// listed returns the loose keys.
func (s *Quantiles) listed() []uint64 {
	if s.loose == nil {
		return nil
	}
	return *s.loose
}

// crowded reports whether the bins may have to widen.
func (s *Quantiles) crowded() bool {
	return s.bins.n+len(s.listed()) > int(s.room) && s.shift < s.maxShift
}

// sorted returns the bins in order, with the loose numbers in them.
func (s *Quantiles) sorted() []cell {
	cells := s.bins.list(len(s.listed()))
	for _, key := range s.listed() {
		cells = append(cells, cell{key, 1})
	}
	return widened(sortCells(cells), 0)
}

// widened drops some low bits from the keys of sorted cells, and joins those that are then the same.
func widened(cells []cell, bits uint8) []cell {
	out := cells[:0]
	for _, c := range cells {
		if c.key >>= bits & 63; len(out) > 0 && out[len(out)-1].key == c.key {
			out[len(out)-1].count += c.count
		} else {
			out = append(out, c)
		}
	}
	return out
}

func (s *Quantiles) cover(least, most uint64) {
	if s.total == 0 {
		s.min = least
	}
	s.min, s.max = min(s.min, least), max(s.max, most)
}

// fit widens the bins by fixed steps until they are few enough, or as wide as allowed.
func (s *Quantiles) fit() {
	if !s.crowded() {
		return
	}
	cells := s.sorted()
	for len(cells) > int(s.room) && s.shift < s.maxShift {
		step := uint8(2)
		if s.shift < 32 {
			step = 4
		}
		step = min(step, s.maxShift-s.shift)
		cells, s.shift = widened(cells, step), s.shift+step
	}
	s.bins, s.loose = counts{}, nil
	s.bins.reserve(len(cells))
	for _, c := range cells {
		s.bins.add(c.key, c.count)
	}
}

// widen moves all the numbers into bins of a given width.
func (s *Quantiles) widen(shift uint8) {
	old := *s
	s.bins, s.loose, s.shift = counts{}, nil, shift
	s.bins.reserve(len(old.listed()))
	for c := range old.bins.all {
		s.bins.add(c.key>>(shift-old.shift), c.count)
	}
	for _, key := range old.listed() {
		s.bins.add(key>>(shift-old.shift), 1)
	}
}

// Merge adds the numbers of another sketch, at the greater error of the two.
func (s *Quantiles) Merge(from *Quantiles) error {
	if s.total+from.total < 0 {
		return ErrOverflow
	}
	if from.total == 0 {
		return nil
	}
	s.cover(from.min, from.max)
	s.total, s.maxShift = s.total+from.total, max(s.maxShift, from.maxShift)
	if from.shift > s.shift {
		s.widen(from.shift)
	}
	if s.bins.n == 0 && s.shift == from.shift {
		s.bins = counts{slices.Clone(from.bins.cells), from.bins.n}
	} else {
		s.bins.reserve(from.bins.n)
		for c := range from.bins.all {
			s.count(c.key>>(s.shift-from.shift), c.count)
		}
	}
	for _, key := range from.listed() {
		s.count(key>>(s.shift-from.shift), 1)
	}
	s.fit()
	return nil
}

// Bytes returns the memory held.
func (s *Quantiles) Bytes() int { return sizeOf[Quantiles]() + s.bins.bytes() + 8*cap(s.listed()) }

// Encode writes the sketch.
func (s *Quantiles) Encode(e *batch.Encoder) {
	e.Int(int64(s.maxShift))
	e.Int(int64(s.shift))
	if encodeCells(e, s.sorted()); s.total > 0 {
		e.Uint64(s.min)
		e.Uint64(s.max)
	}
}

// Decode reads what Encode wrote into an empty sketch.
func (s *Quantiles) Decode(d *batch.Decoder) {
	maxShift, shift := d.Int(), d.Int()
	s.bins.decode(d)
	total, ok := s.bins.positiveTotal()
	if !ok || shift < 0 || shift > maxShift || maxShift > mantissaBits {
		d.Fail()
		return
	}
	if s.total, s.shift, s.maxShift = total, uint8(shift), uint8(maxShift); total == 0 {
		return
	}
	s.min, s.max = d.Uint64(), d.Uint64()
	if bins := s.bins.sorted(); s.min > s.max || bins[0].key != s.min>>shift || bins[len(bins)-1].key != s.max>>shift {
		d.Fail()
	}
}

// MergeEncoded is Merge of the sketch that Decode would read.
func (s *Quantiles) MergeEncoded(d *batch.Decoder) error {
	maxShift, shift, bins := d.Int(), d.Int(), d.Count()
	if shift < 0 || shift > maxShift || maxShift > mantissaBits {
		d.Fail()
	}
	if bins == 0 || d.Err != nil {
		return nil
	}
	if s.maxShift = max(s.maxShift, uint8(maxShift)); uint8(shift) > s.shift {
		s.widen(uint8(shift))
	}
	s.bins.reserve(bins)
	var first, key uint64
	total := s.total
	for i := range bins {
		next, count := key+uint64(d.Int()), d.Int()
		if count <= 0 || i > 0 && next <= key {
			d.Fail()
			return nil
		}
		if total += count; total < 0 {
			return ErrOverflow
		}
		if key = next; i == 0 {
			first = key
		}
		s.bins.add(key>>(s.shift-uint8(shift)), count)
	}
	least, most := d.Uint64(), d.Uint64()
	if least > most || first != least>>shift || key != most>>shift {
		d.Fail()
	}
	s.cover(least, most)
	s.total = total
	s.fit()
	return nil
}
