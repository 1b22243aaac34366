package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/engine"
)

const (
	progressDelay = 300 * time.Millisecond // a quicker run shows none
	progressEvery = 100 * time.Millisecond
	barCells      = 24
)

// Watch shows a session's progress on the status line, until that is muted.
func (s *Screen) Watch(stats func() engine.Stats) {
	if !s.err.Redraws {
		return
	}
	start := time.Now()
	go func() {
		time.Sleep(progressDelay)
		for s.setStatus(progressLine(stats(), time.Since(start))) {
			time.Sleep(progressEvery)
		}
	}()
}

// progressLine has a bar if the size of the input is known.
func progressLine(s engine.Stats, elapsed time.Duration) string {
	clock := fmt.Sprintf("%.1fs", elapsed.Seconds())
	if elapsed >= time.Minute {
		clock = elapsed.Truncate(time.Second).String()
	}
	if s.RowsIn == 0 && s.RowsOut > 0 { // a subscription
		return fmt.Sprintf("%s received in %s", Rows(s.RowsOut), clock)
	}
	line := fmt.Sprintf("%s in %s, %s a second", Rows(s.RowsIn), clock, Rate(s.RowsIn, elapsed))
	if s.Total <= 0 {
		return line
	}
	share := min(float64(s.Done)/float64(s.Total), 1)
	full := int(share * barCells)
	return fmt.Sprintf("%s%s %3d%%  %s", strings.Repeat("█", full), strings.Repeat("░", barCells-full), int(share*100), line)
}

// Rows returns a count of rows, as in "1 row" and "12,345 rows".
func Rows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return grouped(n) + " rows"
}

// Rate returns a count for each second, as in "12,345".
func Rate(n int64, elapsed time.Duration) string {
	return grouped(int64(float64(n) / max(elapsed, time.Microsecond).Seconds()))
}

func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
