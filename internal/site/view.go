package site

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/db"
	"github.com/riffledb/riffle/internal/window"
)

// A record is the head of one result of a global query.
type record struct {
	End, Revision int64
	// Versions has, for each site that had rows in the window, the version of them that is counted.
	Versions map[string]int64 `json:",omitempty"`
	Missing  []string         `json:",omitempty"`
	Error    string           `json:",omitempty"`
	Drop     int64            // see horizon
	// Term is that of the Coordinator's lease.
	Term        uint64
	Coordinator string

	Made               int64
	Sites, Rounds      int
	Took, Coordinating time.Duration
	Cost               cost
	Between            int64 // the bytes of calls between sites

	first uint64 // the number of its first message at the hub
}

// A book is the latest record of each refresh that may yet be made again.
type book struct {
	records           map[int64]*record
	first, last, drop int64
	term              uint64
}

func newBook() *book {
	return &book{records: map[int64]*record{}, first: window.Never, last: window.Dawn, drop: window.Dawn}
}

func (b *book) add(r *record) {
	b.records[r.End], b.first, b.last, b.term = r, min(b.first, r.End), max(b.last, r.End), max(b.term, r.Term)
	if r.Drop > b.drop {
		b.drop = r.Drop
		maps.DeleteFunc(b.records, func(end int64, _ *record) bool { return end <= b.drop })
	}
}

// A view is a global view as every site follows it: its results come from the hub, in order.
type view struct {
	viewEntry
	site     *Site
	hub      *hub
	types    []batch.Type
	windowed bool
	news     chan struct{}
	told     atomic.Uint64 // the last message that there has been news of
	ctx      context.Context
	stop     context.CancelFunc

	reading sync.Mutex
	read    uint64 // the last message
	whole   assembly
	begun   uint64 // the first message of the result being read
	book    *book

	mu     sync.Mutex
	recent []*record
}

// recentRefreshes is how many refreshes of each view riffle_refreshes has.
const recentRefreshes = 1000

// adopt makes the site agree with an entry of the catalog. The caller holds syncing.
func (s *Site) adopt(h *hub, e viewEntry) error {
	var v *view
	if e.ID != "" && s.views[e.ID] == nil {
		planned, result, err := e.Query.Plan(s.Name)
		if err != nil {
			s.Log.Error("a global view cannot be planned", "view", e.Name, "error", err)
			return nil
		}
		v = &view{viewEntry: e, site: s, hub: h, types: batch.Types(result.Fields), windowed: planned.Time >= 0, news: make(chan struct{}, 1), book: newBook()}
		v.ctx, v.stop = context.WithCancel(s.ctx)
		s.copyView(v)
		if _, err := s.share(e.ID, e.Query, true, nil); err != nil {
			return err
		}
	}
	for id, old := range s.views {
		if id == e.ID || !strings.EqualFold(old.Name, e.Name) {
			continue
		}
		if err := s.local.RemoveGlobal(id); err != nil {
			return err
		}
		old.stop()
		s.closeShare(id, func(*share) bool { return true })
		s.mu.Lock()
		delete(s.views, id)
		delete(s.trouble, id)
		s.mu.Unlock()
		s.tasks.Go(func() {
			if sleep(s.ctx, silence, nil) { // by when its coordinator has stopped writing
				_ = h.results.Purge(s.ctx, jetstream.WithPurgeSubject(resultSubject+id)) // every site tries
			}
		})
	}
	if v != nil {
		s.mu.Lock()
		s.views[v.ID] = v
		s.mu.Unlock()
		s.tasks.Go(v.follow)
		signal(s.adopted)
	}
	return nil
}

// copyView gives the database its copy of a view, unless it has one, or notes why it cannot.
func (s *Site) copyView(v *view) {
	var err error
	if !slices.Contains(s.local.GlobalViews(), v.ID) {
		err = s.local.AddGlobal(v.ID, v.SQL, v.Query)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.trouble, v.ID); err != nil {
		s.trouble[v.ID] = err.Error()
	}
}

func (v *view) follow() {
	for wait := time.Duration(0); sleep(v.ctx, wait, v.news); {
		err := errCutOff
		if v.hub.conn.IsConnected() {
			err = v.catchUp(v.ctx)
		}
		v.reading.Lock()
		if wait = nextLook(err); err == nil && v.read < v.told.Load() { // the replica that answered was behind
			wait = tick
		}
		v.reading.Unlock()
	}
}

// catchUp takes the results that the hub has and the site has not.
func (v *view) catchUp(ctx context.Context) error {
	v.reading.Lock()
	defer v.reading.Unlock()
	return read(ctx, v.hub.results, resultSubject+v.ID, &v.read, func(m *jetstream.RawStreamMsg) error {
		if len(m.Data) > 0 && m.Data[0]&firstPiece != 0 {
			v.begun = m.Sequence
		}
		before := v.whole
		parcel := v.whole.add(m.Data)
		if parcel == nil {
			return nil
		}
		err := v.take(parcel, m.Sequence)
		if err != nil {
			v.whole = before
		}
		return err
	})
}

func (v *view) take(parcel []byte, number uint64) error {
	r := &record{first: v.begun}
	body, err := v.hub.unpack(parcel, r)
	result := db.GlobalRefresh{Number: int64(number), End: r.End, Revision: r.Revision}
	for d := (batch.Decoder{Buf: body}); err == nil && len(d.Buf) > 0; {
		var rows *batch.Batch
		rows, err = decodeResult(&d, v.types)
		result.Rows = append(result.Rows, rows)
	}
	if r.Error != "" {
		result.Err = errors.New(r.Error)
	}
	if err == nil {
		err = v.site.local.Publish(v.ID, result)
	}
	if err != nil {
		return err
	}
	r.Between += int64(len(parcel) * max(len(v.site.names())-1, 0)) // every other site reads it
	v.book.add(r)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.recent = append(v.recent[max(len(v.recent)+1-recentRefreshes, 0):], r)
	return nil
}

func (s *Site) allViews() []*view {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.views), func(a, b *view) int { return cmp.Compare(a.Name, b.Name) })
}
