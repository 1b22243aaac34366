package site

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/window"
)

const (
	// A block has about this many rows or bytes at most, and a parcel gathers blocks up to parcelBytes.
	blockRows, blockBytes = 1 << 15, 4 << 20
	parcelBytes           = 256 << 10
	// Rows are sealed into blocks when a refresh needs them, and besides once there are this
	// many, or this many bytes while more are waiting in the log, or after sealEvery.
	sealRows, sealBytes = 1 << 13, 32 << 20
	sealEvery           = 10 * time.Second
	// lateEvery is the least time between seals for late rows, and so between revisions.
	lateEvery = 200 * time.Millisecond
	// leastIdle is how long a site must have had no rows before refreshes stop waiting for its clock.
	leastIdle = 500 * time.Millisecond
	// So many summaries of one pane are merged into one.
	mergeBlocks = 8
	// A closed block counts for this many bytes at least, which bounds their number.
	leastBlockBytes = 16 << 10
	// A parcel is deleted this long after its last block, when no answer can still be reading it.
	grace = time.Minute
)

// An intake takes the rows of a query's local part, and seals them into a share's blocks.
type intake struct {
	*share
	ctx  context.Context
	next stock // as it will be stored

	open        map[pane][]*batch.Batch // rows that are in no block yet
	rows, bytes int
	enter       int64 // the first refresh that needs any of them
	picks       map[pane][]int32
	rejects     []connect.Reject

	clock           int64
	sealed, lastRow time.Time
	unused          map[int64]time.Time // parcels, and since when
}

func newIntake(ctx context.Context, p *share) *intake {
	return &intake{share: p, ctx: ctx, next: p.stock, open: map[pane][]*batch.Batch{}, enter: window.Never, picks: map[pane][]int32{},
		clock: p.status.Clock, sealed: time.Now(), unused: map[int64]time.Time{}}
}

// Lane implements op.Operator.
func (in *intake) Lane() op.Lane { return op.Serial(in.add) }

func (in *intake) add(b *batch.Batch) error {
	defer in.meter.work(time.Now())
	in.lastRow = time.Now()
	clear(in.picks)
	if in.Time < 0 {
		in.keep(pane{Leave: window.Never}, b, nil)
		return nil
	}
	times := b.Cols[in.Time]
	for row := 0; row < b.Len; {
		if times.IsNull(row) {
			in.reject(b, row, "the row has no time")
			row++
			continue
		}
		p := in.Pane(times.Ints[row])
		key, from := pane{Enter: p.Enter, Leave: p.Leave}, row
		for row++; row < b.Len && times.Ints[row] >= p.From && times.Ints[row] < p.To && !times.IsNull(row); {
			row++
		}
		switch {
		case !p.Covered():
		case in.isFinal(key, in.next.Horizon.Floor):
			for ; from < row; from++ {
				in.reject(b, from, "the row is too late to revise its windows; a larger revise_memory would keep them open longer")
			}
		case row-from == b.Len:
			in.keep(key, b, nil)
		default:
			picks := in.picks[key]
			for ; from < row; from++ {
				picks = append(picks, int32(from))
			}
			in.picks[key] = picks
		}
	}
	for key, picks := range in.picks {
		in.keep(key, b, picks)
	}
	return nil
}

// isFinal reports whether a pane is in no refresh after this one.
func (c *cut) isFinal(p pane, last int64) bool {
	return last != window.Dawn && p.Leave <= c.Shape.Schedule.Next(last)
}

func (in *intake) reject(b *batch.Batch, row int, why string) {
	fields := make([]batch.Field, len(b.Cols))
	for i, c := range in.Local.Cols {
		fields[i] = batch.Field{Name: c.Name, Type: c.Type}
	}
	record := format.AppendText(nil, &batch.Vector{Type: batch.RowOf(fields...), Fields: b.Cols}, row, time.UTC)
	in.rejects = append(in.rejects, connect.Reject{Reason: errors.New("a global query left it out: " + why), Record: record})
}

