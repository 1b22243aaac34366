package site

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/plan"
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

// A passingError is a failure to join that a later try may not meet.
type passingError struct{ error }

func isPassing(err error) bool {
	_, passing := errors.AsType[passingError](err)
	return passing
}

var errCutOff = errors.New("this site cannot reach the hub just now")

// enter connects to the hub and has the site admitted.
func (s *Site) enter() (err error) {
	l := &link{packer: newPacker(true), ctx: s.ctx, name: s.Name, tasks: &s.tasks, answer: s.answer}
	if s.ownHub != nil {
		l.conn, err = dial("", s.ownHub, s.Name, s.Access)
	} else if l.conn, err = reachHub(s.Join, s.Name, s.Access); unreachable(err) {
		err = passingError{err}
	}
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			l.conn.Close()
		}
	}()
	h, err := openHub(s.ctx, l.conn)
	if s.ownHub == nil && l.conn.ConnectedClusterName() == "" && (errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)) {
		return fmt.Errorf("the NATS server at %s has no JetStream; start it with -js", withoutSecrets(s.Join))
	}
	if err != nil {
		return passingError{err}
	}
	if err := s.apply(h); err != nil {
		return err
	}
	_, err = l.conn.Subscribe(newsSubject+".*", func(m *nats.Msg) { s.hearNews(h, string(m.Data)) })
	if err == nil {
		_, err = l.conn.Subscribe(presentSubject+s.Name, func(m *nats.Msg) { _ = m.Respond([]byte(s.Release)) }) // or it seems down
	}
	if err = cmp.Or(err, l.open()); err != nil {
		return err
	}
	l.conn.SetReconnectHandler(s.lookNow)
	l.conn.SetDisconnectErrHandler(func(*nats.Conn, error) { signal(s.news) })
	s.link.Store(l)
	s.hub.Store(h)
	s.catchUp(s.ctx)
	signal(s.news)
	return nil
}

// apply checks that the site's name is its own, and that its release is that of the others.
func (s *Site) apply(h *hub) error {
	var after uint64
	var refusal error
	var others []string
	err := read(s.ctx, h.catalog, siteSubject+"*", &after, func(m *jetstream.RawStreamMsg) error {
		name, e := strings.TrimPrefix(m.Subject, siteSubject), new(siteEntry)
		if _, err := h.unpack(m.Data, e); err != nil {
			refusal = fmt.Errorf("site %s cannot work with site %s: %w", s.Name, name, err)
		} else if name == s.Name && e.ID != "" && e.ID != s.identity.ID {
			refusal = fmt.Errorf("there is a site named %s already, with another data folder; give this one another name, "+
				"or run riffle forget --site %[1]s if that one is gone for good", name)
		} else if e.ID != "" && name != s.Name && e.Release != s.Release {
			others = append(others, name)
		}
		return nil
	})
	if err != nil {
		return passingError{err}
	}
	// The entry of a site that is down may be from before an upgrade, so only one that answers counts.
	releases := each(len(others), func(i int) error {
		if release, up := h.probe(others[i]); up && release != s.Release {
			return releaseError(others[i], release, s.Name, s.Release)
		}
		return nil
	})
	if refusal = cmp.Or(refusal, cmp.Or(releases...)); refusal != nil {
		return refusal
	}
	if _, up := h.probe(s.Name); up {
		return fmt.Errorf("a site named %s is running already; give this one another name and a data folder of its own", s.Name)
	}
	if err := s.register(s.ctx, h); err != nil {
		return passingError{err}
	}
	return nil
}

func releaseError(site, release, other, its string) error {
	return fmt.Errorf("site %s runs riffle %s, and %s runs %s; %w", site, release, other, its, errProtocol)
}

// checkRelease reports whether a site runs another release.
func (s *Site) checkRelease(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil && e.Release != s.Release {
		return releaseError(name, e.Release, "site "+s.Name, s.Release)
	}
	return nil
}

// errDisplaced says that a site was forgotten, and its name then taken.
var errDisplaced = errors.New("another site has taken this one's name")

