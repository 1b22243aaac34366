package connect

import (
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// Skimmer is a Reader that can put off decoding some columns until it is known which
// rows are wanted. The other rows' values in those columns are never looked at.
type Skimmer interface {
	// Skim is Decode for those columns of the scan that are early. early is the same at each call.
	Skim(early []bool) *batch.Batch
	// Fetch gives the other columns of some rows of the chunk, once it is settled. They
	// are valid until the next call. If any of the rows are set aside, sound has the
	// places of the rest among them; otherwise it is nil.
	Fetch(rows []int32) (_ Settled, sound []int32, err error)
}

// skimming is what a reader needs to be a Skimmer.
type skimming struct {
	active      bool // the chunk is skimmed
	early, late []int
	first, rest *format.Decoder
	fetched     []byte
}

func (r *reader) Skim(early []bool) *batch.Batch {
	if k := &r.skim; k.early == nil {
		k.early = []int{}
		for i, column := range r.scan.columns {
			if early[i] {
				k.early = append(k.early, column)
			} else {
				k.late = append(k.late, column)
			}
		}
	}
	r.skim.active = true
	return r.Decode()
}

// chooseDecoder sets the decoder to one for the chunk.
func (r *reader) chooseDecoder() {
	s, k := r.scan, &r.skim
	if r.layout != r.part.layout {
		r.layout, r.full, k.first = r.part.layout, nil, nil
	}
	switch {
	case k.active && k.first == nil:
		k.first, k.rest = s.schema.NewSkimmer(r.layout, k.early), s.schema.NewDecoder(r.layout, k.late, s.whole)
	case !k.active && r.full == nil:
		r.full = s.schema.NewDecoder(r.layout, s.columns, s.whole)
	}
	if r.decoder = r.full; k.active {
		r.decoder = k.first
	}
}

func (r *reader) Fetch(rows []int32) (settled Settled, sound []int32, err error) {
	var decoded format.Decoded
	decoded, sound, r.skim.fetched = r.skim.rest.Revisit(r.decoder, rows, r.skim.fetched)
	for _, f := range decoded.Faults {
		if err := r.setAside(&settled, f); err != nil {
			return settled, nil, err
		}
	}
	settled.Redone = decoded.Batch
	return settled, sound, nil
}
