package relay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/format"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// Stream is where events go.
type Stream interface {
	io.Writer
	Flush() error
}

// Writer writes the events of one script. Any goroutine may call its methods. Those
// that return no error leave it to the next that does.
type Writer struct {
	batches bool

	mu  sync.Mutex
	out Stream
	err error
}

// NewWriter returns a writer that sends rows as batches, or else as JSON.
func NewWriter(out Stream, batches bool) *Writer { return &Writer{out: out, batches: batches} }

func (w *Writer) write(flush bool, parts ...[]byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, part := range parts {
		if w.err == nil {
			_, w.err = w.out.Write(part)
		}
	}
	if flush && w.err == nil {
		w.err = w.out.Flush()
	}
	return w.err
}

func (w *Writer) send(flush bool, e event) error {
	line, err := json.Marshal(e)
	return cmp.Or(err, w.write(flush, append(line, '\n')))
}

// Notice sends a remark for the user.
func (w *Writer) Notice(text string) { _ = w.send(true, event{Event: "notice", Text: text}) }

// Reject sends a row that was set aside.
func (w *Writer) Reject(r connect.Reject) {
	_ = w.send(false, event{Event: "reject", Text: r.Reason.Error(), Record: string(r.Record)})
}

// Progress sends the figures so far, and all that came before them.
func (w *Writer) Progress(s engine.Stats) error {
	return w.send(true, event{Event: "progress", Stats: statsOf(s)})
}

// Done sends the last event. The problem is nil if the script succeeded.
func (w *Writer) Done(s engine.Stats, problem *Problem) error {
	return w.send(true, event{Event: "done", Stats: statsOf(s), Error: problem})
}

// Output is an engine.Output.
func (w *Writer) Output(r engine.Result) (engine.Sink, error) {
	h := Describe(r)
	if w.batches {
		h.Version, h.Types = Version, batch.Types(r.Fields)
	}
	return &sink{Writer: w, result: r, unflushed: true}, w.send(false, event{Event: "result", Header: h})
}

// sink leaves out the steps and flushes that would change nothing for the reader.
type sink struct {
	*Writer
	result               engine.Result
	unstepped, unflushed bool
}

func (s *sink) Lane() op.Lane { return &lane{sink: s} }

func (s *sink) End(step op.Step) error {
	if !s.unstepped && !step.Last && (!step.Refresh || s.result.Mode != plan.Snapshots && !s.result.Redraw) {
		return nil
	}
	s.unstepped, s.unflushed = false, true
	return s.send(false, event{Event: "step", Refresh: step.Refresh, Last: step.Last})
}

func (s *sink) Flush() error {
	if !s.unflushed {
		return nil
	}
	if s.unflushed = false; s.batches {
		return s.send(true, event{Event: "flush"})
	}
	return s.write(true)
}

type lane struct {
	*sink
	head, body []byte // no head if there are no rows
}

func (l *lane) Prepare(b *batch.Batch) error {
	switch l.head = l.head[:0]; {
	case b.Len == 0:
	case l.batches:
		e := batch.Encoder{Buf: l.body[:0]}
		e.Batch(b)
		l.head, l.body = fmt.Appendf(l.head, `{"event":"batch","bytes":%d}`+"\n", len(e.Buf)), e.Buf
	default:
		l.head, l.body = append(l.head, `{"event":"rows","rows":`...), l.body[:0]
		for i := range b.Len {
			l.body = append(l.body, ",["...)
			for c, v := range b.Cols {
				if c > 0 {
					l.body = append(l.body, ',')
				}
				l.body = format.AppendJSON(l.body, v, i, l.result.Zone)
			}
			l.body = append(l.body, ']')
		}
		l.body[0] = '['
		l.body = append(l.body, "]}\n"...)
	}
	return nil
}

func (l *lane) Commit() error {
	if len(l.head) == 0 {
		return nil
	}
	l.unstepped, l.unflushed = true, true
	return l.write(false, l.head, l.body)
}
