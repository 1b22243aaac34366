package agg

import "github.com/riffledb/riffle/internal/batch"

// encodedMerger is a State that merges an encoded slot without first building it,
// which is most of the cost of merging a large sketch.
type encodedMerger interface {
	// mergeEncoded is Decode into a spare slot, and Merge of that. On corrupt bytes it
	// calls d.Fail, and the slot is then of no use.
	mergeEncoded(d *batch.Decoder, slot int32) error
}

// encodedMergerOf returns s, or the State that it gives another result, if that is one. It is otherwise nil.
func encodedMergerOf(s any) encodedMerger {
	if o, ok := s.(interface{ holder() any }); ok {
		return encodedMergerOf(o.holder())
	}
	m, _ := s.(encodedMerger)
	return m
}

func (s *hlls) mergeEncoded(d *batch.Decoder, slot int32) error {
	s.begin(slot)
	defer s.end()
	return s.at[slot].MergeEncoded(d)
}

func (s *binned) mergeEncoded(d *batch.Decoder, slot int32) error {
	s.begin(slot)
	defer s.end()
	return s.at[slot].MergeEncoded(d)
}

func (s *itemSketches) mergeEncoded(d *batch.Decoder, slot int32) error {
	s.begin(slot)
	defer s.end()
	return s.at[slot].MergeEncoded(d)
}
