package engine

import (
	"slices"

	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
)

// consumers returns what takes the rows of a step to all that read them.
func (j *job) consumers(step *plan.Step) op.Operator {
	var all []op.Operator
	rest := slices.Clone(step.Out)
	take := func(links []*plan.Link) (consumers []op.Operator) {
		rest = slices.DeleteFunc(rest, func(l *plan.Link) bool { return slices.Contains(links, l) })
		for _, l := range links {
			consumers = append(consumers, j.consumer(l))
		}
		return consumers
	}
	if j.bundled && j.meters == nil {
		for _, b := range step.Bundles() {
			var members []op.Operator
			for _, m := range b.Members {
				members = append(members, j.operators(m.Step)[0])
			}
			bundle := op.NewBundle(j.env, b, take(b.Links), members)
			all, j.bundles = append(all, bundle), append(j.bundles, bundle)
		}
	}
	if j.meters == nil {
		for _, d := range step.Dispatches(rest) {
			all = append(all, op.NewDispatch(d, take(d.Links)))
		}
	}
	if all = append(all, take(slices.Clone(rest))...); len(all) == 1 {
		return all[0]
	}
	return op.NewTee(all)
}

// consumer returns what takes the rows of a step along one link.
func (j *job) consumer(l *plan.Link) (next op.Operator) {
	if l.To == nil {
		next = j.sinks[l.Side]
	} else {
		next = j.operators(l.To)[l.Side]
	}
	if d := l.From.Node.Flow.Domain; d != nil && (l.To == nil || l.To.Node.Flow.Domain != d) {
		next = op.Count(&j.domain(d).Activity, next) // the rows leave the domain of their windows
	}
	if !l.Whole() {
		next = op.Pick(l.At, next)
	}
	return next
}
