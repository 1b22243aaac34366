package op

import (
	"cmp"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// framed computes an aggregate of each frame.
//
// A summary of bounded size slides on two stacks. Each row that enters gets a slot
// of its own, and is merged into the slot of the back stack. When a row must leave
// and the front stack is empty, the rows' slots become it: each takes in all those
// after it. A frame is then the first of the front merged with the back, so a row
// costs four merges whatever the frame's length, and nothing is ever subtracted.
//
// A summary that holds its rows has one slot a key, from which they are retracted.
//
// The state is called with many rows at once: advance only lists the work, and
// flush does the additions, then the merges, then reads the results.
type framed struct {
	framer
	state   agg.Scalar
	inPlace bool // there is one slot a key
	slides  bool // rows leave the frame
	args    batch.Batch
	filter  *batch.Vector
	out     *batch.Vector
	stacks  []stacks // by key

	slots       int32 // how many there are; slot 0 stands for none
	free, spent []int32
	round       int // counts the flushes, from 1
	roundSize   int // how many results are read at once: fewer if each is a large summary
	err         error

	addRows, addSlots  []int32
	signs              []int64
	mergeTo, mergeFrom []int32
	readSlots          []int32
	answerRows, reads  []int32 // each row's answer is that of readSlots[reads[i]]
	view               *batch.Batch
	results            *batch.Vector
}

type stacks struct {
	extent
	own   queue[int32] // the slot of each row in [lo, hi), if they slide on stacks
	front int          // how many of those are the front stack
	back  int32
	// busy is the last round in which the back was merged or read, and shown that in which
	// the present frame was read, as readSlots[read].
	busy, shown int
	read        int32
}

func newFramed(o *over, call *plan.Analytic, out *batch.Vector) *framed {
	s := call.Summary
	return &framed{framer: newFramer(o, call.Frame), state: s.New().(agg.Scalar), inPlace: s.Unbounded, slides: call.Frame.From.Kind != plan.Unbounded,
		args: batch.Batch{Cols: o.columns(s.Inputs...)}, filter: o.columns(s.Filter)[0], out: out,
		slots: 1, round: 1, roundSize: 8, view: batch.New(plan.Types(s.Inputs)), results: batch.NewVector(s.Type)}
}

func (f *framed) advance(s *series) (answered, needed int) {
	x := byKey(&f.stacks, s.key)
	for ; x.next < s.end(); x.next++ {
		lo, hi, final := f.locate(s, &x.extent)
		if !final {
			break
		}
		if lo != x.lo || hi != x.hi {
			f.move(s, x, lo, hi)
		}
		f.answer(x, int32(s.row(x.next)))
	}
	return x.next, f.needed(&x.extent)
}

// move makes [lo, hi) the frame.
func (f *framed) move(s *series, x *stacks, lo, hi int) {
	if lo >= x.hi || lo < x.lo || hi < x.hi {
		f.empty(x)
		x.lo, x.hi = lo, lo
	}
	if f.inPlace && x.busy == f.round {
		f.work()
	}
	for x.shown = 0; x.lo < lo; x.lo++ {
		if f.inPlace {
			f.add(s.row(x.lo), x.back, -1)
		} else {
			f.pop(x)
		}
	}
	if x.back == 0 {
		x.back, x.busy = f.newSlot(), 0
	}
	for ; x.hi < hi; x.hi++ {
		if f.inPlace || !f.slides && x.busy != f.round {
			f.add(s.row(x.hi), x.back, 1)
			continue
		}
		own := f.newSlot()
		f.add(s.row(x.hi), own, 1)
		if f.merge(x.back, own); f.slides {
			x.own.push(own)
		} else {
			f.spent = append(f.spent, own)
		}
	}
}

// pop takes the first row off the stacks.
func (f *framed) pop(x *stacks) {
	if x.front == 0 {
		own := x.own.all()
		for i := len(own) - 2; i > 0; i-- {
			f.merge(own[i], own[i+1])
		}
		x.front, x.back, f.spent = len(own), 0, append(f.spent, x.back)
	}
	x.front--
	f.spent = append(f.spent, x.own.pop())
}

func (f *framed) empty(x *stacks) {
	if f.spent = append(f.spent, x.own.all()...); x.back != 0 {
		f.spent = append(f.spent, x.back)
	}
	x.own, x.front, x.back, x.busy, x.shown = queue[int32]{items: x.own.items[:0]}, 0, 0, 0, 0
}

// answer gives a row the result of the present frame.
func (f *framed) answer(x *stacks, row int32) {
	if x.shown != f.round {
		slot := x.back
		if !f.inPlace {
			slot = f.newSlot()
			if f.spent = append(f.spent, slot); x.front > 0 {
				f.merge(slot, x.own.front())
			}
			if x.back != 0 {
				f.merge(slot, x.back)
			}
		}
		x.busy, x.shown, x.read, f.readSlots = f.round, f.round, int32(len(f.readSlots)), append(f.readSlots, slot)
	}
	if f.answerRows, f.reads = append(f.answerRows, row), append(f.reads, x.read); len(f.readSlots) >= f.roundSize {
		f.work()
	}
}

func (f *framed) newSlot() int32 {
	if last := len(f.free) - 1; last >= 0 {
		slot := f.free[last]
		f.free = f.free[:last]
		return slot
	}
	f.slots++
	return f.slots - 1
}

func (f *framed) add(row int, slot int32, sign int64) {
	if f.filter != nil && (f.filter.Ints[row] == 0 || f.filter.IsNull(row)) {
		return
	}
	if f.addRows, f.addSlots = append(f.addRows, int32(row)), append(f.addSlots, slot); f.inPlace && f.slides {
		f.signs = append(f.signs, sign)
	}
	if len(f.addRows) >= batch.Size {
		f.addAll()
	}
}

func (f *framed) merge(to, from int32) {
	f.mergeTo, f.mergeFrom = append(f.mergeTo, to), append(f.mergeFrom, from)
}

// addAll does the additions that are listed, which never depend on the other work.
func (f *framed) addAll() {
	f.state.Grow(int(f.slots))
	if len(f.addRows) > 0 && f.err == nil {
		if f.view.Gather(&f.args, f.addRows); len(f.signs) > 0 {
			f.err = f.state.(agg.Retracter).AddSigned(f.addSlots, f.view.Cols, f.signs)
		} else {
			f.err = f.state.Add(f.addSlots, f.view.Cols)
		}
	}
	f.addRows, f.addSlots, f.signs = f.addRows[:0], f.addSlots[:0], f.signs[:0]
}

// roundBytes is about the most that the results of one round should hold.
const roundBytes = 8 << 20

// work does all that is listed. After a failure it only empties the lists.
func (f *framed) work() {
	f.addAll()
	if len(f.readSlots) > 0 && f.err == nil {
		f.state.Merge(f.mergeTo, f.mergeFrom)
		if f.err = cmp.Or(f.state.Result(f.results, f.readSlots), f.o.out.env.Context.Err()); f.err == nil {
			f.out.Put(f.answerRows, f.results, f.reads)
		}
		if f.err == nil && f.round%64 == 0 {
			f.err = f.o.out.env.Memory.Check()
		}
	}
	held := f.state.Bytes()
	if f.state.Clear(f.spent); held-f.state.Bytes() > roundBytes {
		f.roundSize = max(f.roundSize/2, 1)
	} else {
		f.roundSize = min(2*f.roundSize, batch.Size)
	}
	f.free, f.spent = append(f.free, f.spent...), f.spent[:0]
	f.mergeTo, f.mergeFrom, f.readSlots, f.answerRows, f.reads = f.mergeTo[:0], f.mergeFrom[:0], f.readSlots[:0], f.answerRows[:0], f.reads[:0]
	f.round++
}

func (f *framed) flush() error {
	f.work()
	return f.err
}

func (f *framed) forget(key int32) {
	x := byKey(&f.stacks, key)
	f.empty(x)
	x.extent = extent{}
}

func (f *framed) bytes() int {
	return f.state.Bytes() + 120*cap(f.stacks) + 12*int(f.slots) + 8*(cap(f.mergeTo)+cap(f.reads))
}
