package main

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/bench/peak"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/format"
)

// roadDriver feeds riffle one simulated second after another, and keeps the clock by which answers are timed.
//
// That clock runs with the wall clock. When a second can be fed before it is due, a replay moves the clock on to it, where a
// paced run sleeps. So a replay leaves out idle time only, and a second that takes too long delays those after it, as in real time.
type roadDriver struct {
	roadTrial
	roadRun
	start    time.Time
	began    time.Time // the second being fed
	skipped  atomic.Int64
	answered chan int // holds the latest of answers.Seconds()
	seen     int
}

// How long a replay waits for the first answer of a second, which may have none; and for that of
// second 0, which is also the time in which riffle starts and reads the history.
const (
	roadPatience = 200 * time.Millisecond
	roadStart    = 5 * time.Second
)

func (b *bench) driveRoad(trial roadTrial) (*roadRun, error) {
	history, err := b.generated(trial.String()+"/history.csv",
		fmt.Sprintf("SELECT * FROM read('gen://linear-road/history', expressways => %d, seconds => %d)", trial.expressways, trial.replayed+trial.paced))
	if err != nil {
		return nil, err
	}
	d := &roadDriver{roadTrial: trial, answered: make(chan int, 1), start: time.Now()}
	d.answers.Clock = d.clock
	c := b.riffle(query("road/answers")).in(filepath.Dir(history))
	cmd := exec.Command(c.args[0], c.args[1:]...)
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout = d
	fed := make(chan error)
	go func() {
		err := d.feed(input)
		_ = input.Close() // riffle's end may have closed it, and says more
		fed <- err
	}()
	if err := errors.Join(c.execute(cmd), <-fed); err != nil {
		return nil, err
	}
	d.peak = peak.Of(cmd.ProcessState)
	return &d.roadRun, nil
}

func (d *roadDriver) clock() time.Duration {
	return time.Since(d.start) + time.Duration(d.skipped.Load())
}

// Write takes riffle's output.
func (d *roadDriver) Write(text []byte) (int, error) {
	n, err := d.answers.Write(text)
	select {
	case <-d.answered:
	default:
	}
	d.answered <- d.answers.Seconds()
	return n, err
}

func (d *roadDriver) feed(w io.Writer) error {
	const writeSize = 256 << 10
	fields := d.stream("linear-road").Fields()
	encoder, err := format.NewEncoder("csv", fields, time.UTC)
	if err != nil {
		return err
	}
	text, part, second := encoder.Header(nil), (*batch.Batch)(nil), int64(0)
	d.began = time.Now()
	for rows := range d.rows("linear-road") {
		if part == nil {
			part = batch.New(rows.Types())
		}
		for from, times := 0, rows.Cols[1].Ints; from < rows.Len; {
			if times[from] > second || len(text) >= writeSize {
				if _, err := w.Write(text); err != nil {
					return err
				}
				text = text[:0]
			}
			if times[from] > second {
				second = times[from]
				d.await(int(second))
			}
			to, _ := slices.BinarySearch(times, second+1)
			part.Slice(rows, from, to)
			text, from = encoder.Append(text, part), to
		}
	}
	_, err = w.Write(text)
	return err
}

// await returns when a second may be fed. A replay waits until riffle has begun to answer the second before, as pipes
// could otherwise hold many seconds, and the clock would be moved on while their answers are still to come.
func (d *roadDriver) await(second int) {
	due := time.Duration(second) * time.Second
	if second > d.replayed {
		time.Sleep(due - d.clock())
		return
	}
	patience := time.After(roadPatience)
	if second == 1 {
		patience = time.After(roadStart)
	}
	for waiting := true; waiting && d.seen < second; {
		select {
		case d.seen = <-d.answered:
		case <-patience:
			waiting = false
		}
	}
	d.replay, d.slowest, d.began = time.Since(d.start), max(d.slowest, time.Since(d.began)), time.Now()
	d.skipped.Add(int64(max(due-d.clock(), 0)))
}
