// Package relay carries the results of a script to another process, as a stream of
// events: one JSON object a line. Rows travel as JSON arrays, or as the bytes of
// their batches, from which Replay gives exactly what a local run would.
package relay

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/chart"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// Version numbers the form of batches. Both ends must have the same.
const Version = 1

type event struct {
	Event string `json:"event"`
	*Header
	Bytes   int      `json:"bytes,omitempty"` // that follow the line of a batch
	Refresh bool     `json:"refresh,omitempty"`
	Last    bool     `json:"last,omitempty"`
	Text    string   `json:"text,omitempty"`
	Record  string   `json:"record,omitempty"`
	Stats   *stats   `json:"stats,omitempty"`
	Error   *Problem `json:"error,omitempty"`
}

// Header describes a result.
type Header struct {
	Columns  []Column    `json:"columns"`
	Mode     string      `json:"mode"`
	Zone     string      `json:"time_zone"`
	Live     bool        `json:"live"`
	Redraw   bool        `json:"redraw"`
	Revision bool        `json:"revision"`
	Chart    *chart.Spec `json:"chart,omitempty"`

	// These go only with batches.
	Version int          `json:"version,omitempty"`
	Types   []batch.Type `json:"types,omitempty"`
}

// Column is a column's name, and its type as SQL spells it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Describe returns the header of a result.
func Describe(r engine.Result) *Header {
	return &Header{
		Columns: Columns(r.Fields), Mode: r.Mode.String(), Zone: r.Zone.String(),
		Live: r.Live, Redraw: r.Redraw, Revision: r.Revision, Chart: chart.Choose(r.Fields),
	}
}

// Columns describes fields. It never returns nil.
func Columns(fields []batch.Field) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = Column{f.Name, f.Type.String()}
	}
	return columns
}

type stats struct {
	RowsIn    int64 `json:"rows_in"`
	RowsOut   int64 `json:"rows_out"`
	Rejected  int64 `json:"rejected"`
	Bytes     int64 `json:"bytes"`
	PeakState int64 `json:"peak_state"`
	Done      int64 `json:"done"`
	Total     int64 `json:"total"`
}

func statsOf(s engine.Stats) *stats {
	return &stats{s.RowsIn, s.RowsOut, s.Rejected, s.Bytes, s.PeakState, s.Done, s.Total}
}

func (s *stats) engine() engine.Stats {
	return engine.Stats{RowsIn: s.RowsIn, RowsOut: s.RowsOut, Rejected: s.Rejected, Bytes: s.Bytes, PeakState: s.PeakState, Done: s.Done, Total: s.Total}
}

// The codes of problems that running a script may have.
const (
	Mistake     = "sql"
	Interrupted = "interrupted"
	Internal    = "internal"
	Failure     = "failed"
)

// Problem is an error in the form that clients get.
type Problem struct {
	Code     string    `json:"code"`
	Message  string    `json:"message"`
	Hint     string    `json:"hint,omitempty"`
	Position *Position `json:"position,omitempty"`
}

// Position is a place in a script: bytes from 0, and a line and characters from 1.
type Position struct {
	Start  int `json:"start"`
	End    int `json:"end"`
	Line   int `json:"line"`
	Column int `json:"column"`
}

// Error implements error.
func (p *Problem) Error() string {
	return strings.TrimSuffix(p.Message+"; "+p.Hint, "; ")
}

// ProblemOf describes an error that came of running script.
func ProblemOf(err error, script string) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*sql.Error](err); ok {
		before := script[:min(max(e.Pos, 0), len(script))]
		column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
		return &Problem{Mistake, e.Msg, e.Hint, &Position{e.Pos, e.End, strings.Count(before, "\n") + 1, column}}
	}
	p := &Problem{Code: Failure, Message: err.Error()}
	if _, ok := errors.AsType[*engine.Fault](err); ok {
		p.Code = Internal
	} else if errors.Is(err, engine.ErrInterrupted) {
		p.Code = Interrupted
	}
	return p
}

// Local returns the error that a local run would have given.
func (p *Problem) Local() error {
	switch {
	case p.Position != nil:
		return &sql.Error{Pos: p.Position.Start, End: p.Position.End, Msg: p.Message, Hint: p.Hint}
	case p.Code == Interrupted:
		return engine.ErrInterrupted
	}
	return p
}
