package pgwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// maxPortals bounds the portals and cursors of a connection, each of which may be a running query.
const maxPortals = 64

// portal is a statement with its values, and how far its rows have been read. A
// cursor is a portal that DECLARE made.
type portal struct {
	*statement
	bound    sql.Statement
	bytes    int // of its text and values
	formats  formats
	announce bool // its columns are described before its rows, as the simple protocol has it
	spent    bool // it gives no rows, and has been run

	declared, withHold bool

	cursor *engine.Cursor
	fields []batch.Field
	piece  engine.Piece
	taken  int // rows of the piece
}

func (c *conn) newPortal(name string, st *statement, args []engine.Arg, f formats) (*portal, error) {
	if err := c.vacate(name); err != nil {
		return nil, err
	}
	p := &portal{statement: st, formats: f, bytes: len(st.script)}
	for _, arg := range args {
		if text, ok := arg.Value.(string); ok {
			p.bytes += len(text)
		}
	}
	var err error
	if p.bound = st.tree; len(args) > 0 {
		p.bound, err = engine.Bind(p.bound, args)
	}
	if err == nil {
		p.bound, err = c.translate(st, p.bound)
	}
	if err != nil {
		return nil, err
	}
	c.portals[name] = p
	return p, nil
}

// vacate makes room for a portal.
func (c *conn) vacate(name string) error {
	switch {
	case name == "":
		c.closePortal(name)
	case c.portals[name] != nil:
		return failf(duplicateCursor, "there is a cursor %q already", name)
	case len(c.portals) > maxPortals:
		return failf(limitExceeded, "this connection has its limit of %d open cursors", maxPortals).hintf("CLOSE some")
	}
	return nil
}

func (c *conn) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, failf(noCursor, "there is no cursor %q", name)
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil && p.cursor != nil {
		p.cursor.Close()
	}
	delete(c.portals, name)
}

// closePortals closes those that last for a transaction, and with all the others too.
func (c *conn) closePortals(all bool) {
	for name, p := range c.portals {
		if all || !p.withHold {
			c.closePortal(name)
		}
	}
}

