package connect

import (
	"context"
	"errors"
)

// Origin is a place that messages come from, each holding some records of text.
type Origin struct {
	Name string // with no secret in it
	// Connect starts after a position that one of its Links gave, or for nil where the
	// user asked. The context is for connecting only.
	Connect func(ctx context.Context, position []byte) (Link, error)
	// Replays says that connecting at a position again gives the same messages again.
	Replays bool
	// Headed says that the text may start with a header without the user saying so.
	Headed bool
	// Forget, unless nil, gives up what the other end keeps for a position.
	Forget func(position []byte)
}

// Link is one connection to an Origin. After an error it is closed and another is made.
type Link interface {
	// Receive returns the messages that have come, and may return none if its Behind
	// has changed. It stays usable after its context ends. times is nil while the
	// columns are not known.
	Receive(ctx context.Context, times Times) (Delivery, error)
	// Position is where the link stands after all that it has returned, or nil if it has no such thing.
	Position() []byte
	Close() error
}

// Acknowledged is a Link whose origin keeps each message until it is told not to.
type Acknowledged interface {
	// Acknowledge may be called at any time on any goroutine, also with the position of an earlier link.
	Acknowledge(position []byte)
}

// Times returns the event time of each message in some unit, with math.MinInt64 for
// one that has none, or returns nil if the rows have no event time.
type Times func(messages [][]byte) []int64

// Delivery is what one Receive brought.
type Delivery struct {
	Messages [][]byte
	// Place says where a message was, as in "partition 3, offset 17".
	Place func(message int) string
	// Behind is as in Status.
	Behind bool
	// Rejects tell of what is known to be lost.
	Rejects []Reject
}

// Ordered is a Source that merges several partitions by event time.
type Ordered interface {
	// OrderBy names the column that holds the event time.
	OrderBy(column string)
}

// Lasting is a Source whose reading can outlive the process.
type Lasting interface {
	// Pinned returns the options which, added to those it was opened with, open it
	// again with the same columns and without waiting for a record. A nil value removes an option.
	Pinned() Options
	// Forget gives up what the origin keeps for a position, once it will never be resumed.
	Forget(position []byte)
}

// ErrPosition says that a stored position cannot be read.
var ErrPosition = errors.New("the stored position is damaged, or is from a newer riffle")