// register brings the site's entry up to date.
func (s *Site) register(ctx context.Context, h *hub) error {
	own, stored := s.ownEntry(), new(siteEntry)
	after, err := h.entry(ctx, siteSubject+s.Name, stored)
	switch {
	case err != nil || reflect.DeepEqual(own, stored):
		return err
	case stored.ID != "" && stored.ID != own.ID:
		return errDisplaced
	}
	_, err = h.write(ctx, siteSubject+s.Name, after, h.pack(own, nil))
	h.tell(s.Name, "", 0)
	return err
}

func (s *Site) ownEntry() *siteEntry {
	address := urlOf(s.home)
	if h := s.hub.Load(); h != nil && s.home.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		if host, _, err := net.SplitHostPort(h.conn.LocalAddr()); err == nil && s.ownHub == nil {
			address = onHost(address, host)
		}
	}
	return &siteEntry{ID: s.identity.ID, Release: s.Release, Miners: address, Shared: s.local.Shared()}
}

// onHost returns a URL of urlOf with another host.
func onHost(url, host string) string {
	return "nats://" + net.JoinHostPort(host, url[strings.LastIndexByte(url, ':')+1:])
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

// lookEvery is how often the hub is read when there is no news.
const lookEvery = 15 * time.Second

// lookNow has the site read all that it may have missed.
func (s *Site) lookNow(*nats.Conn) {
	signal(s.news)
	for _, v := range s.allViews() {
		signal(v.news)
	}
}

// pause returns how long to wait before looking at the hub again, given how the last look went.
func pause(err error) time.Duration {
	if err != nil {
		return pingInterval
	}
	return lookEvery
}

// stay keeps the site among the others, given how its first try to enter went.
func (s *Site) stay(err error) {
	if err != nil {
		s.Log.Warn("the site works alone until it reaches the hub", "error", err)
	}
	for ; err != nil; err = s.enter() {
		if !isPassing(err) {
			s.stop(err)
		}
		if !sleep(s.ctx, pingInterval/4, nil) {
			return
		}
	}
	h := s.hub.Load()
	s.Log.Info("the site has joined", "site", s.Name, "hub", withoutSecrets(s.HubURL()), "miners", urlOf(s.home))
	s.tasks.Go(func() {
		for s.ctx.Err() == nil {
			h.lead(s.ctx, s.Name, s.coordinate)
		}
	})
	for reached := true; sleep(s.ctx, pause(err), s.news); {
		if err = s.sync(s.ctx); errors.Is(err, errDisplaced) {
			s.stop(fmt.Errorf("site %s: %w", s.Name, err))
		} else if reached != (err == nil) && s.ctx.Err() == nil {
			if reached = !reached; reached {
				s.Log.Info("the site has reached the hub again")
			} else {
				s.Log.Warn("the site is cut off, and keeps its panes until it reaches the hub again", "error", err)
			}
		}
		s.expire()
	}
}

// lapse is how long a query that is no view is kept after its coordinator last asked.
const lapse = 4 * longestPoll

func (s *Site) expire() {
	s.mu.Lock()
	ids := slices.Collect(maps.Keys(s.shares))
	s.mu.Unlock()
	for _, id := range ids {
		s.closeShare(id, func(p *share) bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			return !p.durable && time.Since(p.polled) > lapse
		})
	}
}

func (s *Site) reach() (*hub, error) {
	if h := s.hub.Load(); h != nil && h.conn.IsConnected() {
		return h, nil
	}
	return nil, errCutOff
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

// Forget removes a site that is gone for good, so that global views stop waiting for it
// and its name is free again.
func Forget(ctx context.Context, name, join string, access Access) error {
	if err := checkName(name); err != nil {
		return err
	}
	conn, err := reachHub(join, name, access)
	if err != nil {
		return err
	}
	defer conn.Close()
	h, err := openHub(ctx, conn)
	if err != nil {
		return err
	}
	if _, up := h.probe(name); up {
		return fmt.Errorf("site %s is running; stop it first", name)
	}
	var e siteEntry
	after, err := h.entry(ctx, siteSubject+name, &e)
	if err == nil && after == 0 {
		return fmt.Errorf("there is no site %s", name)
	}
	if after != 0 { // even if its entry cannot be read
		_, err = h.write(ctx, siteSubject+name, after, h.pack(siteEntry{}, nil))
		h.tell(name, "", 0) // Close sends it
	}
	return err
}
