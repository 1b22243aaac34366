// Package site makes one database a site among several, after Cesario, Mastroianni and
// Talia's multi-domain architecture. Rows stay at their site, and only summaries cross.
//
// NATS does the distributed work. Each site embeds a server whose JetStream holds the site's
// blocks, and to which its miners connect. The sites meet at a hub, which one or three of them
// embed or an operator provides: it carries their calls, and keeps the catalog, the results
// of global views and the coordinator's lease.
//
// Nothing is counted twice because nothing is sent to be added. A site stores each row in one
// block (share.go, intake.go), the coordinator asks every site about a whole window (conductor.go,
// gather.go), and a result replaces any earlier one for that window (view.go).
package site

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/mine"
	"github.com/riffledb/riffle/internal/plan"
	"github.com/riffledb/riffle/internal/window"
)

// Options are what a site is started with.
type Options struct {
	Name    string
	Release string // of riffle, which must be the same at all sites
	Folder  string // where its NATS servers keep their data
	Access
	// Cluster is where the site accepts others. With no Join, it is the hub. Join is the URLs,
	// between commas, of the hub or of a site that has a Cluster.
	Cluster, Join string
	// Replicas, if the hub has three, is where they reach each other, this one first.
	Replicas []string
	// Miners is where the site accepts its miners. By default that is Cluster if the
	// site joins, and otherwise a free port beside it or on loopback.
	Miners string

	Threads int
	Memory  int64 // the bytes that each global query may hold to mine, or 0 for no limit
	Log     *slog.Logger
}

// Site is a running site.
type Site struct {
	Options
	local    *db.DB
	identity identity
	ctx      context.Context
	stop     context.CancelCauseFunc
	tasks    group
	closers  []func() // in the order of opening

	home, ownHub *server.Server
	shelf        *shelf
	pool         pool
	link         atomic.Pointer[link] // nil until the hub has been reached
	hub          atomic.Pointer[hub]  // nil until the site has been admitted
	news         chan struct{}        // of the catalog
	adopted      chan struct{}        // a view has been

	syncing sync.Mutex // held to read the catalog, and to act on it
	read    uint64     // the last entry
	swept   bool

	mu      sync.Mutex
	entries map[string]*siteEntry
	views   map[string]*view // by id
	shares  map[string]*share
	trouble map[string]string // by the id of a view that has no copy here
}

// identity tells a site from another that claims its name.
type identity struct{ Name, ID string }

const identityQuery = "site"

// Start makes a database a site. If the hub cannot be reached, the site starts without it and
// keeps trying; if the hub then refuses it, Done is closed.
func Start(local *db.DB, o Options) (*Site, error) {
	if err := checkName(o.Name); err != nil {
		return nil, err
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	s := &Site{Options: o, local: local, news: make(chan struct{}, 1), adopted: make(chan struct{}, 1), entries: map[string]*siteEntry{}, views: map[string]*view{},
		shares: map[string]*share{}, trouble: map[string]string{}}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	local.Join(s)
	err := s.openHome()
	if err == nil && o.Join == "" {
		s.ownHub, err = startHub(o)
	}
	if err == nil {
		err = s.resume()
	}
	if err == nil {
		err = s.enter()
	}
	if err != nil && !isPassing(err) {
		s.Close()
		return nil, err
	}
	s.tasks.Go(func() { s.stay(err) })
	return s, nil
}

func (s *Site) openHome() (err error) {
	address := cmp.Or(s.Cluster, "127.0.0.1:0")
	if host, _, _ := net.SplitHostPort(address); s.Join == "" {
		address = net.JoinHostPort(host, "0")
	}
	if s.home, err = startHome(s.Options, cmp.Or(s.Miners, address)); err != nil {
		return err
	}
	conn, err := dial("", s.home, s.Name, s.Access)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, conn.Close)
	if s.shelf, err = openShelf(s.ctx, conn); err != nil {
		return err
	}
	if _, err = s.shelf.get(s.ctx, identityQuery, "identity", &s.identity); isAbsent(err) {
		s.identity = identity{s.Name, rand.Text()}
		err = s.shelf.put(s.ctx, identityQuery, "identity", s.identity, nil)
	}
	if err == nil && s.identity.Name != s.Name {
		err = fmt.Errorf("this data folder is that of site %s, so it cannot serve site %s", s.identity.Name, s.Name)
	}
	if err != nil {
		return err
	}
	s.pool.link = &link{packer: newPacker(false), ctx: s.ctx, conn: conn, name: s.Name, tasks: &s.tasks, answer: s.answer}
	_, err = conn.Subscribe(whereSubject, func(m *nats.Msg) { _ = m.Respond([]byte(s.HubURL())) }) // the asker tries again
	return cmp.Or(err, s.pool.open())
}

