package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/relay"
	"github.com/riffledb/riffle/internal/sql"
)

// viewEvents answers with the rows of SUBSCRIBE, as server-sent events.
func (s *Server) viewEvents(x *exchange) error {
	q, err := s.begin(x, engine.Config{})
	if err != nil {
		return err
	}
	defer q.end()
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	w := &eventWriter{w: x.w}
	stop := every(heartbeat, w.beat)
	err = q.run(&script{SQL: "SUBSCRIBE " + sql.QuoteName(x.PathValue("name"))}, w.begin)
	if stop(); err == nil {
		return w.event("end", struct{}{})
	}
	problem := *relay.ProblemOf(err, "")
	problem.Position = nil // the client has not seen the statement
	switch {
	case x.w.status != 0:
		x.failure = err
		return w.event("error", problem)
	case problem.Code == relay.Mistake:
		return refuse(http.StatusNotFound, "%v", &problem)
	}
	return err
}

// eventWriter writes server-sent events. Any goroutine may call its methods.
type eventWriter struct {
	mu   sync.Mutex
	w    *response
	text []byte
}

// Write makes an event of each whole line.
func (e *eventWriter) Write(lines []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.text = e.text[:0]
	for line := range bytes.Lines(lines) {
		e.text = append(append(append(e.text, "data: "...), line...), '\n')
	}
	_, err := e.w.Write(e.text)
	return len(lines), err
}

func (e *eventWriter) event(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	_, err = fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", name, data)
	return err
}

func (e *eventWriter) flush() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.w.Flush()
}

// beat keeps proxies from closing a quiet stream.
func (e *eventWriter) beat() {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, _ = e.w.Write([]byte(":\n\n")) // the next rows fail too
	_ = e.w.Flush()
}

func (e *eventWriter) begin(r engine.Result) (engine.Sink, error) {
	rows, err := engine.Encode(e, "jsonl")(r)
	if err != nil {
		return nil, err
	}
	var sink engine.Sink = flushing{rows, e.flush}
	if r.Mode == plan.Snapshots {
		sink = refreshes{sink, rows, e}
	}
	return sink, cmp.Or(e.event("result", relay.Describe(r)), e.flush())
}

// refreshes marks the end of each snapshot.
type refreshes struct {
	engine.Sink
	rows   engine.Sink
	events *eventWriter
}

func (r refreshes) End(step op.Step) error {
	if err := r.Sink.End(step); err != nil || !step.Refresh {
		return err
	}
	return cmp.Or(r.rows.Flush(), r.events.event("refresh", struct{}{}))
}
