package gen

import "math"

const (
	reportEvery = 30 // seconds
	peakReports = 1700
	segments    = 100

	// A car at 1 mph goes 44 feet between two reports. Places are counted in such steps.
	stepFeet     = 44
	segmentSteps = 5280 / stepFeet

	entryLane, exitLane = 0, 4
	rampSpeed           = 10
	accidentEvery       = 1200 // seconds
	longestAbsence      = 2000 // seconds
)

// traffic simulates Linear Road, one second of one expressway at a time. Cars enter so that
// the reports of a second rise to peakReports with the square root of the time, and they
// slow down where there are many, so jams grow by themselves.
type traffic struct {
	seconds int32
	ramp    float64
	roads   []expressway
	history roadHistory
	noise   noise
	draws   int64

	time, road        int32 // what comes next
	vehicles, queries int32
	away              [longestAbsence + 1][]int32 // by second, in a ring: the vehicles that then come back
	back              []int32

	rows  []roadRow
	taken int
}

type expressway struct {
	cars     [reportEvery][]car // by the second in which they report
	crowd    [2][segments]int32 // by direction and segment
	accident accident
}

type car struct {
	id                    int32
	place                 int16
	direction, lane, exit uint8
	cruise                uint8 // its speed on an empty road
	halted                bool
}

// An accident halts the next car that reports, and then the first to reach it.
type accident struct {
	until           int32
	cars            int
	place           int16
	direction, lane uint8
}

func newTraffic(s Settings) *traffic {
	return &traffic{seconds: int32(s.Values["seconds"]), ramp: s.Values["ramp"], history: s.roadHistory(), noise: s.noise("traffic"),
		roads: make([]expressway, int(s.Values["expressways"]))}
}

func (t *traffic) draw() draw {
	t.draws++
	return t.noise.at(t.draws)
}

func (t *traffic) next(c *chunk, n int) int {
	for c.road = c.road[:0]; len(c.road) < n && (t.taken < len(t.rows) || t.time < t.seconds); {
		if t.taken == len(t.rows) {
			t.step()
		}
		more := min(n-len(c.road), len(t.rows)-t.taken)
		c.road, t.taken = append(c.road, t.rows[t.taken:t.taken+more]...), t.taken+more
	}
	return len(c.road)
}

// step makes the rows of the next expressway.
func (t *traffic) step() {
	t.rows, t.taken = t.rows[:0], 0
	e := &t.roads[t.road]
	if (t.time+t.road*173)%accidentEvery == 90 {
		e.accident = accident{until: t.time + 600 + int32(t.draw().below(600-reportEvery))}
	}
	cars := e.cars[t.time%reportEvery]
	staying := cars[:0]
	for _, c := range cars {
		d := t.draw()
		if t.report(&c, e.drive(&c, t.time, d<<32), d); c.lane != exitLane {
			staying = append(staying, c)
		} else {
			t.leave(e, &c)
		}
	}
	if (t.time+t.road)%askerEvery == 0 {
		staying = append(staying, t.enter(e, (t.time/askerEvery*int32(len(t.roads))+t.road)*askerStride))
	}
	reports := int(peakReports * math.Sqrt(min(float64(t.time+1)/t.ramp, 1)))
	for range reports - len(cars) {
		staying = append(staying, t.enter(e, t.vehicle()))
	}
	e.cars[t.time%reportEvery] = staying
	if t.road++; int(t.road) == len(t.roads) {
		t.road, t.time = 0, t.time+1
		due := &t.away[int(t.time)%len(t.away)]
		t.back, *due = append(t.back, *due...), (*due)[:0]
	}
}

// vehicle returns one that is due to come back, or else a new one.
func (t *traffic) vehicle() (id int32) {
	if len(t.back) > 0 {
		id, t.back = t.back[0], t.back[1:]
		return id
	}
	if t.vehicles++; t.vehicles%askerStride == 0 {
		t.vehicles++
	}
	return t.vehicles
}

