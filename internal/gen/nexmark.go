package gen

import (
	"slices"

	"github.com/riffledb/riffle/internal/batch"
)

// Nexmark's events come in rounds of 50: a person, three auctions and 46 bids.
const nexmarkRound = 50

// nexmarkTable is one type of event, which takes count places of each round from offset on.
type nexmarkTable struct {
	name, help    string
	offset, count int64
	columns       func(*nexmark) []eventColumn
}

func nexmarkTables() []nexmarkTable {
	return []nexmarkTable{
		{"person", "the people of the Nexmark auction site", 0, 1, (*nexmark).personColumns},
		{"auction", "the auctions of the Nexmark auction site", 1, 3, (*nexmark).auctionColumns},
		{"bid", "the bids of the Nexmark auction site", 4, 46, (*nexmark).bidColumns},
	}
}

// event is an event's number among those of all types, and its row in a vector.
type event struct {
	number int64
	row    int
}

// eventColumn sets the rows of some events, all of one type.
type eventColumn struct {
	name string
	kind batch.Kind
	fill func(v *batch.Vector, events []event)
}

func nexmarkKinds() []Kind {
	params := []Param{perSecond(10000)}
	kinds := []Kind{{
		Name: "nexmark", Format: "jsonl", Help: "the Nexmark auction site: people, auctions and bids in one stream",
		Params: params, Rows: func(events int64) int64 { return events }, New: newNexmarkUnion,
	}}
	for _, t := range nexmarkTables() {
		kinds = append(kinds, Kind{Name: "nexmark/" + t.name, Format: "jsonl", Help: t.help, Params: params, Rows: t.rows, New: t.stream})
	}
	return kinds
}

// rows returns how many of the first events are the table's.
func (t nexmarkTable) rows(events int64) int64 {
	return events/nexmarkRound*t.count + min(max(events%nexmarkRound-t.offset, 0), t.count)
}

// events returns n of the table's events from its row first on, reusing list.
func (t nexmarkTable) events(list []event, first int64, n int) []event {
	list = batch.Sized(list, n)
	start, place := first/t.count*nexmarkRound+t.offset, first%t.count
	for i := range list {
		list[i] = event{start + place, i}
		if place++; place == t.count {
			start, place = start+nexmarkRound, 0
		}
	}
	return list
}

func (t nexmarkTable) stream(s Settings) (*Stream, error) {
	stream := &Stream{Time: nexmarkTime}
	for _, col := range t.columns(newNexmark(s)) {
		stream.columns = append(stream.columns, newColumn(col.name, col.kind, func(v *batch.Vector, c *chunk) {
			c.events = t.events(c.events, c.first, c.n)
			col.fill(v, c.events)
		}))
	}
	return stream, nil
}

// newNexmarkUnion makes the stream of all events. Each is NULL in the columns that its type lacks.
func newNexmarkUnion(s Settings) (*Stream, error) {
	n, types := newNexmark(s), wordsOf("person,auction,bid")
	var columns []unionColumn
	for k, t := range nexmarkTables() {
		tag := eventColumn{"type", batch.Text, func(v *batch.Vector, events []event) {
			v.ShareData(types.data)
			for _, e := range events {
				v.Spans[e.row] = types.spans[k]
			}
		}}
		for _, col := range slices.Insert(t.columns(n), 0, tag) {
			i := slices.IndexFunc(columns, func(u unionColumn) bool { return u[0].column.name == col.name })
			if i < 0 {
				i, columns = len(columns), append(columns, nil)
			}
			columns[i] = append(columns[i], unionPart{t, col})
		}
	}
	stream := &Stream{Time: nexmarkTime}
	for _, u := range columns {
		stream.columns = append(stream.columns, newColumn(u[0].column.name, u[0].column.kind, u.fill))
	}
	return stream, nil
}

// unionColumn is the columns of one name. If they are views, it is of the same text.
type unionColumn []unionPart

type unionPart struct {
	table  nexmarkTable
	column eventColumn
}

func (u unionColumn) fill(v *batch.Vector, c *chunk) {
	clear(v.Spans)
	if len(u) < len(nexmarkTables()) {
		v.Nulls = batch.Sized(v.Nulls, c.n)
		for i := range v.Nulls {
			v.Nulls[i] = true
		}
	}
	for _, p := range u {
		first := p.table.rows(c.first)
		c.events = p.table.events(c.events, first, int(p.table.rows(c.first+int64(c.n))-first))
		for i, e := range c.events {
			row := int(e.number - c.first)
			if c.events[i].row = row; len(v.Nulls) > 0 {
				v.Nulls[row] = false
			}
		}
		p.column.fill(v, c.events)
	}
}
