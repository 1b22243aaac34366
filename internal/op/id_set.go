package op

import "github.com/riffledb/riffle/internal/batch"

// idSet is a set of small ids, in the order in which they were added.
type idSet struct {
	ids []int32
	has []bool
}

func (s *idSet) add(id int32) {
	if int(id) >= len(s.has) {
		s.has = batch.Extend(s.has, int(id)+1)
	}
	if !s.has[id] {
		s.has[id], s.ids = true, append(s.ids, id)
	}
}

func (s *idSet) clear() {
	for _, id := range s.ids {
		s.has[id] = false
	}
	s.ids = s.ids[:0]
}
