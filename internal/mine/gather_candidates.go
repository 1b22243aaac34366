package mine

import (
	"slices"
)

// candidates numbers names and sets of them, and sums the counts of the sets.
type candidates struct {
	names  []string
	places map[string]uint32
	table  setTable // a set's value is its number
	sets   [][]uint32
	counts []int64
}

func newCandidates(names []string) *candidates {
	c := &candidates{places: map[string]uint32{}}
	for _, name := range names {
		c.place(name)
	}
	return c
}

func (c *candidates) place(name string) uint32 {
	at, known := c.places[name]
	if !known {
		at = uint32(len(c.names))
		c.places[name], c.names = at, append(c.names, name)
	}
	return at
}

// number returns the number of a sorted set, which it adds if it is new.
func (c *candidates) number(set []uint32) int {
	if at := c.table.find(set); at >= 0 {
		return int(c.table.value(at))
	}
	c.table.add(set, uint32(len(c.sets)))
	run := c.table.runs[len(c.table.runs)-1]
	c.sets, c.counts = append(c.sets, run[len(run)-len(set):]), append(c.counts, 0)
	return len(c.sets) - 1
}

// merge adds the sets that an answer found, and tells each their numbers there and here.
func (c *candidates) merge(a *Answer, each func(i, set int)) {
	places := make([]uint32, len(a.Names))
	for i, name := range a.Names {
		places[i] = c.place(name)
	}
	var set []uint32
	for i := range a.Found.Counts {
		set = set[:0]
		for _, label := range a.Found.Set(i) {
			set = append(set, places[label])
		}
		slices.Sort(set)
		each(i, c.number(set))
	}
}

// list returns some of the sets, and the names that they use.
func (c *candidates) list(numbers []int) (names []string, sets Itemsets) {
	labels := make([]Label, len(c.names)) // plus 1
	for _, n := range numbers {
		for _, x := range c.sets[n] {
			if labels[x] == 0 {
				names = append(names, c.names[x])
				labels[x] = Label(len(names))
			}
			sets.Items = append(sets.Items, labels[x]-1)
		}
		sets.Append()
	}
	return names, sets
}

// from returns the sets with the least count or more, as an answer about so many transactions.
func (c *candidates) from(least, rows int64) *Answer {
	var numbers []int
	var counts []int64
	for n, count := range c.counts {
		if count >= least {
			numbers, counts = append(numbers, n), append(counts, count)
		}
	}
	a := &Answer{Rows: rows}
	a.Names, a.Found = c.list(numbers)
	a.Found.Counts = counts
	return a
}
