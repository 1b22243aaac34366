package learn

import (
	"math"
	"slices"
)

// example is one row, as a tree or a leaf sees it.
type example struct {
	numbers []float64
	whole   bool    // no number is missing
	codes   []int32 // of the categories; 0 for a missing one
	label   int32   // 0 if there is none
}

// leaf holds what is known of the rows that end in it: the weight of each class and,
// while it is active, the spread of each feature in each class.
type leaf struct {
	classes []class
	top     int     // the heaviest class
	weight  float64 // with what came from its parent
	// The rest is of the rows since it became active.
	active  bool
	seen    float64
	lead    float64 // the weight that Bayes got right, less that which the heaviest class did
	nextTry float64 // the value of seen at which to look for a split
	// numbers and categories are the features that it looks at, if not all.
	partial             bool
	numbers, categories []int32

	// These are for Bayes, and are renewed when seen reaches nextFit.
	nextFit float64
	varying []spread
	tallies []tally // by category, over all classes
}

// class is the rows of one class in a leaf.
type class struct {
	label        int32
	gapped       bool // a number has been missing
	weight, seen float64
	numbers      []moment // nil while seen is 0
	tallies      []tally

	// These are for Bayes, and are renewed when seen reaches nextFit.
	nextFit float64
	bias    float64 // the log of the weight, and of the height of each bell
	bells   []bell  // by the leaf's varying
}

// moment is the values of one number.
type moment struct {
	mean, squares float64 // squares is summed about the mean
	low, high     float64
	absent        float64 // the weight of the rows that had none
}

// tally is the weight of each value of one category. The first is that of them all.
type tally []float64

func (t tally) of(code int32) float64 {
	if int(code) < len(t) {
		return t[code]
	}
	return 0
}

// add returns by how many bytes the tally grew.
func (t *tally) add(code int32, weight float64) (grown int) {
	if more := int(code) + 1 - len(*t); more > 0 {
		*t, grown = append(*t, make(tally, more)...), 8*more
	}
	(*t)[0] += weight
	(*t)[code] += weight
	return grown
}

// The bytes that each part of a tree is counted as. They do not depend on the room in
// slices, so that a model which was saved and loaded meets its bound at the same row.
const (
	leafBytes    = 176
	classBytes   = 144
	numberBytes  = 40 + 24 // a moment and a bell
	tallyBytes   = 24
	nodeBytes    = 64
	monitorBytes = 1024
)

func (l *leaf) bytes() int {
	n := leafBytes + 4*(len(l.numbers)+len(l.categories)) + talliesBytes(l.tallies)
	for i := range l.classes {
		n += classBytes + numberBytes*len(l.classes[i].numbers) + talliesBytes(l.classes[i].tallies)
	}
	return n
}

func talliesBytes(tallies []tally) (n int) {
	for _, t := range tallies {
		n += tallyBytes + 8*len(t)
	}
	return n
}

// rest drops all but the weights of the classes.
func (l *leaf) rest() {
	for i, c := range l.classes {
		l.classes[i] = class{label: c.label, weight: c.weight}
	}
	*l = leaf{classes: l.classes, top: l.top, weight: l.weight}
}

// view returns e with only the features that the leaf looks at. It may be room.
func (l *leaf) view(e, room *example) *example {
	if !l.partial {
		return e
	}
	room.numbers, room.codes, room.whole, room.label = room.numbers[:0], room.codes[:0], e.whole, e.label
	for _, j := range l.numbers {
		room.numbers = append(room.numbers, e.numbers[j])
	}
	for _, j := range l.categories {
		room.codes = append(room.codes, e.codes[j])
	}
	return room
}

// find returns where a class is, or else the number of classes.
func (l *leaf) find(label int32) (at int) {
	if l.top < len(l.classes) && l.classes[l.top].label == label {
		return l.top
	}
	for at < len(l.classes) && l.classes[at].label != label {
		at++
	}
	return at
}

// mark notes how Bayes did on a row that is about to be learnt. A class that it missed
// is fitted again at once, since that may be the start of a change.
func (l *leaf) mark(best int, label int32, weight float64) {
	switch at := l.find(label); {
	case at == best && at != l.top:
		l.lead += weight
	case at != best && at < len(l.classes):
		if l.classes[at].nextFit = 0; at == l.top {
			l.lead -= weight
		}
	}
}

// learn adds a row that has a label, and returns by how many bytes the leaf grew.
func (l *leaf) learn(e *example, weight float64) (grown int) {
	at := l.find(e.label)
	if at == len(l.classes) {
		l.classes, grown = append(l.classes, class{label: e.label}), classBytes
	}
	c := &l.classes[at]
	l.weight += weight
	if c.weight += weight; c.weight > l.classes[l.top].weight {
		l.top = at
	}
	if !l.active {
		return grown
	}
	if l.seen == 0 {
		l.tallies, grown = make([]tally, len(e.codes)), grown+tallyBytes*len(e.codes)
	}
	if c.seen == 0 {
		c.numbers, c.tallies, l.nextFit = make([]moment, len(e.numbers)), make([]tally, len(e.codes)), 0
		grown += numberBytes*len(e.numbers) + tallyBytes*len(e.codes)
	}
	c.addNumbers(e, weight)
	for j, code := range e.codes {
		if code != 0 {
			grown += c.tallies[j].add(code, weight) + l.tallies[j].add(code, weight)
		}
	}
	if l.seen += weight; l.seen >= l.nextFit {
		l.fit()
	} else if c.seen >= c.nextFit {
		c.fit(l.varying)
	}
	return grown
}

// addNumbers follows Welford.
func (c *class) addNumbers(e *example, weight float64) {
	before := c.seen
	c.seen += weight
	moments := c.numbers[:len(e.numbers)]
	if c.gapped = c.gapped || !e.whole; !c.gapped && before > 0 {
		share := weight / c.seen
		for j, x := range e.numbers {
			if m := &moments[j]; x != m.mean {
				m.add(x, share, share*before)
			}
		}
		return
	}
	for j, x := range e.numbers {
		switch m := &moments[j]; {
		case math.IsNaN(x):
			m.absent += weight
		case m.absent == before:
			m.mean, m.low, m.high = x, x, x
		default:
			share := weight / (c.seen - m.absent)
			m.add(x, share, share*(before-m.absent))
		}
	}
}

func (m *moment) add(x, share, pull float64) {
	gap := x - m.mean
	m.mean += gap * share
	m.squares += gap * gap * pull
	if x < m.low {
		m.low = x
	} else if x > m.high {
		m.high = x
	}
}

// pooled returns the values of a number over all classes, and their weight.
func (l *leaf) pooled(j int) (all moment, weight float64) {
	for i := range l.classes {
		c := &l.classes[i]
		if c.seen == 0 || c.seen == c.numbers[j].absent {
			continue
		}
		m := &c.numbers[j]
		n := c.seen - m.absent
		if weight == 0 {
			all = *m
		} else if all.low != m.high || all.high != m.low {
			share := n / (weight + n)
			all.add(m.mean, share, share*weight)
			all.squares, all.low, all.high = all.squares+m.squares, min(all.low, m.low), max(all.high, m.high)
		}
		weight += n
	}
	return all, weight
}

// mixed reports whether the leaf has seen more than one class since it became active.
func (l *leaf) mixed() bool {
	return slices.ContainsFunc(l.classes, func(c class) bool { return c.seen > 0 && c.seen < l.seen })
}
