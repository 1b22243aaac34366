package site

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
)

// Changed implements db.Sites.
func (s *Site) Changed(ctx context.Context) {
	s.mu.Lock()
	for _, p := range s.shares {
		signal(p.retry)
	}
	changed := !reflect.DeepEqual(s.entries[s.Name], s.ownEntry())
	s.mu.Unlock()
	if h, err := s.reach(); changed && err == nil {
		s.catchUp(ctx)
		if entry, err := h.entry(ctx, siteSubject+s.Name, nil); err == nil {
			_ = s.spread(ctx, entry) // the site has its stream all the same
		}
	}
}

// sharing returns the outline of a stream at each site that shares it.
func (s *Site) sharing(name string) map[string]*engine.Outline {
	own := &siteEntry{Shared: s.local.Shared()}
	s.mu.Lock()
	entries := maps.Clone(s.entries)
	s.mu.Unlock()
	entries[s.Name] = own
	found := map[string]*engine.Outline{}
	for site, e := range entries {
		if o := e.outline(name); o != nil {
			found[site] = o
		}
	}
	return found
}

// Shared implements engine.Exchange.
func (s *Site) Shared(name string) *engine.Outline {
	found := s.sharing(name)
	if len(found) == 0 {
		return nil
	}
	return found[slices.Min(slices.Collect(maps.Keys(found)))]
}

// Admit implements db.Sites.
func (s *Site) Admit(ctx context.Context, o engine.Outline) error {
	s.catchUp(ctx)
	return s.fits(o, s.Name)
}

// fits reports a site, other than the one excepted, that shares a stream with other columns.
func (s *Site) fits(o engine.Outline, except string) error {
	found := s.sharing(o.Name)
	for _, site := range slices.Sorted(maps.Keys(found)) {
		if err := o.Fits(site, *found[site]); err != nil && site != except {
			return err
		}
	}
	return nil
}

func (s *Site) checkFit(query *engine.Global, planned *plan.Global) error {
	if s.hub.Load() == nil {
		return fmt.Errorf("%w, and has not since it started, so it does not know which sites there are", errCutOff)
	}
	return s.fits(*(&siteEntry{Shared: query.Objects}).outline(planned.Shared.Name.Name), "")
}

// Declare implements db.Sites.
func (s *Site) Declare(ctx context.Context, name, definition string, query *engine.Global, replace bool) error {
	s.catchUp(ctx)
	planned, _, err := query.Plan(s.Name)
	if err == nil {
		err = s.checkFit(query, planned)
	}
	if err != nil {
		return err
	}
	return s.enact(ctx, viewEntry{ID: newID(), Name: name, SQL: definition, Query: query}, replace)
}

// Withdraw implements db.Sites.
func (s *Site) Withdraw(ctx context.Context, name string) error {
	return s.enact(ctx, viewEntry{Name: name}, true)
}

// enact writes the entry of a view, and returns once every site that answers has acted on it.
func (s *Site) enact(ctx context.Context, e viewEntry, replace bool) error {
	h, err := s.reach()
	var old viewEntry
	var after uint64
	if err == nil {
		after, err = h.entry(ctx, subjectOf(e.Name), &old)
	}
	if err == nil && old.ID != "" && !replace {
		return fmt.Errorf("there is a global view %s already; use CREATE OR REPLACE, or another name", old.Name)
	}
	if err == nil {
		defer h.tell(s.Name, "", 0)
		after, err = h.write(ctx, subjectOf(e.Name), after, h.pack(e, nil))
	}
	if err != nil {
		return fmt.Errorf("a global view is kept at the hub: %w", err)
	}
	return s.spread(ctx, after)
}

// spread has every site that answers read the catalog up to an entry, and returns how this one fared.
func (s *Site) spread(ctx context.Context, entry uint64) error {
	names := s.names()
	failures := each(len(names), func(i int) error {
		_, _, err := s.call(ctx, names[i], &request{Ask: askSync, Version: int64(entry)}, nil)
		return err
	})
	return failures[slices.Index(names, s.Name)]
}
