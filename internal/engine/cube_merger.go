package engine

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/plan"
)

// mergers merges the parts of a cube's frames, a frame on each thread.
type mergers struct {
	config Config
	plan   *plan.Cube
	each   []*merger // by thread, once it has had work
}

// merge is a cube.Merge.
func (m *mergers) merge(lists [][]*cube.Part) ([]*cube.Part, error) {
	if len(lists) == 0 {
		return nil, nil
	}
	merged, errs := make([]*cube.Part, len(lists)), make([]error, min(len(m.each), len(lists)))
	var taken atomic.Int32
	workers(len(errs)).Run(func(worker int) {
		if m.each[worker] == nil {
			m.each[worker] = newMerger(m.config, m.plan)
		}
		for i := int(taken.Add(1)) - 1; i < len(lists) && errs[worker] == nil; i = int(taken.Add(1)) - 1 {
			merged[i], errs[worker] = m.each[worker].merge(lists[i])
		}
	})
	return merged, cmp.Or(errs...)
}

// merger has an aggregation for each cuboid, which merges the cells of the one before.
type merger struct {
	rollups []input         // by cuboid
	rolled  []*cube.Builder // by cuboid
	finest  *batch.Batch    // cells of the minimal layer, as they are read
	buffers []cube.Buffer
}

func newMerger(config Config, planned *plan.Cube) *merger {
	types, env := batch.Types(planned.Fields()[1:]), NewSession(config).newEnv(context.Background(), nil)
	m := &merger{finest: batch.New(types), buffers: make([]cube.Buffer, len(types))}
	for i := range planned.Depths {
		m.rolled = append(m.rolled, &cube.Builder{})
		m.rollups = append(m.rollups, openAggregation(env, planned.Rollup(max(i-1, 0), i), func(b *batch.Batch) error { return m.keep(i, b) }))
	}
	return m
}

// keep takes cells of a cuboid, for the part being made and for the next cuboid.
func (m *merger) keep(cuboid int, cells *batch.Batch) error {
	if m.rolled[cuboid].Add(cells); cuboid+1 == len(m.rollups) {
		return nil
	}
	return m.rollups[cuboid+1].send(cells)
}

func (m *merger) merge(parts []*cube.Part) (*cube.Part, error) {
	take := m.rollups[0].send
	if len(parts) == 1 { // it has each cell once
		take = func(cells *batch.Batch) error { return m.keep(0, cells) }
	}
	for _, p := range parts {
		for _, piece := range p.Pieces(0) {
			for i, v := range m.finest.Cols {
				if err := piece.Read(i, v, &m.buffers[i]); err != nil {
					return nil, err
				}
			}
			m.finest.Len = piece.Rows()
			if err := take(m.finest); err != nil {
				return nil, err
			}
		}
	}
	for _, rollup := range m.rollups {
		if err := rollup.refresh(); err != nil {
			return nil, err
		}
	}
	return cube.NewPart(m.rolled...), nil
}
