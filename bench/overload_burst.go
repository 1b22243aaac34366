package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/servetest"
)

const (
	burstRefresh = time.Second
	burstLag     = 2 * time.Second
	burstPush    = 5000 // rows
)

// burstRun is what was seen of a server while it was offered more than it can process.
type burstRun struct {
	rows         int
	lag, waited  time.Duration // the greatest lag, and how late the pushes ended
	early, late  float64       // the greatest heap in each half of the burst
	ended        time.Time
	counted      float64
	inexact      int // the refreshes from a sample that ended after the burst
	leastSampled float64
}

func burstScript(options string) string {
	return "CREATE STREAM flows (" + flowColumns + ") WITH (time => arrival_time); CREATE MATERIALIZED VIEW v " + options +
		" AS SELECT window_end, count(*) AS n, sum(bytes + " + costly(96) + ") AS bytes, sample_rate() AS rate FROM flows [EVERY 1 SECOND];"
}

func (b *bench) burst() {
	t := b.table(fmt.Sprintf("A view that refreshes each second is offered five times what it can process, and then a third of that. max_lag is %v.", burstLag),
		"rows a second", "greatest lag s", "least rate", "heap MB, each half", "refreshes until exact", "writers held back s", "rows counted", "target")
	var piece []byte
	capacity := sync.OnceValues(func() (rate float64, err error) {
		text, err := b.riffle(fmt.Sprintf("FROM read('gen://flows', rows => %d)", burstPush)).text()
		_, piece, _ = bytes.Cut([]byte(text+"\n"), []byte("\n"))
		return rate, cmp.Or(err, b.withServer(burstScript(""), func(s *servetest.Server, _ string) error {
			const pieces = 20
			began := time.Now()
			err := s.Push("flows?format=csv&header=false", bytes.Repeat(piece, pieces), "")
			_, failure := s.Query("SELECT * FROM v")
			rate = pieces * burstPush / time.Since(began).Seconds()
			return cmp.Or(err, failure)
		}))
	})
	for _, sheds := range []bool{true, false} {
		name, options, length := "burst, no max_lag", "", 7*time.Second
		if sheds {
			name, options, length = "burst, max_lag", fmt.Sprintf("WITH (max_lag => '%g seconds')", burstLag.Seconds()), 10*time.Second
		}
		t.run(name, func() ([]string, error) {
			rate, err := capacity()
			var r burstRun
			if err = cmp.Or(err, b.withServer(burstScript(options), func(s *servetest.Server, _ string) error { return r.offer(s, piece, rate, length) })); err != nil {
				return nil, err
			}
			if r.counted != float64(r.rows) {
				return nil, fmt.Errorf("%d rows were pushed, and %.0f counted", r.rows, r.counted)
			}
			met := r.leastSampled == 1 && r.waited > burstRefresh
			if sheds {
				met = r.lag < burstLag && r.inexact <= 3 && r.late < 1.5*r.early
			}
			return []string{fmt.Sprintf("%.0f", 5*rate), fmt.Sprintf("%.2f", r.lag.Seconds()), fmt.Sprintf("%.3f", r.leastSampled),
				fmt.Sprintf("%.0f, %.0f", r.early/megabyte, r.late/megabyte), fmt.Sprint(r.inexact), fmt.Sprintf("%.1f", r.waited.Seconds()), "all",
				b.verdict(map[bool]string{true: "under the limit, flat, exact in 3", false: "pushes back, exact"}[sheds], met)}, nil
		})
	}
}

// pace pushes a piece at a rate of rows for a time, and returns how late it ended.
func (r *burstRun) pace(s *servetest.Server, piece []byte, rate float64, length time.Duration) (time.Duration, error) {
	began, each := time.Now(), time.Duration(burstPush/rate*float64(time.Second))
	for due := time.Duration(0); due < length; due += each {
		time.Sleep(due - time.Since(began))
		if err := s.Push("flows?format=csv&header=false", piece, ""); err != nil {
			return 0, err
		}
		r.rows += burstPush
	}
	return max(time.Since(began)-length, 0), nil
}

func (r *burstRun) offer(s *servetest.Server, piece []byte, capacity float64, length time.Duration) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	refreshes, err := s.Open(ctx, http.MethodPost, "/v1/sql", strings.NewReader("SUBSCRIBE v"))
	if err != nil {
		return err
	}
	defer refreshes.Close() //nolint:errcheck // only read
	pushed := make(chan error, 1)
	began := time.Now()
	go func() {
		var err, failure error
		r.waited, err = r.pace(s, piece, 5*capacity, length)
		r.ended = time.Now()
		_, failure = r.pace(s, piece, capacity/3, 4*burstRefresh)
		pushed <- cmp.Or(err, failure)
	}()
	for {
		select {
		case err := <-pushed:
			return cmp.Or(err, r.readRefreshes(s, refreshes, stop))
		case <-time.After(100 * time.Millisecond):
		}
		metrics, err := s.Metrics()
		if err != nil {
			return cmp.Or(<-pushed, err)
		}
		r.lag = max(r.lag, time.Duration(metrics[`riffle_view_lag_seconds{name="v"}`]*float64(time.Second)))
		if heap := metrics["go_gc_heap_live_bytes"]; time.Since(began) < length/2 {
			r.early = max(r.early, heap)
		} else {
			r.late = max(r.late, heap)
		}
	}
}

// readRefreshes reads those of the view until they have counted all the rows, or it has had time to.
func (r *burstRun) readRefreshes(s *servetest.Server, refreshes io.Reader, stop func()) error {
	if _, err := s.Query("SELECT * FROM v"); err != nil {
		return err
	}
	defer time.AfterFunc(5*burstRefresh, stop).Stop()
	r.leastSampled = 1
	for rows := json.NewDecoder(refreshes); r.counted < float64(r.rows); {
		var row struct {
			End     time.Time `json:"window_end"`
			N, Rate float64
		}
		if err := rows.Decode(&row); err != nil {
			return fmt.Errorf("after %.0f of %d rows: %w", r.counted, r.rows, err)
		}
		if r.counted, r.leastSampled = r.counted+row.N, min(r.leastSampled, row.Rate); row.Rate < 1 && row.End.After(r.ended) {
			r.inexact++
		}
	}
	return nil
}
