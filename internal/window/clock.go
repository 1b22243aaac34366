package window

import (
	"errors"

	"github.com/riffledb/riffle/internal/batch"
)

// Span describes the rows of one step of an input.
type Span struct {
	Rows     int
	Min, Max int64 // their times; Never and Dawn if none has one
}

// ErrDisorder says that a file broke the guess that it is nearly in time order.
var ErrDisorder = errors.New("the file is not in time order")

// FileClock tells how far the time of a file has come: no later row is earlier.
//
// It starts by guessing that no row is earlier than all of the guessRows rows
// before it, which holds for most logs and costs no second pass. Whoever relies
// on the guess must be able to take back the results until the file ends or Know
// has replaced it with the truth.
type FileClock struct {
	Schedule Schedule // a guess is rounded down to a refresh, if this has any

	steps  int
	guess  int64
	rows   int
	recent []mark  // rising times: each is the least from its step on
	least  []int64 // by step, once known: the least time from that step on
}

type mark struct {
	time int64
	rows int // the count at the end of its step
}

const guessRows = 1 << 17

// Advance takes the next step of the file, and returns the clock after it.
func (c *FileClock) Advance(s Span) (int64, error) {
	if c.steps++; c.steps == 1 {
		c.guess = Dawn
	}
	if c.least != nil {
		return c.least[min(c.steps, len(c.least)-1)], nil
	}
	if s.Min < c.guess {
		return 0, ErrDisorder
	}
	if s.Min == Never {
		return c.guess, nil
	}
	c.rows += s.Rows
	for n := len(c.recent); n > 0 && c.recent[n-1].time >= s.Min; n-- {
		c.recent = c.recent[:n-1]
	}
	c.recent = append(c.recent, mark{s.Min, c.rows})
	for c.recent[0].rows < c.rows-guessRows {
		c.recent = c.recent[1:]
	}
	if c.rows > guessRows {
		c.guess = c.recent[0].time
		if !c.Schedule.Every.IsZero() {
			c.guess = c.Schedule.Every.Floor(c.guess)
		}
	}
	return c.guess, nil
}

// Know gives the clock the least time in each step of the file. It fails if the
// guess so far was wrong.
func (c *FileClock) Know(mins []int64) error {
	c.least = make([]int64, len(mins)+1)
	c.least[len(mins)] = Never
	for i := len(mins) - 1; i >= 0; i-- {
		c.least[i] = min(mins[i], c.least[i+1])
	}
	if c.steps > 0 && c.least[min(c.steps, len(mins))] < c.guess {
		return ErrDisorder
	}
	return nil
}

// Ahead is how far a live row may be ahead of the wall clock and still move the clock.
const Ahead = 5 * batch.Minute

// LiveClock tells how far the time of a live source has come. An instant has
// passed when event time is Lateness beyond it, and that long has gone by on the
// wall clock since event time reached it. Later rows may still be earlier: they
// are late. While no rows come, event time runs on with the wall clock.
type LiveClock struct {
	Lateness int64

	started bool
	newest  int64
	clock   int64
	called  int64    // the wall time of the last call
	unfed   int64    // how long calls have brought no rows
	reached []sample // of event time, over the last Lateness of wall time
}

type sample struct{ wall, event int64 }

// longestStep is the most of the time between two calls that counts as spent without
// rows. After a longer pause it is the query that was held up, and rows may be waiting.
const longestStep = batch.Second / 10

// Advance returns the clock at wall time now. newest is the greatest time among
// the rows since the last call that are not too far Ahead, or Dawn; quiet is how
// long the source has been waiting for more. With hurry, the wall clock is not waited for.
func (c *LiveClock) Advance(newest, now, quiet int64, hurry bool) int64 {
	if !c.started {
		if newest == Dawn {
			return Dawn
		}
		c.started, c.newest, c.clock = true, newest, Dawn
	}
	// A source whose rows are all filtered out before they get here is as good as quiet.
	if c.unfed += min(now-c.called, longestStep); newest != Dawn {
		c.unfed = 0
	}
	c.newest, c.called = max(c.newest, newest), now
	event := c.newest + max(quiet, c.unfed)
	c.reached = append(c.reached, sample{now, event})
	for len(c.reached) > 1 && c.reached[1].wall <= now-c.Lateness {
		c.reached = c.reached[1:]
	}
	clock := event - c.Lateness
	if c.Lateness < batch.Second && c.newest%batch.Second == 0 && clock > c.newest {
		clock -= (clock - c.newest) % batch.Second // a time in whole seconds stands still for that long, as more rows come
	}
	switch then := c.reached[0]; {
	case hurry:
		c.clock = max(c.clock, clock)
	case then.wall <= now-c.Lateness:
		c.clock = max(c.clock, min(clock, then.event))
	}
	return c.clock
}

// Persist implements batch.Persister.
func (c *LiveClock) Persist(codec *batch.Codec) {
	codec.Bool(&c.started)
	codec.Int64(&c.newest, &c.clock, &c.called, &c.unfed)
	batch.Flat(codec, &c.reached)
}
