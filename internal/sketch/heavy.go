package sketch

import (
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Method is a way of finding frequent items.
type Method uint8

// The methods. A grid cannot list its keys, so the last two keep Space-Saving
// counters beside theirs.
const (
	SpaceSaving Method = iota
	Lossy
	ProbabilisticLossy
	ByCountMin
	ByCountSketch
)

// filterShare is the length of a filter for each counter that the error needs.
const filterShare = 8

// heavyRule is what the Heavy sketches of one call share.
type heavyRule struct {
	method Method
	width  int64 // no count is off by more than the rows over this
	asked  int64 // the width before any Coarsen
	delta  float64
	grid   *Linear // empty, or nil
}

// Heavy counts the frequent items of weighted rows, each of which may hold several
// different items. An item is known by its key, whose bits must be as good as random,
// and carries bytes for the caller.
type Heavy struct {
	rule  *heavyRule
	rows  int64     // their total weight
	few   shortList // the exact counts, until there is a table
	table *heavyTable
}

// NewHeavy returns a sketch whose counts are within Error times the total weight.
func NewHeavy(method Method, a Accuracy) (Heavy, error) {
	width := math.Ceil(1 / a.Error)
	if width > 1<<24 {
		return Heavy{}, ErrTooFine
	}
	rule := &heavyRule{method: method, width: int64(width), asked: int64(width), delta: a.Delta}
	if method < ByCountMin {
		return Heavy{rule: rule}, nil
	}
	shape := CountMin
	if method == ByCountSketch {
		shape = CountSketch
	}
	grid, err := shape(a)
	rule.grid = &Linear{grid: &grid}
	return Heavy{rule: rule}, err
}

func (r *heavyRule) isLossy() bool { return r.method == Lossy || r.method == ProbabilisticLossy }

// Rows returns the total weight of the rows.
func (s *Heavy) Rows() int64 { return s.rows }

// Bump adds a positive weight to an item, if it can without the item's bytes. If
// not, call Insert.
func (s *Heavy) Bump(key uint64, weight int64) bool {
	t := s.table
	if t == nil {
		return s.few.bump(key, weight)
	}
	if c := t.find(key); c != nil {
		c.count += weight
	} else if bound := t.bound(key); bound != nil && weight <= t.floor-*bound {
		*bound += weight
	} else {
		return false
	}
	t.record(key, weight)
	return true
}

// Insert adds an item that is not held.
func (s *Heavy) Insert(key uint64, weight int64, item []byte) {
	if s.table == nil && s.rule.width > listMax && s.few.add(key, weight, item) {
		return
	}
	t := s.open()
	if !s.rule.isLossy() && len(t.counters) >= t.limit {
		if len(t.filter) == 0 && s.rule.width > listMax {
			t.filter = slices.Repeat([]int64{t.floor}, filterShare*int(s.rule.width))
		}
		s.evict()
	}
	slack := t.fresh
	if bound := t.bound(key); bound != nil {
		slack = t.floor - *bound
	}
	t.insert(key, weight, slack, item)
	t.record(key, weight)
}

// EndRow follows the items of each row.
func (s *Heavy) EndRow(weight int64) error {
	if s.rows += weight; s.rows < 0 {
		return ErrOverflow
	}
	t := s.table
	if t == nil {
		return nil
	}
	// Heavy weights may end a bucket at every row, which is too often to read the table.
	if t.waited++; s.rule.isLossy() && t.waited >= min(s.rule.width, int64(len(t.counters))) && s.rows-t.floor*s.rule.width >= s.rule.width {
		s.endBucket()
	}
	return t.err
}

// open returns the table, making it if need be.
func (s *Heavy) open() *heavyTable {
	if s.table == nil {
		s.table = &heavyTable{limit: max(2*int(s.rule.width)-3, 2)}
		s.table.reindex()
		for e := range s.few.all {
			s.table.put(e.key, e.count, 0, e.item)
		}
		s.few = nil
	}
	return s.table
}

// evict is Space-Saving's replacement of the least counter, done for half of the
// counters at once so that no heap is needed. Rows of several items could raise
// the floor beyond the promised share of the rows; then the table grows instead.
func (s *Heavy) evict() {
	t, keep := s.table, int(s.rule.width)-1
	s.openGrid()
	excess := make([]int64, len(t.counters))
	for i, c := range t.counters {
		excess[i] = c.count - c.slack
	}
	rise := max(min(nth(excess, max(len(excess)-keep-1, 0)), s.rows/s.rule.width-t.floor), 0)
	ties := keep // those at the new floor that may stay, so that a top is not cut short
	for _, n := range excess {
		if n > rise {
			ties--
		}
	}
	t.raise(rise, ties)
	t.limit = max(t.limit, len(t.counters)+len(t.counters)/2)
}

// openGrid starts the grid, if the method has one, while the counts are still exact.
func (s *Heavy) openGrid() {
	if t := s.table; t.grid == nil && s.rule.grid != nil {
		t.grid = new(*s.rule.grid)
		t.recordAll(s, 1)
	}
}

// Merge adds the rows of another sketch.
func (s *Heavy) Merge(from *Heavy) error {
	err := s.Pool(from)
	if err == nil {
		s.trim()
	}
	return err
}

// trim drops the counters that a merge has made too many.
func (s *Heavy) trim() {
	switch t := s.table; {
	case t == nil:
	case s.rule.isLossy() && s.rows/s.rule.width > t.floor:
		s.endBucket()
	case !s.rule.isLossy() && len(t.counters) > t.limit:
		s.evict()
	}
}

// Pool is a Merge that drops no counter, so that Subtract can undo it.
func (s *Heavy) Pool(from *Heavy) error { return s.combine(from, 1) }

// Subtract undoes Pool.
func (s *Heavy) Subtract(from *Heavy) error { return s.combine(from, -1) }

func (s *Heavy) combine(from *Heavy, sign int64) error {
	if s.rows += sign * from.rows; s.rows < 0 {
		return ErrOverflow
	}
	if s.table == nil && from.table == nil {
		for e := range from.few.all {
			if !s.Bump(e.key, sign*e.count) && (s.table != nil || !s.few.add(e.key, e.count, e.item)) {
				s.open().put(e.key, e.count, 0, e.item)
			}
		}
		return nil
	}
	t := s.open()
	if t.filter = nil; from.table != nil && from.table.grid != nil {
		s.openGrid()
		t.note(t.grid.combine(from.table.grid, sign))
	} else {
		t.recordAll(from, sign)
	}
	for e := range from.all {
		t.put(e.key, sign*e.count, sign*e.slack, e.item)
	}
	if t.floor += sign * from.floor(); 2*t.unused > len(t.counters) {
		t.sift(func(c *counter) bool { return c.count != 0 })
	}
	return t.err
}

// floor returns the most that an item can count without being held.
func (s *Heavy) floor() int64 {
	if s.table == nil {
		return 0
	}
	return s.table.floor
}

func (s *Heavy) all(yield func(entry) bool) {
	if s.table == nil {
		s.few.all(yield)
		return
	}
	for _, c := range s.table.counters {
		if c.count != 0 && !yield(entry{c.key, c.count, c.slack, s.table.items[c.item.Off():c.item.End()]}) {
			return
		}
	}
}

// Counted is an item, valid until the sketch changes, and its count.
type Counted struct {
	Item []byte
	Interval[int64]
}

// Frequent appends the items whose counts may be at least so much. None is missed
// if that is above Error times the total weight, but for the method's chance of a miss.
func (s *Heavy) Frequent(found []Counted, least int64) []Counted {
	floor := s.floor()
	var inGrid func(uint64) Interval[int64]
	if floor > 0 && s.table.grid != nil {
		inGrid = s.table.grid.Frequencies()
	}
	for e := range s.all {
		if e.count+floor < least {
			continue
		}
		n := Interval[int64]{Lower: e.count, Upper: e.count + floor - e.slack}
		switch n.Value = n.Upper; {
		case s.rule.isLossy():
			n.Value = n.Lower
		case inGrid != nil:
			g := inGrid(e.key)
			if g.Lower <= n.Upper && n.Lower <= g.Upper {
				n.Lower, n.Upper = max(n.Lower, g.Lower), min(n.Upper, g.Upper)
			}
			n.Value = min(max(g.Value, n.Lower), n.Upper)
		}
		if n.Upper >= least || s.rule.method == Lossy {
			found = append(found, Counted{e.item, n})
		}
	}
	return found
}

// Largest returns the k items with the greatest counts, and all that tie with them.
func Largest(items []Counted, k int) []Counted {
	if k >= len(items) {
		return items
	}
	values := make([]int64, len(items))
	for i, item := range items {
		values[i] = item.Value
	}
	least := nth(values, len(values)-k)
	return items[:moveFirst(items, func(c Counted) bool { return c.Value >= least })]
}

// Bytes returns the memory held.
func (s *Heavy) Bytes() int {
	if s.table == nil {
		return sizeOf[Heavy]() + cap(s.few)
	}
	return sizeOf[Heavy]() + s.table.bytes()
}

// Encode writes the sketch.
func (s *Heavy) Encode(e *batch.Encoder) {
	e.Int(s.rows)
	for held := range s.all {
		e.Int(held.count)
		e.Int(held.slack)
		e.Uint64(held.key)
		e.Bytes(held.item)
	}
	e.Int(0)
	t := s.table
	if t == nil {
		e.Int(-1)
		return
	}
	var grid batch.Encoder
	if t.grid != nil {
		t.grid.Encode(&grid)
	}
	for _, x := range []int64{t.floor, t.fresh, t.waited, int64(t.limit)} {
		e.Int(x)
	}
	e.Count(len(t.filter))
	for _, bound := range t.filter {
		e.Int(t.floor - bound)
	}
	e.Bytes(grid.Buf)
}

// Decode reads what Encode wrote into an empty sketch.
func (s *Heavy) Decode(d *batch.Decoder) {
	s.rows = d.Int()
	var held []entry
	for count := d.Int(); count != 0; count = d.Int() {
		slack := d.Int()
		if held = append(held, entry{d.Uint64(), count, slack, d.Bytes()}); count < 0 || count > s.rows {
			d.Fail()
		}
	}
	floor := d.Int()
	for _, e := range held {
		if floor >= 0 || !s.few.add(e.key, e.count, e.item) {
			s.open().put(e.key, e.count, e.slack, e.item)
		}
	}
	if s.rows < 0 || floor>>MaxLevel > s.rows/s.rule.width {
		d.Fail()
	}
	if floor < 0 {
		return
	}
	t := s.open()
	t.floor, t.fresh, t.waited, t.limit = floor, d.Int(), d.Int(), max(t.limit, int(d.Int()))
	for range d.Count() {
		t.filter = append(t.filter, floor-d.Int())
	}
	if grid := (batch.Decoder{Buf: d.Bytes()}); len(grid.Buf) > 0 && s.rule.grid != nil {
		t.grid = new(*s.rule.grid)
		if t.grid.Decode(&grid); grid.Err != nil {
			d.Fail()
		}
	}
}

// MergeEncoded is Merge of the sketch that Decode would read.
func (s *Heavy) MergeEncoded(d *batch.Decoder) error {
	t := s.table
	if t == nil || s.rule.grid != nil { // how the items are added then depends on what follows them
		from := Heavy{rule: s.rule}
		if from.Decode(d); d.Err != nil {
			return nil
		}
		return s.Merge(&from)
	}
	rows := d.Int()
	for count := d.Int(); count != 0; count = d.Int() {
		slack, key, item := d.Int(), d.Uint64(), d.Bytes()
		if count < 0 || count > rows {
			d.Fail()
			return nil
		}
		t.put(key, count, slack, item)
	}
	floor := d.Int()
	if floor >= 0 { // the rest is of use only to a sketch that goes on by itself
		_, _, _ = d.Int(), d.Int(), d.Int()
		for range d.Count() {
			d.Int()
		}
		d.Bytes()
	}
	if rows < 0 || floor>>MaxLevel > rows/s.rule.width || d.Err != nil {
		d.Fail()
		return nil
	}
	if s.rows += rows; s.rows < 0 {
		return ErrOverflow
	}
	t.floor, t.filter = t.floor+max(floor, 0), nil
	s.trim()
	return nil
}
