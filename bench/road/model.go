// Package road validates answers to Linear Road (Arasu et al., VLDB 2004). It imports only the standard
// library, so that it can share no mistake with the engine.
//
// A Model reads the input and works out the answers, a Receiver reads those of the system, and Judge compares
// the two. Neither keeps an answer: each keeps a Tally, so they need not run at the same time.
package road

import (
	"fmt"
	"math/big"
)

// Row is the fields of the input that some answer depends on.
type Row struct {
	Type, Time, Vehicle, Speed, Expressway, Lane, Direction, Segment, Position, Query, Day int32
}

const (
	reportEvery         = 30 // seconds
	entryLane, exitLane = 0, 4
	segments            = 100
	segmentFeet         = 5280
	warnAhead           = 4 // segments
	pageCars            = 1 << 12
)

// Model follows the rules one row at a time.
type Model struct {
	Expected
	// Each, unless nil, is shown each answer.
	Each func(Answer)

	now, touched int32
	rows         int64 // of this second
	cars         []*[pageCars]car
	roads        [][2][segments]segment // by expressway and direction
	stopped      map[place]int          // cars
	history      map[[3]int32]int32
}

// Expected is what a Model has found.
type Expected struct {
	Tally                Tally
	Rows, Reports, Peak  int64 // Peak is the most rows in a second
	Trips, Tolled, Owing int64 // Tolled and Owing count the tolls and the balances above 0
	Crashes              int64 // the minutes with an accident, summed over the segments
}

type place struct {
	position        int32
	expressway      int16
	direction, lane int8
}

func (p place) segment() int { return int(p.position / segmentFeet) }

// car is a vehicle as of its last report.
type car struct {
	place
	time           int32
	quoted         int32 // for the segment that it is in
	balance, paid  int32 // paid is the part that the last report added
	speed, repeats int16 // repeats is the number of reports in a row from this place
	driving        bool
}

type segment struct {
	// What holds in this minute. accident is the segment to warn of, or -1.
	lav, toll, accident int32

	crashed bool      // in this minute
	minutes [5]minute // this one first
}

// minute is the cars that have reported from a segment, and the sum of their mean speeds in halves of a mile an hour.
type minute struct{ cars, halves int32 }

// NewModel returns the model of some expressways that are empty.
func NewModel(expressways int) *Model {
	m := &Model{roads: make([][2][segments]segment, expressways), stopped: map[place]int{}, history: map[[3]int32]int32{}}
	m.endMinute()
	return m
}

// Remember adds a row of the history.
func (m *Model) Remember(vehicle, day, expressway, tolls int32) {
	m.history[[3]int32{vehicle, day, expressway}] = tolls
}

