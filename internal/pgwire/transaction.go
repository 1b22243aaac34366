package pgwire

import "slices"

// transaction is the state between BEGIN and COMMIT. riffle has no transactions: each
// statement takes effect as it runs. Drivers begin them regardless, so the statements
// are accepted, and whatever would have to undo a write fails and says so.
type transaction struct {
	open, failed, readOnly bool
	writes                 int // the statements that have changed something
	savepoints             []savepoint
}

type savepoint struct {
	name   string
	writes int
}

const maxSavepoints = 1000

func (t *transaction) status() byte {
	switch {
	case t.failed:
		return 'E'
	case t.open:
		return 'T'
	}
	return 'I'
}

func (t *transaction) permits(st *statement) error {
	switch {
	case t.failed && !st.ends:
		return failf(failedTransaction, "an earlier statement of this transaction failed").hintf("end it with ROLLBACK")
	case t.readOnly && writes(st.tree):
		return failf(readOnly, "this transaction is READ ONLY")
	}
	return nil
}

func cannotUndo(writes int) error {
	if writes == 0 {
		return nil
	}
	return failf(notSupported, "nothing was rolled back: the changes of %d statement(s) are stored", writes).
		hintf("in riffle each statement takes effect as it runs; put rows that belong together in one INSERT or COPY")
}

// readModes parses the characteristics of a transaction, and reports whether it is read only.
func readModes(w *words) (readOnly bool) {
	for w.err == nil && !w.done() {
		switch {
		case w.accept("read", "only"):
			readOnly = true
		case w.accept("isolation", "level", "read", "committed"), w.accept("isolation", "level", "read", "uncommitted"):
		case w.accept("isolation", "level"):
			w.err = failf(notSupported, "no isolation level above READ COMMITTED is supported").hintf("each statement sees the changes made before it began")
		case w.accept("read", "write"), w.accept("deferrable"), w.accept("not", "deferrable"), w.accept(","):
		default:
			w.fail("the end of the statement")
		}
	}
	return readOnly
}

func readBegin(w *words) func(*conn) (string, error) {
	readOnly := readModes(w)
	return func(c *conn) (string, error) {
		if !c.tx.open {
			c.tx = transaction{open: true, readOnly: readOnly}
		}
		return "BEGIN", nil
	}
}

// readEnd parses COMMIT and ROLLBACK.
func readEnd(w *words) func(*conn) (string, error) {
	commit := w.any("commit", "end") != ""
	if !commit {
		w.any("rollback", "abort")
	}
	if w.any("work", "transaction"); !commit && w.accept("to") {
		w.accept("savepoint")
		name := w.name()
		return func(c *conn) (string, error) { return "ROLLBACK", c.tx.returnTo(name) }
	}
	return func(c *conn) (string, error) {
		ended := c.tx
		c.tx = transaction{}
		c.closePortals(false)
		if err := c.dropLocalSettings(); err != nil || commit && !ended.failed {
			return "COMMIT", err
		} else if !ended.open {
			return "ROLLBACK", nil
		}
		return "ROLLBACK", cannotUndo(ended.writes)
	}
}

// readSavepoint parses SAVEPOINT and RELEASE.
func readSavepoint(w *words) func(*conn) (string, error) {
	release := w.accept("release")
	w.accept("savepoint")
	name := w.name()
	return func(c *conn) (string, error) {
		t := &c.tx
		switch {
		case !t.open:
			return "", failf(noTransaction, "savepoints are for transactions, and none has begun")
		case release:
			at, err := t.find(name)
			t.savepoints = t.savepoints[:at]
			return "RELEASE", err
		case len(t.savepoints) == maxSavepoints:
			return "", failf(limitExceeded, "this transaction has its limit of %d savepoints", maxSavepoints)
		}
		t.savepoints = append(t.savepoints, savepoint{name, t.writes})
		return "SAVEPOINT", nil
	}
}

// find returns the place of the latest savepoint of a name, or with an error the place past the last.
func (t *transaction) find(name string) (int, error) {
	for at, s := range slices.Backward(t.savepoints) {
		if s.name == name {
			return at, nil
		}
	}
	return len(t.savepoints), failf(noSavepoint, "there is no savepoint %q", name)
}

func (t *transaction) returnTo(name string) error {
	at, err := t.find(name)
	if err != nil {
		return err
	}
	t.savepoints, t.failed = t.savepoints[:at+1], false
	return cannotUndo(t.writes - t.savepoints[at].writes)
}
