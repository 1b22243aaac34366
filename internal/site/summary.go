package site

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// A cut is a global query as planned, with the shapes of what is made of its rows.
//
// A summary has a row for each group: its keys, and then the encoded state of each call,
// which is NULL if that state is the rows themselves. Groups are always the finest, so a
// row is added once however many grouping sets there are.
type cut struct {
	*plan.Global
	rowTypes, keyTypes, summaryTypes []batch.Type
	rounds                           int // the call that takes rounds, or -1
}

func newCut(g *plan.Global) *cut {
	c := &cut{Global: g, rowTypes: plan.Types(g.Local.Cols)}
	for _, at := range g.Keys {
		c.keyTypes = append(c.keyTypes, c.rowTypes[at])
	}
	c.summaryTypes = slices.Concat(c.keyTypes, slices.Repeat([]batch.Type{batch.Bytes.Type()}, len(g.Calls)))
	c.rounds = slices.IndexFunc(g.Calls, func(call plan.GlobalCall) bool { return call.Rounds })
	return c
}

// keepsRows reports whether blocks must keep their rows beside their summaries.
func (c *cut) keepsRows() bool { return c.rounds >= 0 && c.Calls[c.rounds].Rows }

// groupTypes returns the types of a group's keys and the number of its grouping set.
func (c *cut) groupTypes() []batch.Type { return append(slices.Clip(c.keyTypes), batch.Int.Type()) }

// inSet returns n groups, whose keys lead cols, as a grouping set sees them.
func (c *cut) inSet(cols []*batch.Vector, n, set int) []*batch.Vector {
	groups := make([]*batch.Vector, len(c.Keys)+1)
	for i, kept := range c.Sets[set] {
		if groups[i] = cols[i]; !kept {
			groups[i] = repeated(c.keyTypes[i], nil, n)
		}
	}
	groups[len(c.Keys)] = repeated(batch.Int.Type(), int64(set+1), n)
	return groups
}

func repeated(t batch.Type, value any, n int) *batch.Vector {
	v := batch.NewVector(t)
	v.Gather(batch.VectorOf(t, value), make([]int32, n))
	return v
}

func pick(b *batch.Batch, at []int) []*batch.Vector {
	cols := make([]*batch.Vector, len(at))
	for i := range at {
		cols[i] = b.Cols[at[i]]
	}
	return cols
}

// number returns the id of each of n rows of cols among keys, adding those that are new.
func number(keys *batch.Keys, cols []*batch.Vector, n int) []int32 {
	return keys.Insert(nil, cols, batch.Hash(nil, cols, n))
}

// addRows adds to their slots the rows that pass a call's filter.
func addRows(state agg.State, call plan.GlobalCall, rows *batch.Batch, slots []int32) error {
	args := pick(rows, call.Inputs)
	if call.Filter >= 0 {
		var passed, kept []int32
		for i, filter := 0, rows.Cols[call.Filter]; i < rows.Len; i++ {
			if filter.Ints[i] != 0 && !filter.IsNull(i) {
				passed, kept = append(passed, int32(i)), append(kept, slots[i])
			}
		}
		for i, all := range args {
			args[i] = batch.NewVector(all.Type)
			args[i].Gather(all, passed)
		}
		slots = kept
	}
	return state.Add(slots, args)
}

// summarise returns the summary of the rows of a block.
func (c *cut) summarise(b *block, rows *batch.Batch) (*batch.Batch, error) {
	keys := batch.NewKeys(c.keyTypes)
	slots := number(keys, pick(rows, c.Keys), rows.Len)
	return c.summary(keys, func(call plan.GlobalCall, _ int) (agg.State, error) {
		state := call.Summariser(int64(hashOf(uint64(b.ID), 1)))
		state.Grow(keys.Cap())
		return state, addRows(state, call, rows, slots)
	})
}

// merge returns the summary of the rows of some summaries.
func (c *cut) merge(parts []*batch.Batch) (*batch.Batch, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	keys, slots := batch.NewKeys(c.keyTypes), make([][]int32, len(parts))
	for i, part := range parts {
		slots[i] = number(keys, part.Cols[:len(c.Keys)], part.Len)
	}
	return c.summary(keys, func(call plan.GlobalCall, column int) (agg.State, error) {
		state := agg.Partial(agg.Final(call.Local)).New()
		state.Grow(keys.Cap())
		for i, part := range parts {
			if err := state.Add(slots[i], part.Cols[column:column+1]); err != nil {
				return nil, err
			}
		}
		return state, nil
	})
}

// summary returns the groups with the states that fill gives for each call and its column.
func (c *cut) summary(keys *batch.Keys, fill func(plan.GlobalCall, int) (agg.State, error)) (*batch.Batch, error) {
	out, groups := batch.New(c.summaryTypes), keys.IDs(nil)
	out.Len = len(groups)
	for i, key := range keys.Cols {
		out.Cols[i].Append(key, groups)
	}
	for i, call := range c.Calls {
		column := len(c.Keys) + i
		if call.Rows {
			out.Cols[column] = repeated(batch.Bytes.Type(), nil, out.Len)
			continue
		}
		state, err := fill(call, column)
		if err == nil {
			err = state.(agg.Scalar).Result(out.Cols[column], groups)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// A memo merges the summaries of a window's blocks, and keeps the partial merges for the next
// window. They form a tree whose shape follows from the blocks' ids alone, so a slide or a
// late block changes only the few merges above it.
type memo struct {
	*cut
	kept, used map[uint64]*batch.Batch
}

// fanBits is the logarithm of the mean number of parts in a merge.
const fanBits = 3

// window returns the summary of some blocks, and a name for that list of blocks.
func (m *memo) window(blocks []*block, read func(*block) (*batch.Batch, error)) (*batch.Batch, uint64, error) {
	type node struct {
		name, last uint64 // last is the name of its last block
		*batch.Batch
	}
	m.used = map[uint64]*batch.Batch{}
	defer func() { m.kept = m.used }()
	find := func(name, last uint64, build func() (*batch.Batch, error)) (n node, err error) {
		if n = (node{name, last, m.kept[name]}); n.Batch == nil {
			n.Batch, err = build()
		}
		m.used[name] = n.Batch
		return n, err
	}
	level := make([]node, len(blocks))
	for i, b := range blocks {
		var err error
		name := hashOf(uint64(b.ID), 0)
		if level[i], err = find(name, name, func() (*batch.Batch, error) { return read(b) }); err != nil {
			return nil, 0, err
		}
	}
	for bits := fanBits; len(level) > 1; bits += fanBits {
		var above []node
		var parts []*batch.Batch
		var name uint64
		for i, n := range level {
			parts, name = append(parts, n.Batch), hashOf(name, n.name)
			if i == len(level)-1 || bits < 48 && n.last<<(64-bits) == 0 {
				merged, err := find(name, n.last, func() (*batch.Batch, error) { return m.merge(parts) })
				if err != nil {
					return nil, 0, err
				}
				above, parts, name = append(above, merged), nil, 0
			}
		}
		level = above
	}
	if len(level) == 0 {
		return batch.New(m.summaryTypes), 0, nil
	}
	return level[0].Batch, level[0].name, nil
}

func hashOf(a, b uint64) uint64 {
	var e batch.Encoder
	e.Uint64(a)
	e.Uint64(b)
	return xxh3.Hash(e.Buf)
}
