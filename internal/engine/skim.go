package engine

import (
	"slices"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/shed"
)

// skimming is how a feed sheds rows before it decodes them. The columns that nothing
// reads until a shedder has chosen its rows travel as empty vectors, and the shedder
// fetches them for those rows alone.
type skimming struct {
	early []bool // by the column that the source gives
	gates []*shed.Gate
}

// worthSkimming is the sum of the rates below which decoding twice saves time.
const worthSkimming = 0.4

// skimmingOf returns how a feed can be skimmed, or nil.
func (j *job) skimmingOf(f *feed) *skimming {
	if j.graph == nil {
		return nil
	}
	columns := f.decoded()
	k := &skimming{early: make([]bool, len(columns))}
	for _, step := range j.graph.Steps {
		scan, ok := step.Node.Op.(*plan.Scan)
		if !ok || scan.Source != f.source {
			continue
		}
		for i, field := range scan.Fields {
			if at := slices.Index(columns, field); at >= 0 {
				sheds, late := step.Shedders(i)
				k.early[at] = k.early[at] || !late
				for _, s := range sheds {
					if !slices.Contains(k.gates, s.Gate) {
						k.gates = append(k.gates, s.Gate)
					}
				}
			}
		}
	}
	if !slices.Contains(k.early, false) {
		return nil
	}
	return k
}

// leftover is a column of a chunk that has been left for later.
type leftover struct {
	chunk *chunk
	at    int // among those
}

// decode decodes the chunk, or as much of it as every row needs.
func (c *chunk) decode(left *sync.Map) {
	k, rate := c.feed.skimming, 0.0
	skimmer, can := c.reader.(connect.Skimmer)
	for i := 0; can && k != nil && i < len(k.gates); i++ {
		rate += k.gates[i].Rate()
	}
	if c.skimmed = can && k != nil && rate < worthSkimming; !c.skimmed {
		c.rows = c.reader.Decode()
		return
	}
	if c.left == nil {
		for _, early := range k.early {
			if !early {
				v := new(batch.Vector)
				left.Store(v, leftover{c, len(c.left)})
				c.left = append(c.left, v)
			}
		}
	}
	c.rows = skimmer.Skim(k.early)
}

// padded returns the rows of a skimmed chunk with all its columns.
func (c *chunk) padded() *batch.Batch {
	rows, early, left := &batch.Batch{Len: c.rows.Len}, c.rows.Cols, c.left
	for _, isEarly := range c.feed.skimming.early {
		if isEarly {
			rows.Cols, early = append(rows.Cols, early[0]), early[1:]
		} else {
			rows.Cols, left = append(rows.Cols, left[0]), left[1:]
		}
	}
	return rows
}

// fetch is an op.Fetch.
func (p *pump) fetch(dst, left []*batch.Vector, rows []int32) ([]int32, error) {
	find := func(v *batch.Vector) leftover {
		found, _ := p.left.Load(v)
		return found.(leftover)
	}
	c := find(left[0]).chunk
	fetched, sound, err := c.reader.(connect.Skimmer).Fetch(rows)
	if err != nil {
		return nil, err
	}
	for _, r := range fetched.Rejects { // another shedder may have met it
		if !slices.ContainsFunc(c.fetchRejects, func(seen connect.Reject) bool { return seen.Reason.Error() == r.Reason.Error() }) {
			c.fetchRejects = append(c.fetchRejects, r)
		}
	}
	for i, v := range dst {
		v.Reset(0)
		v.AppendRange(fetched.Redone.Cols[find(left[i]).at], 0, fetched.Redone.Len)
	}
	return sound, nil
}
