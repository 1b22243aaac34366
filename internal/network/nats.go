package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffledb/riffle/internal/connect"
)

// natsServer is a subject, and the way to the JetStream stream that holds it.
type natsServer struct {
	*endpoint
	login  []nats.Option
	domain string
	stream string // "" until it is looked up

	conn *nats.Conn
	js   jetstream.JetStream
}

func newNATSServer(e *endpoint) natsServer {
	e.broker("4222", "subject")
	e.secure(false)
	s := natsServer{endpoint: e, stream: e.text("stream", ""), domain: e.text("domain", "")}
	switch token, credentials := e.text("token", ""), e.file("credentials"); {
	case credentials != nil:
		s.login = append(s.login, nats.UserCredentialBytes(credentials))
	case e.password != "":
		s.login = append(s.login, nats.UserInfo(e.user, e.password))
	default: // as with NATS's own clients, a name alone is a token
		s.login = append(s.login, nats.Token(cmp.Or(token, e.user)))
	}
	if e.tls != nil {
		s.login = append(s.login, nats.Secure(e.tls))
	}
	return s
}

// natsDialer keeps the error, which the library does not always pass on.
type natsDialer struct {
	ctx   context.Context
	guard *connect.Guard
	err   error
}

func (d *natsDialer) Dial(network, address string) (conn net.Conn, err error) {
	conn, d.err = d.guard.Dial(d.ctx, network, address)
	return conn, d.err
}

// open connects and finds the stream. lost is told when the connection ends.
func (s *natsServer) open(ctx context.Context, lost func(error)) (err error) {
	dialer := &natsDialer{ctx: ctx, guard: s.guard}
	options := append([]nats.Option{
		nats.Name("riffle"), nats.SetCustomDialer(dialer), nats.SkipHostLookup(), nats.NoReconnect(), nats.Timeout(patience), nats.PingInterval(patience),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { lost(err) }),
		nats.ClosedHandler(func(c *nats.Conn) { lost(cmp.Or(c.LastError(), nats.ErrConnectionClosed)) }),
	}, s.login...)
	if s.conn, err = nats.Connect(strings.Join(s.hosts, ","), options...); err != nil {
		return cmp.Or(dialer.err, err)
	}
	if timeout := jetstream.WithPublishAsyncTimeout(patience); s.domain == "" {
		s.js, err = jetstream.New(s.conn, timeout)
	} else {
		s.js, err = jetstream.NewWithDomain(s.conn, s.domain, timeout)
	}
	if err != nil || s.stream != "" {
		return err
	}
	if s.stream, err = s.js.StreamNameBySubject(ctx, s.path); errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("no JetStream stream holds the subject %s; make one first", s.path)
	} else if errors.Is(err, nats.ErrNoResponders) {
		return errors.New("the server does not run JetStream")
	}
	return err
}

func (s *natsServer) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

// natsLink reads a stream through a consumer of its own that lasts as long as the
// connection. It acknowledges nothing: the position is all that it needs.
type natsLink struct {
	natsServer
	*inbox[jetstream.Msg]
	column    string
	consuming jetstream.ConsumeContext
	position  natsPosition
	delivered uint64            // by this consumer
	first     *connect.Delivery // to be given before any message
}

type natsPosition struct {
	Created  time.Time `json:"created"` // which tells the stream from another of its name
	Sequence uint64    `json:"sequence"`
	Stored   time.Time `json:"stored,omitzero"` // when the newest message that was read was stored
}

func natsOrigin(e *endpoint) connect.Origin {
	server, column, atEnd := newNATSServer(e), e.text("topic_column", ""), e.choice("start", "earliest", "latest") == "latest"
	return connect.Origin{Replays: true, Connect: func(ctx context.Context, position []byte) (connect.Link, error) {
		l := &natsLink{natsServer: server, inbox: newInbox[jetstream.Msg](4096), column: column}
		if err := l.start(ctx, position, atEnd); err != nil {
			return nil, errors.Join(err, l.Close())
		}
		return l, nil
	}}
}

