package site

import (
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
)

// What a request asks for.
const (
	// Of a site:
	askHello   = "hello"   // how it is
	askSync    = "sync"    // to read the catalog now, up to the entry numbered Version
	askStatus  = "status"  // its progress with a query, once that is not the one Seen
	askSummary = "summary" // the summary of each of its groups in the window that has this End
	askRound   = "round"   // answers to the questions in the body, about that window at this Version
	askExtent  = "extent"  // that of the cube named Query
	askClose   = "close"   // to forget a query that is no view
	// Of a miner, which also takes askRound:
	askSummarise = "summarise" // the summaries of some Blocks
)

// A request is the head of a call.
type request struct {
	Ask    string
	Query  string         `json:",omitempty"` // the id of a view, or of another global query
	Define *engine.Global `json:",omitempty"` // for one who may not know that

	Seen    int64    `json:",omitempty"`
	Since   int64    `json:",omitempty"` // the status is to list the panes with a higher version
	Horizon *horizon `json:",omitempty"`

	End     int64    `json:",omitempty"`
	Version int64    `json:",omitempty"`
	Blocks  []*block `json:",omitempty"`
}

// A reply is the head of the answer to a call.
type reply struct {
	Error   string       `json:",omitempty"`
	Refusal string       `json:",omitempty"` // why a summary is withheld; unlike an Error, it fails the refresh
	Hello   *hello       `json:",omitempty"`
	Status  *status      `json:",omitempty"` // nil if the query is not known
	Extent  *plan.Extent `json:",omitempty"`
	Version int64        `json:",omitempty"` // of the newest block in the window
	// Took is how long the answer took to make.
	Took time.Duration `json:",omitempty"`
	Cost cost          `json:",omitzero"`

	bytes int64 // of the request and the reply
}

type hello struct {
	Release string
	Miners  int
	Trouble string `json:",omitempty"`
	Load    db.Load
}

// A status is how far a site has come with a query.
type status struct {
	Number int64 // rises with each change
	// Clock is the last refresh whose rows have all come, unless they are late. Idle says
	// that no rows are coming, so that there is no point in waiting for a later clock.
	Clock         int64
	Idle          bool `json:",omitempty"`
	First, Newest int64
	Panes         []pane  `json:",omitempty"`
	Horizon       horizon `json:",omitzero"`
	// Wish is the last refresh that must be given up for the site to keep within revise_memory.
	Wish int64
}

// A pane is in the windows whose ends are in [Enter, Leave). Its version rises as it gains rows.
type pane struct{ Enter, Leave, Version int64 }

// A horizon says which refreshes are final. It moves in two steps, so that no site takes a
// late row for a window whose blocks another has deleted: first every site stops taking rows
// for the refreshes up to Floor, and only then are those up to Drop never made again.
type horizon struct{ Floor, Drop int64 }

// A cost is what was spent within a site.
type cost struct {
	// Work is time spent computing, and Overhead time spent moving bytes.
	Work     time.Duration `json:",omitempty"`
	Overhead time.Duration `json:",omitempty"`
	Bytes    int64         `json:",omitempty"` // to and from its store of blocks and its miners
	Rows     int64         `json:",omitempty"` // taken in
}

func (c *cost) add(more cost) {
	*c = cost{c.Work + more.Work, c.Overhead + more.Overhead, c.Bytes + more.Bytes, c.Rows + more.Rows}
}
