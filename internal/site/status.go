package site

import (
	"cmp"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/db"
)

// Sites implements db.Sites.
func (s *Site) Sites() []db.SiteStatus {
	s.catchUp(s.ctx)
	names, coordinator := s.names(), ""
	if h, err := s.reach(); err == nil {
		coordinator = h.coordinator(s.ctx)
	}
	all := make([]db.SiteStatus, len(names))
	each(len(names), func(i int) error {
		s.mu.Lock()
		e := cmp.Or(s.entries[names[i]], new(siteEntry))
		s.mu.Unlock()
		if names[i] == s.Name {
			e = s.ownEntry()
		}
		var shared []string
		for _, o := range e.Shared {
			shared = append(shared, o.Name)
		}
		all[i] = db.SiteStatus{Name: names[i], Here: names[i] == s.Name, Coordinating: names[i] == coordinator, Release: e.Release, Shares: strings.Join(shared, ", ")}
		got, _, err := s.call(s.ctx, names[i], &request{Ask: askHello}, nil)
		if err = cmp.Or(err, s.checkRelease(names[i])); err != nil {
			all[i].Error = err.Error()
		} else if got.Hello != nil {
			all[i].Up, all[i].Miners, all[i].Error, all[i].Load = true, int64(got.Hello.Miners), got.Hello.Trouble, got.Hello.Load
		}
		return nil
	})
	return all
}

func (s *Site) load() db.Load {
	l := s.local.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.shares {
		p.mu.Lock()
		for _, b := range p.stock.blocks {
			l.StateBytes += int64(b.size())
		}
		p.mu.Unlock()
	}
	return l
}

// troubles says what keeps the site from taking part in global views.
func (s *Site) troubles() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []string
	for id, v := range s.views {
		if trouble := s.trouble[id]; trouble != "" {
			all = append(all, trouble)
		}
		if p := s.shares[id]; p != nil && s.entries[s.Name].outline(p.Shared.Name.Name) != nil {
			p.mu.Lock()
			if p.failure != nil {
				all = append(all, v.Name+": "+p.failure.Error())
			}
			p.mu.Unlock()
		}
	}
	return strings.Join(all, "; ")
}

// Refreshes implements db.Sites.
func (s *Site) Refreshes() (all []db.RefreshStatus) {
	for _, v := range s.allViews() {
		v.mu.Lock()
		for _, r := range v.recent {
			one := db.RefreshStatus{View: v.Name, Made: time.UnixMicro(r.Made), Revision: r.Revision, Coordinator: r.Coordinator,
				Sites: int64(r.Sites), Rounds: int64(r.Rounds), Missing: strings.Join(r.Missing, ", "), Rows: r.Cost.Rows, Took: r.Took, Coordinating: r.Coordinating,
				Work: r.Cost.Work + r.Coordinating, Overhead: r.Cost.Overhead, Within: r.Cost.Bytes, Between: r.Between, Error: r.Error}
			if v.windowed {
				one.End = time.UnixMicro(r.End)
			}
			all = append(all, one)
		}
		v.mu.Unlock()
	}
	return all
}
