package op

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// joinRows holds the rows of one input of a join, each under a small id, in one
// chain for each key in the order of their arrival.
type joinRows struct {
	*pool
	// distinct, for an input with retractions, owns the rows in the pool's stead.
	// Equal rows then share an id, and count says how many there are.
	distinct *batch.Keys
	count    []int64

	keys   *batch.Keys
	chains []chain // by key
	links  []link  // by row

	kept         batch.Batch
	ids, keyIDs  []int32
	hashes       []uint64
	emptiedChain []int32
}

// A chain or a link holds the id of a row plus one, so that zero is none.
type chain struct {
	first, last int32
	cursor      int32 // see timedRows
}

type link struct{ next, prev, key int32 }

func newJoinRows(in *plan.Node, side plan.JoinSide, counted bool) *joinRows {
	types := plan.Types(in.Cols[:side.Kept])
	r := &joinRows{pool: newPool(types), keys: batch.NewKeys(plan.Types(side.Keys))}
	if counted {
		r.distinct = batch.NewKeys(types)
		r.Cols = r.distinct.Cols
	}
	return r
}

func (r *joinRows) bytes() int {
	n := r.keys.Bytes() + 12*(cap(r.chains)+cap(r.links)) + 8*cap(r.count)
	if r.distinct != nil {
		return n + r.distinct.Bytes()
	}
	return n + r.pool.bytes()
}

// copies returns the multiplicity of a row.
func (r *joinRows) copies(id int32) int64 {
	if r.distinct == nil {
		return 1
	}
	return r.count[id]
}

// add stores a batch, and returns the id of each of its rows, valid until the next add.
func (r *joinRows) add(k *keyed) []int32 {
	b := k.b
	r.kept = batch.Batch{Len: b.Len, Cols: b.Cols[:len(r.Cols)]}
	if r.distinct == nil {
		r.ids = r.pool.add(r.ids, &r.kept)
	} else {
		r.hashes = batch.Hash(r.hashes, r.kept.Cols, b.Len)
		r.ids = r.distinct.Insert(r.ids, r.kept.Cols, r.hashes)
		r.Len = r.distinct.Cap()
		r.count = batch.Extend(r.count, r.Len)
		for row, id := range r.ids {
			r.count[id] += b.DiffAt(row)
		}
	}
	r.keyIDs = r.keys.Insert(r.keyIDs, k.cols, k.hashes)
	r.chains, r.links = batch.Extend(r.chains, r.keys.Cap()), batch.Extend(r.links, r.Len)
	for row, id := range r.ids {
		if key := r.keyIDs[row]; r.links[id].next == 0 && r.chains[key].last != id+1 { // or it is there already
			r.enchain(id, key)
		}
	}
	return r.ids
}

// addUnchained is add for rows that are only looked up, and removed only by reset. For as long as
// no key repeats, a row's id is that of its key and there are no chains. With exists, all that is
// asked is whether a key has a row, so one is enough.
func (r *joinRows) addUnchained(k *keyed, exists bool) {
	if !r.isUnchained() {
		r.add(k)
		return
	}
	if r.keyIDs = r.keys.Insert(r.keyIDs, k.cols, k.hashes); exists || len(r.keys.Added()) == k.b.Len {
		r.Len, r.all = r.keys.Cap(), batch.Iota(r.all, 0, k.b.Len)
		for i, c := range r.Cols {
			c.Grow(r.Len)
			c.Put(r.keyIDs, k.b.Cols[i], r.all)
		}
		return
	}
	r.chains, r.links = batch.Extend(r.chains, r.Len), batch.Extend(r.links, r.Len)
	for id := range int32(r.Len) {
		r.enchain(id, id)
	}
	r.add(k)
}

func (r *joinRows) isUnchained() bool { return len(r.links) == 0 }

// enchain puts a row last in a key's chain.
func (r *joinRows) enchain(id, key int32) {
	c := &r.chains[key]
	if r.links[id] = (link{prev: c.last, key: key}); c.last == 0 {
		c.first = id + 1
	} else {
		r.links[c.last-1].next = id + 1
	}
	c.last = id + 1
}

// remove frees distinct rows, and the keys that have no more.
func (r *joinRows) remove(ids []int32) {
	r.emptiedChain = r.emptiedChain[:0]
	for _, id := range ids {
		l := r.links[id]
		c := &r.chains[l.key]
		if r.links[id].next = 0; l.prev == 0 {
			c.first = l.next
		} else {
			r.links[l.prev-1].next = l.next
		}
		if l.next == 0 {
			c.last = l.prev
		} else {
			r.links[l.next-1].prev = l.prev
		}
		if c.cursor == id+1 {
			c.cursor = l.next
		}
		if c.first == 0 {
			r.emptiedChain = append(r.emptiedChain, l.key)
		}
	}
	if r.keys.Delete(r.emptiedChain); r.distinct != nil {
		r.distinct.Delete(ids)
	} else {
		r.pool.remove(ids)
	}
}

// reset frees all the rows of an input with no retractions.
func (r *joinRows) reset() {
	r.Reset()
	r.keys.Reset()
	r.free, r.chains, r.links = r.free[:0], r.chains[:0], r.links[:0]
}

func newKeyed(n *plan.Node, side int) keyed {
	return keyed{at: n.In[side].Positions(n.Op.(*plan.Join).Sides[side].Keys)}
}
