package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"time"

	"github.com/riffledb/riffle/bench/road"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/gen"
)

// roadTrial is one run of Linear Road. Traffic grows through the replayed seconds, and stays at its peak for the paced ones.
type roadTrial struct {
	expressways     int
	replayed, paced int
}

func (t roadTrial) String() string {
	return fmt.Sprintf("road-%d-for-%d-and-%d", t.expressways, t.replayed, t.paced)
}

// roadSuite runs Linear Road once, on 100 expressways at scale 1.
func roadSuite(b *bench) error {
	return b.road(roadTrial{expressways: b.scaled(100), replayed: 10800, paced: 300})
}

func (b *bench) road(trial roadTrial) error {
	expected, err := b.roadExpected(trial)
	if err != nil {
		return err
	}
	b.printf("\nL = %d: %d rows, of which %d are reports of %d trips, and at most %d in a second. "+
		"%d minutes of a segment have an accident; %d tolls and %d balances are above 0.\n",
		trial.expressways, expected.Rows, expected.Reports, expected.Trips, expected.Peak, expected.Crashes, expected.Tolled, expected.Owing)
	if !b.only.MatchString("answers") {
		return nil
	}
	run, err := b.driveRoad(trial)
	if err != nil {
		return err
	}
	b.printf("\n%d seconds were replayed in %.0f s, the slowest in %s ms, and %d more were fed in real time. Peak memory: %s MB.\n",
		trial.replayed, run.replay.Seconds(), ms(run.slowest), trial.paced, mb(run.peak))
	t := b.table("The validator's report. Wrong counts seconds, and the rest count answers.",
		"expected", "received", "wrong", "missing", "extra", "late", "worst delay, ms", "target")
	for _, part := range []struct {
		name     string
		from, to int
	}{{"replayed", 0, trial.replayed}, {"in real time", trial.replayed, math.MaxInt}} {
		for kind := range road.Kinds {
			name, v := fmt.Sprint(kind, ", ", part.name), run.answers.Judge(expected.Tally, kind, part.from, part.to)
			target := b.verdict(fmt.Sprint("within ", kind.Deadline()), v.Late == 0)
			if !v.Right() {
				target = b.outcome(name, fmt.Errorf("the answers differ from second %d on", v.FirstFault))
			}
			t.row(name, fmt.Sprint(v.Expected), fmt.Sprint(v.Received), fmt.Sprint(v.Wrong), fmt.Sprint(v.Missing), fmt.Sprint(v.Extra),
				fmt.Sprint(v.Late), ms(v.Worst), target)
		}
	}
	return nil
}

// roadExpected returns what the validator makes of the input. It is worked out before the timed run, and kept.
func (b *bench) roadExpected(trial roadTrial) (expected road.Expected, err error) {
	path, err := b.cached(trial.String()+"/expected.json", func(w io.Writer) error {
		model := road.NewModel(trial.expressways)
		for rows := range trial.rows("linear-road/history") {
			c := rows.Cols
			for i := range rows.Len {
				model.Remember(int32(c[0].Ints[i]), int32(c[1].Ints[i]), int32(c[2].Ints[i]), int32(c[3].Ints[i]))
			}
		}
		var input []road.Row
		for rows := range trial.rows("linear-road") {
			input = batch.Sized(input, rows.Len)
			for i := range input {
				r, at := &input[i], func(column int) int32 { return int32(rows.Cols[column].Ints[i]) }
				r.Type, r.Time, r.Vehicle, r.Speed, r.Expressway, r.Lane = at(0), at(1), at(2), at(3), at(4), at(5)
				r.Direction, r.Segment, r.Position, r.Query, r.Day = at(6), at(7), at(8), at(9), at(14)
			}
			if err := model.Add(input...); err != nil {
				return err
			}
		}
		return json.NewEncoder(w).Encode(model.Expected)
	})
	if err != nil {
		return expected, err
	}
	text, err := os.ReadFile(path)
	return expected, errors.Join(err, json.Unmarshal(text, &expected))
}

func (t roadTrial) stream(name string) *gen.Stream {
	kinds := gen.Kinds()
	kind := kinds[slices.IndexFunc(kinds, func(k gen.Kind) bool { return k.Name == name })]
	s := kind.Defaults()
	s.Values["expressways"], s.Values["seconds"], s.Values["ramp"] = float64(t.expressways), float64(t.replayed+t.paced), float64(t.replayed)
	stream, _ := kind.New(s) // these kinds refuse no settings
	return stream
}

// rows gives all that a generator makes.
func (t roadTrial) rows(name string) iter.Seq[*batch.Batch] {
	return func(yield func(*batch.Batch) bool) {
		stream := t.stream(name)
		columns := make([]int, len(stream.Fields()))
		for i := range columns {
			columns[i] = i
		}
		for r, pass := stream.Reader(columns), stream.Pass(); r.Claim(pass, batch.Size) > 0 && yield(r.Read()); {
		}
	}
}

// roadRun is the outcome of a trial.
type roadRun struct {
	answers         road.Receiver
	replay, slowest time.Duration // of all the replayed seconds, and of one
	peak            int64
}
