package db

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

// ingest copies a source that goes on into its stream's log. Each chunk's rows are logged
// together with the source's position after them, so a restart neither repeats nor misses any.
type ingest struct {
	errand
	stream *stream
	from   *engine.Upstream // nil until it is opened

	scan    connect.Scan // nil unless it is under way
	endScan context.CancelFunc
	stuck   atomic.Bool // the log cannot be written
}

// begin takes the source of a stream that is being declared, and connects to it so that
// a mistake shows at once. A stream that it replaces may hold the port, and so goes first.
func (g *ingest) begin(from *engine.Upstream) error {
	g.from = from
	if _, resumable := from.Source.(connect.Resumable); resumable && from.Rate > 0 {
		return errors.New("rate is for a file or a generator, and this source sets its own pace")
	}
	if source, ok := from.Source.(connect.Lasting); ok {
		g.stream.Pinned = source.Pinned()
	}
	if find(g.stream.db.all(), g.stream.name()) != nil {
		return nil
	}
	return g.connect(g.stream.db.ctx)
}

func (g *ingest) start() { g.launch(g.stream.object, g.read) }

// close ends the reading. Unless the database is closing, that is for good.
func (g *ingest) close(cause error) {
	g.halt()
	g.hangUp()
	if g.from == nil {
		return
	}
	if source, ok := g.from.Source.(io.Closer); ok {
		_ = source.Close() // it was only read
	}
	if source, ok := g.from.Source.(connect.Lasting); ok && !errors.Is(cause, ErrClosed) {
		source.Forget(g.stream.position)
	}
}

func (g *ingest) open() error {
	s := g.stream
	session, err := s.session(engine.Config{})
	if err != nil {
		return err
	}
	from, err := session.OpenUpstream(s.create, s.Pinned)
	if err == nil && !batch.RowOf(from.Info().Fields...).Equal(batch.RowOf(s.Fields...)) {
		return errors.New("the source's columns are no longer the stream's; declare the stream again")
	}
	g.from = from
	return err
}

// connect starts a scan after the rows that are logged.
func (g *ingest) connect(ctx context.Context) (err error) {
	if g.from == nil {
		if err := g.open(); err != nil {
			return err
		}
	}
	s := g.stream
	s.writing.Lock()
	position, logged := s.position, s.next
	s.writing.Unlock()
	source, resumable := g.from.Source.(connect.Resumable)
	if resumable {
		if err := source.Resume(position); err != nil {
			return err
		}
	}
	columns := make([]int, len(s.Fields))
	for i := range columns {
		columns[i] = i
	}
	ctx, g.endScan = context.WithCancel(ctx)
	if g.scan, err = g.from.Scan(ctx, columns); err != nil {
		g.scan = nil
		g.endScan()
		return err
	}
	if !resumable && !g.from.Info().CannotWait { // it gives the same rows each time
		g.scan = connect.Skip(g.scan, logged)
	}
	if g.from.Rate > 0 {
		g.scan = connect.Pace(ctx, g.scan, g.from.Rate)
	}
	return nil
}

func (g *ingest) hangUp() {
	if g.scan != nil {
		g.endScan()
		_ = g.scan.Close() // it was only read
		g.scan = nil
	}
}

// staged is how far the log and the source have come.
type staged struct {
	last     int64
	position []byte
}

// read returns nil at the source's end. The wait for the disk overlaps the reading.
func (g *ingest) read(ctx context.Context) error {
	if g.scan == nil {
		if err := g.connect(ctx); err != nil {
			return err
		}
	}
	defer g.hangUp()
	defer context.AfterFunc(ctx, g.endScan)()
	latest, synced := make(chan staged, 1), make(chan error)
	go func() { synced <- g.keep(latest) }()
	err := g.copy(ctx, latest)
	close(latest)
	if err = cmp.Or(<-synced, err); !errors.Is(err, io.EOF) {
		return err
	}
	return g.stream.write([]record{newRecord(endKind, 0, nil)})
}

// copy logs chunks until the scan fails or ends, and leaves in latest what is to be synced.
func (g *ingest) copy(ctx context.Context, latest chan staged) (err error) {
	defer engine.Rescue(&err)
	var scratch batch.Encoder
	var at staged
	for reader, s := g.scan.Reader(), g.stream; ; {
		if err := cmp.Or(s.admit(ctx), ctx.Err(), s.db.Err()); err != nil {
			return err
		}
		if err := reader.Claim(); err != nil {
			return err
		}
		rows := reader.Decode()
		settled, err := reader.Settle()
		if err != nil {
			return err
		}
		var records []record
		if rows = cmp.Or(settled.Redone, rows); rows.Len > 0 {
			records = append(records, batchRecord(rowsKind, rows, &scratch))
		}
		if settled.Position != nil {
			records, at.position = append(records, newRecord(positionKind, 0, settled.Position)), settled.Position
		}
		last, err := g.log(ctx, records, settled.Rejects)
		if err != nil {
			return err
		}
		if at.last = max(at.last, last); last > 0 {
			select {
			case <-latest: // this covers it
			default:
			}
			latest <- at
		}
	}
}

// log waits out a full disk, since not every source can give its rows again.
func (g *ingest) log(ctx context.Context, records []record, rejects []connect.Reject) (last int64, err error) {
	for backoff, s := (connect.Backoff{}), g.stream; ; {
		if err = nil; len(rejects) > 0 {
			if err = s.db.setAside(s.name(), rejects); err == nil {
				s.rejected.Add(int64(len(rejects)))
				rejects = nil
			}
		}
		if err == nil {
			last, err = s.stage(records)
		}
		if g.stuck.Store(err != nil); err == nil || s.db.Err() != nil {
			return last, err
		}
		if g.report(s.object, err); backoff.Wait(ctx, 0) != nil {
			return 0, err
		}
	}
}

// keep makes what is logged durable and acknowledges it, and tells the stream whether a
// silence is the source's.
func (g *ingest) keep(latest <-chan staged) (err error) {
	s, ticker := g.stream, time.NewTicker(tickEvery)
	defer ticker.Stop()
	defer s.listening.Store(0)
	for {
		status, stuck := connect.StatusOf(g.scan), g.stuck.Load()
		if !stuck {
			g.report(s.object, status.Trouble)
		}
		if status.Behind || stuck {
			s.listening.Store(0)
		} else {
			s.listening.CompareAndSwap(0, wall())
		}
		select {
		case <-ticker.C:
		case at, more := <-latest:
			if !more {
				return err
			}
			err = cmp.Or(err, s.sync(at.last))
			if scan, ok := g.scan.(connect.Watched); ok && err == nil && at.position != nil {
				scan.Acknowledge(at.position)
			}
		}
	}
}

// abandon lets go of the source of a stream whose declaration has failed.
func (g *ingest) abandon() {
	if g.stop == nil {
		g.close(nil)
	}
}
