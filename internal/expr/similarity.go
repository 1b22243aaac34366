package expr

import (
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
)

// character is a byte where both texts are ASCII, and so need no decoding.
type character interface{ byte | rune }

// textPair is two texts, with room to compare them.
type textPair[T character] struct {
	s, t    []T
	stretch stretch[T]
	steps   []int8
	taken   []uint64
	matched []T
}

// onPair returns a function of the current row, given the two forms of a function of its texts.
func onPair[R any](ascii func(*textPair[byte]) R, other func(*textPair[rune]) R) func(*call) R {
	return func(c *call) R {
		p, s, t := state[struct {
			ascii textPair[byte]
			other textPair[rune]
		}](c), c.text(0), c.text(1)
		if isASCII(s) && isASCII(t) {
			p.ascii.s, p.ascii.t = s, t
			return ascii(&p.ascii)
		}
		p.other.s, p.other.t = runesOf(p.other.s, s), runesOf(p.other.t, t)
		return other(&p.other)
	}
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
type stretch[T character] struct {
	text  []T
	ascii [utf8.RuneSelf]uint64
}

const stretchLength = 64

func (s *stretch[T]) set(text []T) {
	s.text = text
	clear(s.ascii[:])
	for i, r := range text {
		if r < utf8.RuneSelf {
			s.ascii[r] |= 1 << (i & 63)
		}
	}
}

func (s *stretch[T]) placesOf(r T) (places uint64) {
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
func (p *textPair[T]) levenshtein() int64 {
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

func (p *textPair[T]) jaccard() float64 {
	a, s := distinctCharacters(p.s)
	b, t := distinctCharacters(p.t)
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

// distinctCharacters returns a bit for each ASCII character of a text, and its other ones in order, which it moves to the front.
func distinctCharacters[T character](text []T) (ascii [2]uint64, others []T) {
	var low, high uint64
	others = text[:0]
	for _, r := range text {
		if r >= utf8.RuneSelf {
			others = append(others, r)
			continue
		}
		mask, upper := uint64(1)<<(r&63), -uint64(r>>6)
		low, high = low|mask&^upper, high|mask&upper
	}
	if len(others) > 1 {
		slices.Sort(others)
		others = slices.Compact(others)
	}
	return [2]uint64{low, high}, others
}

// hamming is -1 for texts of different lengths.
func (p *textPair[T]) hamming() (n int64) {
	s, t := p.s, p.t
	if len(s) != len(t) {
		return -1
	}
	for i, r := range s {
		n += bit(r != t[i])
	}
	return n
}

// jaro matches each character of s in turn with the first equal one of t that is within reach and not taken.
func (p *textPair[T]) jaro() float64 {
	s, t := p.s, p.t
	reach := max(max(len(s), len(t))/2-1, 0)
	p.taken, p.steps = p.taken[:0], batch.Extend(p.steps[:0], len(s)) // 1 where s has its match
	for start := 0; start < len(t); start += stretchLength {
		p.stretch.set(t[start:min(start+stretchLength, len(t))])
		from := min(max(start-reach, 0), len(s))
		to := min(start+stretchLength+reach, len(s))
		p.taken = append(p.taken, p.stretch.match(s[from:to], p.steps[from:to], from-start, reach))
	}
	p.matched = batch.Sized(p.matched, len(s))
	matched, steps, n := p.matched, p.steps[:len(s)], 0
	for i, r := range s {
		matched[n], n = r, n+int(steps[i])
	}
	if n == 0 {
		return 0
	}
	next, swapped := 0, int64(0)
	for word, taken := range p.taken {
		for ; taken != 0; taken &= taken - 1 {
			swapped, next = swapped+bit(matched[next] != t[stretchLength*word+bits.TrailingZeros64(taken)]), next+1
		}
	}
	m := float64(n)
	return (m/float64(len(s)) + m/float64(len(t)) + (m-float64(swapped/2))/m) / 3
}

// match is jaro's matching within a stretch, for a text whose first character stands at some place of it.
// It sets done to 1 for each character that it matches, and returns the places taken.
func (s *stretch[T]) match(text []T, done []int8, at, reach int) (taken uint64) {
	// near is the places within reach. It gains one at each step, and after a while loses one too.
	near, growing := uint64(1)<<uint(at+reach+1)-1, reach-at
	done = done[:len(text)]
	for i, r := range text {
		free := s.placesOf(r) & near &^ taken & uint64(done[i]-1)
		taken |= free & -free
		done[i] |= int8(bit(free != 0))
		near = near<<1 | uint64(bit(i < growing))
	}
	return taken
}

// jaroWinkler adds a bonus for each of up to four equal leading characters.
func (p *textPair[T]) jaroWinkler() float64 {
	similarity, prefix := p.jaro(), 0
	for prefix < min(4, len(p.s), len(p.t)) && p.s[prefix] == p.t[prefix] {
		prefix++
	}
	if similarity > 0.7 {
		similarity += float64(prefix) * 0.1 * (1 - similarity)
	}
	return similarity
}
