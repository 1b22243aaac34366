package site

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/mine"
)

// A gathering is the calls that make one refresh: one round for the summaries, and a fixed
// number more if a call's state cannot travel.
type gathering struct {
	*conductor
	record *record
	asked  []*member
	waited time.Duration
}

// A lostError says that a site failed during a refresh.
type lostError struct {
	member *member
	err    error
}

func (e *lostError) Error() string { return e.member.name + ": " + e.err.Error() }

// round calls at once each site for which bodies, unless nil, has one, and returns the replies.
func (g *gathering) round(ctx context.Context, ask string, bodies [][]byte) ([][]byte, error) {
	start, r := time.Now(), g.record
	got, replies := make([][]byte, len(g.asked)), make([]*reply, len(g.asked))
	var mu sync.Mutex
	errs := each(len(g.asked), func(i int) (err error) {
		name := g.asked[i].name
		var body []byte
		if bodies != nil {
			if body = bodies[i]; body == nil {
				return nil
			}
		}
		called := time.Now()
		if replies[i], got[i], err = g.site.call(ctx, name, &request{Ask: ask, Query: g.id, End: r.End, Version: r.Versions[name]}, body); err == nil {
			mu.Lock()
			defer mu.Unlock()
			r.Cost.add(replies[i].Cost)
			r.Cost.Overhead += time.Since(called) - replies[i].Took
			g.between += replies[i].bytes
		}
		return err
	})
	r.Rounds, g.waited = r.Rounds+1, g.waited+time.Since(start)
	var refusal error
	for i, m := range g.asked {
		if errs[i] != nil {
			return nil, &lostError{m, errs[i]}
		}
		if ask != askSummary {
			continue
		}
		if replies[i].Version != 0 {
			r.Versions[m.name] = replies[i].Version
		}
		if replies[i].Refusal != "" {
			refusal = errors.New(replies[i].Refusal)
		}
	}
	return got, refusal
}

// gather returns the rows of the query's Gather.
func (g *gathering) gather(ctx context.Context) (rows []*batch.Batch, err error) {
	bodies, err := g.round(ctx, askSummary, nil)
	if err != nil {
		return nil, err
	}
	groups, holders := batch.NewKeys(g.groupTypes()), [][]int(nil)
	for site, body := range bodies {
		summary, err := decodeRows(body, g.summaryTypes)
		if err != nil {
			return nil, &lostError{g.asked[site], err}
		}
		for set := 0; set < len(g.Sets) && summary.Len > 0; set++ {
			keys := g.inSet(summary.Cols, summary.Len, set)
			if rows = append(rows, &batch.Batch{Len: summary.Len, Cols: slices.Concat(keys, summary.Cols[len(g.Keys):])}); g.rounds < 0 {
				continue
			}
			ids := number(groups, keys, summary.Len)
			holders = batch.Extend(holders, groups.Len())
			for _, id := range ids {
				if n := len(holders[id]); n == 0 || holders[id][n-1] != site {
					holders[id] = append(holders[id], site)
				}
			}
		}
	}
	if groups.Len() == 0 {
		return rows, nil
	}
	all := batch.New(g.groupTypes())
	all.Gather(&batch.Batch{Cols: groups.Cols}, groups.IDs(nil))
	mined, err := g.mine(ctx, all, holders)
	return append(rows, mined), err
}

// mine runs the rounds of each group, and returns rows that have their results and no other state.
func (g *gathering) mine(ctx context.Context, groups *batch.Batch, holders [][]int) (*batch.Batch, error) {
	state := g.Calls[g.rounds].Local.New().(agg.Spread)
	conduct := func(_ int, with mine.Parties) (*mine.Answer, error) { return state.Gather(ctx, with) }
	results, err := converse(groups, holders, len(g.asked), conduct, func(sheets []sheet) ([][]*mine.Answer, error) {
		bodies, answers := make([][]byte, len(sheets)), make([][]*mine.Answer, len(sheets))
		for i, s := range sheets {
			if len(s.questions) > 0 {
				bodies[i] = s.encode()
			}
		}
		bodies, err := g.round(ctx, askRound, bodies)
		for i, body := range bodies {
			if answers[i], err = sheets[i].decodeAnswers(body); err != nil {
				return nil, &lostError{g.asked[i], err}
			}
		}
		return answers, err
	})
	if err != nil {
		return nil, err
	}
	rows := &batch.Batch{Len: groups.Len, Cols: slices.Clone(groups.Cols)}
	for range g.Calls {
		rows.Cols = append(rows.Cols, repeated(batch.Bytes.Type(), nil, groups.Len))
	}
	found := batch.NewVector(batch.Bytes.Type())
	found.Reset(groups.Len)
	for i := range results {
		found.SetText(i, encodeAnswers(results[i:i+1]))
	}
	rows.Cols[len(groups.Cols)+g.rounds] = found
	return rows, nil
}
