package format

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// jsonKey is one spelling of a key: the bytes from after a brace or comma up to
// and including the colon. Bytes that equal it need no other check.
type jsonKey struct {
	step patternStep // the same for the assembly kernel, or zero if it is too long
	Prefix
	size, marks int
	slot        int      // of its value among a row's cells
	next        *jsonKey // the key that followed it last time
	text        string
}

// Prefix is the start of a text, in a form that is quick to compare.
type Prefix struct{ words, masks [2]uint64 }

// PrefixSize is the most bytes in a Prefix.
const PrefixSize = 16

// PrefixOf returns the start of a text.
func PrefixOf(text string) (x Prefix) {
	var head [PrefixSize]byte
	n := copy(head[:], text)
	for i := range x.words {
		x.words[i], x.masks[i] = wordAt(head[:], 8*i), lowBits(8*n-64*i)
	}
	return x
}

// At reports whether data has the prefix at p. It reads PrefixSize bytes.
func (x *Prefix) At(data []byte, p int) bool {
	head := data[p : p+PrefixSize]
	return (wordAt(head, 0)^x.words[0])&x.masks[0]|(wordAt(head, 8)^x.words[1])&x.masks[1] == 0
}

func (key *jsonKey) endsAt(data []byte, p int) bool {
	return p+key.size <= len(data) && string(data[p:p+key.size]) == key.text
}

// lowBits returns a mask of the first n bits of a word.
func lowBits(n int) uint64 { return 1<<uint(max(n, 0)) - 1 }

// recentKeys has keys by the hash of findKey, which the assembly kernel also computes.
type recentKeys [1 << 10]*jsonKey

// keyTable holds the spellings that a scanner has met.
type keyTable struct {
	opening jsonKey // stands before each record's first key, and matches no bytes
	recent  recentKeys
	known   map[string]*jsonKey
}

func (t *keyTable) reset() {
	*t = keyTable{known: map[string]*jsonKey{}}
	t.opening = jsonKey{Prefix: PrefixOf("\n"), size: 1 << 30, next: &t.opening}
}

// findKey returns the key at p when it is not the one predicted, or nil if there is none.
func (s *jsonScanner) findKey(p, k int) *jsonKey {
	data := s.padded
	size := int(s.marks[min(k+1, len(s.marks)-1)]) - p // up to the closing quote, as a rule
	hash := wordAt(data, p)&lowBits(8*size) + uint64(size)
	if size > 8 {
		hash += wordAt(data, p+size-8) * 31
	}
	recent := &s.recent[hash*0x9e3779b97f4a7c15>>54]
	if key := *recent; key != nil && key.At(data, p) && (key.size <= PrefixSize || key.endsAt(data, p)) {
		return key
	}
	quote, next := skipSpace(data, p, k)
	end, next := s.skipKey(quote, next)
	if end < 0 {
		return nil
	}
	key := s.known[string(data[p:end])]
	if key == nil {
		key = s.addKey(p, end, next-k)
	}
	*recent = key
	return key
}

func (s *jsonScanner) addKey(p, end, marks int) *jsonKey {
	key := &jsonKey{size: end - p, marks: marks, next: &s.opening, text: string(s.padded[p:end])}
	key.Prefix = PrefixOf(key.text)
	name, _ := jx.DecodeStr(key.text).Str() // skipKey has checked it
	if key.slot = s.slotOf(name); key.size <= len(key.step.text) {
		key.step = stepOf(s.padded[p:end], key.slot)
	}
	s.known[key.text] = key
	return key
}

// slotOf returns the cell for the values of a key, and notes a key that is no column.
func (s *jsonScanner) slotOf(name string) int {
	i := s.schema.index(name)
	if i < 0 && s.schema.Declared() {
		i = slices.IndexFunc(s.schema.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
	}
	if i >= 0 {
		return s.slots[i]
	}
	s.novel = append(s.novel, name)
	return s.novelSlot
}
