package expr

import (
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// textPair is two texts as characters, with room to compare them.
type textPair struct {
	s, t    []rune
	stretch stretch
	steps   []int8
	taken   []uint64
	matched []rune
}

func pairOf(c *call) *textPair {
	p := state[textPair](c)
	p.s, p.t = runesOf(p.s, c.text(0)), runesOf(p.t, c.text(1))
	return p
}

func runesOf(runes []rune, s []byte) []rune {
	plain := asciiPrefix(s)
	runes = batch.Sized(runes, plain)
	for i, b := range s[:plain] {
		runes[i] = rune(b)
	}
	for _, r := range string(s[plain:]) {
		runes = append(runes, r)
	}
	return runes
}

// A stretch is up to 64 characters, so that a set of places in it is a word.
type stretch struct {
	text  []rune
	ascii [utf8.RuneSelf]uint64
}

const stretchLength = 64

func (s *stretch) set(text []rune) {
	s.text = text
	clear(s.ascii[:])
	for i, r := range text {
		if r < utf8.RuneSelf {
			s.ascii[r] |= 1 << (i & 63)
		}
	}
}

func (s *stretch) placesOf(r rune) (places uint64) {
	if r < utf8.RuneSelf {
		return s.ascii[r]
	}
	for i, other := range s.text {
		places |= uint64(bit(other == r)) << i
	}
	return places
}

// levenshtein is Myers's algorithm ("A fast bit-vector algorithm for approximate string matching"), which
// keeps the steps of 1, 0 or -1 between neighbours in the usual table. It takes t a stretch at a time.
func (p *textPair) levenshtein() int64 {
	p.steps = batch.Sized(p.steps, len(p.s)) // along the last row so far
	fill(p.steps, 1)
	for text := range slices.Chunk(p.t, stretchLength) {
		p.stretch.set(text)
		rises, falls, last := ^uint64(0), uint64(0), (len(text)-1)&63
		for i, r := range p.s {
			up, down := uint64(bit(p.steps[i] > 0)), uint64(bit(p.steps[i] < 0))
			equal := p.stretch.placesOf(r)
			vertical := equal | falls
			equal |= down
			horizontal := ((equal&rises + rises) ^ rises) | equal
			ups, downs := falls|^(horizontal|rises), rises&horizontal
			p.steps[i] = int8(ups>>last&1) - int8(downs>>last&1)
			ups, downs = ups<<1|up, downs<<1|down
			rises, falls = downs|^(vertical|ups), ups&vertical
		}
	}
	distance := int64(len(p.t))
	for _, step := range p.steps {
		distance += int64(step)
	}
	return distance
}

func (p *textPair) jaccard() float64 {
	a, s := distinctRunes(p.s)
	b, t := distinctRunes(p.t)
	both := 0
	for _, r := range s {
		if _, found := slices.BinarySearch(t, r); found {
			both++
		}
	}
	either := len(s) + len(t) - both
	for i := range a {
		both, either = both+bits.OnesCount64(a[i]&b[i]), either+bits.OnesCount64(a[i]|b[i])
	}
	return float64(both) / float64(either)
}

// distinctRunes returns a bit for each ASCII character of a text, and its other ones in order. It overwrites the text.
func distinctRunes(text []rune) (ascii [2]uint64, others []rune) {
	var low, high uint64
	others = text[:0]
	for _, r := range text {
		if r >= utf8.RuneSelf {
			others = append(others, r)
			continue
		}
		upper := uint64(r >> 6)
		low, high = low|(upper^1)<<(r&63), high|upper<<(r&63)
	}
	slices.Sort(others)
	return [2]uint64{low, high}, slices.Compact(others)
}

// jaro adds Winkler's bonus for each of up to four equal leading characters. Each character
// of s in turn matches the first equal one of t that is within reach and not taken.
func (p *textPair) jaro(bonus float64) float64 {
	reach := max(max(len(p.s), len(p.t))/2-1, 0)
	p.taken, p.steps = p.taken[:0], batch.Extend(p.steps[:0], len(p.s)) // 1 where s has its match
	for text := range slices.Chunk(p.t, stretchLength) {
		p.stretch.set(text)
		start, taken := stretchLength*len(p.taken), uint64(0)
		for i := max(start-reach, 0); i < min(start+len(text)+reach, len(p.s)); i++ {
			near := (1<<uint(i+reach+1-start) - 1) & (^uint64(0) << uint(max(i-reach-start, 0)))
			free := p.stretch.placesOf(p.s[i]) & near &^ taken & uint64(p.steps[i]-1)
			taken, p.steps[i] = taken|free&-free, p.steps[i]|int8(bit(free != 0))
		}
		p.taken = append(p.taken, taken)
	}
	matched, n := batch.Sized(p.matched, len(p.s)), 0
	for i, r := range p.s {
		matched[n], n = r, n+int(p.steps[i])
	}
	if p.matched = matched; n == 0 {
		return 0
	}
	m, swapped := float64(n), int64(0)
	for word, taken := range p.taken {
		for ; taken != 0; taken &= taken - 1 {
			swapped, matched = swapped+bit(matched[0] != p.t[stretchLength*word+bits.TrailingZeros64(taken)]), matched[1:]
		}
	}
	similarity := (m/float64(len(p.s)) + m/float64(len(p.t)) + (m-float64(swapped/2))/m) / 3
	prefix := 0
	for prefix < min(4, len(p.s), len(p.t)) && p.s[prefix] == p.t[prefix] {
		prefix++
	}
	if similarity > 0.7 {
		similarity += float64(prefix) * bonus * (1 - similarity)
	}
	return similarity
}