// Add takes the next rows of the input. It fails if they break the benchmark's rules.
func (m *Model) Add(rows ...Row) error {
	for i := range rows { // so that the waits for memory overlap
		m.touched += m.car(max(rows[i].Vehicle, 0)).time
	}
	for i := range rows {
		if err := m.add(&rows[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) add(r *Row) error {
	if r.Time < m.now || r.Vehicle < 0 {
		return fmt.Errorf("%+v: the time goes back, or there is no vehicle", *r)
	}
	for m.now < r.Time {
		m.endSecond()
	}
	m.Rows, m.rows = m.Rows+1, m.rows+1
	m.Peak = max(m.Peak, m.rows)
	switch r.Type {
	case 0:
		return m.report(r)
	case 2:
		c := m.car(r.Vehicle)
		balance := c.balance
		if c.time == r.Time {
			balance -= c.paid
		}
		if balance > 0 {
			m.Owing++
		}
		m.answer(Answer{Balance, r.Time, r.Query, r.Time - 1, balance, 0})
	case 3:
		if tolls, ok := m.history[[3]int32{r.Vehicle, r.Day, r.Expressway}]; ok {
			m.answer(Answer{Expenditure, r.Time, r.Query, tolls, 0, 0})
		}
	}
	return nil
}

func (m *Model) answer(a Answer) {
	if m.Tally.add(&a); m.Each != nil {
		m.Each(a)
	}
}

func (m *Model) car(vehicle int32) *car {
	page := int(vehicle / pageCars)
	for len(m.cars) <= page {
		m.cars = append(m.cars, nil)
	}
	if m.cars[page] == nil {
		m.cars[page] = new([pageCars]car)
	}
	return &m.cars[page][vehicle%pageCars]
}

// fault says what is wrong with a report of a car, if anything is.
func (m *Model) fault(r *Row, c *car) string {
	switch {
	case uint(r.Expressway) >= uint(len(m.roads)) || uint32(r.Direction) > 1 || uint32(r.Lane) > exitLane || uint32(r.Speed) > 100 ||
		uint32(r.Position) >= segments*segmentFeet || r.Segment != r.Position/segmentFeet:
		return "a field is out of range"
	case c.driving == (r.Lane == entryLane):
		return "a trip must start in the entry lane, and never return to it"
	case !c.driving:
		return ""
	case r.Time != c.time+reportEvery:
		return "a car must report every 30 seconds"
	case r.Expressway != int32(c.expressway) || r.Direction != int32(c.direction):
		return "a trip must keep its expressway and direction"
	case uint32((r.Position-c.position)*(1-2*r.Direction)) > segmentFeet:
		return "a car must go forward, and by a mile at most"
	}
	return ""
}

func (m *Model) report(r *Row) error {
	c := m.car(r.Vehicle)
	if fault := m.fault(r, c); fault != "" {
		return fmt.Errorf("%+v: %s", *r, fault)
	}
	if m.Reports++; !c.driving {
		m.Trips++
	}
	here := place{r.Position, int16(r.Expressway), int8(r.Direction), int8(r.Lane)}
	s := &m.roads[r.Expressway][r.Direction][r.Segment]
	enters := !c.driving || c.segment() != here.segment()

	if now := &s.minutes[0]; enters || c.time/60 != r.Time/60 {
		now.cars, now.halves = now.cars+1, now.halves+2*r.Speed
	} else {
		now.halves += r.Speed - int32(c.speed) // its mean is now that of two reports
	}

	if c.paid = 0; enters {
		c.paid, c.quoted = c.quoted, s.toll
		c.balance += c.paid
	}
	if r.Lane == exitLane {
		c.quoted = 0
	} else if enters {
		if m.answer(Answer{Toll, r.Time, r.Vehicle, s.lav, s.toll, 0}); s.toll > 0 {
			m.Tolled++
		}
		if s.accident >= 0 {
			m.answer(Answer{Alert, r.Time, r.Vehicle, r.Expressway, s.accident, r.Direction})
		}
	}

	m.move(c, here)
	c.time, c.speed, c.driving = r.Time, int16(r.Speed), r.Lane != exitLane
	return nil
}

// move counts a car as stopped from its fourth report in one place until it reports from another.
// Only in the travel lanes can it report twice.
func (m *Model) move(c *car, to place) {
	const stops = 4
	switch {
	case c.place != to || !c.driving:
		if c.repeats == stops {
			if m.stopped[c.place]--; m.stopped[c.place] == 0 {
				delete(m.stopped, c.place)
			}
		}
		c.place, c.repeats = to, 1
	case c.repeats < stops:
		if c.repeats++; c.repeats == stops {
			m.stopped[to]++
		}
	}
}

func (m *Model) endSecond() {
	for p, cars := range m.stopped {
		if s := &m.roads[p.expressway][p.direction][p.segment()]; cars >= 2 && !s.crashed {
			s.crashed = true
			m.Crashes++
		}
	}
	if m.now, m.rows = m.now+1, 0; m.now%60 == 0 {
		m.endMinute()
	}
}

func (m *Model) endMinute() {
	for e := range m.roads {
		for direction := range m.roads[e] {
			road := &m.roads[e][direction]
			for at := range road {
				s := &road[at]
				s.lav, s.toll, s.accident = meanSpeed(s.minutes[:]), 0, accidentAhead(road, at, 1-2*direction)
				if over := s.minutes[0].cars - 50; over > 0 && s.lav < 40 && s.accident < 0 {
					s.toll = 2 * over * over
				}
			}
			for at := range road {
				s := &road[at]
				copy(s.minutes[1:], s.minutes[:])
				s.minutes[0], s.crashed = minute{}, false
			}
		}
	}
}

func accidentAhead(road *[segments]segment, from, step int) int32 {
	for n, at := 0, from; n <= warnAhead && at >= 0 && at < segments; n, at = n+1, at+step {
		if road[at].crashed {
			return int32(at)
		}
	}
	return -1
}

// meanSpeed returns the whole part of the mean over the minutes with cars, exactly, or -1 if there are none.
func meanSpeed(minutes []minute) int32 {
	var n int64
	var term big.Int
	above, below := big.NewInt(0), big.NewInt(1)
	for _, m := range minutes {
		if m.cars > 0 {
			cars := big.NewInt(int64(m.cars))
			above.Add(above.Mul(above, cars), term.Mul(below, big.NewInt(int64(m.halves))))
			below.Mul(below, cars)
			n++
		}
	}
	if n == 0 {
		return -1
	}
	return int32(above.Quo(above, below.Mul(below, big.NewInt(2*n))).Int64())
}
