package terminal

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
)

// emulator is a terminal of endless width that knows the commands a Screen uses.
type emulator struct {
	t           *testing.T
	height      int
	lines       [][]rune // those that have scrolled away too
	row, column int
}

var token = regexp.MustCompile(`(?s)\x1b\[(\??\d*)([A-Za-z])|.`)

func (e *emulator) Write(p []byte) (int, error) {
	for _, m := range token.FindAllStringSubmatch(string(p), -1) {
		line := e.lines[e.row]
		switch {
		case m[2] == "A":
			up, _ := strconv.Atoi(m[1])
			if e.row -= up; e.row < max(len(e.lines)-e.height, 0) {
				e.t.Fatalf("the cursor left the screen in %q", p)
			}
		case m[2] == "J":
			e.lines = e.lines[:e.row+1]
			fallthrough
		case m[2] == "K":
			e.lines[e.row] = line[:e.column]
		case m[2] != "":
		case m[0] == "\r":
			e.column = 0
		case m[0] == "\n":
			if e.row, e.column = e.row+1, 0; e.row == len(e.lines) {
				e.lines = append(e.lines, nil)
			}
		default:
			if e.column == len(line) {
				e.lines[e.row] = append(line, 0)
			}
			e.lines[e.row][e.column] = []rune(m[0])[0]
			e.column++
		}
	}
	return len(p), nil
}

func (e *emulator) shows(want ...string) {
	e.t.Helper()
	var got []string
	for _, line := range e.lines {
		got = append(got, strings.TrimRight(string(line), " "))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		e.t.Fatalf("the screen shows:\n%s\nwant:\n%s", got, want)
	}
}

func newEmulator(t *testing.T, height int) (*emulator, Stream) {
	e := &emulator{t: t, height: height, lines: [][]rune{nil}}
	return e, Stream{Writer: e, Redraws: true, Size: func() (int, int) { return 80, height }}
}

// newResult returns a function that sends one step of BIGINT rows to a table on s.
func newResult(t *testing.T, s *Screen, r engine.Result, names ...string) func(op.Step, ...[]any) {
	for _, name := range names {
		r.Fields = append(r.Fields, batch.Field{Name: name, Type: batch.Int.Type()})
	}
	sink, err := Tables(s)(r)
	if err != nil {
		t.Fatal(err)
	}
	return func(step op.Step, rows ...[]any) {
		lane := sink.Lane()
		for _, err := range []error{lane.Prepare(batch.Of(batch.Types(r.Fields), rows)), lane.Commit(), sink.End(step), sink.Flush()} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func row(values ...int64) (cells []any) {
	for _, v := range values {
		cells = append(cells, v)
	}
	return cells
}

func TestLiveTable(t *testing.T) {
	e, stream := newEmulator(t, 6)
	s, refresh := NewScreen(stream, stream), op.Step{Refresh: true}
	send := newResult(t, s, engine.Result{Redraw: true}, "n")

	s.setStatus("working hard")
	send(refresh, row(100))
	e.shows("  n", "───", "100", "working hard")
	send(refresh, row(1), row(2), row(3), row(4))
	e.shows("n", "─", "1", "2", "… 2 rows hidden", "working hard")
	s.Say("a notice")
	s.setStatus("working")
	e.shows("a notice", "n", "─", "1", "2", "… 2 rows hidden", "working")
	send(op.Step{}, row(5))
	send(refresh)
	e.shows("a notice", "n", "─", "5", "working")

	send(refresh, row(1), row(2), row(3), row(4), row(5))
	send(op.Step{Last: true})
	s.Close()
	e.shows("a notice", "n", "─", "1", "2", "3", "4", "5", "")
}

func TestFailureLeavesTheLastFrame(t *testing.T) {
	e, stream := newEmulator(t, 6)
	s := NewScreen(stream, stream)
	newResult(t, s, engine.Result{Redraw: true}, "n")(op.Step{Refresh: true}, row(1))
	s.setStatus("working")
	s.Close()
	s.Say("failed")
	e.shows("n", "─", "1", "failed", "")
}

func TestRevisionAppearsWhenAboveZero(t *testing.T) {
	e, stream := newEmulator(t, 24)
	send := newResult(t, NewScreen(stream, stream), engine.Result{Revision: true}, "n", "revision")
	send(op.Step{})
	e.shows("")
	send(op.Step{Refresh: true}, row(1, 0))
	send(op.Step{Refresh: true}, row(2, 1))
	send(op.Step{Refresh: true, Last: true}, row(3, 0))
	e.shows("n", "─", "1", "", "n │ revision", "──┼─────────", "2 │        1", "3 │        0", "")
}

func TestStatusEndsWhenAPipeIsWrittenTo(t *testing.T) {
	e, stream := newEmulator(t, 24)
	var pipe strings.Builder
	s := NewScreen(Stream{Writer: &pipe, Piped: true}, stream)
	s.setStatus("working")
	e.shows("working")
	if _, err := s.Write([]byte("1\n")); err != nil || pipe.String() != "1\n" || s.setStatus("more") {
		t.Fatalf("the pipe has %q (%v), or the status goes on", pipe.String(), err)
	}
	e.shows("")
}

func TestProgressLine(t *testing.T) {
	for want, got := range map[string]string{
		"██████░░░░░░░░░░░░░░░░░░  25%  1,002,000 rows in 2.0s, 501,000 a second": progressLine(engine.Stats{RowsIn: 1002000, Done: 1, Total: 4}, 2*time.Second),
		"1 row in 1m30s, 0 a second": progressLine(engine.Stats{RowsIn: 1, Done: 9}, 90500*time.Millisecond),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