// HubURL returns the URLs at which other sites can join.
func (s *Site) HubURL() string {
	if s.Join != "" {
		return s.Join
	}
	return urlOf(s.ownHub)
}

func urlOf(s *server.Server) string {
	if s == nil {
		return ""
	}
	address := s.Addr().(*net.TCPAddr)
	return "nats://" + net.JoinHostPort(address.IP.String(), strconv.Itoa(address.Port))
}

// resume starts again the site's part in each view, and deletes what belongs to none.
func (s *Site) resume() error {
	stored, err := s.shelf.list(s.ctx)
	delete(stored, identityQuery)
	for id, names := range stored {
		var head stockHead
		body, err := s.shelf.get(s.ctx, id, stockName, &head)
		if err == nil {
			head.blocks, err = decodeBlocks(body)
		}
		if err != nil && !isAbsent(err) {
			return fmt.Errorf("the blocks of a global view cannot be recovered: %w", err)
		}
		used := map[string]bool{stockName: true}
		for _, b := range head.blocks {
			used[parcelName(b.Parcel)] = true
		}
		for _, name := range names {
			if !used[name] {
				if err := s.shelf.remove(s.ctx, id, name); err != nil {
					return err
				}
			}
		}
		if head.Define != nil {
			if _, err := s.share(id, head.Define, true, &head.stock); err != nil {
				return err
			}
		}
	}
	return err
}

// Done is closed once the site has stopped, and Err then says why.
func (s *Site) Done() <-chan struct{} { return s.ctx.Done() }

// Err returns why the hub refused the site, or nil.
func (s *Site) Err() error {
	if err := context.Cause(s.ctx); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// Close stops the site. It is called before the database is closed.
func (s *Site) Close() {
	s.stop(nil)
	s.tasks.wait()
	if l := s.link.Load(); l != nil {
		l.conn.Close()
	}
	for _, closer := range s.closers {
		closer()
	}
	for _, embedded := range []*server.Server{s.ownHub, s.home} {
		if embedded != nil {
			embedded.Shutdown()
			embedded.WaitForShutdown()
		}
	}
}

// Site implements engine.Exchange.
func (s *Site) Site() string { return s.Name }

// call calls a site, which may be this one. The reply's bytes are those that crossed between sites.
func (s *Site) call(ctx context.Context, to string, r *request, body []byte) (_ *reply, _ []byte, err error) {
	if to == s.Name {
		defer rescue(&err)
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

// share returns the site's part in a query, which it starts if need be.
func (s *Site) share(id string, define *engine.Global, durable bool, from *stock) (p *share, err error) {
	if err := checkName(id); err != nil || id == identityQuery {
		return nil, fmt.Errorf("%q is not the id of a query", id)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p = s.shares[id]; p == nil {
		if p, err = s.openShare(id, define, durable, from); err == nil {
			s.shares[id] = p
		}
	}
	return p, err
}

// closeShare ends the site's part in a query and deletes its blocks, if it passes a test.
func (s *Site) closeShare(id string, test func(*share) bool) {
	s.mu.Lock()
	p := s.shares[id]
	if p == nil || !test(p) {
		s.mu.Unlock()
		return
	}
	delete(s.shares, id)
	s.mu.Unlock()
	p.stop()
	if err := s.shelf.remove(s.ctx, id, "*"); err != nil && s.ctx.Err() == nil {
		s.Log.Warn("the blocks of a global query stay until the next start", "error", err)
	}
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

func newID() string { return strings.ToLower(rand.Text()[:12]) }
