package op

import (
	"cmp"
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// sessions is a session window. A session is a pane from its first row to one
// gap after its last, and is a refresh of its own once the clock passes its end.
type sessions struct {
	intake
	keyAt  []int
	keys   *batch.Keys
	orders []batch.Order
	byKey  [][]*session // in time order, apart from each other

	open   agenda[*session] // by an end that may since have moved on
	closed queue[*session]  // kept for late rows
	spent  int              // their cells
	stock  paneStock

	cols     []*batch.Vector
	hashes   []uint64
	ids      []int32
	ofRow    []*session
	runs     []run
	due      []*session
	unneeded []int32
}

type session struct {
	*pane
	key      int32
	into     *session // the session that it became part of
	revision int64    // of its next refresh
	isOpen   bool
	kept     int // the entries for it in closed
	cost     int // what it added to spent
}

func newSessions(d *Domain, n *plan.Node, w *plan.Window, c content) Operator {
	s := &sessions{keyAt: n.In[0].Positions(w.Per), keys: batch.NewKeys(plan.Types(w.Per)), orders: make([]batch.Order, len(w.Per))}
	s.intake = intake{Window: w, domain: d, in: n.In[0], content: c, assign: s.assign, floor: window.Dawn}
	d.pressed = d.env.Memory.pressure()
	d.env.Keep(s)
	d.env.Memory.Open(n.Op.String(), "use a shorter gap", func() int {
		bytes, _ := c.size()
		return bytes + s.keys.Bytes() + 24*cap(s.byKey) + (paneBytes+64)*s.stock.count
	})
	return s
}

func (s *sessions) assign(b *batch.Batch, times []int64) []run {
	s.cols = columns(s.cols, b, s.keyAt)
	s.hashes = batch.Hash(s.hashes, s.cols, b.Len)
	s.ids = s.keys.Insert(s.ids, s.cols, s.hashes)
	s.byKey, s.ofRow, s.runs = batch.Extend(s.byKey, s.keys.Cap()), s.ofRow[:0], s.runs[:0]
	for row, t := range times {
		s.ofRow = append(s.ofRow, s.place(s.ids[row], t))
	}
	for row, one := range s.ofRow {
		for one.into != nil {
			one = one.into
		}
		if last := len(s.runs) - 1; last >= 0 && s.runs[last].pane == one.pane {
			s.runs[last].end++
		} else {
			s.runs = append(s.runs, run{one.pane, row + 1})
		}
	}
	return s.runs
}

// place returns the session of a row, which it starts, extends, or joins to the next.
func (s *sessions) place(key int32, t int64) *session {
	list := s.byKey[key]
	i := len(list) - 1 // the first that ends after t
	if i < 0 || t >= list[i].To {
		i++
	} else if t < list[i].From {
		i = sort.Search(i, func(j int) bool { return list[j].To > t })
	}
	if i == len(list) || t+s.Gap <= list[i].From {
		list = slices.Insert(list, i, &session{pane: s.stock.get(window.Pane{From: t, To: t}, t), key: key})
	}
	one := list[i]
	s.withdraw(one)
	one.From, one.To = min(one.From, t), max(one.To, t+s.Gap)
	if i+1 < len(list) && list[i+1].From < one.To {
		next := list[i+1]
		s.withdraw(next)
		s.content.fold(one.pane, next.pane)
		one.To, one.revision, next.into = next.To, max(one.revision, next.revision), one
		s.discard(next)
		list = slices.Delete(list, i+1, i+2)
	}
	if s.byKey[key] = list; !one.isOpen {
		s.spent -= one.cost
		one.isOpen, one.cost = true, 0
		s.open.push(one.To, one)
	}
	return one
}

// withdraw takes back the result of a session that is about to change, if it has had one.
func (s *sessions) withdraw(one *session) {
	if one.isOpen {
		return
	}
	for _, l := range s.domain.ledgers {
		l.withdraw(refreshID{one.To, one.seq})
	}
}

func (s *sessions) discard(one *session) {
	s.content.drop(one.pane)
	s.stock.put(one.pane)
	s.spent -= one.cost
	one.pane, one.isOpen, one.cost = nil, false, 0
}

func (s *sessions) End(step Step) error {
	if err := s.check(step); err != nil {
		return err
	}
	if step.Last {
		step.Clock = window.Never
	}
	for _, one := range s.ending(step.Clock) {
		if err := s.refresh(one); err != nil {
			return err
		}
	}
	s.trim(step.Clock)
	return s.content.end(Step{Last: step.Last, Clock: step.Clock}, nil)
}

// ending returns the open sessions that end by the clock, in the order of their
// ends and then of their keys.
func (s *sessions) ending(clock int64) []*session {
	s.due = s.due[:0]
	for s.open.len() > 0 && s.open.first().at <= clock {
		switch one := s.open.pop(); {
		case !one.isOpen:
		case one.To > clock:
			s.open.push(one.To, one)
		default:
			s.due = append(s.due, one)
		}
	}
	slices.SortFunc(s.due, func(a, b *session) int {
		if a.To != b.To {
			return cmp.Compare(a.To, b.To)
		}
		return batch.CompareRows(s.orders, s.keys.Cols, int(a.key), s.keys.Cols, int(b.key))
	})
	return s.due
}

func (s *sessions) refresh(one *session) error {
	s.Bounds.Start, s.Bounds.End, s.Domain.Revision = one.From, one.To, one.revision
	s.domain.making = refreshID{one.To, one.seq}
	s.content.enter(one.pane)
	err := s.content.end(Step{Refresh: true, Clock: one.To}, []*pane{one.pane})
	s.content.leave(one.pane)
	one.isOpen, one.cost = false, len(one.cells)+2
	one.revision++
	one.kept++
	s.spent += one.cost
	s.closed.push(one)
	return cmp.Or(err, s.domain.env.Context.Err())
}

// trim forgets the sessions that closed first, beyond the memory for revisions.
func (s *sessions) trim(clock int64) {
	room := 0
	if s.Domain.Revise == plan.ReviseNone {
		s.floor = clock
	} else {
		room = s.domain.room() / max(s.cellBytes(), paneBytes/2)
	}
	for _, l := range s.domain.ledgers {
		s.floor = max(s.floor, l.trim(s.domain.room(), window.Never))
	}
	s.unneeded = s.unneeded[:0]
	for s.spent > room {
		one := s.closed.pop()
		if one.kept--; one.kept > 0 || one.isOpen || one.pane == nil {
			continue
		}
		s.floor = max(s.floor, one.To)
		list := s.byKey[one.key]
		if list[0] == one {
			list[0], list = nil, list[1:]
		} else {
			list = slices.DeleteFunc(list, func(other *session) bool { return other == one })
		}
		if s.byKey[one.key] = list; len(list) == 0 {
			s.unneeded = append(s.unneeded, one.key)
		}
		s.discard(one)
	}
	s.keys.Delete(s.unneeded)
}
