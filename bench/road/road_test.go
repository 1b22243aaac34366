package road

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// trip returns the reports of a car on expressway 0 from a time on, one for each position. The last is from the exit.
func trip(vehicle, start, speed, direction int32, positions ...int32) (rows []Row) {
	for i, position := range positions {
		rows = append(rows, Row{Time: start + 30*int32(i), Vehicle: vehicle, Speed: speed, Lane: min(int32(i), 1), Direction: direction,
			Segment: position / segmentFeet, Position: position})
	}
	rows[len(rows)-1].Lane = exitLane
	return rows
}

func miles(x float64) int32 { return int32(x * segmentFeet) }

// scene is a jam in segment 1 going east, and an accident in segment 20 going west, from second 125 to 180.
// The answers to the vehicles and queries from 100 on can be worked out on paper.
func scene(t *testing.T) (m *Model, answers []Answer) {
	var rows []Row
	for vehicle := range int32(52) {
		rows = append(rows, trip(vehicle, 0, 20, 0, miles(1), miles(1.2))...)
	}
	rows[0].Speed = 71 // 52 cars whose mean is 20.49
	crash := slices.Repeat([]int32{miles(20)}, 6)
	rows = slices.Concat(rows, trip(60, 0, 0, 1, append(crash, miles(19.9))...), trip(61, 5, 0, 1, append(crash, miles(19.9))...),
		trip(100, 60, 30, 0, miles(1.5), miles(2), miles(2.5)),
		trip(101, 60, 50, 0, miles(1.5), miles(1.9)),
		trip(102, 179, 60, 1, miles(22), miles(22)),
		trip(103, 180, 60, 1, miles(25), miles(24.5), miles(23.5), miles(23)),
		trip(104, 180, 60, 0, miles(19), miles(19)),
		[]Row{{Type: 2, Time: 90, Vehicle: 100, Query: 200}, {Type: 2, Time: 91, Vehicle: 100, Query: 201}, {Type: 2, Time: 91, Vehicle: 101, Query: 202},
			{Type: 3, Time: 92, Vehicle: 100, Query: 203, Day: 7}, {Type: 3, Time: 92, Vehicle: 100, Query: 204, Day: 8}, {Type: 4, Time: 93, Query: 205}})
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Time, b.Time) })
	m = NewModel(1)
	m.Each = func(a Answer) { answers = append(answers, a) }
	m.Remember(100, 7, 0, 42)
	if err := m.Add(rows...); err != nil {
		t.Fatal(err)
	}
	return m, answers
}

