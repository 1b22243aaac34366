package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// What the sweep takes to be out of line.
const (
	behindPeer      = 1.2 // times the peer's time
	abovePeer       = 1.5 // times the peer's memory
	aboveNeighbours = 5.0 // times the median of the family, where there is no peer
	steepGrowth     = 20  // times the time at a tenth of the rows

	// Differences below these are noise.
	timeSlack   = 10 * time.Millisecond
	memorySlack = 50 * megabyte

	tinyRows = 100
)

// A family is cases of one size that do alike work, and so are each other's neighbours.
type family struct {
	name   string
	rows   int
	probes []probe
}

// A probe is one case, at any number of rows.
type probe struct {
	name, sql    string               // sql is empty unless the case is one query of the tables
	check        func(rows int) error // nil if there is nothing to compare the answer with
	ours, theirs timer                // theirs is nil if there is no peer
}

// A timer runs a case once. The time that it gives leaves out the start of the program.
type timer func(rows int) (usage, error)

// A finding is the best that was measured of a probe.
type finding struct {
	probe
	tiny, tenth, whole, peer usage
	err                      error
}

// sweep times everything that a query can use, to find what is out of line.
type sweep struct {
	*bench
	ourStart, theirStart time.Duration
	cleanups             []func()
}

func (s *sweep) families() []family {
	return slices.Concat(s.scalars(), s.aggregates(), s.analytics(), s.operators(), s.formats(), s.connectors(), s.interfaces())
}

func sweepSuite(b *bench) error {
	version, err := duckdbVersion()
	if err != nil {
		return err
	}
	s := &sweep{bench: b}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	}()
	if err := s.timeStarts(); err != nil {
		return err
	}
	summary := b.table(fmt.Sprintf("Against %s. Times leave out the start of each program: %s ms for riffle and %s ms for DuckDB.", version, ms(s.ourStart), ms(s.theirStart)),
		"cases", "rows", "median, ns a row", "slowest, ns a row", "with a peer", "lead over it", "most growth", "outliers")
	var listed [][]string
	for _, f := range s.families() {
		f.rows = max(b.scaled(f.rows), 10*tinyRows)
		f.probes = slices.DeleteFunc(f.probes, func(p probe) bool { return !b.only.MatchString(f.name + ": " + p.name) })
		if len(f.probes) > 0 {
			cells, rows := s.report(f, s.survey(f))
			summary.row(f.name, cells...)
			listed = append(listed, rows...)
		}
	}
	details := b.table("The outliers, or with -only every case chosen.", "ns a row", "peer", "growth", "MB", "peer", "out of line", "why")
	for _, row := range listed {
		details.row(row[0], row[1:]...)
	}
	return nil
}

func (s *sweep) timeStarts() error {
	var ours, theirs []time.Duration
	for range 7 {
		us, err := s.timed(s.riffle("SELECT 1"), 0)
		them, failure := s.timed(s.duckdb("SELECT 1"), 0)
		if err = cmp.Or(err, failure); err != nil {
			return err
		}
		ours, theirs = append(ours, us.time), append(theirs, them.time)
	}
	s.ourStart, s.theirStart = slices.Min(ours), slices.Min(theirs)
	return nil
}

func (s *sweep) timed(c command, start time.Duration) (usage, error) {
	u, err := s.measure(c)
	if s.byCPU {
		u.time = u.cpu
	}
	u.time = max(u.time-start, 100*time.Microsecond)
	return u, err
}

// A recipe makes the inputs of a case, and returns the command that reads them.
type recipe func(rows int) (command, error)

// contest returns the probe of a run of riffle, and of DuckDB unless theirs is nil.
func (s *sweep) contest(name string, ours, theirs recipe) probe {
	timing := func(r recipe, start *time.Duration) timer {
		return func(rows int) (usage, error) {
			c, err := r(rows)
			if err != nil {
				return usage{}, err
			}
			return s.timed(c, *start)
		}
	}
	p := probe{name: name, ours: timing(ours, &s.ourStart)}
	if theirs != nil {
		p.theirs, p.check = timing(theirs, &s.theirStart), agreement(ours, theirs)
	}
	return p
}

func agreement(ours, theirs recipe) func(rows int) error {
	return func(rows int) error {
		us, err := ours(rows)
		them, failure := theirs(rows)
		if err = cmp.Or(err, failure); err == nil {
			_, err = spelling(appendRough).agree(us, them)
		}
		return err
	}
}

// survey measures each case once, and up to twice more while it looks out of line for no known reason.
func (s *sweep) survey(f family) []*finding {
	var found []*finding
	for _, p := range f.probes {
		x := &finding{probe: p}
		if found = append(found, x); p.check != nil {
			x.err = p.check(min(f.rows/10, 20_000))
		}
		x.measure(f.rows)
	}
	for range min(s.runs-1, 2) {
		usual := medians(found)
		for _, x := range found {
			if x.faults(usual) != "" && reasonFor(f.name+": "+x.name) == "" {
				x.measure(f.rows)
			}
		}
	}
	return found
}

