package format

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"
)

// jsonKey is one spelling of a key: the bytes from after a brace or comma up to
// and including the colon. Bytes that equal it need no other check.
type jsonKey struct {
	words, masks [2]uint64 // its first 16 bytes
	size, marks  int
	slot         int      // of its value among a row's cells
	next         *jsonKey // the key that followed it last time
	text         string
}

func (key *jsonKey) startsAt(data []byte, p int) bool {
	head := data[p : p+16]
	return (wordAt(head, 0)^key.words[0])&key.masks[0]|(wordAt(head, 8)^key.words[1])&key.masks[1] == 0
}

func (key *jsonKey) endsAt(data []byte, p int) bool {
	return p+key.size <= len(data) && string(data[p:p+key.size]) == key.text
}

// lowBits returns a mask of the first n bits of a word.
func lowBits(n int) uint64 { return 1<<uint(max(n, 0)) - 1 }

// keyTable holds the spellings that a scanner has met.
type keyTable struct {
	opening jsonKey // stands before each record's first key, and matches no bytes
	recent  [1 << 10]*jsonKey
	known   map[string]*jsonKey
}

func (t *keyTable) reset() {
	*t = keyTable{known: map[string]*jsonKey{}}
	t.opening = jsonKey{words: [2]uint64{'\n'}, masks: [2]uint64{0xff}, size: 1 << 30, next: &t.opening}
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
	if key := *recent; key != nil && key.startsAt(data, p) && (key.size <= 16 || key.endsAt(data, p)) {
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
	for i := range key.words {
		key.words[i], key.masks[i] = wordAt(s.padded, p+8*i), lowBits(8*key.size-64*i)
	}
	name, _ := jx.DecodeStr(key.text).Str() // skipKey has checked it
	key.slot = s.slotOf(name)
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
