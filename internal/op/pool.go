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

// sender sends chosen rows of a batch of any size through an outlet.
type sender struct {
	*Outlet
	views perWorker[batch.Batch]
}

func newSender(env *Env, types []batch.Type, next Operator) *sender {
	return &sender{NewOutlet(env, next), newPerWorker(env, func() *batch.Batch { return batch.New(types) })}
}

// sendRows sends the given rows of src. diff, unless empty, has the multiplicity of each.
func (s *sender) sendRows(src *batch.Batch, rows []int32, diff []int64) error {
	return s.SendEach(batches(len(rows)), func(worker, i int) (*batch.Batch, error) {
		view := s.views.get(worker)
		view.Gather(src, part(rows, i))
		if len(diff) > 0 {
			view.Diff = append(view.Diff[:0], part(diff, i)...)
		}
		return view, nil
	})
}

// sendRepeated sends each of the rows as many times as count says, with no Diff.
func (s *sender) sendRepeated(src *batch.Batch, rows []int32, count func(i int) int64, scratch *[]int32) error {
	out := (*scratch)[:0]
	defer func() { *scratch = out }()
	for i, row := range rows {
		for range count(i) {
			if out = append(out, row); len(out) == 4*worthThreads*batch.Size {
				if err := s.sendRows(src, out, nil); err != nil {
					return err
				}
				out = out[:0]
			}
		}
	}
	return s.sendRows(src, out, nil)
}
