package plan

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/expr"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sql"
)

// maySample reports whether the rows that the block aggregates may be a sample.
func (c context) maySample() bool {
	if len(c.sampled) == 0 || c.global != nil {
		return false
	}
	reason, unshed := c.unshed[c.block.syntax]
	if unshed {
		c.unscalable = reason
	}
	var reaches func(n *Node) bool
	reaches = func(n *Node) bool {
		switch op := n.Op.(type) {
		case *Scan:
			return c.sampled[op] != nil && (!unshed || c.sampled[op].forced())
		case *Aggregate:
			return false
		}
		return slices.ContainsFunc(n.In, reaches)
	}
	if c.outer != nil && reaches(c.from.node) {
		c.unscalable = "a subquery in an expression cannot be scaled"
	}
	return c.outer == nil && reaches(c.from.node)
}

// estimates returns what stands in the query for a call on rows that may be a sample.
// Each number in it is the estimate in a column that context.estimate provides.
func (c context) estimates(s *Summary) answer {
	a := answer{Results: slices.Clone(s.Results), rows: s.Expands()}
	s.Approximate = true
	var count Col
	for i, col := range s.Results {
		t := col.Type
		if a.names = append(a.names, col.Name); s.Interval {
			t = t.Fields[0].Type
		}
		switch numeric := t.Kind.Numeric() || t.Kind == batch.Interval || t.Kind == batch.Array && t.Elem.Kind.Numeric(); {
		case count != nil && (col.Name == "lower" || col.Name == "upper"):
			a.Results[i] = c.call(col.Name+"_bound", expr.EstimateOf(count))
		case numeric && (!s.Expands() || agg.Estimates(col.Name)):
			if c.estimated[col] == nil {
				c.estimated[col] = c.column(col.Name, expr.Estimated(t))
			}
			if a.Results[i] = expr.EstimateOf(c.estimated[col]); col.Name == "count" {
				count = c.estimated[col]
			}
		}
	}
	return a
}

// estimate returns the node of an Aggregate with an Estimate above it, if its rows
// may be a sample. The calls that can be scaled then take the rows' weights.
func (c context) estimate(n *Node) (*Node, error) {
	g := n.Op.(*Aggregate)
	if len(g.Calls) == 0 || !c.maySample() {
		return n, nil
	}
	scan, filtered, reason := c.path(n.In[0])
	e, weighted := &Estimate{Keys: slices.Clone(g.Keys), Remembers: true, Enhance: c.Shedding.Enhance}, map[*Summary]*agg.Aggregate{}
	for _, s := range g.Calls {
		whole := !filtered && len(g.Keys) == 0 && s.Filter == nil
		if scan != nil {
			weighted[s] = agg.Weighted(s.function, s.call, func() shed.Design {
				sample := e.Samples[0]
				return shed.Design{All: sample.Weights(), Counted: !sample.forced(), Whole: whole}
			})
		}
		if weighted[s] == nil {
			reason = cmp.Or(reason, s.Text+" cannot be scaled")
		}
	}
	if _, known := c.unshed[c.block.syntax]; reason != "" && !known {
		c.unshed[c.block.syntax] = reason
		return nil, errAgain
	}
	_, unshed := c.unshed[c.block.syntax]
	for _, s := range c.shedders(n.In[0], func(s *sampling) bool { return !unshed || s.forced() }) {
		e.Samples = append(e.Samples, s.sampleIn(c.domain))
		if s.Counts, s.For, s.block = true, sql.Format(c.block.syntax), c.block.syntax; !unshed {
			s.Rate, s.Elastic, s.Priority = c.sampled[scan].rate, c.sampled[scan].elastic, cmp.Or(c.Shedding.Priority, 1)
		}
	}
	if scan != nil && unshed && c.sampled[scan].rate < 1 {
		c.notice("no row of %s is shed, since %s", scan.Name, reason)
	}
	unscaled := &Compute{}
	for _, s := range g.Calls {
		if weighted[s] != nil {
			c.scale(s, weighted[s], e, g.Expands() && !s.Expands())
		} else {
			c.leaveUnscaled(s, e, unscaled)
		}
	}
	n.Cols = g.outputs(n.In)
	return newNode(e, newNode(unscaled, n)), nil
}

// path returns the scan whose rows reach an aggregate one by one, through n, and whether
// any may be filtered out after they are sampled. If there is none, it says why.
func (c context) path(n *Node) (scan *Scan, filtered bool, reason string) {
	for ; ; n = n.In[0] {
		switch op := n.Op.(type) {
		case *Scan:
			return op, filtered, ""
		case *Stamp:
			if scan = scanOfRows(n.In[0]); scan != nil {
				return scan, filtered, ""
			}
		case *Compute:
		case *Filter:
			filtered = true
		case *Window:
			if !op.takesRetractions() {
				return nil, false, "a session, or the last rows of each key, cannot be scaled"
			}
		case *Unnest:
			if op.Elements[0] != c.block.set {
				return nil, false, "unnested rows cannot be scaled"
			}
		case *Join:
			return nil, false, "a join cannot be scaled"
		case *Limit:
			return nil, false, "the rows of a LIMIT cannot be scaled"
		case *Sign:
			return nil, false, "rows that can be retracted cannot be scaled"
		default:
			return nil, false, "the rows of \"" + op.String() + "\" cannot be scaled"
		}
	}
}

// scale makes a call its weighted form, whose readings e then bounds.
func (c context) scale(s *Summary, weighted *agg.Aggregate, e *Estimate, repeated bool) {
	s.Aggregate, s.function = weighted, agg.Fixed(s.function, weighted)
	s.Inputs, s.call.Args = append(slices.Clip(s.Inputs), e.Samples[0].Weight), weighted.Args
	s.Results = slices.Clone(s.Results)
	for i, col := range s.Results {
		if to := c.estimated[col]; to != nil {
			s.Results[i] = c.column(col.Name, agg.Reading(to.Type.Fields[0].Type))
			total := slices.Contains([]string{"count", "count_if", "sum"}, s.function.Name) || s.Expands() && col.Name == "count"
			linear := s.function.Name == "sum" || s.function.Name == "avg"
			e.Parts = append(e.Parts, Part{From: s.Results[i], To: to, Scaled: true, Total: total, Repeated: repeated, Linear: linear})
		} else if s.function.Name != "kmeans" && i < slices.IndexFunc(s.Results, func(r Col) bool { return r.Name == "count" }) {
			e.Keys = append(e.Keys, col)
		}
	}
	if s.Expands() {
		e.Remembers, e.Clusters = e.Enhance != shed.Off, s.function.Name == "kmeans"
	}
}

// leaveUnscaled gives e the numbers of a call as they are, by way of some columns to compute.
func (c context) leaveUnscaled(s *Summary, e *Estimate, compute *Compute) {
	named := func(name string, otherwise Col) Col {
		if at := slices.IndexFunc(s.Results, func(r Col) bool { return r.Name == name }); at >= 0 && otherwise.Name == "count" {
			return s.Results[at]
		}
		return otherwise
	}
	e.Partial = true
	for _, col := range s.Results {
		to, from := c.estimated[col], col
		if to == nil {
			continue
		}
		if !s.Interval {
			from = c.column(col.Name, to.Type)
			row := expr.Row([]string{"estimate", "lower_bound", "upper_bound"}, []*expr.Expr{col, named("lower", col), named("upper", col)})
			compute.Defs = append(compute.Defs, Def{from, row})
		}
		e.Parts = append(e.Parts, Part{From: from, To: to})
	}
}
