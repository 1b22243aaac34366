package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/connect"
)

// Stats is what a session has done so far.
type Stats struct {
	RowsIn, RowsOut, Rejected int64
	Bytes                     int64 // of input read, as it is stored
	PeakState                 int64 // the most bytes that one query's operators held
	// Done and Total are the bytes of the inputs being read now; Total is 0 if it is not known.
	Done, Total int64
}

type progress struct {
	rowsIn, rowsOut, rejected, peakState atomic.Int64

	mu    sync.Mutex
	scans []connect.Scan
	bytes int64 // of the scans that have ended
}

// Stats returns the figures so far. Any goroutine may call it.
func (s *Session) Stats() Stats {
	p := &s.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := Stats{RowsIn: p.rowsIn.Load(), RowsOut: p.rowsOut.Load(), Rejected: p.rejected.Load(), PeakState: p.peakState.Load()}
	for _, scan := range p.scans {
		done, total := scan.Progress()
		stats.Done, stats.Total = stats.Done+done, stats.Total+total
	}
	stats.Bytes = p.bytes + stats.Done
	return stats
}

// watch counts a scan's bytes, until the function that it returns is called.
func (p *progress) watch(scan connect.Scan) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scans = append(p.scans, scan)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		done, _ := scan.Progress()
		p.bytes, p.scans = p.bytes+done, slices.DeleteFunc(p.scans, func(s connect.Scan) bool { return s == scan })
	}
}
