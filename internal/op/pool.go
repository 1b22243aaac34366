package op

import "github.com/riffledb/riffle/internal/batch"

// pool holds rows that come and go, each under a small id.
type pool struct {
	batch.Batch // by id
	free        []int32
	all         []int32
}

func newPool(types []batch.Type) *pool { return &pool{Batch: *batch.New(types)} }

// add copies the rows of b, without their Diff, and returns their ids, reusing ids.
func (p *pool) add(ids []int32, b *batch.Batch) []int32 {
	reused := len(p.free) - min(len(p.free), b.Len)
	ids = append(ids[:0], p.free[reused:]...)
	p.free = p.free[:reused]
	for ; len(ids) < b.Len; p.Len++ {
		ids = append(ids, int32(p.Len))
	}
	p.all = batch.Iota(p.all, 0, b.Len)
	for i, c := range p.Cols {
		if c.Len()+b.Len == p.Len { // nothing is overwritten, so there is nothing to reclaim
			c.Append(b.Cols[i], p.all)
			continue
		}
		c.Grow(p.Len)
		c.Put(ids, b.Cols[i], p.all)
	}
	return ids
}

// remove frees the rows.
func (p *pool) remove(ids []int32) {
	p.free = append(p.free, ids...)
	for _, c := range p.Cols {
		if c.Type.Kind.Layout() > batch.InFloats { // so that its storage can be reclaimed
			c.Zero(ids)
		}
	}
}

func (p *pool) bytes() int { return p.Bytes() + 4*cap(p.free) }