func (x *finding) measure(rows int) {
	take := func(best *usage, t timer, rows int) {
		if t == nil || x.err != nil {
			return
		}
		var u usage
		if u, x.err = t(rows); best.time == 0 || u.time < best.time {
			*best = u
		}
	}
	take(&x.tiny, x.ours, tinyRows)
	take(&x.tenth, x.ours, rows/10)
	take(&x.whole, x.ours, rows)
	take(&x.peer, x.theirs, rows)
}

// medians returns a finding that is typical of a family.
func medians(found []*finding) (usual finding) {
	var tinies, wholes []time.Duration
	var peaks []int64
	for _, x := range found {
		if x.err == nil {
			tinies, wholes, peaks = append(tinies, x.tiny.time), append(wholes, x.whole.time), append(peaks, x.whole.peak)
		}
	}
	usual.tiny.time, usual.whole.time, usual.whole.peak = median(tinies), median(wholes), median(peaks)
	return usual
}

func median[T cmp.Ordered](values []T) (x T) {
	if slices.Sort(values); len(values) > 0 {
		x = values[len(values)/2]
	}
	return x
}

func exceeds[T ~int64](x T, factor float64, yardstick, slack T) bool {
	return float64(x) > factor*float64(yardstick)+float64(slack)
}

// faults says how a finding is out of line, if it is.
func (x *finding) faults(usual finding) string {
	var faults []string
	note := func(fault string, is bool) {
		if is && x.err == nil {
			faults = append(faults, fault)
		}
	}
	if grows := exceeds(x.whole.peak, 2, x.tenth.peak, 0); x.theirs != nil {
		note("slower than its peer", exceeds(x.whole.time, behindPeer, x.peer.time, timeSlack))
		note("more memory than its peer", grows && exceeds(x.whole.peak, abovePeer, x.peer.peak, memorySlack))
	} else {
		note("slower than its neighbours", exceeds(x.whole.time, aboveNeighbours, usual.whole.time, timeSlack))
		note("more memory than its neighbours", grows && exceeds(x.whole.peak, aboveNeighbours, usual.whole.peak, memorySlack))
	}
	note("steep growth", exceeds(x.whole.time, steepGrowth, x.tenth.time, steepGrowth*timeSlack/2))
	note("slow on a tiny input", exceeds(x.tiny.time, aboveNeighbours, usual.tiny.time, 2*timeSlack))
	return strings.Join(faults, "; ")
}

// growth returns the time at all the rows over that at a tenth, which is taken to be no less than the noise.
func (x *finding) growth() float64 { return ratio(x.whole.time, max(x.tenth.time, timeSlack/2)) }

// report returns a family's row of the summary, and the rows of those cases that are listed.
func (s *sweep) report(f family, found []*finding) (summary []string, listed [][]string) {
	perRow := func(u usage) string { return ms(u.time * time.Millisecond / time.Duration(f.rows)) }
	usual, slowest := medians(found), &finding{}
	var leads []float64
	var growth float64
	var outliers int
	for _, x := range found {
		name := f.name + ": " + x.name
		row := []string{strings.ReplaceAll(name, "|", `\|`), perRow(x.whole), "", fmt.Sprintf("%.0fx", x.growth()), mb(x.whole.peak), "", x.faults(usual), ""}
		if x.err != nil {
			listed = append(listed, []string{row[0], s.outcome(name, x.err)})
			continue
		}
		if growth = max(growth, x.growth()); x.whole.time > slowest.whole.time {
			slowest = x
		}
		if x.theirs != nil {
			leads, row[2], row[5] = append(leads, ratio(x.peer.time, x.whole.time)), perRow(x.peer), mb(x.peer.peak)
		}
		if row[6] != "" {
			outliers++
			row[7] = reasonFor(name)
		}
		if row[6] != "" && row[7] == "" {
			row[7] = s.verdict("explained", false)
		} else {
			s.met++
		}
		if row[6] != "" || s.only.String() != "" {
			listed = append(listed, row)
		}
	}
	lead := ""
	if len(leads) > 0 {
		lead = times(geometricMean(leads))
	}
	return []string{fmt.Sprint(len(found)), fmt.Sprint(f.rows), perRow(usual.whole), perRow(slowest.whole) + ", " + strings.ReplaceAll(slowest.name, "|", `\|`),
		fmt.Sprint(len(leads)), lead, fmt.Sprintf("%.0fx", growth), fmt.Sprint(outliers)}, listed
}
