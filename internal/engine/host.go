package engine

import (
	"context"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/cube"
	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/sql"
)

// Host keeps objects for many sessions and beyond their end, and keeps the
// materialized views among them running. A session with no Host keeps its own.
// What a method has done is durable when it returns nil, and undone otherwise.
type Host interface {
	// Objects returns the objects of this moment, system tables included. Each that
	// has rows has a Source which gives those of this moment, and ends. The context ends
	// any wait for a cube's latest rows.
	Objects(context.Context) []*plan.Object
	// Declare adds an object, in place of any of its name.
	Declare(context.Context, *Declaration) error
	// Drop removes an object, unless check objects.
	Drop(ctx context.Context, name string, check Check) error
	// Append adds to a stream all the rows that fill sends, or none.
	Append(ctx context.Context, stream *plan.Object, fill Fill) error
	// Edit applies the change that edit returns. No other comes between.
	Edit(ctx context.Context, table *plan.Object, edit func(*Table) (Change, error)) error
	// Subscribe sends out the result of a materialized view, as it is and then as it changes.
	Subscribe(ctx context.Context, view *plan.Object, out Output) error
	// Watch is Subscribe for a query of the session's own, from the rows retained.
	Watch(ctx context.Context, query Standing, out Output) error
}

// Check reports what forbids a change to some objects. A Host calls it while no
// other session can change them.
type Check func(objects []*plan.Object) error

// Fill sends rows to an operator.
type Fill func(op.Operator) error

// Declaration is an object that is ready to be added.
type Declaration struct {
	*sql.Create
	Check    Check
	Users    []string          // set by Check: the objects that read the one that is replaced
	Settings map[string]string // those of the session that are not the defaults
	// Fields are the columns of a stream or a table. A table starts with Rows. A stream
	// is read from Upstream if that is set, and otherwise starts with what Fill sends, if that is.
	Fields   []batch.Field
	Rows     []*batch.Batch
	Upstream *Upstream
	Fill     Fill
	// Inputs are those of a cube. It has Frames already if it is made of rows that end.
	Inputs []plan.CubeInput
	Frames *cube.Frames
	// Global is set for a materialized view that reads GLOBAL.
	Global *Global
}
