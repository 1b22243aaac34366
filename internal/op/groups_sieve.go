package op

import (
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
)

// sieve serves the Sieved calls that have the same arguments. It lets each call's state see only
// the first of the equal rows of a slot that pass its FILTER, so one table does for them all.
type sieve struct {
	calls  []int
	states []agg.State
	argAt  []int

	keys *batch.Keys // the arguments, and then the slot's owner unless there is one slot for good
	seen []uint8     // by key: a bit for each call that has had the row
	// A slot gets a new owner when it is cleared. The keys of former owners are deleted
	// once the table has doubled.
	owners   []int64 // by slot; the low bits are the slot
	cleared  bool    // some slot has been, since then
	lastSize int

	owner                *batch.Vector
	view                 *batch.Batch
	cols                 []*batch.Vector
	ids, rows, to, fresh []int32
}

const (
	sieveCalls = 8 // the bits of seen
	slotBits   = 31
)

// sieveFor returns the sieve of a call, which it makes if none of those so far will do.
func (g *groups) sieveFor(c *plan.Summary, oneSlot bool) *sieve {
	at := g.in.Positions(c.Inputs)
	if i := slices.IndexFunc(g.sieves, func(s *sieve) bool { return slices.Equal(s.argAt, at) && len(s.calls) < sieveCalls }); i >= 0 {
		return g.sieves[i]
	}
	types := plan.Types(c.Inputs)
	s := &sieve{argAt: at, view: batch.New(types)}
	if !oneSlot {
		s.owner = batch.NewVector(batch.Int.Type())
		types = append(types, s.owner.Type)
	}
	s.keys, g.sieves = batch.NewKeys(types), append(g.sieves, s)
	return s
}

func (s *sieve) bytes() int { return s.keys.Bytes() + cap(s.seen) + 8*cap(s.owners) }

// sieveInput is the rows of a batch that some call of a sieve wants.
type sieveInput struct {
	argAt, filterAt []int
	all             batch.Batch
	picked          *batch.Batch

	args   *batch.Batch
	rows   []int32 // of the batch
	wanted []uint8 // by row of args: a bit for each call whose FILTER it passes
	hashes []uint64
}

func (g *groups) newSieveInput(s *sieve) *sieveInput {
	in := &sieveInput{argAt: s.argAt, picked: batch.New(plan.Types(g.Calls[s.calls[0]].Inputs))}
	for _, call := range s.calls {
		in.filterAt = append(in.filterAt, g.in.Position(g.Calls[call].Filter))
	}
	return in
}

func (in *sieveInput) prepare(b *batch.Batch) {
	var always uint8
	for bit, at := range in.filterAt {
		if at < 0 {
			always |= 1 << bit
		}
	}
	in.wanted = fill(in.wanted, b.Len, always)
	for bit, at := range in.filterAt {
		if at >= 0 {
			in.rows = trueRows(in.rows, b.Cols[at])
			for _, row := range in.rows {
				in.wanted[row] |= 1 << bit
			}
		}
	}
	in.args, in.rows = project(&in.all, b, in.argAt), markedRows(in.rows, in.wanted, 0xff)
	if len(in.rows) < b.Len {
		in.picked.Gather(in.args, in.rows)
		in.args, in.wanted = in.picked, slices.DeleteFunc(in.wanted, func(bits uint8) bool { return bits == 0 })
	}
	in.hashes = batch.Hash(in.hashes, in.args.Cols, in.args.Len)
}

// markedRows returns the rows whose marks have any of some bits, reusing rows.
func markedRows(rows []int32, marks []uint8, bits uint8) []int32 {
	rows = batch.Sized(rows, len(marks))
	n := 0
	for row, mark := range marks {
		if rows[n] = int32(row); mark&bits != 0 {
			n++
		}
	}
	return rows[:n]
}

// add adds the rows that are new to the states, given a slot for each row of the batch.
func (s *sieve) add(in *sieveInput, slots []int32) error {
	s.insert(in, slots)
	for row, id := range s.ids {
		in.wanted[row], s.seen[id] = in.wanted[row]&^s.seen[id], in.wanted[row]|s.seen[id]
	}
	for bit, state := range s.states {
		if s.fresh = markedRows(s.fresh, in.wanted, 1<<bit); len(s.fresh) == 0 {
			continue
		}
		s.to = batch.Sized(s.to, len(s.fresh))
		for i, row := range s.fresh {
			s.to[i] = slots[in.rows[row]]
		}
		s.view.Gather(in.args, s.fresh)
		if err := state.Add(s.to, s.view.Cols); err != nil {
			return err
		}
	}
	return nil
}

// insert sets ids to the key of each row.
func (s *sieve) insert(in *sieveInput, slots []int32) {
	if s.cleared && s.keys.Len() > 2*s.lastSize+batch.Size {
		s.purge()
	}
	if s.cols = append(s.cols[:0], in.args.Cols...); s.owner != nil {
		s.owner.Reset(len(in.rows))
		for i, row := range in.rows {
			owner := s.owners[slots[row]]
			s.owner.Ints[i], in.hashes[i] = owner, in.hashes[i]^uint64(owner)*0x9e3779b97f4a7c15
		}
		s.cols = append(s.cols, s.owner)
	}
	s.ids = s.keys.Insert(s.ids, s.cols, in.hashes)
	s.seen = batch.Extend(s.seen, s.keys.Cap())
}

func (s *sieve) grow(slots int) {
	for slot := len(s.owners); slot < slots; slot++ {
		s.owners = append(batch.Reserve(s.owners, 1), int64(slot))
	}
}

func (s *sieve) clear(slots []int32) {
	for _, slot := range slots {
		s.owners[slot] += 1 << slotBits
		s.cleared = true
	}
}

// purge deletes the keys of former owners.
func (s *sieve) purge() {
	owners := s.keys.Cols[len(s.argAt)].Ints
	s.rows = slices.DeleteFunc(s.keys.IDs(s.rows), func(id int32) bool { return owners[id] == s.owners[owners[id]&(1<<slotBits-1)] })
	for _, id := range s.rows {
		s.seen[id] = 0
	}
	if len(s.rows) == s.keys.Len() {
		s.keys.Reset()
	} else {
		s.keys.Delete(s.rows)
	}
	s.cleared, s.lastSize = false, s.keys.Len()
}
