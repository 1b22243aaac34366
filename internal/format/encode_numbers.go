package format

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// smallNumbers is how many whole numbers, from leastSmall, have their text remembered.
const smallNumbers, leastSmall = 1 << 16, -128

// allSmall reports whether the numbers are among so many from leastSmall.
func allSmall(numbers []int64, among uint64) bool {
	for _, x := range numbers {
		if uint64(x-leastSmall) >= among {
			return false
		}
	}
	return true
}

// numberTexts is a dictionary of the text of whole numbers, in which each small one is written once.
type numberTexts struct {
	text  []byte       // with capacity for stitchSlack bytes more
	known []batch.Span // by number, from leastSmall; 0 if not yet met
}

// tidy forgets everything once large numbers have filled the dictionary.
func (t *numberTexts) tidy() {
	if len(t.text) > 8*smallNumbers {
		t.text, t.known = t.text[:0], t.known[:0]
	}
}

// appendSpans appends the span of each number's text.
func (t *numberTexts) appendSpans(spans []batch.Span, numbers []int64) []batch.Span {
	spans = batch.Reserve(spans, len(numbers))[:len(spans)+len(numbers)]
	added := spans[len(spans)-len(numbers):]
	worth := uint64(min(smallNumbers, len(t.known)+64*len(numbers))) // so that a short result makes no large table
	for i := t.lookUp(added, numbers); i < len(numbers); i += 1 + t.lookUp(added[i+1:], numbers[i+1:]) {
		x, start := numbers[i], len(t.text)
		t.text = slices.Grow(appendIntText(t.text, x), stitchSlack)
		if added[i] = batch.SpanOf(start, len(t.text)-start); uint64(x-leastSmall) < worth {
			t.known = batch.Extend(t.known, int(x-leastSmall)+1)
			t.known[x-leastSmall] = added[i]
		}
	}
	return spans
}

// lookUp sets the spans of the leading numbers that are known, and returns how many.
// Inlined, its loop would lose its registers to the caller's.
//
//go:noinline
func (t *numberTexts) lookUp(spans []batch.Span, numbers []int64) int {
	spans, known := spans[:len(numbers)], t.known
	for i, x := range numbers {
		if x -= leastSmall; uint64(x) >= uint64(len(known)) || known[x] == 0 {
			return i
		}
		spans[i] = known[x]
	}
	return len(numbers)
}
