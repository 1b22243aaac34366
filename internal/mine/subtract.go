package mine

import (
	"encoding/binary"
	"slices"
)

// Subtract takes the transactions of one slot out of another, which must hold
// them. It is quickest when they are the oldest that Merge put there.
func (s *Store) Subtract(to, from int32) {
	dst, src := &s.bags[to], &s.bags[from]
	s.close(src)
	dst.rows -= src.rows
	var strangers []*block
	for _, b := range src.blocks {
		at := slices.Index(dst.blocks, b)
		if at < 0 {
			strangers = append(strangers, b)
			continue
		}
		s.drop(dst, at)
	}
	if len(strangers) > 0 {
		s.subtractByValue(dst, strangers)
	}
	s.tidy()
}

// drop takes a bag's block away, but leaves its count of rows.
func (s *Store) drop(from *bag, at int) {
	b := from.blocks[at]
	if at > 0 {
		s.unbundle(from)
	}
	s.unbundleOldest(from, b)
	copy(from.blocks[1:], from.blocks[:at])
	from.blocks[0], from.blocks = nil, from.blocks[1:]
	s.detach(b)
}

// subtractByValue serves bags that hold equal transactions in different blocks,
// as two do that were saved and restored. It takes the oldest matches, so that
// blocks shared since then stay shared.
func (s *Store) subtractByValue(dst *bag, blocks []*block) {
	owed := make(map[string]int)
	for _, b := range blocks {
		eachRow(b.transactions(), func(row []Item) bool {
			owed[rowKey(row)]++
			return true
		})
	}
	s.close(dst)
	s.unbundle(dst)
	old := dst.blocks
	dst.blocks = make([]*block, 0, len(old))
	for _, b := range old {
		flat, rows := []Item(nil), b.rows
		if len(owed) > 0 {
			flat, rows = without(b, owed)
		}
		if rows == b.rows {
			s.attach(dst, b)
		} else if rows > 0 {
			s.attach(dst, s.newBlock(flat, rows))
		}
		s.detach(b)
	}
}

// without returns the rows of a block that are left after paying what is owed.
func without(b *block, owed map[string]int) (flat []Item, rows int) {
	eachRow(b.transactions(), func(row []Item) bool {
		switch key := rowKey(row); owed[key] {
		case 0:
			flat = append(flat, row...)
			flat[len(flat)-1] |= endOfRow
			rows++
		case 1:
			delete(owed, key)
		default:
			owed[key]--
		}
		return true
	})
	return flat, rows
}

// rowKey sorts a row, and returns a string that only equal rows share.
func rowKey(row []Item) string {
	slices.Sort(row)
	key := make([]byte, 0, 4*len(row))
	for _, item := range row {
		key = binary.LittleEndian.AppendUint32(key, item)
	}
	return string(key)
}
