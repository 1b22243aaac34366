package riffle_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/reference"
)

// transcript notes what a live query shows, and how many seconds after its start.
type transcript struct {
	start time.Time
	lines []string
}

func (tr *transcript) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		line = strings.NewReplacer("2000-01-01T00:", "", "Z", "").Replace(strings.TrimSpace(line))
		tr.lines = append(tr.lines, fmt.Sprintf("%ds %s", time.Since(tr.start)/time.Second, line))
	}
	return len(text), nil
}

// play writes the words of a script to a pipe, each as a line. A word such as +3s is
// a pause, and @ stands for the first hour of the year 2000, when the test's clock starts.
func play(script string, pipe io.WriteCloser) {
	var lines string
	for word := range strings.FieldsSeq(script + " +0s") {
		if pause, err := time.ParseDuration(word); err == nil && word[0] == '+' {
			_, _ = io.WriteString(pipe, lines) // the query may have had enough
			time.Sleep(pause)
			lines = ""
		} else {
			lines += strings.ReplaceAll(word, "@", "2000-01-01T00:") + "\n"
		}
	}
	_ = pipe.Close()
}

// watch runs a query on a pipe that plays a script, on a simulated clock.
func watch(t *testing.T, text, script string) (shown string) {
	synctest.Test(t, func(t *testing.T) {
		stdin, pipe := io.Pipe()
		defer stdin.Close() //nolint:errcheck // it cannot fail
		go play(script, pipe)
		tr := &transcript{start: time.Now()}
		config := engine.Config{Threads: 2, Stdin: stdin, Reject: func(r connect.Reject) {
			_, _ = fmt.Fprintf(tr, "set aside: %s", r.Record)
		}}
		if err := engine.NewSession(config).Run(t.Context(), text, engine.Encode(tr, "csv")); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
		shown = strings.Join(tr.lines[min(1, len(tr.lines)):], " | ")
	})
	return shown
}

