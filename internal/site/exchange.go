package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/mine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// Site implements engine.Exchange.
func (s *Site) Site() string { return s.Name }

// call calls a site, which may be this one. The reply's bytes are those that crossed between sites.
func (s *Site) call(ctx context.Context, to string, r *request, body []byte) (_ *reply, _ []byte, err error) {
	if to == s.Name {
		defer engine.Rescue(&err)
		return s.answer(ctx, to, r, body)
	}
	if l := s.link.Load(); l != nil {
		return l.call(ctx, to, r, body)
	}
	return nil, nil, errSilent
}

func (s *Site) answer(ctx context.Context, _ string, r *request, body []byte) (_ *reply, out []byte, err error) {
	start, got := time.Now(), new(reply)
	s.mu.Lock()
	p := s.shares[r.Query]
	s.mu.Unlock()
	switch {
	case r.Ask == askHello:
		got.Hello = &hello{Release: s.Release, Miners: s.pool.size(), Trouble: s.troubles(), Load: s.load()}
	case r.Ask == askSync:
		err = s.syncTo(ctx, uint64(r.Version))
	case r.Ask == askExtent:
		got.Extent, err = s.local.Extent(r.Query)
	case r.Ask == askClose:
		s.closeShare(r.Query, func(p *share) bool { return !p.durable })
	case r.Ask == askStatus:
		if p == nil && r.Define != nil {
			p, err = s.share(r.Query, r.Define, false, nil)
		}
		if p != nil {
			got.Status, err = p.report(ctx, r)
		}
	case p == nil:
		err = errOvertaken
	case r.Ask == askSummary:
		out, err = p.summaryFor(ctx, r.End, got)
	default:
		out, err = p.answerSheet(body, func(one sheet) ([]*mine.Answer, error) { return p.round(ctx, r.End, r.Version, one) })
	}
	if p != nil && r.Ask != askStatus {
		got.Took, got.Cost = time.Since(start), p.meter.take()
	}
	return got, out, err
}

// Gather implements engine.Exchange. The site that is asked coordinates a query that is no view.
func (s *Site) Gather(ctx context.Context, query *engine.Global, planned *plan.Global, each func(engine.Refresh) error) error {
	s.catchUp(ctx)
	if err := s.checkFit(query, planned); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	c := &conductor{cut: newCut(planned), site: s, id: newID(), define: query, book: newBook(), show: each}
	if err := c.run(ctx); s.ctx.Err() == nil {
		return err
	}
	return db.ErrClosed
}

// Extent implements engine.Exchange.
func (s *Site) Extent(name string) (plan.Extent, error) {
	sites := slices.Sorted(maps.Keys(s.sharing(name)))
	replies := make([]*reply, len(sites))
	errs := each(len(sites), func(i int) (err error) {
		replies[i], _, err = s.call(s.ctx, sites[i], &request{Ask: askExtent, Query: name}, nil)
		return err
	})
	all := plan.Extent{First: window.Never, Newest: window.Dawn, Clock: window.Dawn}
	for i, got := range replies {
		switch {
		case errors.Is(errs[i], errSilent): // the query will name it as missing
		case errs[i] != nil || got.Extent == nil:
			return all, fmt.Errorf("at site %s: %w", sites[i], cmp.Or(errs[i], errProtocol))
		case all.Zone != "" && all.Zone != got.Extent.Zone:
			return all, fmt.Errorf("the cube %s has the time zone %s at site %s, and %s at another", name, got.Extent.Zone, sites[i], all.Zone)
		default:
			e := got.Extent
			all = plan.Extent{First: min(all.First, e.First), Newest: max(all.Newest, e.Newest), Clock: max(all.Clock, e.Clock), Zone: e.Zone}
		}
	}
	return all, nil
}
