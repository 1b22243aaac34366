package mine

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
)

// A setTable holds sets of small numbers, each with a value, and finds them by
// hashing. A set is known by its place: the number of its run, above its offset there.
type setTable struct {
	// A run is the unit of allocation and of work. It holds for each set its value,
	// its size, and its members in rising order.
	runs        [][]uint32
	slots       []uint64 // the top of a set's hash over its place plus one, or 0
	sets, words int
	clashed     uint32 // 1 if the way to some set passes another with the same top of its hash
}

const (
	headerWords = 2
	// offsetBits suffice for the start of any set in a batch of output.
	offsetBits = 15
	// struck is set in the size of a set that is left out of the result.
	struck = 1 << 31
)

func (t *setTable) reset() { t.runs, t.slots, t.sets, t.words = t.runs[:0], t.slots[:0], 0, 0 }

func (t *setTable) bytes() int { return 4*t.words + 24*cap(t.runs) + 8*cap(t.slots) }

// bytesWith estimates the memory that the table would need, once indexed, with
// so many more sets and members.
func (t *setTable) bytesWith(sets, members int) int {
	return 4*(t.words+headerWords*sets+members) + 24*(t.sets+sets)
}

// slotsFor leaves a third of the slots empty at least.
func slotsFor(sets int) int { return 1 << bits.Len(uint(3*sets/2+1)) }

// record returns a run from this place on.
func (t *setTable) record(at int) []uint32 { return t.runs[at>>offsetBits][at&(1<<offsetBits-1):] }

func (t *setTable) value(at int) uint32 { return t.record(at)[0] }

func (t *setTable) set(at int) []uint32 {
	record := t.record(at)
	return record[headerWords:][:atomic.LoadUint32(&record[1])&^struck]
}

// strike may be called while other threads read the table.
func (t *setTable) strike(at int) { atomic.OrUint32(&t.record(at)[1], struck) }

func (t *setTable) isStruck(at int) bool { return t.record(at)[1] >= struck }

// runOf returns a batch of output as a run, with its counts as values.
func runOf(sets *Itemsets) []uint32 {
	run := make([]uint32, headerWords*sets.Len()+len(sets.Items))
	rest := run
	for i, count := range sets.Counts {
		set := sets.Set(i)
		rest[0], rest[1] = uint32(count), uint32(len(set))
		members := rest[headerWords:][:len(set)]
		for k, label := range set {
			members[k] = uint32(label)
		}
		rest = rest[headerWords+len(set):]
	}
	return run
}

// addRun adds a run of so many sets, which find will miss until index.
func (t *setTable) addRun(run []uint32, sets int) {
	t.runs, t.sets, t.words = append(t.runs, run), t.sets+sets, t.words+len(run)
}

// add adds one set to a table that is indexed, or empty.
func (t *setTable) add(set []uint32, value uint32) {
	last, n := len(t.runs)-1, headerWords+len(set)
	if last < 0 || len(t.runs[last])+n > cap(t.runs[last]) {
		run := make([]uint32, 0, max(n, min(t.words+64, 1<<offsetBits)))
		t.runs, t.words, last = append(t.runs, run), t.words+cap(run), last+1
	}
	at := last<<offsetBits | len(t.runs[last])
	t.runs[last] = append(append(t.runs[last], value, uint32(len(set))), set...)
	if t.sets++; slotsFor(t.sets) > len(t.slots) {
		t.index(batch.Alone{})
	} else {
		t.insert(at, hashSet(set))
	}
}

// eachRun calls do with the places at which each run starts and ends.
func (t *setTable) eachRun(threads batch.Workers, do func(worker, from, to int)) {
	if t.sets < 4*batchSets {
		threads = batch.Alone{}
	}
	batch.Share(threads, len(t.runs), func(worker, run int) { do(worker, run<<offsetBits, run<<offsetBits+len(t.runs[run])) })
}

// after returns the place of the next set of a run, or where the run ends.
func (t *setTable) after(at int) int { return at + headerWords + len(t.set(at)) }

