package plan

// Mode says how the rows that a node sends relate to its result at a refresh.
type Mode uint8

// The modes.
const (
	// Appends: the result is all the rows sent so far.
	Appends Mode = iota
	// Changes: the result is the sum of the signed rows sent so far.
	Changes
	// Snapshots: the result is the rows sent since the refresh before.
	Snapshots
)

// String returns the mode's name.
func (m Mode) String() string { return [...]string{"appends", "changes", "snapshots"}[m] }

// Flow says how and when a node's rows come.
type Flow struct {
	Mode Mode
	// Once says that there is one refresh, at the end of the input. Such a node
	// is a table, and its Mode is never Snapshots.
	Once bool
	// Domain holds the windows that set the refreshes, if any do.
	Domain *Domain
	// Live says that some of the rows come from a live source.
	Live bool
}

// whole returns the flow of an operation that sends its whole result at each refresh.
func (f Flow) whole() Flow {
	if f.Mode = Snapshots; f.Once {
		f.Mode = Appends
	}
	return f
}

// Pace says how often a result is wanted when no EVERY says so.
type Pace uint8

// The paces.
const (
	AtEnd    Pace = iota // once, when the input ends
	Lively               // a few times a second, for a person to watch
	EachStep             // after whatever rows have come
	EachRow              // after each row, or each distinct time
)

// String returns the pace in words.
func (p Pace) String() string {
	return [...]string{"at the end", "a few times a second", "as rows come", "at each row"}[p]
}

// arranger is the pass that gives each node its Flow. It is handed down the tree
// by value, and says what the node's consumer would like.
type arranger struct {
	*binder
	// prefer is Snapshots or Changes: what to send, where both are possible.
	prefer Mode
	// pace is for the sources with no window that may refresh more than once:
	// the live ones, and driver.
	pace   Pace
	driver *Node
}

// node arranges the node at *at, which it may replace, and returns its flow.
func (a arranger) node(at **Node, prefer Mode) (Flow, error) {
	n := *at
	a.prefer = prefer
	flow, err := n.Op.arrange(a, n)
	n.Flow = flow
	if scan, ok := n.Op.(*Scan); ok && !scan.Changing && a.pace != AtEnd && (scan.Live || n == a.driver) {
		flow.Once = false
		*at = above(n, &Refresh{Pace: a.pace}, flow)
	}
	return flow, err
}

// as is node for a consumer that takes only one form: whole results if mode is
// Snapshots, and otherwise increments.
func (a arranger) as(at **Node, mode Mode) (Flow, error) {
	if _, err := a.node(at, mode); err != nil {
		return Flow{}, err
	}
	return adapt(at, mode), nil
}

// adapt converts the flow of an arranged node as arranger.as does.
func adapt(at **Node, mode Mode) Flow {
	flow := (*at).Flow
	if mode == Snapshots {
		flow = flow.whole()
	} else if flow.Mode == Snapshots {
		flow.Mode = Changes
	}
	if flow != (*at).Flow {
		*at = above(*at, &Adapt{}, flow)
	}
	return flow
}

// above returns a node that is added to the plan with its flow already known.
func above(in *Node, op Op, flow Flow) *Node {
	n := newNode(op, in)
	n.Flow = flow
	return n
}

// through is part of an operation whose columns are those of its input.
type through struct{}

func (through) outputs(in []*Node) []Col { return in[0].Cols }

func (through) needs(in []*Node, want []Col) [][]Col { return [][]Col{among(in[0].Cols, want)} }

// arranged is part of an operation that the arranger itself adds.
type arranged struct{}

func (arranged) arrange(_ arranger, n *Node) (Flow, error) { return n.Flow, nil } //nolint:unparam // as Op has it

// Adapt turns its input's Mode into its own. Changes in and out gives each
// refresh's net changes.
type Adapt struct {
	through
	arranged
	// Timely is set where it finds the changes between snapshots that depend on
	// the window's bounds, so that a refresh with no new rows may still have some.
	Timely bool
}

// String implements Op.
func (*Adapt) String() string { return "Adapt" }

// Refresh makes a source refresh before its end.
type Refresh struct {
	through
	arranged
	Pace Pace
}

// String implements Op.
func (r *Refresh) String() string { return "Refresh " + r.Pace.String() }

// First returns the input that is best read to its end before the other is
// started, or -1. A table beside a stream must be.
func (n *Node) First() int {
	if len(n.In) < 2 {
		return -1
	}
	switch left, right := n.In[0].Flow.Once, n.In[1].Flow.Once; {
	case isChangingTable(n.In[1]) && !isTable(n.In[0]):
		return 1
	case isChangingTable(n.In[0]) && !isTable(n.In[1]):
		return 0
	case left && right:
		return n.Op.(binary).first(n)
	case left:
		return 0
	case right:
		return 1
	}
	return -1
}

// binary is an operation with two inputs.
type binary interface {
	// first is Node.First where both inputs are tables.
	first(n *Node) int
}
