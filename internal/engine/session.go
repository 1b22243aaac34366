// Package engine runs statements. It owns the catalog, the goroutines and the
// wall clock: it feeds the operators from the sources, and the output from them.
package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Config is what a Session is made with. The zero value is usable.
type Config struct {
	Threads int   // 0 for as many as there are cores
	Memory  int64 // the bytes of state that a query may hold; 0 for no limit
	Stdin   io.Reader
	// Watched says that results go to a screen on which they can be redrawn.
	Watched bool
	// Notice takes remarks for the user, and Reject the rows that are set aside.
	// They are called one at a time.
	Notice func(string)
	Reject func(connect.Reject)
	// Open, unless nil, is asked for each source before package connect is. It
	// returns nil for those that it does not know.
	Open func(uri string) connect.Source
	// Guard, unless nil, limits the files and hosts that statements reach.
	Guard *connect.Guard
	// Functions are those that the program has added.
	Functions plan.Functions
	// Budget, unless nil, is shared with the other sessions of the process.
	Budget *Budget
	// Pool, unless nil, limits the memory that the sessions which share it hold together.
	Pool *Pool
	// Host, unless nil, keeps the objects.
	Host Host
	// Exchange, unless nil, reaches the other sites.
	Exchange Exchange
}

// Result describes the rows of one statement.
type Result struct {
	Fields []batch.Field
	Zone   *time.Location
	// Revision says that the last field is the revision, which was not asked for.
	Revision bool
	// Redraw says that each refresh replaces the one before.
	Redraw bool
	// Live says that the rows come from a live source, as they arrive.
	Live bool
	Cube *plan.Cube // what the rows are for, if they are those of plan.CubeRows
	// Mode says what the rows mean. Changes have their signs in the first column.
	Mode plan.Mode
}

// Output returns where a result goes.
type Output func(Result) (Sink, error)

// Sink takes the rows of a result, which carry no Diff. Its last step is Last
// unless the statement fails.
type Sink interface {
	op.Operator
	// Flush shows the rows so far. It is called between steps, when the next may
	// be long in coming, and at the end even of a statement that fails.
	Flush() error
}

// Session runs scripts one at a time, and keeps what they set and declare.
type Session struct {
	config   Config
	settings settings
	catalog  catalog
	progress progress

	finishing   atomic.Bool // the running query has read all its input
	interrupted context.Context
	interrupt   context.CancelFunc
}

// NewSession returns a session with default settings and nothing declared.
func NewSession(config Config) *Session {
	if config.Threads <= 0 {
		config.Threads = runtime.GOMAXPROCS(0)
	}
	if config.Notice == nil {
		config.Notice = func(string) {}
	}
	if config.Reject == nil {
		config.Reject = func(connect.Reject) {}
	}
	config.Budget = cmp.Or(config.Budget, new(Budget))
	s := &Session{config: config, settings: defaultSettings()}
	s.catalog = catalog{session: s, tables: map[*sql.Create]*Table{}}
	s.interrupted, s.interrupt = context.WithCancel(context.Background())
	return s
}

// ErrInterrupted says that a query's input was cut short by Interrupt, so that
// its result is partial.
var ErrInterrupted = errors.New("interrupted: the result covers only the rows read so far")

// Interrupt ends the input of the running query, which then gives what it has.
// It reports false if the input had ended already, so that only cancelling the
// context can cut the query short. Any goroutine may call it.
func (s *Session) Interrupt() bool {
	reading := !s.finishing.Load()
	s.interrupt()
	return reading
}

// interruptible returns a context that also ends at Interrupt.
func (s *Session) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(s.interrupted, cancel)
	if s.interrupted.Err() != nil { // AfterFunc would take a moment
		cancel()
	}
	return ctx, func() {
		forget()
		cancel()
	}
}

// Run runs a script. Mistakes in it are *sql.Errors, whose positions are in text.
func (s *Session) Run(ctx context.Context, text string, out Output) error {
	_, err := s.script(ctx, out, func(r *script) error {
		statements, err := sql.Parse(text)
		if err != nil {
			return err
		}
		if len(statements) == 0 {
			return (&sql.Error{Msg: "there is no statement to run"}).Hintf("try SELECT 1")
		}
		for _, statement := range statements {
			if err := r.exec(statement); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// Exec runs one statement, and returns how many rows it stored, changed or deleted.
// in holds the rows of COPY FROM STDIN, and may otherwise be nil.
func (s *Session) Exec(ctx context.Context, statement sql.Statement, in io.Reader, out Output) (int64, error) {
	return s.script(ctx, out, func(r *script) error {
		r.in = in
		return r.exec(statement)
	})
}

// script runs some statements, and then the queries that they have left waiting.
func (s *Session) script(ctx context.Context, out Output, statements func(*script) error) (changed int64, err error) {
	defer Rescue(&err)
	defer s.catalog.forgetFiles()
	ctx, release := s.config.Pool.open(ctx)
	defer release()
	r := &script{Session: s, ctx: ctx, out: out}
	defer r.closeSinks()
	r.catalog.ctx = ctx
	r.catalog.reload()
	err = statements(r)
	if err = cmp.Or(r.finish(), err); err != nil {
		return 0, err
	}
	return r.changed, nil
}

// connecting returns what the session's sources are opened with.
func (s *Session) connecting() connect.Env {
	return connect.Env{Stdin: s.config.Stdin, Zone: s.settings.zone, Guard: s.config.Guard}
}

// fork returns a session with the settings and the objects that s has now, for reading.
func (s *Session) fork() *Session {
	f := NewSession(s.config)
	f.settings, f.catalog.objects = s.settings, s.catalog.objects
	return f
}

// Successor returns a session to use in place of s, with all that s has set and
// declared. It has not been interrupted, and its figures start from zero.
func (s *Session) Successor() *Session {
	next := s.fork()
	next.catalog.tables, next.catalog.cubes = s.catalog.tables, s.catalog.cubes
	return next
}