// keep copies the picked rows of a batch, or all if picks is nil.
func (in *intake) keep(key pane, b *batch.Batch, picks []int32) {
	if picks != nil {
		view := batch.New(in.rowTypes)
		view.Gather(b, picks)
		b = view
	}
	part := batch.New(in.rowTypes)
	for from := 0; from < b.Len; from += part.Len {
		list := in.open[key]
		if n := len(list); n == 0 || list[n-1].Len >= blockRows || list[n-1].Bytes() >= blockBytes {
			list = append(list, batch.New(in.rowTypes))
			in.open[key] = list
		}
		last := list[len(list)-1]
		part.Slice(b, from, min(b.Len, from+blockRows-last.Len))
		in.bytes -= last.Bytes()
		last.Append(part)
		in.bytes += last.Bytes()
	}
	in.rows, in.enter = in.rows+b.Len, min(in.enter, key.Enter)
}

// End implements op.Operator.
func (in *intake) End(step op.Step) error {
	if in.Time >= 0 {
		if step.Newest > in.next.Newest {
			in.lastRow = time.Now() // even if it was filtered out
		}
		in.next.First, in.next.Newest = min(in.next.First, step.First), max(in.next.Newest, step.Newest)
		if step.Clock != window.Dawn && !step.Last {
			in.clock = max(in.clock, in.Shape.Schedule.Floor(step.Clock))
		}
	}
	if step.Last {
		in.clock = window.Never
	}
	return nil
}

// Reached implements db.Follower.
func (in *intake) Reached(position int64, caughtUp bool) (stored int64, err error) {
	if len(in.rejects) > 0 {
		if err := in.site.local.SetAside(in.Shared.Name.Name, in.rejects); err != nil {
			return 0, err
		}
	}
	in.rejects = nil
	in.mu.Lock()
	before, wanted, failed := in.status, in.wanted, in.failure != nil
	awaited := in.through < in.awaited && in.awaited <= position
	in.mu.Unlock()
	if in.Time < 0 && caughtUp && in.Endless {
		in.clock = 0
	}
	idle := in.Endless && caughtUp && time.Since(in.lastRow) >= max(leastIdle, time.Duration(in.Lateness)*time.Microsecond)
	since := time.Since(in.sealed)
	needed := in.rows > 0 && (idle || awaited || in.enter <= in.clock && (in.clock > before.Clock || caughtUp && since >= lateEvery))
	sealing := needed || wanted != in.next.Horizon || in.bytes >= sealBytes || in.Endless && caughtUp && in.rows >= sealRows ||
		since >= sealEvery && position != in.next.Position
	if sealing {
		in.next.Position, in.next.Horizon = position, wanted
		if err := in.seal(); err != nil {
			return 0, err
		}
	}
	if sealing || failed || idle != before.Idle || in.clock != before.Clock {
		in.update(func() {
			in.stock, in.failure = in.next, nil
			s := &in.status
			s.Clock, s.Idle, s.First, s.Newest, s.Horizon, s.Wish = in.clock, idle, in.next.First, in.next.Newest, in.next.Horizon, in.wish()
		})
	}
	if in.rows == 0 {
		in.mu.Lock()
		in.through = position
		in.mu.Unlock()
	}
	return in.next.Position, nil
}

// wish returns the last refresh to give up, for the blocks that only revisions need to fit in revise_memory.
func (in *intake) wish() int64 {
	room, landmark := in.define.ReviseMemory, in.Shape.Kind == window.Landmark
	for _, b := range slices.Backward(in.next.blocks) {
		left := b.Leave <= in.clock
		if in.Time < 0 || !left && (!landmark || b.Enter > in.clock || b.Rows > 0) {
			continue
		}
		if room -= int64(max(b.size(), leastBlockBytes)); room < 0 && left {
			return in.Shape.Schedule.Floor(b.Leave - 1)
		} else if room < 0 {
			return b.Enter
		}
	}
	return window.Dawn
}
