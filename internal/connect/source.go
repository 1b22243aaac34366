// Package connect opens the places that rows come from and go to: files, pipes,
// generators, brokers and sockets. It moves the bytes; package format gives them meaning.
package connect

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/riffledb/riffle/internal/batch"
)

// Env is what a source may use of its surroundings.
type Env struct {
	Stdin io.Reader
	Zone  *time.Location // of times written without one
	Guard *Guard
	// Context, unless nil, ends the wait for the records that columns are learnt from.
	Context context.Context
	// Strict is that of format.Reading.
	Strict bool
}

// Options are the named arguments of read(), each a string, int64, float64, bool,
// batch.Period or []any of those.
type Options map[string]any

// OptionError is a mistake in one option.
type OptionError struct{ Name, Msg string }

// Error implements error.
func (e *OptionError) Error() string { return e.Msg }

// Source is a stream of rows whose columns are known. One that holds a connection
// from the time it is opened is an io.Closer; closing it does nothing once it has a Scan.
type Source interface {
	Info() Info
	// Scan starts reading from the first row. Batches have the given columns of
	// Info.Fields, in that order. A live source is scanned once only; any other
	// may be scanned many times, also at once, and is cut into the same chunks
	// each time, whatever the columns.
	Scan(ctx context.Context, columns []int) (Scan, error)
	// Widen changes Info.Fields to fit the record that a Scan of this source
	// failed on with err, and reports whether there is now any point in scanning again.
	Widen(err error) bool
	// Discover looks through all the input for a column that Info.Fields lacks,
	// in any letter case, and reports whether it is there now. Other columns may be
	// added or widened on the way, but keep their places.
	Discover(name string) (bool, error)
}

// Inferred is a Source whose columns are learnt from its records.
type Inferred interface {
	// ScanWhole is Scan for a query whose answer a further column would change. A
	// record that has one does not fit.
	ScanWhole(ctx context.Context, columns []int) (Scan, error)
	// WhyText names the first value that makes a TEXT column of one that is mostly
	// something else, and says what to do. For any other TEXT column it returns "".
	WhyText(column int) string
	// Confirm reads ahead, on some threads, and returns the error that Widen takes if a
	// scan of these columns would meet one. whole is as for ScanWhole.
	Confirm(ctx context.Context, columns []int, whole bool, threads int) error
}

// Resumable is an endless Source that can go on where an earlier process stopped.
type Resumable interface {
	// Resume, before Scan, makes the scan start after the chunk that had this Position,
	// or for nil where it would have anyway. From then on the source gives up a record
	// upstream only once a Position that covers it has been acknowledged.
	Resume(position []byte) error
}

// Watched is the Scan of an endless source that knows how it stands with its origin.
// Any goroutine may call its methods.
type Watched interface {
	// Acknowledge says that all rows up to a Position are durable.
	Acknowledge(position []byte)
	Status() Status
}

// Status is how a scan stands with its origin.
type Status struct {
	// Behind says that rows may exist which the scan has not given yet, so that a
	// wait in Claim is not silence, and event time must not run on.
	Behind bool
	// Trouble, unless nil, is why it is not connected. It keeps trying.
	Trouble error
}

// StatusOf returns the status of any scan.
func StatusOf(s Scan) Status {
	if w, ok := s.(Watched); ok {
		return w.Status()
	}
	return Status{}
}

// Info describes a source.
type Info struct {
	Name   string
	Fields []batch.Field
	// Blank is set for input with no bytes to learn columns from. It has no rows,
	// and any name is a column of it.
	Blank bool
	// Partial is set for a pipe of JSON, whose later records may have other keys than Fields.
	Partial bool
	// Time names the column that the format itself knows to be the event time, if any.
	Time string
	// Weight names a numeric column, if any, that says how many rows of the whole each
	// row stands for, NULL being 1. It is above 1 where the sender samples, and where
	// rows were lost: n rows that follow a loss of k share it, at (n + k) / n each.
	Weight string
	// CannotWait is set where rows are lost unless they are read in time.
	CannotWait bool
	// Live rows arrive over time and cannot be read again. An Endless source is
	// live and is not expected to end, as a plain pipe is.
	Live, Endless bool
	// Logged rows keep the number and the time with which they once arrived. A scan
	// gives those as the two columns after Fields.
	Logged bool
}

// Scan is one pass over a source, shared by several Readers.
type Scan interface {
	// Reader returns a reader with buffers of its own.
	Reader() Reader
	// Progress returns the bytes of the input that have been read, and their
	// total or 0. Any goroutine may call it.
	Progress() (done, total int64)
	Close() error
}

// Reader takes one chunk of the input at a time through three stages. Only the
// middle one, which does nearly all the work, runs in parallel.
type Reader interface {
	// Claim takes the next chunk, or returns io.EOF. The readers of a scan call
	// it one at a time. On a live source it waits until there is a whole record or
	// the scan's context ends, and then takes what has come.
	Claim() error
	// Decode returns the chunk's rows, perhaps none. They are valid until the
	// next Claim, and are a guess until Settle.
	Decode() *batch.Batch
	// Settle confirms the chunk. Chunks are settled one at a time, in the order in
	// which they were claimed, so that line numbers are known.
	Settle() (Settled, error)
}

// Verbatim is a Reader of rows that were written as text.
type Verbatim interface {
	// Records sets dst to each row of the settled chunk as it was written.
	Records(dst *batch.Vector)
}

// RecordsOf sets dst to the n rows of a reader's settled chunk as they were
// written, or to NULLs if they never were.
func RecordsOf(dst *batch.Vector, r Reader, n int) {
	if v, ok := r.(Verbatim); ok {
		v.Records(dst)
		return
	}
	setNulls(dst, n)
}

// setNulls makes dst n rows of NULL.
func setNulls(dst *batch.Vector, n int) {
	dst.Reset(0)
	dst.Grow(n)
	for i := range n {
		dst.SetNull(i)
	}
}

// Settled is the outcome of a chunk.
type Settled struct {
	// Redone, unless nil, replaces what Decode returned, because the chunk did not
	// start where it seemed to.
	Redone *batch.Batch
	// Rejects are the records that were set aside.
	Rejects []Reject
	// Position is where a Resumable source stands after this chunk, or nil if where it
	// stood before. It has a version, and is the caller's to keep.
	Position []byte
}

// Reject is a record that was set aside.
type Reject struct {
	Reason error  // names the place and the cause
	Record []byte // from an operator, valid only during the call that it is passed to
}

// Clone returns a Reject that may be kept.
func (r Reject) Clone() Reject { return Reject{r.Reason, bytes.Clone(r.Record)} }