// run runs a portal, or goes on with it, for at most limit rows unless that is 0.
func (c *conn) run(p *portal, limit int64) error {
	if err := c.tx.permits(p.statement); err != nil {
		return err
	}
	if p.spent {
		return failf("55000", "this portal has been run already")
	}
	p.spent = !p.givesRows()
	if p.local != nil {
		tag, err := p.local(c)
		if err == nil {
			c.complete(tag)
		}
		return err
	} else if p.bound == nil && p.fetch == nil {
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	transfer, _ := p.bound.(*sql.Copy)
	piped := transfer != nil && transfer.Path == nil
	return c.cancellable(piped && transfer.Rows == nil, func(ctx context.Context) (err error) {
		var rows int64
		switch {
		case p.declare != nil:
			return c.declare(ctx, p)
		case p.givesRows() || p.fetch != nil:
			return c.answer(ctx, p, limit)
		case piped && transfer.Rows == nil:
			rows, err = c.copyIn(ctx, transfer)
		case piped:
			rows, err = c.copyOut(ctx, transfer)
		default:
			rows, err = c.session.Exec(ctx, p.bound, nil, engine.Encode(io.Discard, "csv"))
		}
		if err != nil {
			return err
		}
		if writes(p.bound) {
			c.tx.writes++
		}
		c.complete(tagOf(p.bound, rows))
		return nil
	})
}

// tagOf says what a statement that gives no rows has done.
func tagOf(st sql.Statement, rows int64) string {
	switch st := st.(type) {
	case *sql.Insert:
		return fmt.Sprint("INSERT 0 ", rows)
	case *sql.Update:
		if st.Set == nil {
			return fmt.Sprint("DELETE ", rows)
		}
		return fmt.Sprint("UPDATE ", rows)
	case *sql.Copy:
		return fmt.Sprint("COPY ", rows)
	case *sql.Create:
		return "CREATE " + strings.ToUpper(string(st.Kind))
	case *sql.Drop:
		return "DROP " + strings.ToUpper(string(st.Kind))
	}
	verb, _, _ := strings.Cut(sql.Format(st), " ")
	return verb
}

func (c *conn) declare(ctx context.Context, p *portal) error {
	d := p.declare
	if !c.tx.open && !d.hold {
		return failf(noTransaction, "a cursor lasts until its transaction ends, and none has begun").hintf("use BEGIN first, or declare it WITH HOLD")
	}
	if err := c.vacate(d.name); err != nil {
		return err
	}
	query := *p.statement
	query.declare = nil
	cursor := &portal{statement: &query, bound: p.bound, declared: true, withHold: d.hold}
	if _, err := c.open(ctx, cursor); err != nil {
		return err
	}
	c.portals[d.name] = cursor
	c.complete("DECLARE CURSOR")
	return nil
}

// open returns the portal whose query gives the rows of p, and starts that if need be.
func (c *conn) open(ctx context.Context, p *portal) (source *portal, err error) {
	if err := c.tx.permits(p.statement); err != nil {
		return nil, err
	}
	if source = p; p.fetch != nil {
		if source, err = c.portal(p.fetch.cursor); err != nil {
			return nil, err
		} else if source.fetch != nil || !source.givesRows() {
			return nil, failf(noCursor, "%q is not a query", p.fetch.cursor)
		}
	}
	if source.cursor == nil {
		err = c.start(ctx, source)
	}
	if n := len(p.formats); err == nil && n > 1 && n != len(source.fields) {
		err = changedColumns()
	}
	return source, err
}

func (c *conn) start(ctx context.Context, p *portal) (err error) {
	encoding, promised := engine.Encoding(nil), p.promised
	if !p.declared { // each FETCH has formats of its own
		f := p.formats.keeping(promised)
		encoding = func(r engine.Result) func([]byte, *batch.Batch) []byte { return newEncoder(r, f, nil).append }
	}
	cursor, err := c.session.Start(ctx, p.bound, encoding)
	if err != nil {
		return err
	}
	if p.fields = cursor.Fields; promised != nil {
		if p.fields = promised; !keepsPromise(cursor.Fields, promised) {
			cursor.Close()
			return changedColumns()
		}
	}
	p.cursor = cursor
	return nil
}

// changedColumns has the words by which drivers know to prepare a statement again.
func changedColumns() error {
	return failf(notSupported, "cached plan must not change result type").
		hintf("the columns are not those that were described; prepare the statement again, and if it reads a file, give the columns' types")
}

// answer sends the rows of a query or a FETCH.
func (c *conn) answer(ctx context.Context, p *portal, limit int64) error {
	source, err := c.open(ctx, p)
	if err != nil {
		return err
	}
	tag, most := "SELECT", int64(math.MaxInt64)
	if limit > 0 {
		most = limit
	}
	encode := newEncoder(source.cursor.Result, p.formats.keeping(p.promised), nil).append
	if f := p.fetch; f != nil {
		if tag, most = "FETCH", f.count; f.move {
			tag, encode = "MOVE", func(buf []byte, _ *batch.Batch) []byte { return buf }
		}
	}
	if p.announce && p.givesRows() {
		c.send(rowDescription(source.fields, p.formats))
	}
	if p.fetch == nil && source.cursor.Live && c.settings.values["application_name"] == "psql" {
		c.notify("psql shows no rows until a result ends, and this one may not; cancel it, and write COPY (...) TO STDOUT around it")
		c.sendNotices()
		if err := c.flush(); err != nil {
			return err
		}
	}
	rows, err := c.pour(ctx, source, most, source == p, encode)
	switch {
	case err != nil:
		return err
	case rows == most && p.fetch == nil:
		c.send(&pgproto3.PortalSuspended{})
	default:
		c.complete(fmt.Sprint(tag, " ", rows))
	}
	return nil
}

// pour sends at most so many rows of a portal that is open. With ready, those that its
// cursor has encoded are sent as they are; encode is for the rest.
func (c *conn) pour(ctx context.Context, p *portal, most int64, ready bool, encode func([]byte, *batch.Batch) []byte) (rows int64, err error) {
	var scratch []byte
	for rows < most && err == nil {
		b := p.piece.Rows
		if b == nil || p.taken == b.Len {
			p.taken = 0
			if p.piece, err = p.cursor.Next(ctx); errors.Is(err, io.EOF) {
				return rows, nil
			}
			if c.sendNotices(); p.piece.Pause {
				err = c.flush()
			}
			continue
		}
		n := int(min(int64(b.Len-p.taken), most-rows))
		encoded := p.piece.Encoded
		if n < b.Len || !ready || encoded == nil {
			part := batch.New(b.Types())
			part.Slice(b, p.taken, p.taken+n)
			scratch = encode(scratch[:0], part)
			encoded = scratch
		}
		p.taken += n
		rows += int64(n)
		err = c.sendBytes(encoded)
	}
	return rows, err
}
