package httpapi

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgproto3"
)

// httpOnly turns away PostgreSQL's clients. Their greeting has no line break, so
// they and an HTTP server would each wait for the other.
type httpOnly struct{ net.Listener }

func (l httpOnly) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &screenedConn{Conn: c}, nil
}

type screenedConn struct {
	net.Conn
	heard bool
}

func (c *screenedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.heard || n == 0 {
		return n, err
	} else if c.heard = true; p[0] != 0 { // the top of a length, which starts neither HTTP nor TLS
		return n, err
	}
	c.turnAway(io.MultiReader(bytes.NewReader(p[:n]), c.Conn))
	return 0, io.EOF
}

// turnAway declines encryption, since clients show no error that comes in answer to that, and then says what is wrong.
func (c *screenedConn) turnAway(greetings io.Reader) {
	const encryptionRequest, longest = 8, 10_000 // the lengths of greetings
	for range 3 {
		var length uint32
		if binary.Read(greetings, binary.BigEndian, &length) != nil || length > longest {
			return
		} else if _, err := io.CopyN(io.Discard, greetings, int64(length)-4); err != nil {
			return
		} else if length != encryptionRequest {
			break
		}
		_, _ = c.Write([]byte{'N'})
	}
	refusal, _ := (&pgproto3.ErrorResponse{Severity: "FATAL", Code: "08P01", Message: "this is riffle's HTTP port",
		Hint: "connect to the port that riffle serve has for --pg"}).Encode(nil)
	_, _ = c.Write(refusal) // the connection ends either way
}