// enter starts a trip anywhere, to an exit that is likely to be near the middle.
func (t *traffic) enter(e *expressway, id int32) car {
	place, rest := t.draw().pick(segments * segmentSteps)
	c := car{id: id, place: int16(place), cruise: uint8(64 + rest.below(13)), exit: uint8(min(max(50+20*t.draw().bell(), 0), segments-1))}
	if int(c.exit) < c.segment() {
		c.direction = 1
	}
	e.crowd[c.direction][c.segment()]++
	t.report(&c, rampSpeed, t.draw())
	return c
}

// leave ends a trip. One vehicle in ten comes back.
func (t *traffic) leave(e *expressway, c *car) {
	e.crowd[c.direction][c.segment()]--
	if tenth, rest := t.draw().pick(10); tenth == 0 {
		at := &t.away[(int64(t.time)+longestAbsence-rest.below(longestAbsence/2))%int64(len(t.away))]
		*at = append(*at, c.id)
	}
}

func (c *car) segment() int { return int(c.place / segmentSteps) }

// drive moves a car to where it next reports, and returns its speed on the way.
func (e *expressway) drive(c *car, time int32, d draw) int16 {
	a, from, sign := &e.accident, c.segment(), 1-2*int16(c.direction)
	if c.halted = c.halted && time < a.until; c.halted {
		return 0
	}
	jitter, d := d.pick(9)
	speed := int16(c.cruise) + int16(jitter) - 4 - int16(10*min(max(e.crowd[c.direction][from]-72+14, 0)/15, 5))
	switch lane := uint8(d.below(32)); {
	case from == int(c.exit):
		c.lane, speed = exitLane, rampSpeed
	case c.lane == entryLane:
		c.lane, speed = 1, min(speed, 40)
	case lane < 3:
		c.lane = lane + 1
	}
	if time < a.until && c.lane != exitLane {
		speed = a.meet(c, speed, sign)
	}
	c.place = min(max(c.place+sign*speed, 0), segments*segmentSteps-1)
	if to := c.segment(); to != from {
		e.crowd[c.direction][from]--
		e.crowd[c.direction][to]++
	}
	return speed
}

// meet returns the speed of a car that is about to move while there is an accident.
func (a *accident) meet(c *car, speed, sign int16) int16 {
	switch ahead := sign * (a.place - c.place); {
	case a.cars == 0:
		a.cars, a.place, a.direction, a.lane, c.halted = 1, c.place+sign*speed, c.direction, c.lane, true
	case c.direction != a.direction || ahead <= 0 || ahead > segmentSteps:
	case a.cars == 1 && ahead <= speed:
		a.cars, c.lane, c.halted = 2, a.lane, true
		return ahead
	default:
		return min(speed, 20)
	}
	return speed
}

// report adds a car's position and, one time in a hundred, a request.
func (t *traffic) report(c *car, speed int16, d draw) {
	t.rows = append(t.rows, roadRow{0, t.time, c.id, int32(speed), t.road, int32(c.lane), int32(c.direction), int32(c.segment()),
		int32(c.place) * stepFeet, -1, -1, -1, -1, -1, -1})
	switch chance := d.below(1000); {
	case chance < 5:
		t.request(2, c)
	case chance < 9:
		row := t.request(4, c)
		row[roadExpressway], row[roadFrom], row[roadTo] = t.road, int32(t.draw().below(segments)), int32(t.draw().below(segments))
		row[roadWeekday], row[roadMinute] = 1+int32(t.draw().below(7)), 1+int32(t.draw().below(1440))
	case c.id%askerStride == 0 && chance < 290:
		row, day := t.request(3, c), 1+t.draw().below(historyDays)
		expressway, _ := t.history.of(int64(c.id), day)
		row[roadExpressway], row[roadDay] = int32(expressway), int32(day)
	}
}

func (t *traffic) request(kind int32, c *car) *roadRow {
	t.rows = append(t.rows, roadRow{kind, t.time, c.id, -1, -1, -1, -1, -1, -1, t.queries, -1, -1, -1, -1, -1})
	t.queries++
	return &t.rows[len(t.rows)-1]
}
