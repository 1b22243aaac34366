package db

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
	"github.com/riffledb/riffle/internal/store"
)

// sink delivers as much of a view's output as a checkpoint covers, which no crash can take
// back. Its own checkpoint's Position is the last record delivered. After a crash it
// delivers again from there, and the destination knows the repeats, or the rows' ids show them.
type sink struct {
	*object
	inert
	errand

	// These belong to its goroutine, while there is one.
	to      *connect.Sink // nil until it is opened
	at      saved
	state   sinkState
	savedAt time.Time

	passed  atomic.Int64 // no record up to this one is waiting to be delivered
	sent    atomic.Int64 // rows
	changed signal
}

// sinkState is the State of a sink's checkpoint.
type sinkState struct {
	ID string `json:"id"`
	// View is the view that the sink started on. Of one that replaces it, the sink skips what it has had.
	// Began is where that view's log then ended: the sink is owed all up to there.
	View     int64           `json:"view"`
	Began    int64           `json:"began,omitempty"`
	Rows     int64           `json:"rows"`
	Progress json.RawMessage `json:"progress"` // of the connect.Sink
}

const (
	sinkBytes     = 4 << 20 // of records in one delivery
	sinkSavePause = 500 * time.Millisecond
	// backlogSection holds the records that stand for the output which was trimmed before the sink began.
	backlogSection = "backlog"
)

// view returns the view of the sink's, which a replacement takes the place of.
func (s *sink) view() (*view, error) {
	if o := find(s.db.all(), s.create.From.Name.Name); o != nil {
		if v, ok := o.body.(*view); ok {
			return v, nil
		}
	}
	return nil, fmt.Errorf("%s is not a view that a sink can read", s.create.From.Name.Name)
}

// begin checks that the destination can be reached, and returns the checkpoint that a
// new sink starts from. The caller holds declaring.
func (s *sink) begin(ctx context.Context, a *amendment) (saved, error) {
	v, err := s.view()
	if err != nil {
		return saved{}, err
	}
	s.state = sinkState{ID: engine.NewSinkID(), View: v.ID, Began: v.log.Last()}
	old, _ := cmp.Or(find(s.db.all(), s.name()), &object{}).body.(*sink)
	if old != nil {
		old.close(ErrClosed)
		a.undo = append(a.undo, func() { _ = old.start() })
	}
	if old != nil && s.continues(old) {
		s.at, s.state, old.state.ID = old.at, old.state, "" // so that it does not have the destination forget
		a.undo = append([]func(){func() { old.state = s.state }}, a.undo...)
	} else if s.at, err = s.origin(v, a); err != nil {
		return saved{}, err
	}
	if err := s.open(v); err != nil {
		return saved{}, err
	}
	a.undo = append([]func(){func() { s.to.Close(old == nil) }}, a.undo...)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.db.ctx, cancel)()
	if err := s.to.Prepare(ctx); err != nil {
		return saved{}, err
	}
	return s.checkpoint(), nil
}

// continues reports whether the sink is another with new credentials or the like.
func (s *sink) continues(old *sink) bool {
	aim := func(s *sink) (parts [4]string) {
		parts[0], parts[1] = s.create.From.Name.Name, connect.Mask(s.create.Into.Text)
		for i, name := range []string{"table", "format"} {
			if option := s.option(name); option != nil {
				parts[2+i] = sql.Format(option.Value)
			}
		}
		return parts
	}
	return aim(s) == aim(old)
}

// origin returns where a new sink starts: with all the output that is kept or, if the
// view's result depends on some that is not, with that result at its last checkpoint.
func (s *sink) origin(v *view, a *amendment) (saved, error) {
	if v.Mode == plan.Appends || v.log.Trimmed() <= v.From {
		return saved{Position: max(v.From, v.log.Trimmed())}, nil
	}
	then, err := newView(v.object)
	if err != nil {
		return saved{}, err
	}
	s.db.committing.Lock() // or the next checkpoint could delete this one
	from := v.saved()
	err = then.load(from)
	s.db.committing.Unlock()
	batches, failed := then.result.contents()()
	var records []record
	var scratch batch.Encoder
	for _, b := range batches {
		records = append(records, batchRecord(rowsKind, b, &scratch))
	}
	records = append(records, newRecord(refreshKind, then.reached.Clock, nil))
	if latest, ok := then.result.(*lastRefresh); ok {
		records = append(records, latest.ahead...)
	}
	made, unsaved := a.newSnapshot(backlogSection, persistRecords(&records))
	return saved{Snapshot: made, Position: from.Output}, cmp.Or(err, failed, unsaved)
}

func (s *sink) load(from saved) error {
	s.at = from
	err := json.Unmarshal(from.State, &s.state)
	s.sent.Store(s.state.Rows)
	return err
}

func (s *sink) open(v *view) error {
	session, err := s.session(engine.Config{})
	result, failed := v.description()
	if err = cmp.Or(err, failed); err != nil {
		return err
	}
	to, err := session.OpenSink(s.create, s.state.ID, result)
	if err == nil && s.state.Progress != nil {
		err = to.Resume(s.state.Progress)
	}
	if err == nil {
		s.to = to
	}
	return err
}

func (s *sink) start() error {
	s.sent.Store(s.state.Rows)
	s.passed.Store(s.at.Position)
	if s.at.Snapshot != (store.Snapshot{}) {
		s.passed.Store(0)
	}
	s.launch(s.object, s.run)
	return nil
}

func (s *sink) close(cause error) {
	s.halt()
	if s.to != nil {
		_ = s.save() // without it, some output is delivered again
		s.to.Close(!errors.Is(cause, ErrClosed) && s.state.ID != "")
	}
	s.changed.fire()
}

func (s *sink) checkpoint() saved {
	s.state.Progress = s.to.Position()
	s.at.State, _ = json.Marshal(s.state) // it holds nothing that can fail
	return s.at
}

func (s *sink) save() error {
	if before := s.saved(); before.State == nil || before.Position == s.at.Position && before.Snapshot == s.at.Snapshot {
		return nil
	}
	s.savedAt = time.Now()
	return s.db.commit(func(m *manifest) { m.save(s.ID, s.checkpoint()) })
}
