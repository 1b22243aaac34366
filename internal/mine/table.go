package mine

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// A setTable holds sets of small numbers, each with a value, and finds them by
// hashing. A set is known by its place in words.
type setTable struct {
	words []uint32 // for each set: its value, its size, and its members in rising order
	runs  []int    // where each run of sets starts: the units of work for threads
	slots []uint64 // the top of a set's hash over its place plus one, or 0
	sets  int
}

const (
	headerWords = 2
	// struck is set in the size of a set that is left out of the result.
	struck = 1 << 31
)

func (t *setTable) reset() {
	t.words, t.runs, t.slots, t.sets = t.words[:0], t.runs[:0], t.slots[:0], 0
}

func (t *setTable) bytes() int { return 4*cap(t.words) + 8*(cap(t.runs)+cap(t.slots)) }

// bytesWith estimates the memory that the table would need, once indexed, with
// so many more sets and members.
func (t *setTable) bytesWith(sets, members int) int {
	return 6*(len(t.words)+headerWords*sets+members) + 16*(t.sets+sets)
}

// reserve readies an empty table for so many sets in so many words.
func (t *setTable) reserve(sets, words int) {
	t.words, t.slots = make([]uint32, 0, words+words/4), make([]uint64, slotsFor(sets))
}

func slotsFor(sets int) int { return 1 << bits.Len(uint(3*sets/2+1)) }

func (t *setTable) value(at int) uint32 { return t.words[at] }

func (t *setTable) set(at int) []uint32 {
	return t.words[at+headerWords:][:atomic.LoadUint32(&t.words[at+1])&^struck]
}

// strike may be called while other threads read the table.
func (t *setTable) strike(at int) { atomic.OrUint32(&t.words[at+1], struck) }

func (t *setTable) isStruck(at int) bool { return t.words[at+1] >= struck }

// addRun adds sets, with their counts as values, that find will miss until index.
func (t *setTable) addRun(sets *Itemsets) {
	at, n := len(t.words), headerWords*sets.Len()+len(sets.Items)
	t.runs, t.words, t.sets = append(t.runs, at), reserve(t.words, n)[:at+n], t.sets+sets.Len()
	for i, count := range sets.Counts {
		set := sets.Set(i)
		record := t.words[at:][:headerWords+len(set)]
		record[0], record[1] = uint32(count), uint32(len(set))
		for k, label := range set {
			record[headerWords+k] = uint32(label)
		}
		at += len(record)
	}
}

// add adds one set to a table that is indexed, or empty.
func (t *setTable) add(set []uint32, value uint32) {
	at := len(t.words)
	if t.sets%batchSets == 0 {
		t.runs = append(t.runs, at)
	}
	t.words = append(append(reserve(t.words, headerWords+len(set)), value, uint32(len(set))), set...)
	if t.sets++; 3*t.sets > 2*len(t.slots) {
		t.index(oneThread{})
	} else {
		t.insert(at)
	}
}

// each visits every set. A thread skips the rest of a run when visit returns false.
func (t *setTable) each(threads Threads, visit func(worker, at int) bool) {
	if t.sets < 4*batchSets {
		threads = oneThread{}
	}
	share(threads, len(t.runs), func(worker, run int) {
		end := len(t.words)
		if run+1 < len(t.runs) {
			end = t.runs[run+1]
		}
		for at := t.runs[run]; at < end && visit(worker, at); {
			at += headerWords + len(t.set(at))
		}
	})
}

// all yields the place of every set, in the order in which they were added.
func (t *setTable) all(yield func(at int) bool) {
	for at := 0; at < len(t.words) && yield(at); {
		at += headerWords + len(t.set(at))
	}
}

func (t *setTable) index(threads Threads) {
	t.slots = resize(t.slots, slotsFor(t.sets))
	clear(t.slots)
	t.each(threads, func(_, at int) bool {
		t.insert(at)
		return true
	})
}

func hashSet(set []uint32) (h uint64) {
	for _, x := range set {
		h = (h + uint64(x) + 1) * 0x9e3779b97f4a7c15
		h ^= h >> 29
	}
	return h
}

func (t *setTable) insert(at int) {
	h, mask := hashSet(t.set(at)), uint64(len(t.slots)-1)
	slot := h>>32<<32 | uint64(at+1)
	for atomic.LoadUint64(&t.slots[h&mask]) != 0 || !atomic.CompareAndSwapUint64(&t.slots[h&mask], 0, slot) {
		h++
	}
}

// find returns the place of a set, or -1.
func (t *setTable) find(set []uint32) int {
	if len(t.slots) == 0 {
		return -1
	}
	h, mask := hashSet(set), uint64(len(t.slots)-1)
	for i := h; t.slots[i&mask] != 0; i++ {
		slot := t.slots[i&mask]
		if at := int(uint32(slot)) - 1; slot>>32 == h>>32 && slices.Equal(t.set(at), set) {
			return at
		}
	}
	return -1
}

// lacking returns a set less its k-th member, reusing dst.
func lacking(dst, set []uint32, k int) []uint32 {
	return append(append(dst[:0], set[:k]...), set[k+1:]...)
}

// appendNames appends the labels of a set of renumbered ones.
func (r *root) appendNames(dst []Label, set []uint32) []Label {
	for _, x := range set {
		dst = append(dst, r.names[x])
	}
	return dst
}

// oneThread is the caller's own.
type oneThread struct{}

func (oneThread) Count() int                { return 1 }
func (oneThread) Run(work func(worker int)) { work(0) }
