package pgwire

import (
	"crypto/tls"
	"encoding/binary"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The numbers that open a client's first message, in place of a version.
const (
	cancelCode = 1234<<16 | 5678
	tlsCode    = 1234<<16 | 5679
	gssCode    = 1234<<16 | 5680
)

// maxGreeting bounds each message of a client that has not signed in.
const maxGreeting = 10_000

// signIn takes a connection from its first byte to being ready for a query. It
// returns io.EOF for a connection that only came to cancel.
func (c *conn) signIn() error {
	parameters, err := c.greet()
	if err != nil {
		return err
	}
	if c.options.TLS != nil && c.link == c.socket {
		return failf(invalidAuthorization, "this server takes only TLS connections").hintf("connect with sslmode=require or stricter")
	}
	if err := c.authenticate(parameters["user"]); err != nil {
		return err
	}
	if err := c.admit(c); err != nil {
		return err
	}
	if err := c.configure(parameters); err != nil {
		return err
	}
	c.send(&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.secret[:]})
	return c.ready()
}

// greet agrees on encryption and a version, and returns what the client says of itself.
func (c *conn) greet() (map[string]string, error) {
	for range 3 { // a request for each kind of encryption may come first
		var length int32
		if err := binary.Read(c.in, binary.BigEndian, &length); err != nil {
			return nil, err
		}
		if c.unread = int(length) - 4; c.unread < 4 || c.unread > maxGreeting {
			break
		}
		body, err := c.rest(maxGreeting)
		if err != nil {
			return nil, err
		}
		switch code := binary.BigEndian.Uint32(body); {
		case code == cancelCode && len(body) > 8:
			c.cancel(binary.BigEndian.Uint32(body[4:]), body[8:])
			return nil, io.EOF
		case code == tlsCode && c.options.TLS != nil && c.link == c.socket:
			if c.in.Buffered() > 0 {
				return nil, failf(protocolViolation, "data came between the request for TLS and its answer")
			}
			c.write([]byte{'S'})
			c.link = tls.Server(c.socket, c.options.TLS)
			c.in.Reset(c.link)
		case code == tlsCode || code == gssCode:
			c.write([]byte{'N'})
		case code>>16 == 3:
			return c.negotiate(body)
		default:
			return nil, failf(notSupported, "version %d.%d of the protocol is not supported; this server speaks 3.0", code>>16, code&0xffff)
		}
	}
	return nil, failf(protocolViolation, "this port speaks PostgreSQL's protocol")
}

func (c *conn) negotiate(body []byte) (map[string]string, error) {
	newer := binary.BigEndian.Uint32(body) != pgproto3.ProtocolVersion30
	binary.BigEndian.PutUint32(body, pgproto3.ProtocolVersion30)
	var m pgproto3.StartupMessage
	if err := m.Decode(body); err != nil {
		return nil, failf(protocolViolation, "a malformed greeting: %v", err)
	}
	var unknown []string
	for name := range m.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			unknown = append(unknown, name)
			delete(m.Parameters, name)
		}
	}
	if newer || unknown != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: unknown})
	}
	return m.Parameters, nil
}

// authenticate runs SCRAM-SHA-256. A wrong name fails exactly as a wrong password does.
func (c *conn) authenticate(name string) error {
	const mechanism = "SCRAM-SHA-256"
	refused := failf(invalidPassword, "password authentication failed").
		hintf("the user is riffle, and the password is the server's RIFFLE_PASSWORD or the one in its data folder")
	conversation := c.scram.NewConversation()

	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{mechanism}}, &first); err != nil {
		return err
	}
	reply, err := conversation.Step(string(first.Data))
	if err != nil || first.AuthMechanism != mechanism {
		return refused
	}
	var second pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(reply)}, &second); err != nil {
		return err
	}
	if reply, err = conversation.Step(string(second.Data)); err != nil || !conversation.Valid() || name != user {
		return refused
	}
	c.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(reply)})
	c.send(&pgproto3.AuthenticationOk{})
	return nil
}

func (c *conn) challenge(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.send(question)
	if err := c.flush(); err != nil {
		return err
	}
	switch kind, err := c.next(); {
	case err != nil:
		return err
	case kind == 'X':
		return io.EOF
	case kind != 'p':
		return failf(protocolViolation, "expected the answer to a request for the password")
	}
	return c.decode(answer, maxGreeting)
}
