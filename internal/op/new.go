package op

import (
	"fmt"

	"github.com/riffledb/riffle/internal/plan"
)

// New returns the operators that take the inputs of a node, in order, and send
// its rows to next. domain gives the one Domain for each of the plan's. A Scan, a
// Values and a Stamp are the caller's to make.
func New(env *Env, n *plan.Node, domain func(*plan.Domain) *Domain, next Operator) []Operator {
	var one Operator
	switch p := n.Op.(type) {
	case *plan.Compute:
		one = newCompute(n, p, next)
	case *plan.Filter:
		if one = newFilter(n, p, next); p.Timely && n.Flow.Domain != nil {
			one = Count(&domain(n.Flow.Domain).Activity, one)
		}
	case *plan.Shed:
		one = newShed(env, n, p, next)
	case *plan.Estimate:
		one = newEstimate(env, n, p, next)
	case *plan.Gauge:
		one = newGauge(env, n, p, next)
	case *plan.CubeIntake:
		one = newCubeIntake(env, n, p, next)
	case *plan.Sign:
		one = newSign(n, p, next)
	case *plan.Unnest:
		one = newUnnest(env, n, p, next)
	case *plan.Join:
		return newJoin(env, n, domain, next)
	case *plan.Union:
		return newUnion(env, n, domain, next)
	case *plan.Sort:
		one = newSort(env, n, p, next)
	case *plan.Over:
		one = newOver(env, n, p, next)
	case *plan.Match:
		one = newRecognizer(env, n, p, next)
	case *plan.Reorder:
		one = newReorder(env, n, p, next)
	case *plan.Top:
		one = newTop(env, n, p, next)
	case *plan.Limit:
		one = newLimit(env, n, p, next)
	case *plan.Adapt:
		if one = newAdapt(env, n, next); p.Timely {
			one = Count(&domain(n.Flow.Domain).Activity, one)
		}
	case *plan.Ledger:
		one = newLedger(domain(n.Flow.Domain), n, p, next)
	case *plan.Refresh:
		one = newRefresh(env, n, p, next)
	case *plan.Emit:
		one = newEmit(env, n, p, next)
	case *plan.Window:
		one = newWindow(domain(p.Domain), n, p, rowsOf(env, n, p, next))
	case *plan.Aggregate:
		if p.Window == nil {
			one = newAggregate(env, n, p, next)
		} else {
			one = newWindow(domain(p.Window.Domain), n, p.Window, newPaneSummaries(env, n, p, next))
		}
		one = countOmitted(env, n.In[0], p, one)
	default:
		panic(fmt.Sprintf("no operator for %T", p))
	}
	return []Operator{one}
}

func newWindow(d *Domain, n *plan.Node, w *plan.Window, c content) Operator {
	if w.Gap > 0 {
		return newSessions(d, n, w, c)
	}
	return newPaned(d, n, w, c)
}

// rowsOf returns the content of a window whose rows are wanted.
func rowsOf(env *Env, n *plan.Node, w *plan.Window, next Operator) content {
	if w.Keep == nil {
		return newPaneRows(env, n.In[0], n.Flow.Mode, next)
	}
	return keeping(env, n, w, next)
}
