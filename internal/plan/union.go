package plan

import (
	"slices"

	"github.com/riffledb/riffle/internal/sql"
)

// Union gives the rows of both its inputs.
type Union struct {
	Cols   []Col
	Inputs [2][]Col // what each input gives for each of Cols
	at     sql.Node
}

// String implements Op.
func (*Union) String() string { return "Union" }

func (u *Union) outputs([]*Node) []Col { return u.Cols }

func (u *Union) needs(_ []*Node, want []Col) [][]Col {
	need := make([][]Col, 2)
	for _, col := range want {
		at := slices.Index(u.Cols, col)
		need[0], need[1] = append(need[0], u.Inputs[0][at]), append(need[1], u.Inputs[1][at])
	}
	u.Cols, u.Inputs = want, [2][]Col(need)
	return need
}

func (u *Union) arrange(a arranger, n *Node) (Flow, error) {
	flow, err := a.pair(n, u.at)
	if err != nil {
		return flow, err
	}
	snapshots := slices.ContainsFunc(n.In, func(in *Node) bool { return in.Flow.Mode == Snapshots || isChangingTable(in) })
	if snapshots && flow.Domain != nil {
		for i := range n.In {
			adapt(&n.In[i], Snapshots) // a table stays as it is, and is sent again at each refresh
		}
		flow.Mode = Snapshots
		return flow, nil
	}
	flow.Mode = max(adapt(&n.In[0], Changes).Mode, adapt(&n.In[1], Changes).Mode)
	return flow, nil
}

// pair arranges both inputs of a node, and returns its flow but for the Mode.
func (a arranger) pair(n *Node, at sql.Node) (Flow, error) {
	prefer := [2]Mode{a.prefer, a.prefer}
	for side, in := range n.In {
		if isChangingTable(in) {
			prefer[side] = Changes
		}
	}
	left, err := a.node(&n.In[0], prefer[0])
	if err != nil {
		return left, err
	}
	right, err := a.node(&n.In[1], prefer[1])
	if err != nil {
		return right, err
	}
	flow := Flow{Once: left.Once && right.Once, Domain: left.Domain, Live: left.Live || right.Live}
	if flow.Domain == nil {
		flow.Domain = right.Domain
	}
	if flow.Domain != nil && (left.Domain == nil && left.Live || right.Domain == nil && right.Live) {
		return flow, sql.Errorf(at, "a live source with no window cannot be combined with a window").
			Hintf("give it one too; [SINCE START] holds all its rows")
	}
	return flow, nil
}

// Live rows come as they will, and the tables that they meet can be shared only if neither input waits.
func (*Union) first(n *Node) int {
	if n.In[0].Flow.Live && n.In[1].Flow.Live {
		return -1
	}
	return 0
}
