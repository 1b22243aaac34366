package site

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffledb/riffle/internal/engine"
)

// A siteEntry is what the catalog says of a site. One with no ID has been forgotten.
type siteEntry struct {
	ID, Release string
	Miners      string           // the URL of its own server
	Shared      []engine.Outline `json:",omitempty"`
}

func (e *siteEntry) outline(name string) *engine.Outline {
	if e != nil {
		if at := slices.IndexFunc(e.Shared, func(o engine.Outline) bool { return strings.EqualFold(o.Name, name) }); at >= 0 {
			return &e.Shared[at]
		}
	}
	return nil
}

// A viewEntry is what the catalog says of a global view. One with no ID has been dropped.
type viewEntry struct {
	ID, Name, SQL string
	Query         *engine.Global
}

func subjectOf(view string) string {
	return viewSubject + hex.EncodeToString([]byte(strings.ToLower(view)))
}

func (s *Site) hearNews(h *hub, news string) {
	about, digits, _ := strings.Cut(news, " ")
	s.mu.Lock()
	defer s.mu.Unlock()
	if v := s.views[about]; v != nil {
		number, _ := strconv.ParseUint(digits, 36, 64)
		v.told.Store(number)
		signal(v.news)
	} else if about == leaseKey {
		h.renewed.Store(time.Now().UnixMicro())
	} else {
		signal(s.news)
	}
}

// sync reads what is new in the catalog, and makes the site agree with it.
func (s *Site) sync(ctx context.Context) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	h, err := s.reach()
	if err != nil {
		return err
	}
	err = read(ctx, h.catalog, "riffle.catalog.>", &s.read, func(m *jetstream.RawStreamMsg) error {
		if name, isSite := strings.CutPrefix(m.Subject, siteSubject); isSite {
			e := new(siteEntry)
			if _, err := h.unpack(m.Data, e); err != nil {
				e = &siteEntry{ID: "unknown", Release: "of another protocol"}
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.entries[name] = e; e.ID == "" {
				delete(s.entries, name)
			}
			return nil
		}
		var e viewEntry
		if _, err := h.unpack(m.Data, &e); err != nil {
			return err
		}
		return s.adopt(h, e)
	})
	if err == nil && !s.swept {
		err = s.sweep()
		s.swept = err == nil
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	stored, troubled := s.entries[s.Name], slices.Collect(maps.Keys(s.trouble))
	s.mu.Unlock()
	for _, id := range troubled {
		s.copyView(s.views[id])
	}
	if !reflect.DeepEqual(stored, s.ownEntry()) {
		return s.register(ctx, h)
	}
	return nil
}

// sweep removes what is left of the views that were dropped while the site was down.
func (s *Site) sweep() (err error) {
	s.mu.Lock()
	ids := slices.AppendSeq(s.local.GlobalViews(), maps.Keys(s.shares))
	s.mu.Unlock()
	for _, id := range ids {
		if s.views[id] == nil {
			s.closeShare(id, func(p *share) bool { return p.durable })
			err = cmp.Or(err, s.local.RemoveGlobal(id))
		}
	}
	return err
}

// catchUp is sync as far as the hub can be reached at once.
func (s *Site) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	_ = s.sync(ctx) // a site that is cut off goes by what it last read
}

// syncTo is sync up to an entry at least, which a replica of the hub may take a moment to have.
func (s *Site) syncTo(ctx context.Context, entry uint64) error {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	for {
		err := s.sync(ctx)
		s.syncing.Lock()
		done := s.read >= entry
		if s.syncing.Unlock(); err != nil || done || !sleep(ctx, tick/10, nil) {
			return cmp.Or(err, ctx.Err())
		}
	}
}

// names returns those of all the sites, in order.
func (s *Site) names() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq([]string{s.Name}, maps.Keys(s.entries)))))
}
