package gen

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/batch"
)

// words is a dictionary that columns of text are views of.
type words struct {
	data  []byte
	spans []batch.Span
}

// newWords returns the n words that spell appends.
func newWords(n int, spell func(buf []byte, i int) []byte) *words {
	w := &words{spans: make([]batch.Span, n)}
	for i := range w.spans {
		start := len(w.data)
		w.data = spell(w.data, i)
		w.spans[i] = batch.SpanOf(start, len(w.data)-start)
	}
	w.data = slices.Grow(w.data, 32) // lets encoders copy any word with one wide load
	return w
}

// wordsOf returns the words of a list with commas.
func wordsOf(list string) *words {
	parts := strings.Split(list, ",")
	return newWords(len(parts), func(buf []byte, i int) []byte { return append(buf, parts[i]...) })
}

// any returns one of the words, each as likely as the next.
func (w *words) any(d draw) batch.Span { return w.spans[d.below(int64(len(w.spans)))] }

// appendLetters appends n lower-case letters, at most 12.
func appendLetters(buf []byte, d draw, n int64) []byte {
	for range n {
		var letter int64
		letter, d = d.pick(26)
		buf = append(buf, 'a'+byte(letter))
	}
	return buf
}
