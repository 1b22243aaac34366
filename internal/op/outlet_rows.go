package op

import "github.com/riffledb/riffle/internal/batch"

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
