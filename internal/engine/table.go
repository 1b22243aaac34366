package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/sql"
)

// Table is rows in memory that can change. A change makes new Rows, which share
// the batches that it leaves alone, so whoever reads the old ones is not disturbed.
type Table struct {
	Rows *connect.Stored
	key  []int       // the columns of the primary key
	keys *batch.Keys // the primary keys of Rows; nil until they are needed
}

// Change takes rows out of a table, by their rising positions, and adds others at its end.
type Change struct {
	Deleted  []int64
	Inserted []*batch.Batch
}

// NewTable returns a table of some rows, which have the columns that c declares.
func NewTable(c *sql.Create, rows *connect.Stored) (*Table, error) {
	key, err := positions(rows.Name, rows.Fields, c.PrimaryKey)
	return &Table{Rows: rows, key: key}, err
}

// Retractions returns the rows at some rising positions, each with the sign -1.
func (t *Table) Retractions(positions []int64) (signed []*batch.Batch) {
	t.eachBatch(positions, func(b *batch.Batch, rows []int32) {
		if len(rows) > 0 {
			gone := gathered(b, rows)
			gone.Diff, signed = slices.Repeat([]int64{-1}, gone.Len), append(signed, gone)
		}
	})
	return signed
}

// Apply makes a change that has been checked.
func (t *Table) Apply(c Change) {
	var kept []*batch.Batch
	t.eachBatch(c.Deleted, func(b *batch.Batch, rows []int32) {
		if len(rows) == 0 {
			kept = appendBatch(kept, b)
			return
		}
		others := slices.DeleteFunc(batch.Iota(nil, 0, b.Len), func(row int32) bool {
			_, gone := slices.BinarySearch(rows, row)
			return gone
		})
		if kept = appendBatch(kept, gathered(b, others).Clone()); t.keys != nil {
			t.keys.Delete(t.find(t.keys, gathered(b, rows)))
		}
	})
	for _, b := range c.Inserted {
		if kept = appendBatch(kept, b); t.keys != nil {
			t.insert(t.keys, b)
		}
	}
	t.Rows = &connect.Stored{Name: t.Rows.Name, Fields: t.Rows.Fields, Batches: kept}
}

// eachBatch visits every batch, with its rows among those at some rising positions.
func (t *Table) eachBatch(positions []int64, visit func(b *batch.Batch, rows []int32)) {
	first := int64(0)
	for _, b := range t.Rows.Batches {
		var rows []int32
		for ; len(positions) > 0 && positions[0] < first+int64(b.Len); positions = positions[1:] {
			rows = append(rows, int32(positions[0]-first))
		}
		visit(b, rows)
		first += int64(b.Len)
	}
}

// appendBatch joins small batches of like size, so that rows which come one at a
// time are each copied a few times only.
func appendBatch(batches []*batch.Batch, b *batch.Batch) []*batch.Batch {
	for n := len(batches); n > 0 && batches[n-1].Len <= 2*b.Len && batches[n-1].Len+b.Len <= batch.Size; n-- {
		joined := batches[n-1].Clone()
		joined.Append(b)
		batches, b = batches[:n-1], joined
	}
	if b.Len == 0 {
		return batches
	}
	return append(batches, b)
}

func gathered(b *batch.Batch, rows []int32) *batch.Batch {
	view := batch.New(b.Types())
	view.Gather(b, rows)
	return view
}

func (t *Table) keyOf(b *batch.Batch) (cols []*batch.Vector, hashes []uint64) {
	for _, i := range t.key {
		cols = append(cols, b.Cols[i])
	}
	return cols, batch.Hash(nil, cols, b.Len)
}

func (t *Table) find(keys *batch.Keys, b *batch.Batch) []int32 {
	cols, hashes := t.keyOf(b)
	return keys.Find(nil, cols, hashes)
}

func (t *Table) insert(keys *batch.Keys, b *batch.Batch) []int32 {
	cols, hashes := t.keyOf(b)
	return keys.Insert(nil, cols, hashes)
}

func (t *Table) newKeys() *batch.Keys {
	var types []batch.Type
	for _, i := range t.key {
		types = append(types, t.Rows.Fields[i].Type)
	}
	return batch.NewKeys(types)
}

// resolve returns a change that keeps the primary keys distinct: c, or what a
// choice of how to meet a conflict makes of it.
func (t *Table) resolve(c Change, conflict sql.Conflict) (Change, error) {
	if len(t.key) == 0 {
		return c, nil
	}
	if t.keys == nil {
		t.keys = t.newKeys()
		for _, b := range t.Rows.Batches {
			t.insert(t.keys, b)
		}
	}
	freed, fresh := t.newKeys(), t.newKeys()
	t.eachBatch(c.Deleted, func(b *batch.Batch, rows []int32) {
		if len(rows) > 0 {
			t.insert(freed, gathered(b, rows))
		}
	})
	var winners []int // by id in fresh: the number of the new row that keeps the key, or -1
	ids, number, displaces := make([][]int32, len(c.Inserted)), 0, false
	for i, b := range c.Inserted {
		ids[i] = t.insert(fresh, b)
		held, free := t.find(t.keys, b), t.find(freed, b)
		for row, id := range ids[i] {
			taken, repeated := held[row] >= 0 && free[row] < 0, int(id) < len(winners)
			if !repeated {
				winners = append(winners, -1)
			}
			switch {
			case !taken && !repeated || conflict == sql.Replace:
				winners[id], displaces = number, displaces || taken
			case conflict == "":
				return c, t.duplicate(b, row)
			}
			number++
		}
	}
	if displaces {
		c.Deleted = t.positionsOf(fresh)
	}
	c.Inserted, number = slices.Clone(c.Inserted), 0
	for i, b := range c.Inserted {
		rows := slices.DeleteFunc(batch.Iota(nil, 0, b.Len), func(row int32) bool { return winners[ids[i][row]] != number+int(row) })
		if number += b.Len; len(rows) < b.Len {
			c.Inserted[i] = gathered(b, rows).Clone()
		}
	}
	return c, nil
}

// positionsOf returns where the rows with some primary keys are.
func (t *Table) positionsOf(keys *batch.Keys) (positions []int64) {
	first := int64(0)
	for _, b := range t.Rows.Batches {
		for row, id := range t.find(keys, b) {
			if id >= 0 {
				positions = append(positions, first+int64(row))
			}
		}
		first += int64(b.Len)
	}
	return positions
}

func (t *Table) duplicate(b *batch.Batch, row int) error {
	var values []string
	for _, i := range t.key {
		values = append(values, string(format.AppendText(nil, b.Cols[i], row, time.UTC)))
	}
	return &DataError{Duplicate, fmt.Errorf("%s: two rows have the primary key (%s)", t.Rows.Name, strings.Join(values, ", "))}
}
