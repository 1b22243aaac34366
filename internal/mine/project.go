package mine

import "math/bits"

// Projection gives a pivot's child bitmaps over the pivot's rows alone. The
// level's bitmaps are transposed once, so that a word holds 64 candidates of
// one row. The words of the pivot's rows are gathered and transposed back. The
// rows come out in another order, the same for every candidate.

// Rough costs in cycles, for choosing between projection and intersection.
const (
	transposeWork = 450 // a line of 64 bitmaps
	scanWork      = 3   // a word of the pivot, in listing its rows
	rowWork       = 4   // a row of the pivot, in listing it
	gatherWork    = 3   // a row of the pivot, in each plane
)

// planes returns how many words hold a bit for each of n candidates.
func planes(n int) int { return (n + 63) / 64 }

func (l *level) reserveMasks() { l.masks = resize(l.masks, planes(len(l.items))*64*l.width) }

// plane returns the masks of candidates 64p to 64p+63.
func (l *level) plane(p int) []uint64 { return l.masks[p*64*l.width:][:64*l.width] }

// maskIndex returns where in a plane a row's mask lies, given the row's word
// and bit in a bitmap.
func maskIndex(word, bit int) int { return word/lineWords*lineRows + word%lineWords + bit*lineWords }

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

// worthProjecting weighs the cost of projecting on the i-th pivot against the
// words it would save, if as much is to be done below it as below the last.
func (l *level) worthProjecting(i int) bool {
	rows := int(l.counts[i])
	width := bitmapWidth(rows)
	cost := scanWork*l.width + rowWork*rows + planes(i)*(gatherWork*rows+transposeWork*width/lineWords)
	if !l.transposed {
		cost += planes(len(l.items)) * transposeWork * l.width / lineWords / (len(l.items) - i)
	}
	return max(i, l.effort)*(l.width-width)*2/3 > cost
}

// project does the work of extend, leaving the child with narrower bitmaps.
func (w *worker) project(l *level, i int, child *level) {
	if !l.transposed {
		l.reserveMasks()
		l.transpose(0, l.width)
		l.transposed = true
	}
	w.rows = resize(w.rows, int(child.count))
	listRows(w.rows, l.bitmap(i))
	width := bitmapWidth(len(w.rows))
	child.width = width
	child.reserveBits(i)
	w.spread = resize(w.spread, 64*width)
	for len(w.ones) < width {
		w.ones = append(w.ones, ^uint64(0))
	}

	var gathered [lineRows]uint64
	for p := range planes(i) {
		plane := l.plane(p)
		for word := 0; word < width; word += lineWords {
			rows := w.rows[64*word : min(64*word+lineRows, len(w.rows))]
			gather(&gathered, plane, rows)
			transpose(w.spread[word:], width, gathered[:], lineWords)
		}
		w.sift(l.items[64*p:min(64*p+64, i)], w.spread, w.ones[:width], child)
	}
	w.work += scanWork*l.width + planes(i)*gatherWork*len(w.rows)
}

// gather copies the masks of up to a line of rows, and pads them with zeros.
func gather(dst *[lineRows]uint64, plane []uint64, rows []uint32) {
	masks := dst[:len(rows)]
	for k, row := range rows {
		masks[k] = plane[row]
	}
	clear(dst[len(rows):])
}

// listRows writes the maskIndex of every bit of a bitmap. It takes the lowest
// bit from each of many words in turn, since a loop over the bits of one word
// ends at a branch that cannot be predicted.
func listRows(rows []uint32, bitmap []uint64) {
	const tile = 256
	var words [tile]uint64
	var firsts [tile]uint32
	for from := 0; from < len(bitmap); from += tile {
		n := 0
		for k, word := range bitmap[from:min(from+tile, len(bitmap))] {
			words[uint8(n)], firsts[uint8(n)] = word, uint32(maskIndex(from+k, 0))
			n += oneIf(word != 0)
		}
		for n > 0 {
			round := rows[:n]
			rows, n = rows[n:], 0
			for k := range round {
				word, first := words[uint8(k)], firsts[uint8(k)]
				round[k] = first + uint32(bits.TrailingZeros64(word))*lineWords
				word &= word - 1
				words[uint8(n)], firsts[uint8(n)] = word, first
				n += oneIf(word != 0)
			}
		}
	}
}