// all yields the place of every set, in the order in which they were added.
func (t *setTable) all(yield func(at int) bool) {
	for i, run := range t.runs {
		for at := i << offsetBits; at < i<<offsetBits+len(run); at = t.after(at) {
			if !yield(at) {
				return
			}
		}
	}
}

func (t *setTable) index(threads batch.Workers) {
	t.slots = resize(t.slots, slotsFor(t.sets))
	clear(t.slots)
	t.clashed = 0
	t.eachRun(threads, func(_, at, end int) {
		// Reading several slots first lets their cache misses overlap.
		var next [32]struct {
			at         int
			hash, slot uint64
		}
		for at < end {
			n := 0
			for ; n < len(next) && at < end; n, at = n+1, t.after(at) {
				next[n].at, next[n].hash = at, hashSet(t.set(at))
			}
			for k := range n {
				next[k].slot = atomic.LoadUint64(t.slot(next[k].hash))
			}
			for _, s := range next[:n] {
				t.insert(s.at, s.hash)
			}
		}
	})
}

// hashSet is a sum, so that the hash of a subset is a difference.
func hashSet(set []uint32) (h uint64) {
	for _, x := range set {
		h += hashMember(x)
	}
	return h
}

func hashMember(x uint32) uint64 {
	h := (uint64(x) + 1) * 0x9e3779b97f4a7c15
	hi, lo := bits.Mul64(h, h^0xe7037ed1a0b428db)
	return hi ^ lo
}

func (t *setTable) slot(i uint64) *uint64 { return &t.slots[i&uint64(len(t.slots)-1)] }

func (t *setTable) insert(at int, h uint64) {
	entry := h>>32<<32 | uint64(at+1)
	for ; ; h++ {
		if atomic.LoadUint64(t.slot(h)) == 0 && atomic.CompareAndSwapUint64(t.slot(h), 0, entry) {
			return
		}
		if atomic.LoadUint64(t.slot(h))>>32 == entry>>32 {
			atomic.StoreUint32(&t.clashed, 1)
		}
	}
}

// find returns the place of a set, or -1.
func (t *setTable) find(set []uint32) int {
	if len(t.slots) == 0 {
		return -1
	}
	h := hashSet(set)
	for i := h; *t.slot(i) != 0; i++ {
		entry := *t.slot(i)
		if at := int(uint32(entry)) - 1; entry>>32 == h>>32 && slices.Equal(t.set(at), set) {
			return at
		}
	}
	return -1
}

// subsetValues sets values[k] to the value of a set less its k-th member, for each
// k from this one on. The table must hold those subsets, so that without a clash
// the hash alone finds them. Each stage reads for all the subsets
// before the next begins, so that their cache misses overlap.
func (t *setTable) subsetValues(values, set []uint32, from int) {
	whole, slots, mask := hashSet(set), t.slots, uint64(len(t.slots)-1)
	var hashes, entries [16]uint64
	for ; from < len(set); from += len(hashes) {
		some := set[from:min(from+len(hashes), len(set))]
		for k, x := range some {
			h := whole - hashMember(x)
			hashes[k], entries[k] = h, slots[h&mask]
		}
		for k := range some {
			for h := hashes[k]; entries[k]>>32 != hashes[k]>>32; entries[k] = slots[h&mask] {
				h++
			}
			if t.clashed != 0 {
				entries[k] = uint64(t.find(lacking(nil, set, from+k)) + 1)
			}
		}
		for k := range some {
			values[from+k] = t.value(int(uint32(entries[k])) - 1)
		}
	}
}

// lacking returns a set less its k-th member, reusing dst.
func lacking(dst, set []uint32, k int) []uint32 {
	return append(append(dst[:0], set[:k]...), set[k+1:]...)
}

// eachSubset visits each set, in the order in which they were added, with the place
// of each subset that lacks one member, or -1.
func (t *setTable) eachSubset(visit func(at, less int)) {
	var subset []uint32
	for at := range t.all {
		for set, k := t.set(at), 0; k < len(set) && len(set) > 1; k++ {
			subset = lacking(subset, set, k)
			visit(at, t.find(subset))
		}
	}
}

func (t *setTable) isClosedDownward() bool {
	closed := true
	t.eachSubset(func(_, less int) { closed = closed && less >= 0 })
	return closed
}
