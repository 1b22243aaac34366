package engine

import (
	"errors"
	"io"
	"slices"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// foresee guesses how far the clock of a cube will get, from the last chunk of the one file
// that it is made of. Every row can then go straight to the frame that it will end in. It
// returns Dawn if it cannot tell, and leaves any mistake in the file to the real pass.
func (r *script) foresee(q *query) int64 {
	clock := window.Dawn
	if q.live || len(q.scans) != 1 || r.catalog.opening(q.scans[0].Source) == nil {
		return clock
	}
	planned, err := q.plan()
	if err != nil {
		return clock
	}
	j := r.newJob(r.ctx, func(connect.Reject) {})
	newest := taking(func(rows *batch.Batch) error {
		clock = max(clock, slices.Max(rows.Cols[0].Ints))
		return nil
	})
	if j.build([]*plan.Node{planned.Root}, []op.Operator{newest}) != nil || len(j.feeds()) != 1 || j.sendLastChunk(j.feeds()[0]) != nil {
		return window.Dawn
	}
	return clock
}

// sendLastChunk decodes only the last chunk of a feed, whose rows are thus a guess.
func (j *job) sendLastChunk(f *feed) (err error) {
	defer Rescue(&err)
	if slices.Min(append(slices.Clone(f.fields), 0)) < 0 { // these are known only of settled chunks
		return io.EOF
	}
	scan, err := f.start(j.env.Context)
	if err != nil {
		return err
	}
	defer scan.Close() //nolint:errcheck // it was only read
	last, next := scan.Reader(), scan.Reader()
	if err := last.Claim(); err != nil {
		return err
	}
	for err = next.Claim(); err == nil; err = next.Claim() {
		last, next = next, last
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	c := &chunk{feed: f, reader: last, lane: f.tee.Lane(), rows: last.Decode()}
	if err := c.prepare(); err != nil {
		return err
	}
	return c.lane.Commit()
}
