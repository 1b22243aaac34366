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
// gather.go), and a result replaces any earlier one for that window (coordinator.go, view.go).
package site

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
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

func newID() string { return strings.ToLower(rand.Text()[:12]) }