func (l *natsLink) start(ctx context.Context, position []byte, atEnd bool) error {
	if err := cmp.Or(decodePosition(position, &l.position), l.open(ctx, l.fail)); err != nil {
		return err
	}
	stream, err := l.js.Stream(ctx, l.stream)
	if err != nil {
		return err
	}
	info, first := stream.CachedInfo(), &connect.Delivery{}
	switch read, same := l.position.Sequence, info.Created.Equal(l.position.Created); {
	case !l.position.Stored.IsZero() && (!same || read+1 >= info.State.FirstSeq):
		// A server that has lost its newest messages uses their numbers again, and a stream
		// restored from a backup counts as new. The times of the messages tell what was read.
		if l.position.Sequence, err = sequenceAt(ctx, stream, l.path, l.position.Stored); err != nil {
			return err
		} else if same {
			l.position.Sequence = min(l.position.Sequence, read)
		}
	case position == nil && atEnd:
		l.position.Sequence = info.State.LastSeq
	case position == nil || !same:
		l.position.Sequence = max(info.State.FirstSeq, 1) - 1
	case read > info.State.LastSeq: // the server has lost its newest messages, and will use their numbers again
		l.position.Sequence = info.State.LastSeq
	case read+1 < info.State.FirstSeq:
		l.position.Sequence = info.State.FirstSeq - 1
		first.Rejects = []connect.Reject{{Reason: fmt.Errorf("%s: messages %d to %d of the stream %s were deleted before they were read", l.name, read+1, l.position.Sequence, l.stream)}}
	}
	config := passingConsumer(l.path)
	config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, l.position.Sequence+1
	consumer, err := stream.CreateConsumer(ctx, config)
	if err != nil {
		return err
	}
	l.position.Created, l.first, first.Behind = info.Created, first, consumer.CachedInfo().NumPending > 0
	l.consuming, err = consumer.Consume(l.put, jetstream.PullMaxMessages(4096), jetstream.PullExpiry(patience),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { l.fail(err) }))
	return err
}

func passingConsumer(subject string) jetstream.ConsumerConfig {
	return jetstream.ConsumerConfig{FilterSubject: subject, AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: 3 * patience, MemoryStorage: true, Replicas: 1}
}

// sequenceAt returns the number after which come the messages of a subject that were stored after a time.
func sequenceAt(ctx context.Context, stream jetstream.Stream, subject string, at time.Time) (uint64, error) {
	config := passingConsumer(subject)
	config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, new(at.Add(time.Nanosecond))
	consumer, err := stream.CreateConsumer(ctx, config)
	if err != nil {
		return 0, err
	}
	info := consumer.CachedInfo()
	return info.Delivered.Stream, stream.DeleteConsumer(ctx, info.Name)
}

func (l *natsLink) Receive(ctx context.Context, _ connect.Times) (d connect.Delivery, err error) {
	if first := l.first; first != nil {
		l.first = nil
		return *first, nil
	}
	messages, err := l.take(ctx, func(m jetstream.Msg) int { return len(m.Data()) })
	sequences := make([]uint64, len(messages))
	for i, m := range messages {
		meta, err := m.Metadata()
		if l.delivered++; err != nil || meta.Sequence.Consumer != l.delivered {
			return d, errors.New("a message went missing on its way")
		}
		d.Messages, d.Behind = append(d.Messages, withTopic(m.Data(), l.column, m.Subject())), meta.NumPending > 0
		sequences[i], l.position.Sequence = meta.Sequence.Stream, meta.Sequence.Stream
		if meta.Timestamp.After(l.position.Stored) {
			l.position.Stored = meta.Timestamp
		}
	}
	d.Place = func(i int) string { return fmt.Sprintf("message %d", sequences[i]) }
	return d, err
}

func (l *natsLink) Position() []byte { return encodePosition(l.position) }

func (l *natsLink) Close() error {
	if l.fail(net.ErrClosed); l.consuming != nil {
		l.consuming.Stop()
	}
	l.close()
	return nil
}

// natsSink publishes with each row's id as the message's, so the stream drops repeats
// within its duplicate window.
type natsSink struct {
	natsServer
	alive context.Context
}

func (s *natsSink) connect(ctx context.Context) error {
	alive, lost := context.WithCancelCause(context.Background())
	s.alive = alive
	return s.open(ctx, lost)
}

func (s *natsSink) send(ctx context.Context, letters []letter) (err error) {
	acks := make([]jetstream.PubAckFuture, len(letters))
	for i, l := range letters {
		if acks[i], err = s.js.PublishAsync(s.path, l.body, jetstream.WithMsgID(l.id)); err != nil {
			return &connect.Refusal{Err: err, Final: errors.Is(err, nats.ErrMaxPayload)}
		}
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-s.alive.Done():
			return context.Cause(s.alive)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
