package format

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/batch"
)

const shortTextSize = 32

// shortText is text that two wide moves copy. Its last byte is its length.
type shortText [shortTextSize]byte

func shortTextOf(s string) (t shortText) {
	t.set([]byte(s))
	return t
}

// set makes t hold s, or nothing if s is too long.
func (t *shortText) set(s []byte) {
	if len(s) >= shortTextSize {
		s = nil
	}
	t[shortTextSize-1] = byte(copy(t[:], s))
}

func (t *shortText) len() int { return int(t[shortTextSize-1]) }

// word returns the first eight bytes.
func (t *shortText) word() uint64 { return binary.LittleEndian.Uint64(t[:]) }

// put appends t to buf, which has room for shortTextSize bytes.
func (t *shortText) put(buf []byte) []byte {
	room := (*shortText)(buf[len(buf) : len(buf)+shortTextSize])
	*(*[16]byte)(room[:16]) = [16]byte(t[:16])
	*(*[16]byte)(room[16:]) = [16]byte(t[16:])
	return buf[:len(buf)+t.len()]
}

const recentBits = 12

// recentTexts holds the text of values that a column has had, each in the one
// slot that its bits select.
type recentTexts [1 << recentBits]recentText

type recentText struct {
	key  uint64
	text shortText // empty in a slot not in use
}

func (r *recentTexts) slot(key uint64) *recentText {
	return &r[key*0x9e3779b97f4a7c15>>(64-recentBits)]
}

// numberTexts holds the text of small whole numbers, by number: the digits and a
// separator in the low bytes, and their count in the top byte. It is 0 for a
// number not yet met.
type numberTexts []uint64

// learn notes the text of x, if x is small enough.
func (t *numberTexts) learn(x int64, text []byte) {
	if uint64(x) < 1<<17 {
		word := [8]byte{7: byte(len(text))}
		copy(word[:], text)
		*t = batch.Extend(*t, int(x)+1)
		(*t)[x] = binary.LittleEndian.Uint64(word[:])
	}
}

// join writes the text of the leading numbers that t knows to dst, which has
// eight bytes for each. It returns how many it wrote, and their size.
func (t numberTexts) join(dst []byte, numbers []int64) (n, size int) {
	for i, x := range numbers {
		if uint64(x) >= uint64(len(t)) || t[x] == 0 {
			return i, size
		}
		word := t[x]
		binary.LittleEndian.PutUint64(dst[size:size+8:size+8], word)
		size += int(word >> 56)
	}
	return len(numbers), size
}
