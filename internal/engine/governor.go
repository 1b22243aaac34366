package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/op"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/shed"
	"github.com/riffledb/riffle/internal/sketch"
)

// Tuning is what the queries of a job give up just now. It never changes once made, and
// nil gives up nothing. Its parts go by the names of steps, so it also fits a job that
// has only some of the queries, or more.
type Tuning struct {
	rates  map[string]float64
	levels map[string]int
}

// governor chooses the Tuning of a job, between its steps.
type governor struct {
	job        *job
	budget     *Budget
	queries    []*governed
	valves     []*valve
	knobs      []*knob
	controller shed.Controller
	room       int64 // the most state, or 0 if that is left to the limit on memory
	allowed    allowance
	tuning     *Tuning

	started  int64
	frame    shed.Frame
	began    time.Time // the frame
	measured time.Time
	position time.Time // the arrival of the row that was next, when the frame began
	spent    time.Duration
	lagRates []float64 // by valve, as the controller last gave them
	told     map[string]bool
}

// governed is a query as a governor knows it.
type governed struct {
	name string
	overload
	adapted Adapted
}

// Adapted is how much a query has given up.
type Adapted struct {
	Rate    float64 // the least share of its rows that is being kept
	Error   float64 // how many times their own error its summaries are allowed
	Changes int64
}

// valve is a shedder whose rate may be changed.
type valve struct {
	*plan.Shed
	step          string
	queries       []*governed
	spent         *gauge
	offered, kept int64 // when the frame began
	nanos         int64
}

// knob is the summaries of a step that may be coarsened.
type knob struct {
	step    string
	queries []*governed
	states  []op.Coarsener
	room    shed.Room
	level   int // that the states have now
}

// Under adapt, the limit on memory is for the whole process: the program and its buffers
// take a fixed part, and state may fill a share of the rest, as the collector needs room.
const (
	leastMemory = 56 << 20
	fixedMemory = 44 << 20
	stateShare  = 2
)

// govern gives the job a governor, if it has any use for one.
func (j *job) govern(queries []*governed) {
	g := &governor{job: j, queries: queries, budget: j.session.config.Budget, started: now(), told: map[string]bool{}}
	serves, limit := j.graph.Serves(), int64(math.MaxInt64)
	adapts := false
	for _, q := range queries {
		q.adapted.Rate, q.adapted.Error, adapts = 1, 1, adapts || q.adapt
	}
	if memory := j.session.config.Memory; adapts && memory > 0 {
		g.room = (max(memory, leastMemory) - fixedMemory) / stateShare
		if g.budget.Confine != nil {
			g.budget.Confine()
		}
	}
	for _, step := range j.graph.Steps {
		var served []*governed
		for _, i := range serves[step] {
			served = append(served, queries[i])
		}
		switch p := step.Node.Op.(type) {
		case *plan.Shed:
			if p.Elastic {
				g.valves = append(g.valves, &valve{Shed: p, step: step.Name, queries: served, spent: j.spent[p]})
				for _, q := range served {
					if q.maxLag > 0 || !q.adapt {
						limit = min(limit, cmp.Or(q.maxLag, usualLag))
					}
				}
			}
		case *plan.Aggregate:
			states := slices.DeleteFunc(slices.Clone(j.env.Coarseners), func(c op.Coarsener) bool { return !slices.Contains(p.Calls, c.Call) })
			if len(states) > 0 && !slices.ContainsFunc(served, func(q *governed) bool { return !q.adapt }) {
				g.knobs = append(g.knobs, &knob{step: step.Name, queries: served, states: states})
			}
		}
	}
	for _, k := range g.knobs { // those that are spared hold an eighth of the room at most
		k.room = shed.Room{Limit: g.room, Small: g.room / int64(8*len(g.knobs)), Most: sketch.MaxLevel}
	}
	if limit < math.MaxInt64 {
		g.controller.Limit = time.Duration(limit) * time.Microsecond
	}
	if len(g.valves) > 0 || adapts || g.budget.limited() {
		j.governor = g
	}
}

// review returns the tuning for the next step, given how long its first row has waited.
// If that is only a bound, as on a pipe, blind is set. live says that the rows will not wait.
func (g *governor) review(lag time.Duration, blind, live bool) *Tuning {
	g.measure(lag, blind)
	g.allowed = unlimited()
	if g.budget.limited() && live {
		g.allowed = g.budget.allow(slices.ContainsFunc(g.knobs, (*knob).mines))
	}
	return g.choose()
}

