package site

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// What the sites keep at the hub.
const (
	catalogStream  = "riffle_catalog" // the latest entry of each site and each global view
	siteSubject    = "riffle.catalog.site."
	viewSubject    = "riffle.catalog.view."
	resultStream   = "riffle_results" // the refreshes of the global views
	resultSubject  = "riffle.results."
	leaseBucket    = "riffle_lease"
	leaseKey       = "coordinator"
	newsSubject    = "riffle.news"     // says that the hub has more
	presentSubject = "riffle.present." // a running site answers here
)

const (
	leaseTime  = 2 * time.Second
	hubTimeout = 5 * time.Second
)

// A hub is the JetStream that the sites share. It is read message by message and not
// through consumers, which would have to be made again whenever a replica is lost.
type hub struct {
	packer
	conn             *nats.Conn
	js               jetstream.JetStream
	catalog, results jetstream.Stream
	lease            jetstream.KeyValue
	renewed          atomic.Int64 // when the site last heard that the lease had been
}

// openHub makes the hub's streams, unless they are there.
func openHub(ctx context.Context, conn *nats.Conn) (*hub, error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(hubTimeout))
	if err != nil {
		return nil, err
	}
	h := &hub{packer: newPacker(true), conn: conn, js: js}
	replicas := 1
	if conn.ConnectedClusterName() != "" {
		replicas = 3
	}
	stream := func(config jetstream.StreamConfig) (jetstream.Stream, error) {
		config.AllowDirect, config.Replicas = true, replicas
		return obtain(ctx, jetstream.ErrStreamNotFound, js.Stream, js.CreateStream, config.Name, config)
	}
	if h.catalog, err = stream(jetstream.StreamConfig{Name: catalogStream, Subjects: []string{siteSubject + "*", viewSubject + "*"}, MaxMsgsPerSubject: 1}); err != nil {
		return nil, err
	}
	if h.results, err = stream(jetstream.StreamConfig{Name: resultStream, Subjects: []string{resultSubject + "*"}}); err != nil {
		return nil, err
	}
	h.lease, err = obtain(ctx, jetstream.ErrBucketNotFound, js.KeyValue, js.CreateKeyValue, leaseBucket,
		jetstream.KeyValueConfig{Bucket: leaseBucket, TTL: leaseTime, Replicas: replicas})
	return h, err
}

// obtain finds a stream or a bucket, or else makes it. One that an operator has made is left as it is.
func obtain[T, C any](ctx context.Context, absent error, find func(context.Context, string) (T, error),
	create func(context.Context, C) (T, error), name string, config C) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	found, err := find(ctx, name)
	if errors.Is(err, absent) {
		found, err = create(ctx, config)
	}
	if err != nil {
		err = fmt.Errorf("opening %s in the hub's JetStream: %w", name, err)
	}
	return found, err
}

// read visits the messages of some subjects that follow *after, and moves that along.
func read(ctx context.Context, stream jetstream.Stream, subjects string, after *uint64, visit func(*jetstream.RawStreamMsg) error) error {
	for {
		m, err := stream.GetMsg(ctx, *after+1, jetstream.WithGetMsgSubject(subjects))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err == nil {
			err = visit(m)
		}
		if err != nil {
			return err
		}
		*after = m.Sequence
	}
}

var errOvertaken = errors.New("another site has written to the hub meanwhile")

// write stores a message if the last on its subject is still the one numbered after, 0 for
// none, and returns its number.
func (h *hub) write(ctx context.Context, subject string, after uint64, data []byte) (uint64, error) {
	ack, err := h.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(after))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Code == 400 {
		return 0, errors.Join(errOvertaken, err)
	}
	if err != nil {
		return 0, fmt.Errorf("writing to the hub: %w", err)
	}
	return ack.Sequence, nil
}

// entry fills in the latest entry on a subject of the catalog, and returns its number, or 0 if there is none.
func (h *hub) entry(ctx context.Context, subject string, into any) (uint64, error) {
	m, err := h.catalog.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("reading from the hub: %w", err)
	}
	_, err = h.unpack(m.Data, into)
	return m.Sequence, err
}

// lead waits for the lease, and runs work for as long as the site holds it. The term, the
// revision at which the lease was won, is higher than that of any earlier holder. The holder
// says each time that it has renewed, which only spares the others from asking.
func (h *hub) lead(ctx context.Context, site string, work func(ctx context.Context, term uint64)) {
	var term uint64
	for {
		if asked := time.Now(); asked.Sub(time.UnixMicro(h.renewed.Load())) > leaseTime/2 {
			var err error
			if term, err = h.renew(ctx, site, 0); err == nil {
				break
			}
		}
		if !sleep(ctx, leaseTime/8, nil) {
			return
		}
	}
	leading, resign := context.WithCancel(ctx)
	var worker group
	worker.Go(func() { work(leading, term) })
	revision := term
	for renewed := time.Now(); time.Since(renewed) < leaseTime && sleep(ctx, leaseTime/4, nil); {
		asked := time.Now()
		if next, err := h.renew(ctx, site, revision); err == nil {
			revision, renewed = next, asked
			h.tell(site, leaseKey, 0)
		}
	}
	resign()
	worker.wait()
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTime/4)
	defer cancel()
	_ = h.lease.Delete(parting, leaseKey, jetstream.LastRevision(revision)) // or else it lapses
}

// renew takes the lease if it is free or, given a revision, if it is still at that.
func (h *hub) renew(ctx context.Context, site string, revision uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTime/2)
	defer cancel()
	if revision == 0 {
		return h.lease.Create(ctx, leaseKey, []byte(site))
	}
	return h.lease.Update(ctx, leaseKey, []byte(site), revision)
}

// probe reports whether a site is running, and its release.
func (h *hub) probe(site string) (release string, up bool) {
	m, err := h.conn.Request(presentSubject+site, nil, silence)
	if err != nil {
		return "", false
	}
	return string(m.Data), true
}

// tell says to all sites that the hub has a message, with this number, about a view, the
// lease, or the catalog if about is empty. If that is lost, they look a little later.
func (h *hub) tell(site, about string, number uint64) {
	_ = h.conn.Publish(newsSubject+"."+site, []byte(about+" "+strconv.FormatUint(number, 36)))
}

// coordinator returns the site that holds the lease, or "".
func (h *hub) coordinator(ctx context.Context) string {
	if entry, err := h.lease.Get(ctx, leaseKey); err == nil {
		return string(entry.Value())
	}
	return ""
}

// standAside moves the lead of the hub's streams away from this site's replica. NATS takes up
// to nine seconds to replace a lost leader, which the next coordinator then need not wait for.
func (h *hub) standAside(ctx context.Context, site string) {
	for _, name := range []string{resultStream, "KV_" + leaseBucket} {
		if stream, err := h.js.Stream(ctx, name); err == nil {
			if c := stream.CachedInfo().Cluster; c != nil && len(c.Replicas) > 0 && c.Leader == hubName(site) {
				_, _ = h.conn.Request("$JS.API.STREAM.LEADER.STEPDOWN."+name, nil, silence) // it is tried again later
			}
		}
	}
}
