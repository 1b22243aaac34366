package pgwire

import (
	"context"
	"strconv"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// How much is held at most.
const (
	maxHeldValues = 100_000
	maxHeldBytes  = 16 << 20
)

// heldInserts are INSERTs into one object that came one after another in a pipeline.
// They are run as one statement, which costs one write to disk. Their answers are
// queued as if each had run, but nothing queued is written until they have.
type heldInserts struct {
	inserts       []*sql.Insert
	first         *statement
	values, bytes int
	mark          int      // the length of the output before the first answer
	prepared      []string // the statements that have been prepared since
}

func (h *heldInserts) empty() bool { return len(h.inserts) == 0 }

func (h *heldInserts) clear() { *h = heldInserts{} }

// forget takes back all that has been answered since the first insert was held.
func (h *heldInserts) forget(c *conn) {
	if !h.empty() {
		c.out = c.out[:h.mark]
	}
	for _, name := range h.prepared {
		c.deallocate(name)
	}
	h.clear()
}

// hold takes the statement of a portal if it can be run together with others.
func (c *conn) hold(p *portal) (bool, error) {
	insert, ok := p.bound.(*sql.Insert)
	if !ok || p.spent || !engine.Joinable(insert, insert) || c.tx.permits(p.statement) != nil {
		return false, nil
	}
	h := &c.held
	if !h.empty() && (!engine.Joinable(h.inserts[0], insert) || h.values >= maxHeldValues || h.bytes >= maxHeldBytes) {
		if err := c.runHeld(); err != nil {
			return false, err
		}
	}
	if h.empty() {
		h.first, h.mark = p.statement, len(c.out)
	} else if h.first != nil && h.first.script != p.script {
		h.first = nil
	}
	rows := insert.Query.Body.(*sql.Values).Rows
	h.inserts, p.spent = append(h.inserts, insert), true
	h.values += len(rows) * len(rows[0])
	h.bytes += p.bytes
	c.complete("INSERT 0 " + strconv.Itoa(len(rows)))
	return true, nil
}

// runHeld runs the inserts that are held: all or none of them.
func (c *conn) runHeld() error {
	h := &c.held
	if h.empty() {
		return nil
	}
	err := c.cancellable(false, func(ctx context.Context) error {
		joined, err := c.session.JoinInserts(h.inserts)
		if err == nil {
			_, err = c.session.Exec(ctx, joined, nil, nil)
		}
		return err
	})
	if err == nil {
		c.tx.writes += len(h.inserts)
		h.clear()
		return nil
	}
	if h.first != nil { // they all have one text
		err = h.first.locate(err)
	}
	h.forget(c)
	return classify(err)
}