func TestModelFollowsTheRules(t *testing.T) {
	_, answers := scene(t)
	want := []Answer{
		{Toll, 60, 100, 20, 8, 0}, {Toll, 60, 101, 20, 8, 0}, {Toll, 90, 100, -1, 0, 0},
		{Balance, 90, 200, 89, 0, 0}, {Balance, 91, 201, 90, 8, 0},
		{Balance, 91, 202, 90, 0, 0}, // it left in the segment that it was quoted for
		{Expenditure, 92, 203, 42, 0, 0},
		{Toll, 179, 102, -1, 0, 0},                             // the accident counts from the next minute
		{Toll, 180, 103, -1, 0, 0}, {Toll, 180, 104, -1, 0, 0}, // too far, and on the other side
		{Toll, 210, 103, -1, 0, 0}, {Alert, 210, 103, 0, 20, 1},
		{Toll, 240, 103, -1, 0, 0}, // it was over as the minute before began
	}
	if got := slices.DeleteFunc(answers, func(a Answer) bool { return a.ID < 100 }); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestModelRefusesUnlawfulInput(t *testing.T) {
	for want, spoil := range map[string]func(*Row){
		"goes back":    func(r *Row) { r.Time = 5 },
		"30 seconds":   func(r *Row) { r.Time++ },
		"out of range": func(r *Row) { r.Segment++ },
		"entry lane":   func(r *Row) { r.Lane = entryLane },
		"must keep":    func(r *Row) { r.Direction = 1 },
		"go forward":   func(r *Row) { r.Position = 0 },
	} {
		m, rows := NewModel(1), trip(1, 10, 50, 0, 100, 200)
		spoil(&rows[1])
		if err := m.Add(rows...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestJudgeCatchesEachFault(t *testing.T) {
	m, answers := scene(t)
	at := slices.Index(answers, Answer{Toll, 60, 100, 20, 8, 0})
	for name, c := range map[string]struct {
		spoil func([]Answer) []Answer
		delay time.Duration // of the answer at
		want  Verdict
	}{
		"right":        {want: Verdict{FirstFault: -1}},
		"reordered":    {spoil: func(a []Answer) []Answer { slices.Reverse(a); return a }, want: Verdict{FirstFault: -1}},
		"wrong":        {spoil: func(a []Answer) []Answer { a[at].B++; return a }, want: Verdict{Wrong: 1, FirstFault: 60}},
		"cancelling":   {spoil: func(a []Answer) []Answer { a[at].B++; a[at+1].B--; return a }, want: Verdict{Wrong: 1, FirstFault: 60}},
		"misdirected":  {spoil: func(a []Answer) []Answer { a[at].ID = a[at+1].ID; return a }, want: Verdict{Wrong: 1, FirstFault: 60}},
		"missing":      {spoil: func(a []Answer) []Answer { return slices.Delete(a, at, at+1) }, want: Verdict{Missing: 1, FirstFault: 60}},
		"repeated":     {spoil: func(a []Answer) []Answer { return append(a, a[at]) }, want: Verdict{Extra: 1, FirstFault: 60}},
		"misdated":     {spoil: func(a []Answer) []Answer { a[at].Time = 999; return a }, want: Verdict{Missing: 1, Extra: 1, FirstFault: 60}},
		"just in time": {delay: 5 * time.Second, want: Verdict{FirstFault: -1, Worst: 5 * time.Second}},
		"late":         {delay: 5*time.Second + 1, want: Verdict{FirstFault: -1, Late: 1, Worst: 5*time.Second + 1}},
	} {
		given := slices.Clone(answers)
		if c.spoil != nil {
			given = c.spoil(given)
		}
		var now time.Duration
		r := Receiver{Clock: func() time.Duration { return now }}
		text := "type,time,id,a,b,c\n"
		for i, a := range given {
			if now = time.Duration(a.Time) * time.Second; i == at {
				now += c.delay
			}
			text += fmt.Sprintf("%d,%d,%d,%d,%d,%d\n", a.Kind, a.Time, a.ID, a.A, a.B, a.C)
			for piece := range slices.Chunk([]byte(text), 1+i%23) {
				if _, err := r.Write(piece); err != nil {
					t.Fatal(err)
				}
			}
			text = ""
		}
		got := r.Judge(m.Tally, Toll, 0, math.MaxInt)
		if c.want.Expected, c.want.Received = got.Expected, got.Expected+c.want.Extra-c.want.Missing; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzReceiver(f *testing.F) {
	for _, line := range []string{"0,1,2,-1,0,", "0,1,2", "4,1,2,3,4,5", "0,-1,2,3,4,5", "0,61,2,3,4,5", "0,1,4294967298,3,4,5", "0,1,2,3.5,4,5", ""} {
		f.Add(line)
		r := Receiver{Clock: func() time.Duration { return time.Minute }}
		if _, err := fmt.Fprintf(&r, "\n%s\n", line); (err == nil) != (line == "0,1,2,-1,0,") {
			f.Errorf("%q gives the error %v", line, err)
		}
	}
	f.Fuzz(func(t *testing.T, lines string) {
		r := Receiver{Clock: func() time.Duration { return time.Minute }}
		if _, err := fmt.Fprintf(&r, "\n%s\n", lines); err != nil {
			return
		}
		var received int64
		for kind := range Kinds {
			received += r.Judge(nil, kind, 0, math.MaxInt).Extra
		}
		if received != int64(strings.Count(lines, "\n")+1) {
			t.Errorf("%d answers in %q", received, lines)
		}
	})
}
