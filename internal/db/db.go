// Package db is the durable database behind riffle serve: it keeps streams in logs
// and tables in memory, and keeps materialized views and sinks running.
//
// Every record of every log has a place in one rising sequence, which is the time
// of its arrival, so a view reads its streams and its tables' changes in one
// order. A checkpoint holds a view's state, its position in that order and the
// length of its own output log. Recovery loads it, cuts the output back, and reads
// on from the position: each row is then counted once, whenever the crash came.
package db

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/store"
)

// Options are what a database is opened with.
type Options struct {
	FS      store.FS       // nil for a database in memory
	Threads int            // 0 for as many as there are cores
	Memory  int64          // the bytes that all views, tables and statements may hold together; 0 for no limit
	Budget  *engine.Budget // may be nil
	Guard   *connect.Guard
	Log     *slog.Logger // may be nil
	// Functions are the program's own. A view that uses one needs it at every Open.
	Functions plan.Functions
}

// DB is an open database. Its methods may be called at once.
type DB struct {
	Options
	folder *store.Folder
	shelf  *cube.Shelf
	clock  clock
	pool   *engine.Pool // nil if there is no limit on memory

	// declaring is held to change the objects or the flows, and to trim the logs that they read.
	declaring sync.Mutex
	objects   atomic.Pointer[[]*object]
	flows     atomic.Pointer[[]*flow]
	lastID    atomic.Int64
	rejects   *stream
	sites     Sites // nil unless it is a site

	committing sync.Mutex
	manifest   atomic.Pointer[manifest] // the one on disk
	committed  signal

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup
	close   func() error
}

// ErrClosed is the error of whatever is cut short by Close, or comes after it.
var ErrClosed = errors.New("the database is shutting down")

// Open opens a database, and makes it if the folder holds none. If what is there
// is damaged, or in a newer format, it fails and changes nothing.
func Open(options Options) (*DB, error) {
	if options.FS == nil {
		options.FS = store.Memory()
	}
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	options.Budget = cmp.Or(options.Budget, new(engine.Budget))
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	folder, err := store.Open(options.FS)
	if err != nil {
		return nil, err
	}
	d := &DB{Options: options, folder: folder, shelf: cube.NewShelf(folder)}
	if d.Memory > 0 {
		d.pool = &engine.Pool{Limit: d.Memory, Kept: d.kept}
	}
	d.close = sync.OnceValue(d.shutDown)
	d.ctx, d.stop = context.WithCancel(context.Background())
	if err := d.recover(); err != nil {
		d.stop()
		return nil, errors.Join(err, folder.Close())
	}
	return d, nil
}

// Close takes a last checkpoint, so that the next Open has nothing to replay.
func (d *DB) Close() error { return d.close() }

func (d *DB) shutDown() error {
	d.stop()
	d.declaring.Lock()
	flows := d.running()
	for _, f := range flows {
		f.finish()
	}
	for _, f := range flows {
		<-f.done
	}
	d.declaring.Unlock()
	d.workers.Wait()
	for _, o := range d.all() {
		o.close(ErrClosed)
	}
	return errors.Join(cmp.Or(d.folder.Err(), d.tidy(true)), d.folder.Close())
}

// Failed is closed once the disk has failed to sync. The database must then be
// closed and opened again.
func (d *DB) Failed() <-chan struct{} { return d.folder.Failed() }

// Err returns why Failed is closed, or nil.
func (d *DB) Err() error { return d.folder.Err() }

// Folder returns the data folder, for a backup.
func (d *DB) Folder() *store.Folder { return d.folder }

// Session returns a session on the database. The limits that config leaves
// unset are the database's.
func (d *DB) Session(config engine.Config) *engine.Session {
	return d.session(host{DB: d, config: config})
}

func (d *DB) session(h host) *engine.Session {
	config := h.config
	config.Host, config.Guard, config.Exchange = h, d.Guard, d.sites
	config.Threads, config.Memory = cmp.Or(config.Threads, d.Threads), cmp.Or(config.Memory, d.Memory)
	config.Functions = d.Functions
	config.Budget, config.Pool = d.Budget, d.pool
	return engine.NewSession(config)
}

func (d *DB) all() []*object   { return *d.objects.Load() }
func (d *DB) running() []*flow { return *d.flows.Load() }

// signal wakes those who wait for something to change.
type signal struct {
	mu sync.Mutex
	ch chan struct{}
}

// next returns a channel that is closed at the next fire. Take it before looking
// at what may change.
func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// await returns when changed is closed, or with the cause of ctx's or the database's end.
func (d *DB) await(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-d.ctx.Done():
		return ErrClosed
	case <-d.Failed():
		return d.Err()
	}
}

// Settle waits until the views have had all the rows that are durable now, and the sinks
// have delivered what came of them. It returns the first failure among them.
func (d *DB) Settle(ctx context.Context) (err error) {
	for _, v := range bodies[*view](d.all()) {
		err = cmp.Or(err, v.caughtUp(ctx))
	}
	for _, s := range bodies[*sink](d.all()) {
		err = cmp.Or(err, s.caughtUp(ctx))
	}
	return err
}
