package mine

import "math/bits"

// A method is a way to find the candidates of a pivot's child. All but the first
// need the level's bitmaps transposed, so that one word, a mask, holds 64
// candidates of one row, and then read the masks of the pivot's rows alone.
type method int

const (
	// Intersect the pivot with every candidate.
	directly method = iota
	// Transpose the masks back, which gives bitmaps over the pivot's rows. The
	// rows come out in another order, the same for every candidate.
	byProjection
	// Add the masks up, and intersect only the candidates that are frequent.
	byScreening
)

// Rough costs in cycles, for choosing the method.
const (
	siftWork      = 12  // a candidate, beyond two thirds of a cycle for each word
	transposeWork = 450 // a line of 64 bitmaps
	scanWork      = 2   // a word of the pivot, in listing its rows
	rowWork       = 4   // a row of the pivot, in listing it
	gatherWork    = 3   // a row of the pivot in one plane, in projecting
	screenWork    = 4   // the same, in screening
)

// Screening counts in four bits.
const screenLimit = 16

// planes returns how many words hold a bit for each of n candidates.
func planes(n int) int { return (n + 63) / 64 }

func (l *level) reserveMasks() { l.masks = resize(l.masks, planes(len(l.items))*64*l.width) }

// plane returns the masks of candidates 64p to 64p+63, by maskIndex.
func (l *level) plane(p int) []uint64 { return l.masks[p*64*l.width:][:64*l.width] }

// transpose fills in the masks of the rows in a range of words. Bits beyond
// the last candidate mean nothing.
func (l *level) transpose(from, to int) {
	for p := range planes(len(l.items)) {
		plane, bitmaps := l.plane(p), l.bits[p*64*l.width:]
		for word := from; word < to; word += lineWords {
			transpose(plane[64*word:], lineWords, bitmaps[word:], l.width)
		}
	}
}

// cheapest chooses the method for the i-th pivot and n items, supposing that it has as many
// survivors, and as much to do below them, as the last.
func (l *level) cheapest(i, n int, minCount uint32) method {
	rows := int(l.counts[i])
	narrow := bitmapWidth(rows)
	sift := func(items, width int) int { return items * (width*2/3 + siftWork) }
	below := max(l.effort-n, 0)
	list := scanWork*l.width + rowWork*rows
	if !l.transposed {
		list += planes(len(l.items)) * transposeWork * l.width / lineWords / (l.own - i)
	}

	how, least := directly, sift(n+below, l.width)
	if cost := list + planes(n)*(gatherWork*rows+transposeWork*narrow/lineWords) + sift(n+below, narrow); cost < least {
		how, least = byProjection, cost
	}
	if minCount <= screenLimit && list+planes(n)*screenWork*rows+sift(2*l.survivors+below, l.width) < least {
		how = byScreening
	}
	return how
}

// listRows readies a level's masks, and sets w.rows to the indexes of those of
// the i-th pivot.
func (w *worker) listRows(l *level, i, n int) {
	if !l.transposed {
		l.growBits(64 * planes(len(l.items)))
		l.reserveMasks()
		l.transpose(0, l.width)
		l.transposed = true
	}
	w.rows = resize(w.rows, int(l.counts[i])+rowsAtOnce)[:l.counts[i]]
	listBits(w.rows, l.bitmap(i))
	w.work += scanWork*l.width + planes(n)*screenWork*len(w.rows)
}

// screen does the work of extend when few candidates will survive.
func (w *worker) screen(l *level, i, n int, child *level) {
	w.listRows(l, i, n)
	passed, bitmaps := w.passed[:0], w.spread[:0]
	for p := range planes(n) {
		frequent := atLeast(w.minCount, l.plane(p), w.rows) & (1<<uint(n-64*p) - 1)
		for ; frequent != 0; frequent &= frequent - 1 {
			j := 64*p + bits.TrailingZeros64(frequent)
			passed, bitmaps = append(passed, l.items[j]), append(bitmaps, l.bitmap(j)...)
		}
	}
	w.passed, w.spread, child.width = passed, bitmaps, l.width
	if len(passed) > 0 {
		w.sift(passed, bitmaps, l.bitmap(i), child)
	}
}

// atLeast returns the bits that are set in n or more of the rows' masks, for n
// up to screenLimit. Bit k of c0 to c3 is a counter that overflows at the n-th.
func atLeast(n uint32, plane []uint64, rows []uint32) (overflow uint64) {
	start := uint64(screenLimit - n)
	c0, c1, c2, c3 := -(start & 1), -(start >> 1 & 1), -(start >> 2 & 1), -(start >> 3 & 1)
	for _, row := range rows {
		carry := plane[row]
		c0, carry = c0^carry, c0&carry
		c1, carry = c1^carry, c1&carry
		c2, carry = c2^carry, c2&carry
		c3, overflow = c3^carry, overflow|c3&carry
	}
	return overflow
}

// project does the work of extend, leaving the child with narrower bitmaps.
func (w *worker) project(l *level, i, n int, child *level) {
	w.listRows(l, i, n)
	width := bitmapWidth(len(w.rows))
	child.width = width
	w.spread = resize(w.spread, 64*width)
	for len(w.ones) < width {
		w.ones = append(w.ones, ^uint64(0))
	}

	var gathered [lineRows]uint64
	for p := range planes(n) {
		plane := l.plane(p)
		for word := 0; word < width; word += lineWords {
			rows := w.rows[64*word : min(64*word+lineRows, len(w.rows))]
			gather(&gathered, plane, rows)
			transpose(w.spread[word:], width, gathered[:], lineWords)
		}
		w.sift(l.items[64*p:min(64*p+64, n)], w.spread, w.ones[:width], child)
	}
}

// gather copies the masks of up to a line of rows, and pads them with zeros.
func gather(dst *[lineRows]uint64, plane []uint64, rows []uint32) {
	masks := dst[:len(rows)]
	for k, row := range rows {
		masks[k] = plane[row]
	}
	clear(dst[len(rows):])
}
