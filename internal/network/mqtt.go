package network

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"sync"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/riffledb/riffle/internal/connect"
)

// mqttBroker is a topic and the way to its broker, in MQTT 3.1.1 at quality of service 1.
type mqttBroker struct {
	*endpoint
	client mqtt.Client
}

func newMQTTBroker(e *endpoint) mqttBroker {
	port := "1883"
	if e.secure(e.scheme == "mqtts"); e.tls != nil {
		port = "8883"
	}
	e.broker(port, "topic")
	return mqttBroker{endpoint: e}
}

// newClientID is short and plain enough for every broker.
func newClientID() string { return "riffle" + rand.Text()[:17] }

// open connects, and reports whether the broker had a session for the client.
func (b *mqttBroker) open(ctx context.Context, options *mqtt.ClientOptions) (resumed bool, err error) {
	options.AddBroker("tcp://" + b.hosts[0]).SetProtocolVersion(4).SetUsername(b.user).SetPassword(b.password).
		SetAutoReconnect(false).SetConnectTimeout(patience).SetWriteTimeout(patience).SetKeepAlive(2 * patience).
		SetLogger(slog.New(slog.DiscardHandler)). // its own formats several lines for each message, and drops them
		SetCustomOpenConnectionFn(func(*url.URL, mqtt.ClientOptions) (net.Conn, error) {
			conn, err := b.dialAny(ctx)
			if err != nil {
				return nil, err
			}
			return buffered(conn), nil
		})
	b.client = mqtt.NewClient(options)
	token := b.client.Connect()
	if err := await(ctx, token); err != nil {
		return false, err
	}
	return token.(*mqtt.ConnectToken).SessionPresent(), nil
}

func await(ctx context.Context, token mqtt.Token) error {
	select {
	case <-token.Done(): // most are, and need no timer
		return token.Error()
	default:
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*patience, errors.New("the broker did not answer"))
	defer cancel()
	select {
	case <-token.Done():
		return token.Error()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *mqttBroker) close() {
	if b.client != nil {
		b.client.Disconnect(250) // milliseconds for the last acknowledgements
		b.client = nil
	}
}

// mqttLink reads a session that the broker keeps between connections. The broker
// sends again whatever has not been acknowledged.
type mqttLink struct {
	mqttBroker
	*inbox[mqtt.Message]
	column string
	lost   []connect.Reject // to be given before any message

	mu       sync.Mutex
	position mqttPosition
	owed     []mqtt.Message // the last of those received
}

type mqttPosition struct {
	Client   string `json:"client"`
	Link     string `json:"link"`
	Received int    `json:"received"` // over that link
}

func mqttOrigin(e *endpoint) connect.Origin {
	broker, column, named := newMQTTBroker(e), e.text("topic_column", ""), e.text("client_id", "")
	origin := connect.Origin{Connect: func(ctx context.Context, position []byte) (connect.Link, error) {
		from := mqttPosition{Client: cmp.Or(named, newClientID())}
		if err := decodePosition(position, &from); err != nil {
			return nil, err
		}
		l := &mqttLink{mqttBroker: broker, inbox: newInbox[mqtt.Message](8192), column: column, position: mqttPosition{Client: from.Client, Link: rand.Text()[:8]}}
		if err := l.start(ctx, position != nil); err != nil {
			return nil, errors.Join(err, l.Close())
		}
		return l, nil
	}}
	if named == "" { // a session that the user named is theirs to end
		origin.Forget = func(position []byte) {
			ctx, cancel := context.WithTimeout(context.Background(), patience/5)
			defer cancel()
			if b, from := broker, (mqttPosition{}); decodePosition(position, &from) == nil {
				_, _ = b.open(ctx, mqtt.NewClientOptions().SetClientID(from.Client)) // a clean start ends the session
				b.close()
			}
		}
	}
	return origin
}

func (l *mqttLink) start(ctx context.Context, again bool) error {
	resumed, err := l.open(ctx, mqtt.NewClientOptions().SetClientID(l.position.Client).SetCleanSession(false).SetAutoAckDisabled(true).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) { l.put(m) }).
		SetConnectionLostHandler(func(_ mqtt.Client, err error) { l.fail(err) }))
	if err != nil || resumed && again { // subscribing again would bring the retained messages again
		return err
	}
	if again {
		l.lost = []connect.Reject{{Reason: fmt.Errorf("%s: the broker no longer has the session, so any messages that waited in it or were published since are lost", l.name)}}
	}
	token := l.client.Subscribe(l.path, 1, nil)
	if err := await(ctx, token); err != nil {
		return err
	}
	const refused = 0x80
	for _, granted := range token.(*mqtt.SubscribeToken).Result() {
		if granted == refused {
			return fmt.Errorf("the broker refuses the subscription to %s", l.path)
		}
	}
	return nil
}

func (l *mqttLink) Receive(ctx context.Context, _ connect.Times) (d connect.Delivery, err error) {
	if d.Rejects, l.lost = l.lost, nil; d.Rejects != nil {
		return d, nil
	}
	messages, err := l.take(ctx, func(m mqtt.Message) int { return len(m.Payload()) })
	for _, m := range messages {
		d.Messages = append(d.Messages, withTopic(m.Payload(), l.column, m.Topic()))
	}
	d.Place = func(i int) string { return "topic " + messages[i].Topic() }
	l.mu.Lock()
	defer l.mu.Unlock()
	l.owed, l.position.Received = append(l.owed, messages...), l.position.Received+len(messages)
	return d, err
}

func (l *mqttLink) Position() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return encodePosition(l.position)
}

func (l *mqttLink) Acknowledge(position []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var upTo mqttPosition
	if decodePosition(position, &upTo) != nil || upTo.Link != l.position.Link {
		return
	}
	for ; len(l.owed) > l.position.Received-upTo.Received; l.owed = l.owed[1:] {
		l.owed[0].Ack()
	}
}

func (l *mqttLink) Close() error {
	l.fail(net.ErrClosed)
	l.close()
	return nil
}

type mqttSink struct {
	mqttBroker
	id       string
	retained bool
}

func openMQTTSink(e *endpoint, out connect.Outflow) connect.Destination {
	s := &mqttSink{mqttBroker: newMQTTBroker(e), id: e.text("client_id", newClientID()), retained: e.flag("retained", false)}
	e.noWildcard("+#")
	// Brokers limit the messages that await acknowledgement, and this version of the protocol cannot say to how many.
	return newMessenger(s, out, nil, 100)
}

func (s *mqttSink) connect(ctx context.Context) error {
	_, err := s.open(ctx, mqtt.NewClientOptions().SetClientID(s.id))
	return err
}

func (s *mqttSink) send(ctx context.Context, letters []letter) error {
	tokens := make([]mqtt.Token, len(letters))
	for i, l := range letters {
		tokens[i] = s.client.Publish(s.path, 1, s.retained, l.body)
	}
	for _, token := range tokens {
		if err := await(ctx, token); err != nil {
			return err
		}
	}
	return nil
}
