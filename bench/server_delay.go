package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/servetest"
)

// pushToSubscriber pushes on a fixed schedule. A push's delay runs from when it was due, so
// one that has to wait counts in full, to when a subscriber has been told of its rows.
func (b *bench) pushToSubscriber(d delivery) {
	t := b.table("From a push to a subscriber, at half the highest rate.", "rows a second", "pushes", "median ms", "p99 ms", "most ms", "target")
	t.run("subscriber", func() ([]string, error) {
		const laps = 5
		fastest := time.Hour
		for range b.runs {
			took, _, err := b.ingest(d.push, flowTotals)
			if fastest = min(fastest, took); err != nil {
				return nil, err
			}
		}
		gap, all := 2*fastest/time.Duration(len(d.pieces)), delivery{pieces: slices.Repeat(d.pieces[:d.rows/pushRows], laps)}
		var delays []time.Duration
		_ = exec.Command("sync").Run() // where there is one: the disk may still be busy with earlier cases
		err := b.withServer(viewsOnFlows(flowTotals), func(s *servetest.Server, _ string) error {
			events, err := s.Open(context.Background(), http.MethodGet, "/v1/views/v0/events", nil)
			if err != nil {
				return err
			}
			began, sent := time.Now(), make(chan error, 1)
			go func() {
				err := all.send(4*pushClients, func(_, i int) error {
					time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
					return s.Push("flows?format=csv&header=false", all.pieces[i], "")
				})
				if sent <- err; err != nil {
					_ = events.Close()
				}
			}()
			err = countRows(events, func(rows int) bool {
				for len(delays) < rows/pushRows {
					delays = append(delays, time.Since(began)-time.Duration(len(delays))*gap)
				}
				return len(delays) < len(all.pieces)
			})
			return cmp.Or(<-sent, err, events.Close())
		})
		if err != nil {
			return nil, err
		}
		slices.Sort(delays)
		p99 := delays[len(delays)*99/100]
		return []string{fmt.Sprintf("%.0f", pushRows/gap.Seconds()), fmt.Sprint(len(delays)), ms(delays[len(delays)/2]), ms(p99),
			ms(slices.Max(delays)), b.verdict("p99 under 50", p99 < 50*time.Millisecond)}, nil
	})
}

// countRows follows the changes of flowTotals, and tells more how many rows they add up to, until it returns false.
func countRows(events io.Reader, more func(rows int) bool) error {
	counts, rows := map[[2]any]int{}, 0
	for lines := bufio.NewScanner(events); lines.Scan(); {
		var change struct {
			Diff, N int
			Router  string
			Port    int `json:"dst_port"`
		}
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte(`data: {"diff":1,`)); ok {
			if err := json.Unmarshal(append([]byte("{"), data...), &change); err != nil {
				return err
			}
			group := [2]any{change.Router, change.Port}
			if rows, counts[group] = rows+change.N-counts[group], change.N; !more(rows) {
				return nil
			}
		}
	}
	return errors.New("the subscription ended early")
}

// restart times a start until the view has answered for a new row, against reading the folder's files.
func (b *bench) restart() {
	t := b.table("A restart after a clean stop, against cat of the data folder.", "state MB", "folder MB", "restart ms", "cat ms", "ratio", "target")
	groups := b.scaled(5_000_000)
	script := fmt.Sprintf(`CREATE STREAM s (k BIGINT, x DOUBLE) WITH (retain => 0);
		CREATE MATERIALIZED VIEW v AS SELECT count(*) AS groups, sum(n) AS n, max(total + most + least) AS x
		FROM (SELECT k, count(*) AS n, sum(x) AS total, max(x) AS most, min(x) AS least FROM s [SINCE START EVERY %d ROWS] GROUP BY k)`, groups)
	for _, cold := range []bool{true, false} {
		t.run(map[bool]string{true: "restart from the disk", false: "restart from the page cache"}[cold], func() (cells []string, _ error) {
			err := b.withServer(script, func(s *servetest.Server, dir string) error {
				const probe = `INSERT INTO s VALUES (0, 0); SELECT * FROM v`
				want, err := s.Query(fmt.Sprintf(`INSERT INTO s SELECT k * 7919, sqrt(k) FROM range(%d) r(k); SELECT * FROM v`, groups))
				metrics, failure := s.Metrics()
				if err = cmp.Or(err, failure, s.Stop()); err != nil {
					return err
				}
				var starts, reads []time.Duration
				var size int64
				for range b.runs {
					files, _ := filepath.Glob(filepath.Join(dir, "*"))
					read, err := timeFrom(files, cold, func() error { return exec.Command("cat", files...).Run() })
					var got string
					start, failure := timeFrom(files, cold, func() (err error) {
						if s, err = b.serve(dir); err == nil {
							got, err = s.Query(probe)
						}
						return err
					})
					if size = sizeOf(files); s != nil {
						s.Kill() // so that the folder stays as it was, but for the row
					}
					if err = cmp.Or(err, failure); err != nil || got != want || !strings.Contains(got, fmt.Sprint(groups)) {
						return cmp.Or(err, fmt.Errorf("the view has %q after the restart, and had %q", got, want))
					}
					starts, reads = append(starts, start), append(reads, read)
				}
				r := ratio(slices.Min(starts), slices.Min(reads))
				cells = []string{mb(int64(metrics[`riffle_view_state_bytes{name="v"}`])), mb(size), ms(slices.Min(starts)), ms(slices.Min(reads)), times(r), b.verdict("at most 3x", r <= 3)}
				return nil
			})
			return cells, err
		})
	}
}

func sizeOf(files []string) (size int64) {
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			size += info.Size()
		}
	}
	return size
}

// timeFrom times some work that reads files, which are first put out of the page cache or else into it.
func timeFrom(files []string, cold bool, work func() error) (time.Duration, error) {
	for _, file := range files {
		prepare := program("dd", "if="+file, "of="+os.DevNull, "bs=1M")
		if cold {
			prepare = program("dd", "if="+file, "iflag=nocache", "count=0")
		}
		if _, err := prepare.text(); err != nil {
			return 0, skip("this needs GNU dd: " + err.Error())
		}
	}
	began := time.Now()
	err := work()
	return time.Since(began), err
}
