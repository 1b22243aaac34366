package plan

import (
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/connect"
)

// phasing says when each flow of rows starts, counting down, so that what must
// be read first is, and yet as many scans as can be are in the same phase.
type phasing struct {
	phases map[*Node]int // of the leaves, and of each Latest
	live   map[connect.Source]int
}

// viewPhases is more phases than any query has. A materialized view runs that many
// before what reads it, and so side by side with the other views.
const viewPhases = 1 << 20

// standingPhase is that of the streams of standing queries: after all others, in any company.
const standingPhase = math.MinInt32

func assignPhases(roots []*Node) (map[*Node]int, error) {
	p := phasing{phases: map[*Node]int{}, live: map[connect.Source]int{}}
	for _, root := range roots {
		p.assign(root, 0, 0)
		p.align(root)
	}
	// A live source is read once, in the last phase that needs it.
	for n, phase := range p.phases {
		if s, ok := n.Op.(*Scan); ok && s.Live {
			if last, seen := p.live[s.Source]; !seen || phase < last {
				p.live[s.Source] = phase
			}
		}
	}
	for n := range p.phases {
		if s, ok := n.Op.(*Scan); ok && s.Live {
			if p.phases[n] = p.live[s.Source]; s.Standing {
				p.phases[n] = standingPhase
			}
		}
	}
	for n, phase := range p.phases {
		if l, ok := n.Op.(*Latest); ok && anyScan(n, func(s *Scan) bool { return s.Live && p.live[s.Source] <= phase }) {
			return nil, fmt.Errorf("one query cannot read both a live source and the latest refresh of %s, which waits for that source to end; "+
				"make %[1]s a plain view, so that they refresh together", l.View)
		}
	}
	return p.phases, nil
}

// assign makes n end in a phase, and returns the phase in which it starts.
func (p phasing) assign(n *Node, phase, views int) int {
	if _, ok := n.Op.(*Latest); ok {
		p.phases[n] = phase
		p.assign(n.In[0], views+viewPhases, views+viewPhases)
		return phase
	}
	if len(n.In) == 0 {
		p.phases[n] = phase
	}
	start, first := phase, n.First()
	for i, in := range n.In {
		if i != first {
			start = max(start, p.assign(in, phase, views))
		}
	}
	if first >= 0 {
		return p.assign(n.In[first], start+1, views)
	}
	return start
}

// align moves a query so that its last live scan, or else its last scan, is in phase 0.
func (p phasing) align(root *Node) {
	var starts []*Node
	live, last := isLive(root), math.MaxInt
	root.Walk(func(n *Node) {
		if _, ok := p.phases[n]; ok {
			starts = append(starts, n)
		}
		if s, ok := n.Op.(*Scan); ok && s.Live == live {
			last = min(last, p.phases[n])
		}
	})
	if last == math.MaxInt {
		return
	}
	for _, n := range starts {
		p.phases[n] -= last
	}
}
