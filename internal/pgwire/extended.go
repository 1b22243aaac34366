package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/sql"
)

// What one connection may have prepared.
const (
	maxStatements    = 10_000
	maxPreparedBytes = 32 << 20
)

func (c *conn) parse(m *pgproto3.Parse) error {
	if m.Name != "" && c.statements[m.Name] != nil {
		return failf(duplicateStatement, "there is a prepared statement %q already", m.Name)
	}
	c.deallocate(m.Name)
	if m.Name != "" && (len(c.statements) >= maxStatements || c.prepared+len(m.Name)+len(m.Query) > maxPreparedBytes) {
		return failf(limitExceeded, "this connection has prepared as many statements as it may").hintf("DEALLOCATE some")
	}
	script, err := c.read(m.Query)
	if err != nil {
		return err
	} else if len(script) > 1 {
		return failf(syntaxError, "a prepared statement is one statement, and this is %d", len(script))
	}
	st := &statement{script: m.Query}
	if len(script) == 1 {
		st = script[0]
	}
	st.oids = append(slices.Clone(m.ParameterOIDs), make([]uint32, max(0, st.params-len(m.ParameterOIDs)))...)
	c.statements[m.Name] = st
	if c.prepared += len(m.Name) + len(m.Query); !c.held.empty() {
		c.held.prepared = append(c.held.prepared, m.Name)
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) deallocate(name string) {
	if st := c.statements[name]; st != nil {
		c.prepared -= len(name) + len(st.script)
		delete(c.statements, name)
	}
}

func (c *conn) statement(name string) (*statement, error) {
	if st := c.statements[name]; st != nil {
		return st, nil
	}
	return nil, failf(noStatement, "there is no prepared statement %q", name)
}

// infer settles the types of the parameters that the client left open, and returns
// the statement with stand-ins for its values.
func (c *conn) infer(st *statement) (sql.Statement, error) {
	var args []engine.Arg
	tree, err := c.translate(st, st.tree)
	if err == nil && st.params > 0 {
		given := make([]batch.Type, st.params)
		for i := range given {
			given[i] = typeOf(st.oids[i])
		}
		args, err = c.session.Infer(tree, given)
	}
	if err != nil {
		return nil, err
	}
	for i, oid := range st.oids {
		if isOpen(oid) {
			if st.oids[i] = textOID; i < len(args) {
				st.oids[i] = oidOf(args[i].Type)
			}
		}
	}
	if tree == nil {
		return nil, nil
	}
	return engine.Bind(tree, args)
}

func (c *conn) bind(m *pgproto3.Bind) error {
	st, err := c.statement(m.PreparedStatement)
	if err != nil {
		return err
	}
	if n := len(m.ParameterFormatCodes); len(m.Parameters) != len(st.oids) || n > 1 && n != len(st.oids) {
		return failf(invalidValue, "the statement has %d parameters, and was given %d values", len(st.oids), len(m.Parameters))
	}
	args := make([]engine.Arg, st.params)
	for i := range args {
		data, binary := m.Parameters[i], formats(m.ParameterFormatCodes).binary(i)
		// Other text of no type is left open, for its place to read as a string literal is.
		if isOpen(st.oids[i]) && len(data) > 0 && (binary || data[0] == '{' || data[0] == '\\') {
			if _, err := c.infer(st); err != nil && binary {
				return st.locate(err)
			}
		}
		if args[i], err = decodeArg(data, st.oids[i], binary, c.session.Zone()); err != nil {
			f := classify(err)
			return failf(f.code, "parameter $%d: %s", i+1, f.message)
		}
	}
	if _, err := c.newPortal(m.DestinationPortal, st, args, m.ResultFormatCodes); err != nil {
		return st.locate(err)
	}
	c.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describe(m *pgproto3.Describe) error {
	if m.ObjectType == 'S' {
		st, err := c.statement(m.Name)
		if err != nil {
			return err
		}
		return st.locate(c.describeStatement(st))
	}
	p, err := c.portal(m.Name)
	if err != nil {
		return err
	}
	if !p.givesRows() {
		c.send(&pgproto3.NoData{})
		return nil
	}
	if err := c.runHeld(); err != nil {
		return err
	}
	// The query starts now, for the types that it reads from a file are a guess until then.
	return p.locate(c.cancellable(false, func(ctx context.Context) error {
		source, err := c.open(ctx, p)
		if err == nil {
			c.send(rowDescription(source.fields, p.formats))
		}
		return err
	}))
}

func (c *conn) describeStatement(st *statement) error {
	tree, err := c.infer(st)
	if err != nil {
		return err
	}
	var columns pgproto3.BackendMessage = &pgproto3.NoData{}
	if st.fetch != nil && st.givesRows() {
		source, err := c.portal(st.fetch.cursor)
		if err != nil {
			return err
		}
		columns = rowDescription(source.fields, nil)
	} else if st.givesRows() {
		if st.promised, err = c.session.Describe(tree); err != nil {
			return err
		}
		columns = rowDescription(st.promised, nil)
	}
	c.send(&pgproto3.ParameterDescription{ParameterOIDs: st.oids})
	c.send(columns)
	return nil
}

func (c *conn) execute(m *pgproto3.Execute) error {
	p, err := c.portal(m.Portal)
	if err != nil {
		return err
	}
	if held, err := c.hold(p); held || err != nil {
		return err
	}
	if err := c.runHeld(); err != nil {
		return err
	}
	return p.locate(c.run(p, int64(m.MaxRows)))
}

func (c *conn) close(m *pgproto3.Close) error {
	if m.ObjectType == 'S' {
		c.deallocate(m.Name)
	} else {
		c.closePortal(m.Name)
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}
