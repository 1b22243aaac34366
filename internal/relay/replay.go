package relay

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// Listener takes what Replay reads. All its members must be set.
type Listener struct {
	Output   engine.Output
	Notice   func(string)
	Reject   func(connect.Reject)
	Progress func(engine.Stats)
}

// ErrCut says that the events ended before the script did.
var ErrCut = errors.New("the connection to the server was lost before the result was complete")

var errGarbled = errors.New("the server's answer is not in riffle's form")

// Replay reads the events that a Writer of batches wrote, and returns the script's outcome.
func Replay(r io.Reader, l Listener) error {
	p := &player{Listener: l, in: bufio.NewReaderSize(r, 64<<10)}
	for {
		var e event
		line, err := p.in.ReadBytes('\n')
		if err != nil {
			return cmp.Or(p.flush(), ErrCut)
		}
		if json.Unmarshal(line, &e) != nil {
			return errGarbled
		}
		if err := p.play(&e); err != nil || e.Event == "done" {
			return err
		}
	}
}

type player struct {
	Listener
	in   *bufio.Reader
	sink engine.Sink
	lane op.Lane
	rows *batch.Batch
	data bytes.Buffer
}

func (p *player) flush() error {
	if p.sink == nil {
		return nil
	}
	return p.sink.Flush()
}

func (p *player) play(e *event) error {
	if e.Stats != nil {
		p.Progress(e.Stats.engine())
	}
	switch {
	case e.Event == "notice":
		p.Notice(e.Text)
	case e.Event == "reject":
		p.Reject(connect.Reject{Reason: errors.New(e.Text), Record: []byte(e.Record)})
	case e.Event == "result" && e.Header != nil:
		return p.begin(e.Header)
	case e.Event == "flush":
		return p.flush()
	case e.Event == "done" && e.Error != nil:
		return e.Error.Local()
	case e.Event != "step" && e.Event != "batch":
	case p.sink == nil:
		return errGarbled
	case e.Event == "step":
		return p.sink.End(op.Step{Refresh: e.Refresh, Last: e.Last})
	default:
		return p.batch(e.Bytes)
	}
	return nil
}

func (p *player) begin(h *Header) error {
	if h.Version != Version {
		return errors.New("the server is another release of riffle, whose rows this one cannot read; use the same release at both ends")
	}
	if len(h.Types) != len(h.Columns) || slices.ContainsFunc(h.Types, malformed) {
		return errGarbled
	}
	zone, err := time.LoadLocation(h.Zone)
	if err != nil {
		return fmt.Errorf("reading the server's time zone: %w", err)
	}
	r := engine.Result{Zone: zone, Revision: h.Revision, Redraw: h.Redraw, Live: h.Live}
	for _, mode := range []plan.Mode{plan.Appends, plan.Changes, plan.Snapshots} {
		if mode.String() == h.Mode {
			r.Mode = mode
		}
	}
	for i, c := range h.Columns {
		r.Fields = append(r.Fields, batch.Field{Name: c.Name, Type: h.Types[i]})
	}
	if p.sink, err = p.Output(r); err == nil {
		p.lane, p.rows = p.sink.Lane(), batch.New(h.Types)
	}
	return err
}

func malformed(t batch.Type) bool {
	return t.Kind > batch.Interval || t.Scale > batch.MaxDigits || t.Kind == batch.Array && (t.Elem == nil || malformed(*t.Elem)) ||
		slices.ContainsFunc(batch.Types(t.Fields), malformed)
}

func (p *player) batch(size int) error {
	p.data.Reset()
	if _, err := io.CopyN(&p.data, p.in, int64(size)); err != nil {
		return cmp.Or(p.flush(), ErrCut)
	}
	d := batch.Decoder{Buf: p.data.Bytes()}
	if d.Batch(p.rows); d.Err != nil {
		return errGarbled
	}
	return op.Send(p.lane, p.rows)
}
