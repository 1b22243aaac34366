package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/relay"
)

const (
	jsonType  = "application/json"
	linesType = "application/x-ndjson"
)

// exchange is a request and its answer.
type exchange struct {
	*http.Request
	w *response
	// failure is an error that the client was told of in an answer already begun.
	failure error
}

// response gives up on a client that stops reading, and remembers what was sent.
type response struct {
	http.ResponseWriter
	control  *http.ResponseController
	patience time.Duration
	status   int
	sent     int64
}

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (total int, err error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	for n := 0; len(p) > 0 && err == nil; p = p[n:] { // in pieces, so that a slow link is not taken for a dead one
		w.renew()
		n, err = w.ResponseWriter.Write(p[:min(len(p), 256<<10)])
		total += n
	}
	w.sent += int64(total)
	return total, err
}

func (w *response) Flush() error {
	w.status = cmp.Or(w.status, http.StatusOK)
	w.renew()
	return w.control.Flush()
}

// renew can fail only on a connection that is gone, as the write will then report.
func (w *response) renew() { _ = w.control.SetWriteDeadline(time.Now().Add(w.patience)) }

// refusal is an error with its HTTP status.
type refusal struct {
	status int
	*relay.Problem
}

func (r refusal) Unwrap() error { return r.Problem }

func refuse(status int, text string, args ...any) error {
	code := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	return refusal{status, &relay.Problem{Code: code, Message: fmt.Sprintf(text, args...)}}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	return http.StatusInternalServerError
}

// failure is the body of an answer that reports an error.
type failure struct {
	Error *relay.Problem `json:"error"`
}

func (x *exchange) answer(body any) error { return x.reply(http.StatusOK, body) }

func (x *exchange) reply(status int, body any) error {
	x.w.Header().Set("Content-Type", jsonType)
	x.w.WriteHeader(status)
	return writeJSON(x.w, body)
}

func writeJSON(w io.Writer, value any) error {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e.Encode(value)
}

// handler puts the checks, the errors, the log and the counters around a route. An
// error in an answer that has begun breaks the connection, so that the answer cannot
// pass for whole.
func (s *Server) handler(r route) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		start := time.Now()
		x := &exchange{Request: request, w: &response{ResponseWriter: w, control: http.NewResponseController(w), patience: s.Patience}}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if request.ContentLength != 0 { // net/http reads on in a body that is left unread
			_ = x.w.control.SetReadDeadline(start.Add(s.Patience))
		}
		s.counters.active.Add(1)
		defer s.counters.active.Add(-1)
		err := s.admit(x, r)
		if err == nil {
			err = r.handle(x)
		}
		broken := err != nil && x.w.status != 0
		if err != nil && !broken {
			w.Header().Del("Content-Disposition")
			_ = x.reply(statusOf(err), failure{relay.ProblemOf(err, "")}) // the client may be gone
		}
		x.w.renew()
		s.record(x, r.pattern, cmp.Or(err, x.failure), time.Since(start))
		if broken {
			_ = x.w.Flush()
			panic(http.ErrAbortHandler)
		}
	}
}

// record logs an exchange. It leaves out the query string, the headers and the
// messages of mistakes, any of which may quote a secret.
func (s *Server) record(x *exchange, pattern string, err error, took time.Duration) {
	status := cmp.Or(x.w.status, http.StatusOK)
	s.counters.count(pattern, status, took)
	level, attrs := slog.LevelDebug, []any{"route", pattern, "status", status, "bytes", x.w.sent, "took", took, "client", x.RemoteAddr}
	if name := x.PathValue("name"); name != "" {
		attrs = append(attrs, "name", name)
	}
	if err != nil && x.Context().Err() == nil {
		level, attrs = slog.LevelInfo, append(attrs, "code", relay.ProblemOf(err, "").Code)
	}
	if fault, ok := errors.AsType[*engine.Fault](err); ok {
		level, attrs = slog.LevelError, append(attrs, "error", fault.Error(), "stack", string(fault.Stack))
	} else if status >= http.StatusInternalServerError {
		level, attrs = slog.LevelError, append(attrs, "error", err)
	} else if status == http.StatusUnauthorized || status == http.StatusForbidden {
		level = slog.LevelWarn
	}
	s.Log.Log(x.Context(), level, "http request", attrs...)
}

// bounded reads at most so many bytes, and keeps the reason why it failed, which
// those who read it may reword.
type bounded struct {
	io.Reader
	left     int64
	tooLarge error
	err      error
}

func bound(r io.Reader, limit int64, what, advice string) *bounded {
	return &bounded{Reader: r, left: limit, tooLarge: refuse(http.StatusRequestEntityTooLarge, "%s is over the limit of %s; %s", what, op.Size(limit), advice)}
}

func (b *bounded) Read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.Reader.Read(p)
	if b.left -= int64(n); b.left < 0 {
		n, err = 0, b.tooLarge
	}
	if _, refused := errors.AsType[refusal](err); refused {
		b.err = err
	}
	return n, err
}

// patient reads the request's body, and gives up on a client that stops sending.
type patient struct{ *exchange }

func (x patient) Read(p []byte) (int, error) {
	_ = x.w.control.SetReadDeadline(time.Now().Add(x.w.patience))
	n, err := x.Body.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, refuse(http.StatusRequestTimeout, "no more of the request came for %v", x.w.patience)
	}
	_ = x.w.control.SetReadDeadline(time.Time{}) // or net/http would later take the client for gone
	return n, err
}
