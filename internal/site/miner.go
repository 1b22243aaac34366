package site

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/engine"
	"github.com/riffledb/riffle/internal/mine"
)

// MinerOptions are what a miner is started with.
type MinerOptions struct {
	Site    string
	Release string
	// Join is the URL of the site, or of the hub, which knows where the site is.
	Join string
	Access
	Threads int
	Memory  int64
	Log     *slog.Logger
}

// idleQuery is how long a miner keeps the blocks of a query that has had no task.
const idleQuery = 15 * time.Minute

// A miner does tasks for one site. It has nothing that the site does not, so it may go at any time.
type miner struct {
	MinerOptions
	shelf *shelf

	mu      sync.Mutex
	queries map[string]*minedQuery
}

type minedQuery struct {
	*holder
	used time.Time
}

// Mine lends this process to a site until the context ends. It waits for a site that cannot be
// reached, and returns only if it is refused.
func Mine(ctx context.Context, o MinerOptions) error {
	if err := checkName(o.Site); err != nil {
		return err
	}
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	m := &miner{MinerOptions: o, queries: map[string]*minedQuery{}}
	for told := ""; ; {
		err := m.serve(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if !isPassing(err) && !unreachable(err) {
			return err
		}
		if err.Error() != told {
			told = err.Error()
			o.Log.Warn("the miner waits for its site", "site", o.Site, "error", err)
		}
		if !sleep(ctx, pingInterval/2, nil) {
			return nil
		}
	}
}

// connect connects to the site's own server, so that its rows pass through no other site.
func (m *miner) connect(ctx context.Context) (*nats.Conn, error) {
	conn, err := dial(m.Join, nil, m.Site, m.Access, nats.NoReconnect())
	if err != nil || conn.ConnectedServerName() == homePrefix+m.Site {
		return conn, err
	}
	conn.Close()
	if conn, err = reachHub(m.Join, m.Site, m.Access); err != nil {
		return nil, err
	}
	defer conn.Close()
	var e siteEntry
	h, err := openHub(ctx, conn)
	if err == nil {
		_, err = h.entry(ctx, siteSubject+m.Site, &e)
	}
	if err == nil && e.ID == "" {
		err = fmt.Errorf("no site named %s has joined %s", m.Site, withoutSecrets(m.Join))
	}
	if err != nil {
		return nil, passingError{err}
	}
	host, _, _ := net.SplitHostPort(strings.TrimPrefix(e.Miners, "nats://"))
	hubHost, _, _ := net.SplitHostPort(conn.ConnectedAddr())
	switch ip := net.ParseIP(host); {
	case ip.IsUnspecified():
		e.Miners = onHost(e.Miners, hubHost)
	case ip.IsLoopback() && !net.ParseIP(hubHost).IsLoopback():
		m.Log.Warn("the site accepts miners on its own machine only; give it --miners ADDR for others", "site", m.Site)
	}
	return dial(e.Miners, nil, m.Site, m.Access, nats.NoReconnect())
}

// serve does the site's tasks until the connection to it is lost.
func (m *miner) serve(ctx context.Context) error {
	conn, err := m.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var tasks group
	defer tasks.wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &link{packer: newPacker(false), ctx: ctx, conn: conn, name: "miner-" + newID(), tasks: &tasks, answer: m.answer}
	if m.shelf, err = openShelf(ctx, conn); err == nil {
		err = l.open()
	}
	if err != nil {
		return passingError{err}
	}
	got, _, err := l.call(ctx, m.Site, &request{Ask: askHello}, nil)
	if got == nil {
		return passingError{fmt.Errorf("site %s: %w", m.Site, err)}
	} else if err != nil || got.Hello == nil {
		return fmt.Errorf("site %s: %w", m.Site, cmp.Or(err, errProtocol))
	} else if got.Hello.Release != m.Release {
		return releaseError(m.Site, got.Hello.Release, "this miner", m.Release)
	}
	m.Log.Info("the miner has joined", "site", m.Site, "threads", m.Threads)
	for alive := true; alive; alive = sleep(ctx, silence/4, nil) {
		if err := conn.Publish(freeSubject, []byte(l.name+" "+strconv.Itoa(max(m.Threads, 1)))); err != nil {
			return passingError{err}
		}
		m.mu.Lock()
		maps.DeleteFunc(m.queries, func(_ string, q *minedQuery) bool { return time.Since(q.used) > idleQuery })
		m.mu.Unlock()
	}
	return cmp.Or(conn.Publish(freeSubject, []byte(l.name)), ctx.Err())
}

func (m *miner) holder(r *request) (*holder, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := m.queries[r.Query]
	if q == nil && r.Define == nil {
		return nil, errOvertaken
	} else if q == nil {
		planned, _, err := r.Define.Plan(m.Site)
		if err != nil {
			return nil, err
		}
		q = &minedQuery{holder: newHolder(&reader{cut: newCut(planned), query: r.Query}, engine.Threads(m.Threads), m.Memory)}
		m.queries[r.Query] = q
	}
	if q.used = time.Now(); q.shelf != m.shelf { // the connection is new, and no task is under way
		q.shelf = m.shelf
	}
	return q.holder, nil
}

func (m *miner) answer(ctx context.Context, _ string, r *request, body []byte) (*reply, []byte, error) {
	start := time.Now()
	h, err := m.holder(r)
	if err != nil {
		return nil, nil, err
	}
	if r.Ask == askSummarise {
		body, err = h.summariseAll(ctx, r.Blocks)
	} else {
		body, err = h.answerSheet(body, func(s sheet) ([]*mine.Answer, error) { return h.answerRows(ctx, r.End, r.Blocks, s) })
	}
	return &reply{Took: time.Since(start), Cost: h.meter.take()}, body, err
}

// summariseAll returns the summary of each of some blocks, one after another.
func (r *reader) summariseAll(ctx context.Context, blocks []*block) ([]byte, error) {
	var e batch.Encoder
	for _, b := range blocks {
		rows, err := r.rowsOf(ctx, b)
		if err != nil {
			return nil, err
		}
		start := time.Now()
		summary, err := r.summarise(b, rows)
		if err != nil {
			return nil, err
		}
		e.Bytes(encodeRows(summary))
		r.meter.work(start)
	}
	return e.Buf, nil
}
