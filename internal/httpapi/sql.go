package httpapi

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/relay"
)

const (
	queryHeader  = "Riffle-Query"
	errorTrailer = "Riffle-Error"
	// progressEvery is the time between progress events; when the figures stand
	// still, as for server-sent events, it is heartbeat.
	progressEvery = 200 * time.Millisecond
	heartbeat     = 15 * time.Second
)

// script is what POST /v1/sql is asked to run.
type script struct {
	SQL    string `json:"sql"`
	Params []any  `json:"params"`
	stdin  io.Reader
}

// readScript takes plain text, JSON, or a form whose last part may hold rows.
func (s *Server) readScript(x *exchange) (*script, error) {
	const advice = "send rows to /v1/streams/NAME, or raise --max-statement"
	kind, details, _ := mime.ParseMediaType(x.Header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		text, err := io.ReadAll(bound(patient{x}, s.MaxStatement, "the script", advice))
		if err != nil || kind != jsonType {
			return &script{SQL: strings.TrimPrefix(string(text), "\ufeff")}, err
		}
		var sc script
		d := json.NewDecoder(bytes.NewReader(text))
		d.UseNumber()
		d.DisallowUnknownFields()
		if err := d.Decode(&sc); err != nil {
			return nil, fmt.Errorf(`the body is not of the form {"sql": "...", "params": [...]}: %w`, err)
		}
		return &sc, nil
	}
	form := multipart.NewReader(x.Body, details["boundary"])
	part, err := form.NextPart()
	if err != nil || part.FormName() != "sql" {
		return nil, errors.New("the first part of the form must be sql")
	}
	text, err := io.ReadAll(bound(part, s.MaxStatement, "the script", advice))
	if err != nil {
		return nil, err
	}
	sc := &script{SQL: string(text)}
	if part, err = form.NextPart(); err == nil && part.FormName() == "stdin" {
		sc.stdin = part
		// Rows may come at any pace, while results go out.
		_, _ = x.w.control.EnableFullDuplex(), x.w.control.SetReadDeadline(time.Time{})
		x.w.Header().Set("Connection", "close")
	} else if !errors.Is(err, io.EOF) {
		return nil, errors.New("the only part of the form that may follow sql is stdin")
	}
	return sc, nil
}

func (s *Server) sql(x *exchange) error {
	name, err := chooseFormat(x.Request)
	if err != nil {
		return err
	}
	sc, err := s.readScript(x)
	if _, refused := errors.AsType[refusal](err); refused {
		return err
	} else if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if sc.stdin != nil { // a read that waits would keep the handler from ending
		defer func() { _ = x.w.control.SetReadDeadline(time.Now()) }()
	}
	x.w.Header().Set("Content-Type", contentTypes()[name])
	watched, _ := strconv.ParseBool(x.URL.Query().Get("watch"))
	config := engine.Config{Stdin: sc.stdin, Watched: watched}
	if name == "events" || name == "batches" {
		return s.relay(x, sc, config, name == "batches")
	}
	return s.encode(x, sc, config, name)
}

// query is a session that serves one request.
type query struct {
	*engine.Session
	server *Server
	id     string
	ctx    context.Context
	end    func()
}

var errStopping = refusal{http.StatusServiceUnavailable, &relay.Problem{Code: "service_unavailable", Message: "the server is shutting down"}}

// begin starts a session with the settings of the query string. The caller must end it.
func (s *Server) begin(x *exchange, config engine.Config) (*query, error) {
	q := &query{Session: s.DB.Session(config), server: s, id: rand.Text()}
	for _, setting := range x.URL.Query()["set"] {
		name, value, _ := strings.Cut(setting, "=")
		if err := q.Set(name, value); err != nil {
			return nil, refuse(http.StatusBadRequest, "set: %v", err)
		}
	}
	ctx, cancel := context.WithCancelCause(x.Context())
	unhook := context.AfterFunc(s.stopping, func() { cancel(errStopping) })
	s.running.Store(q.id, q.Session)
	x.w.Header().Set(queryHeader, q.id)
	q.ctx, q.end = ctx, func() {
		unhook()
		cancel(nil)
		s.running.Delete(q.id)
	}
	return q, nil
}

func (q *query) exec(sc *script, out engine.Output) error {
	if len(sc.Params) == 0 {
		return q.Run(q.ctx, sc.SQL, out)
	}
	statement, err := sc.bound()
	if err == nil {
		_, err = q.Exec(q.ctx, statement, nil, out)
	}
	return err
}

// run runs the script, and gives any error its status.
func (q *query) run(sc *script, out engine.Output) error {
	err := q.exec(sc, out)
	if err == nil {
		return nil
	}
	if errors.Is(context.Cause(q.ctx), errStopping) {
		return errStopping
	}
	p := relay.ProblemOf(err, sc.SQL)
	switch {
	case p.Code == relay.Internal:
		return err
	case p.Code == relay.Mistake:
		return refusal{http.StatusBadRequest, p}
	case q.server.unavailable(err):
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	return refusal{http.StatusUnprocessableEntity, p}
}

func (s *Server) interrupt(x *exchange) error {
	session, ok := s.running.Load(x.PathValue("id"))
	if !ok {
		return refuse(http.StatusNotFound, "no query with this id is running")
	}
	return x.answer(map[string]bool{"reading": session.(*engine.Session).Interrupt()})
}

// relay answers with events, which tell of errors themselves.
func (s *Server) relay(x *exchange, sc *script, config engine.Config, batches bool) error {
	w := relay.NewWriter(x.w, batches)
	config.Notice, config.Reject = w.Notice, w.Reject
	q, err := s.begin(x, config)
	if err != nil {
		return err
	}
	defer q.end()
	if err := x.w.Flush(); err != nil { // the client needs the query's id
		return err
	}
	var sent engine.Stats
	at := time.Now()
	stop := every(progressEvery, func() {
		if stats := q.Stats(); stats != sent || time.Since(at) > heartbeat {
			sent, at = stats, time.Now()
			_ = w.Progress(stats) // the next rows fail too
		}
	})
	x.failure = q.run(sc, w.Output)
	stop()
	var problem *relay.Problem
	if x.failure != nil {
		problem = relay.ProblemOf(x.failure, sc.SQL)
	}
	return w.Done(q.Stats(), problem)
}

// every calls f at intervals, until the function that it returns has returned.
func every(interval time.Duration, f func()) (stop func()) {
	var wg sync.WaitGroup
	done := make(chan struct{})
	wg.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				f()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}
