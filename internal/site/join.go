package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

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
	if err := s.seekAdmission(h); err != nil {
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

// seekAdmission checks that the site's name is its own, and that its release is that of the others.
func (s *Site) seekAdmission(h *hub) error {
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

// lookEvery is how often the hub is read when there is no news.
const lookEvery = 15 * time.Second

// lookNow has the site read all that it may have missed.
func (s *Site) lookNow(*nats.Conn) {
	signal(s.news)
	for _, v := range s.allViews() {
		signal(v.news)
	}
}

// nextLook returns how long to wait before looking at the hub again, given how the last look went.
func nextLook(err error) time.Duration {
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
	for reached := true; sleep(s.ctx, nextLook(err), s.news); {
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