// choose returns the tuning that the lag, the memory and the budget call for, and records the changes.
func (g *governor) choose() *Tuning {
	next := &Tuning{rates: map[string]float64{}, levels: map[string]int{}}
	for i, v := range g.valves {
		rate, cause := v.Rate, ""
		lower := func(to float64, why string) {
			if to < rate {
				rate, cause = to, why
			}
		}
		if g.lagRates != nil {
			lower(g.lagRates[i], "lag")
		}
		if v.queries[0].adapt {
			lower(v.Rate*g.allowed.cpuRate, "cpu")
			lower(v.Rate*g.allowed.batteryRate, "battery")
		}
		if cause != "" {
			rate = steady(v.Gate.Rate(), rate)
			next.rates[v.step] = rate
		}
		g.note(v.queries, cmp.Or(cause, "recovery"), "sample_rate", v.Gate.Rate(), rate)
	}
	for _, k := range g.knobs {
		level, cause := k.room.Level, "memory"
		if k.mines() && g.allowed.level > level {
			level, cause = g.allowed.level, "cpu"
		}
		if next.levels[k.step] = level; level < k.level {
			cause = "recovery"
		}
		g.note(k.queries, cause, "error", math.Ldexp(1, k.level), math.Ldexp(1, level))
	}
	if g.tuning == nil || !maps.Equal(next.rates, g.tuning.rates) || !maps.Equal(next.levels, g.tuning.levels) {
		g.tuning = next
	}
	return g.tuning
}

// reviewRoom reports whether the size of the state calls for another accuracy.
func (g *governor) reviewRoom() (changed bool) {
	if g.room == 0 {
		return false
	}
	for _, k := range g.knobs {
		var held int64
		for _, c := range k.states {
			held += int64(c.Bytes())
		}
		changed = k.room.Review(g.job.env.Memory.Used(), held) || changed
	}
	return changed
}

// steady returns the rate to set in place of the present one. It moves in quarters of an
// octave, and only once it is well off, so that it does not follow every tremor.
func steady(present, wanted float64) float64 {
	if present < 1 && 0.9*present < wanted && wanted < 1.4*present {
		return present
	}
	return math.Exp2(math.Floor(4*math.Log2(wanted)) / 4)
}

func (k *knob) mines() bool {
	return slices.ContainsFunc(k.states, func(c op.Coarsener) bool { return c.Call.Expands() })
}

// measure adds the last step to the frame, and at the end of that asks the controller for rates.
func (g *governor) measure(lag time.Duration, blind bool) {
	if g.controller.Limit == 0 {
		return
	}
	now, spent := time.Now(), time.Duration(0)
	for _, v := range g.valves {
		spent += time.Duration(v.spent.nanos.Load())
	}
	first := g.began.IsZero()
	if !first { // it was busy for as long as the row has waited, and for as long as was measured
		g.frame.Busy += min(now.Sub(g.measured), lag+spent-g.spent)
	}
	if g.measured, g.spent = now, spent; !first && now.Sub(g.began) < g.controller.Period() {
		return
	}
	g.frame.Lag, g.frame.Span, g.frame.Queries = lag, now.Add(-lag).Sub(g.position), g.frame.Queries[:0]
	if blind {
		g.frame.Span = now.Sub(g.began)
	}
	for _, v := range g.valves {
		gate, nanos := v.Gate, v.spent.nanos.Load()
		g.frame.Queries = append(g.frame.Queries, shed.Usage{Offered: gate.Offered - v.offered, Kept: gate.Kept - v.kept,
			Spent: time.Duration(nanos - v.nanos), Harm: gate.Harm, Priority: v.Priority, Most: v.Rate})
		v.offered, v.kept, v.nanos = gate.Offered, gate.Kept, nanos
	}
	if !first {
		g.lagRates = g.controller.Rates(g.frame)
	}
	g.began, g.position, g.frame.Busy = now, now.Add(-lag), 0
}

// note records a change of a setting, if it is one.
func (g *governor) note(queries []*governed, cause, setting string, from, to float64) {
	if from == to {
		return
	}
	for _, q := range queries {
		q.adapted.Changes++
		g.budget.record(adaptation{now(), q.name, cause, setting, from, to})
	}
	if cause != "recovery" && !g.told[cause+setting] {
		g.told[cause+setting] = true
		gives := map[string]string{"sample_rate": "rows are being shed", "error": "summaries are being coarsened"}[setting]
		g.job.session.config.Notice(fmt.Sprintf("%s to stay within the limit on %s; %s lists each change", gives, cause, adaptationsTable))
	}
}

// apply makes the operators follow a tuning.
func (g *governor) apply(t *Tuning) {
	t = cmp.Or(t, &Tuning{})
	for _, q := range g.queries {
		q.adapted.Rate, q.adapted.Error = 1, 1
	}
	for _, v := range g.valves {
		v.Gate.SetRate(cmp.Or(t.rates[v.step], v.Rate))
		for _, q := range v.queries {
			q.adapted.Rate = min(q.adapted.Rate, v.Gate.Rate())
		}
	}
	for _, k := range g.knobs {
		if level := t.levels[k.step]; level != k.level {
			k.level = level
			for _, c := range k.states {
				c.Coarsen(level)
			}
		}
		for _, q := range k.queries {
			q.adapted.Error = max(q.adapted.Error, math.Ldexp(1, k.level))
		}
	}
}