func TestLiveTime(t *testing.T) {
	const tumbling = "SELECT window_end, count(*) FROM stdin [EVERY 10 SECONDS]"
	for _, c := range []struct{ name, query, script, want string }{
		{"a quiet stream's windows close lateness after their ends", tumbling,
			"t @00:00 +1s @00:01 +1s @00:02 +21s",
			"12s 00:10,3,0 | 22s 00:20,0,0"},
		{"a row within lateness is not late", tumbling,
			"t @00:00 +11s @00:11 +500ms @00:09 +100ms @00:11.6 +2s",
			"12s 00:10,2,0 | 13s 00:20,2,0"},
		{"lateness is an option", "SELECT window_end, count(*) FROM read(stdin, lateness => '5 seconds') [EVERY 10 SECONDS]",
			"t @00:00 +18s",
			"15s 00:10,1,0"},
		{"lateness is a setting", "SET lateness = 0; " + tumbling,
			"t @00:00 +18s",
			"10s 00:10,1,0"},
		{"a time in whole seconds does not pass while its rows still come", "SET lateness = 0; SELECT t, lag(x) OVER (ORDER BY t) FROM stdin",
			"t,x @00:00,1 +900ms @00:00,2 +900ms @00:01,3 +1s",
			"0s 00:00, | 0s 00:00,1 | 1s 00:01,2"},
		{"a burst waits for the wall clock too", tumbling,
			"t @00:00 @00:25 +1s @00:05 +2s",
			"2s 00:10,2,0 | 2s 00:20,0,0 | 3s 00:30,1,0"},
		{"old times follow the rows and not the wall clock", tumbling,
			"t 1995-06-01T10:00:05 +9s",
			"7s 1995-06-01T10:00:10,1,0"},
		{"a filter does not stop the clock", tumbling + " WHERE x > 0",
			"t,x @00:00,1 +1s @00:20,0 +1s @00:21,0 +1s @00:22,0 +1s @00:23,0 +1s",
			"3s 00:10,1,0 | 3s 00:20,0,0 | 5s 00:30,0,0"},
		{"a filter in a subquery does not stop the clock",
			"SELECT window_end, count(*) FROM (SELECT * FROM stdin WHERE x > 0) [EVERY 10 SECONDS]",
			"t,x @00:07,1 +1s @00:08,0 +1s @00:09,0 +1s @00:10,0 +1s @00:11,0 +1s @00:12,0 +1s @00:13,0 +1s @00:14,0 +1s",
			"5s 00:10,1,0"},
		{"a row from the future waits", tumbling + " HAVING count(*) > 0",
			"t @00:00 +1s 2099-01-01T00:00:00 +4s @00:05 +10s",
			"12s 00:10,2,0 | 15s 2099-01-01T00:00:10,1,0"},
		{"rows from the future do not stop the clock", tumbling + " HAVING count(*) > 0",
			"t @00:07 +2s 2099-01-01T00:00:00 +2s 2099-01-01T00:00:00 +2s 2099-01-01T00:00:00 +2s",
			"5s 00:10,1,0 | 8s 2099-01-01T00:00:10,3,0"},
		{"arrival is the time of a source with none", tumbling,
			"x 1 +4s 2 +7s 3 +10s",
			"10s 00:10,2,0 | 20s 00:20,1,0"},
		{"a late row revises its window", tumbling,
			"t @00:00 +13s @00:01 +1s @00:02 +1s",
			"12s 00:10,1,0 | 13s 00:10,2,1 | 14s 00:10,3,2"},
		{"a late row revises every sliding window that holds it",
			"SELECT revision, window_end, sum(x) FROM stdin [LAST 20 SECONDS EVERY 10 SECONDS]",
			"t,x @00:00,1 +33s @00:01,2 +1s",
			"12s 0,00:10,1 | 22s 0,00:20,1 | 32s 0,00:30, | 33s 1,00:10,3 | 33s 1,00:20,3"},
		{"a late row revises a landmark from then on", "SELECT window_end, sum(x) FROM stdin [SINCE START EVERY 10 SECONDS]",
			"t,x @00:00,1 +33s @00:11,2 +1s",
			"12s 00:10,1,0 | 22s 00:20,1,0 | 32s 00:30,1,0 | 33s 00:20,3,1 | 33s 00:30,3,1"},
		{"a late row joins two sessions", "SELECT window_start, window_end, count(*) FROM stdin [SESSION GAP 5 SECONDS]",
			"t @00:00 +8s @00:08 +10s @00:04 +1s",
			"7s 00:00,00:05,1,0 | 15s 00:08,00:13,1,0 | 18s 00:00,00:13,3,1"},
		{"a row older than revise_memory is set aside", "SET revise_memory = 0; " + tumbling,
			"t @00:00 +23s @00:01 @00:21 +1s",
			"12s 00:10,1,0 | 22s 00:20,0,0 | 23s set aside: 00:01 | 24s 00:30,1,0"},
		{"a row with no time is set aside", tumbling,
			"t,x @00:00,1 +1s ,2 +1s",
			"1s set aside: ,2 | 2s 00:10,1,0"},
		{"changes show a revised window and keep their sum", tumbling + " EMIT CHANGES",
			"t @00:00 +23s @00:01 +1s",
			"12s 1,00:10,1 | 22s -1,00:10,1 | 22s 1,00:20,0 | 23s 1,00:10,2 | 23s -1,00:10,2"},
		{"inserts hold a late row once", "SELECT x FROM stdin [LAST 20 SECONDS EVERY 10 SECONDS] EMIT INSERTS",
			"t,x @00:00,1 +25s @00:25,2 +10s @00:01,3 +1s",
			"12s 1 | 32s 2 | 35s 3"},
		{"changes show the revision of a short sliding window", "SELECT sum(x) FROM stdin [LAST 20 SECONDS EVERY 10 SECONDS] EMIT INSERTS",
			"t,x @00:00,1 +35s @00:01,2 +1s",
			"12s 1 | 32s  | 35s 3"},
		{"changes of a long window set aside what is older than it", "SELECT sum(x) FROM stdin [LAST 5 SECONDS EVERY 1 SECOND] EMIT DELETES",
			"t,x @00:00,1 +9500ms @00:01,2 +200ms",
			"8s 1 | 9s set aside: 00:01,2"},
		{"a revision reaches the window over a subquery",
			"SELECT window_end, max(n) FROM (SELECT count(*) AS n FROM stdin [EVERY 5 SECONDS]) [EVERY 20 SECONDS]",
			"t @00:00 @00:00 +23s @00:06 @00:06 @00:06 +1s",
			"22s 00:20,2,0 | 23s 00:20,3,1 | 24s 00:40,0,0"},
		{"rows expire from a window with no EVERY while all is quiet", "SELECT count(*) FROM stdin [LAST 5 SECONDS] EMIT CHANGES",
			"t @00:00 +1s @00:01 +9s",
			"2s 1,1 | 3s -1,1 | 3s 1,2 | 7s -1,2 | 7s 1,1 | 8s -1,1 | 8s 1,0"},
		{"a late row revises the latest refresh of a per-key window", "SELECT window_end, sum(x) FROM stdin [LAST 2 ROWS PER k EVERY 10 SECONDS]",
			"t,k,x @00:00,a,1 @00:02,a,2 +23s @00:01,a,4",
			"10s 00:10,3,0 | 20s 00:20,3,0 | 23s 00:20,6,1"},
		{"a window of rows does not wait", "SELECT window_end, sum(x) FROM stdin [EVERY 2 ROWS]",
			"x 1 +1s 2 +1s 3 +1s",
			"1s 2,3 | 3s 3,3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := watch(t, c.query, c.script); got != c.want {
				t.Errorf("%s\non   %s\ngot  %s\nwant %s", c.query, c.script, got, c.want)
			}
		})
	}
}

func TestRateReplaysAFileLive(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "x.csv", []byte("x\n1\n2\n3\n4\n5\n6\n"))
	got := watch(t, "SELECT window_end, sum(x) FROM read('x.csv', rate => 0.7) [EVERY 4 SECONDS]", "")
	if want := "4s 00:04,6,0 | 7s 00:08,15,0"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWhatALiveResultSendsWithoutEmit(t *testing.T) {
	rows := []reference.Row{{"id": int64(1)}, {"id": int64(2)}, {"id": int64(4)}}
	for _, c := range []struct {
		endless, watched bool
		window, want     string
	}{
		{false, false, "[LAST 2 ROWS]", "n 6"},
		{false, true, "[LAST 2 ROWS]", "n 1 3 6 6"},
		{true, false, "[LAST 2 ROWS]", "diff,n 1,1 -1,1 1,3 -1,3 1,6"},
		{true, false, "", "diff,n 1,1 -1,1 1,3 -1,3 1,7"},
		{true, true, "[EVERY 2 ROWS]", "n 3 4"},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := reading(&trickle{Stored: stored(eventFields, rows, 1), pause: time.Second, endless: c.endless})
			config.Watched = c.watched
			got := run(t, config, "SELECT sum(id) AS n FROM 'f' "+c.window)
			if shown := strings.Join(strings.Fields(got.csv+got.err), " "); shown != c.want {
				t.Errorf("%+v gives %s", c, shown)
			}
		})
	}
}
