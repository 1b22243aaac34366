package mine

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// An Item is a small number that a Store gives to a word or a number. It is
// given out again once no transaction holds it, so it is good only until the
// store's next Clear or Subtract.
type Item = uint32

const (
	none       = ^Item(0)
	leastTable = 16
)

// A dictionary interns either words or numbers, by open addressing.
type dictionary struct {
	table []Item // at most a quarter full; none where it is empty
	shift uint8  // a key's home is its product with a constant, shifted by this
	keys  []uint64
	words []Extent // by item, as far as the last long word
	text  []byte
	free  []Item // in falling order, so that the least is used first

	scratch []uint64
}

// An Extent is bytes From to To of some text.
type Extent struct{ From, To int }

// limit returns a bound that every item is below.
func (d *dictionary) limit() int { return len(d.keys) }

func (d *dictionary) size() int { return len(d.keys) - len(d.free) }

func (d *dictionary) bytes() int {
	return 4*(cap(d.table)+cap(d.free)) + 8*(cap(d.keys)+cap(d.scratch)) + 16*cap(d.words) + cap(d.text)
}

func (d *dictionary) home(key uint64) int { return int(key * 0x9e3779b97f4a7c15 >> (d.shift % 64)) }

func (d *dictionary) after(at int) int { return (at + 1) & (len(d.table) - 1) }

// InternNumbers sets each of items to the item for one of numbers.
func (d *dictionary) InternNumbers(items []Item, numbers []uint64) {
	d.guess(items, numbers)
	for i, key := range numbers {
		if !d.has(items[i], key) {
			items[i] = d.intern(key, nil)
		}
	}
}

// InternWords sets each of items to the item for one word of text, which it
// does not keep. It is quickest on a few hundred words at a time.
func (d *dictionary) InternWords(items []Item, text []byte, words []Extent) {
	d.scratch = resize(d.scratch, len(words))
	keys, long := d.scratch, false
	for i, w := range words {
		if n := uint64(w.To - w.From); n <= shortWord && w.From+8 <= cap(text) {
			keys[i] = shortKey(text[w.From:w.From+8], n)
		} else {
			keys[i], long = wordKey(text[w.From:w.To]), true
		}
	}
	if !long {
		d.InternNumbers(items, keys)
		return
	}
	d.guess(items, keys)
	for i, key := range keys {
		var word []byte
		if key >= longKey {
			word = text[words[i].From:words[i].To]
		}
		if !d.has(items[i], key) || !d.spells(items[i], word) {
			items[i] = d.intern(key, word)
		}
	}
}

// guess gives each key the item at its home, which is nearly always its own.
// With no branch on the answer, the processor overlaps the cache misses.
func (d *dictionary) guess(items []Item, keys []uint64) {
	items, table := items[:len(keys)], d.table
	for i, key := range keys {
		items[i] = table[d.home(key)]
	}
}

func (d *dictionary) has(item Item, key uint64) bool {
	return uint(item) < uint(len(d.keys)) && d.keys[item] == key
}

// spells reports whether an item is this long word, or long is nil.
func (d *dictionary) spells(item Item, long []byte) bool {
	return long == nil || string(d.longWord(item)) == string(long)
}

// intern returns the item for a key, and for the word if that is a long one.
func (d *dictionary) intern(key uint64, long []byte) Item {
	at := d.home(key)
	for ; d.table[at] != none; at = d.after(at) {
		if item := d.table[at]; d.keys[item] == key && d.spells(item, long) {
			return item
		}
	}
	item := d.insert(at, key)
	if long != nil {
		d.words = batch.Extend(d.words, int(item)+1)
		d.words[item] = Extent{len(d.text), len(d.text) + len(long)}
		d.text = append(batch.Reserve(d.text, len(long)), long...)
	}
	return item
}

func (d *dictionary) longWord(item Item) []byte { return d.text[d.words[item].From:d.words[item].To] }

// Number returns the number that an item stands for.
func (d *dictionary) Number(item Item) uint64 { return d.keys[item] }

// AppendWord appends the word that an item stands for.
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
		d.keys = append(batch.Reserve(d.keys, 1), key)
	}
	d.table[at] = item
	if 4*d.size() > len(d.table) {
		d.rehash()
	}
	return item
}

// rehash makes a table to suit the items in use. They go in oldest first, as
// they came, which leaves the common ones at their homes.
func (d *dictionary) rehash() {
	log := bits.Len(uint(max(4*d.size(), leastTable-1)))
	d.table, d.shift = slices.Repeat([]Item{none}, 1<<log), uint8(64-log)
	free := d.free
	for item, key := range d.keys {
		if last := len(free) - 1; last >= 0 && free[last] == Item(item) {
			free = free[:last]
			continue
		}
		at := d.home(key)
		for d.table[at] != none {
			at = d.after(at)
		}
		d.table[at] = Item(item)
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
			d.text = append(batch.Reserve(d.text, word.To-word.From), old[word.From:word.To]...)
		}
		d.words[item] = Extent{from, len(d.text)}
	}
	d.rehash()
}
