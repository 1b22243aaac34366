package mine

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

// An Item is a small number that a Store gives to a word or a number. It is
// given out again once no transaction holds it, so it is good only until the
// store's next Clear or Subtract.
type Item = uint32

const (
	// The key of a word of up to shortWord bytes is those bytes below its
	// length. That of a longer one is its hash with longKey set.
	shortWord = 7
	longKey   = 1 << 63

	leastTable = 16
)

// A dictionary interns either words or numbers, by open addressing.
type dictionary struct {
	table []entry // at most half full
	shift uint8   // a key's home is its product with a constant, shifted by this
	keys  []uint64
	words []extent // by item, as far as the last long word
	text  []byte
	free  []Item // in falling order, so that the least is used first
}

type entry struct {
	key  uint64
	item Item
	used bool
}

// An extent is text[from:to].
type extent struct{ from, to int }

// limit returns a bound that every item is below.
func (d *dictionary) limit() int { return len(d.keys) }

func (d *dictionary) size() int { return len(d.keys) - len(d.free) }

func (d *dictionary) bytes() int {
	return 16*(cap(d.table)+cap(d.words)) + 8*cap(d.keys) + cap(d.text) + 4*cap(d.free)
}

func (d *dictionary) home(key uint64) int { return int(key * 0x9e3779b97f4a7c15 >> (d.shift % 64)) }

func (d *dictionary) after(at int) int { return (at + 1) & (len(d.table) - 1) }

// InternNumber returns the item for a number.
func (d *dictionary) InternNumber(key uint64) Item {
	for at := d.home(key); ; at = d.after(at) {
		switch e := &d.table[at]; {
		case !e.used:
			return d.insert(at, key)
		case e.key == key:
			return e.item
		}
	}
}

// InternWord returns the item for a string of bytes, which it does not keep.
// It is quickest when word has a capacity of eight or more.
func (d *dictionary) InternWord(word []byte) Item {
	if n := len(word); n <= shortWord && cap(word) >= 8 {
		key := binary.LittleEndian.Uint64(word[:8])&(1<<(8*n&63)-1) | uint64(n)<<56
		if e := &d.table[d.home(key)]; e.key == key && e.used {
			return e.item
		}
		return d.InternNumber(key)
	}
	return d.internOther(word)
}

func (d *dictionary) internOther(word []byte) Item {
	if len(word) <= shortWord {
		var padded [8]byte
		return d.InternWord(append(padded[:0], word...))
	}
	key := xxh3.Hash(word) | longKey
	at := d.home(key)
	for ; d.table[at].used; at = d.after(at) {
		if e := &d.table[at]; e.key == key && string(d.longWord(e.item)) == string(word) {
			return e.item
		}
	}
	item := d.insert(at, key)
	d.words = lengthen(d.words, int(item)+1)
	d.words[item] = extent{len(d.text), len(d.text) + len(word)}
	d.text = append(reserve(d.text, len(word)), word...)
	return item
}

func (d *dictionary) longWord(item Item) []byte { return d.text[d.words[item].from:d.words[item].to] }

// Number returns what InternNumber was given for an item.
func (d *dictionary) Number(item Item) uint64 { return d.keys[item] }

// AppendWord appends what InternWord was given for an item.
func (d *dictionary) AppendWord(dst []byte, item Item) []byte {
	key := d.keys[item]
	if key >= longKey {
		return append(dst, d.longWord(item)...)
	}
	return binary.LittleEndian.AppendUint64(dst, key)[:len(dst)+int(key>>56)]
}

// insert gives a new key an item, at the empty entry where its probe ended.
func (d *dictionary) insert(at int, key uint64) Item {
	item := Item(len(d.keys))
	if last := len(d.free) - 1; last >= 0 {
		item, d.free = d.free[last], d.free[:last]
		d.keys[item] = key
	} else {
		d.keys = append(reserve(d.keys, 1), key)
	}
	d.table[at] = entry{key, item, true}
	if 2*d.size() > len(d.table) {
		d.rehash()
	}
	return item
}

// rehash makes a table to suit the items in use. They go in oldest first, as
// they came, which leaves the common ones at their homes.
func (d *dictionary) rehash() {
	log := bits.Len(uint(max(2*d.size(), leastTable-1)))
	d.table, d.shift = make([]entry, 1<<log), uint8(64-log)
	free := d.free
	for item, key := range d.keys {
		if last := len(free) - 1; last >= 0 && free[last] == Item(item) {
			free = free[:last]
			continue
		}
		at := d.home(key)
		for d.table[at].used {
			at = d.after(at)
		}
		d.table[at] = entry{key, Item(item), true}
	}
}

// keep forgets every item that is not marked, and the memory that it took.
func (d *dictionary) keep(marked []bool) {
	limit := len(marked)
	for limit > 0 && !marked[limit-1] {
		limit--
	}
	d.keys, d.words = slices.Clone(d.keys[:limit]), slices.Clone(d.words[:min(limit, len(d.words))])
	old := d.text
	d.text, d.free = nil, nil
	for item := limit - 1; item >= 0; item-- {
		if !marked[item] {
			d.free = append(d.free, Item(item))
		}
	}
	for item, word := range d.words {
		from := len(d.text)
		if marked[item] {
			d.text = append(reserve(d.text, word.to-word.from), old[word.from:word.to]...)
		}
		d.words[item] = extent{from, len(d.text)}
	}
	d.rehash()
}
