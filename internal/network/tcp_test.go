package network_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
)

func sendTo(t *testing.T, dial func() (net.Conn, error), text string) {
	t.Helper()
	var conn net.Conn
	eventually(t, "<nil>", func() string {
		var err error
		conn, err = dial()
		return fmt.Sprint(err)
	})
	must(io.WriteString(conn, text))
	check(t, conn.Close())
}

func TestTCPConnectsAgain(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close() //nolint:errcheck // only the test used it
	b := start(t, fmt.Sprintf("SELECT name, n + 1 FROM 'tcp://%s'", listener.Addr()))
	sendTo(t, listener.Accept, "name,n\na,1\nb,2\n")
	sendTo(t, listener.Accept, "name,n\n\"open,3\nc,x\nd,4\ne,5")
	sendTo(t, listener.Accept, "name,n\n"+strings.Repeat("x", 17<<20)+"\nf,6\n")
	eventually(t, "a,2 | b,3 | d,5 | f,7", b.rows)
	for _, told := range []string{"line 2 from", "a quote is left open", `column 2 (n): "x" does not fit`, "may be cut short", "longer than 16 MiB"} {
		b.awaitNotice(t, told)
	}
}

func TestTCPListensWithTLS(t *testing.T) {
	t.Parallel()
	id, address := newIdentity(t), fmt.Sprintf("127.0.0.1:%d", freePort())
	s := serve(t, address, id.dir)
	declare := fmt.Sprintf("CREATE OR REPLACE STREAM s (n BIGINT) FROM 'tcp://%s' WITH (listen => true, tls_cert => '%s', tls_key => '%s', tls_ca => '%[2]s')", address, id.cert, id.key)
	s.run("%s; %[1]s", declare)
	trusted := func() (net.Conn, error) { return tls.Dial("tcp", address, id.config) }
	sendTo(t, trusted, "garbage\n")
	s.await("SELECT count(*) FROM riffle_rejects", "1")
	if conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: id.config.RootCAs}); err == nil { // with no certificate
		_, _ = io.WriteString(conn, `{"n":99}`+"\n")
		if _, err := conn.Read(make([]byte, 1)); err == nil {
			t.Fatal("a client with no certificate was heard")
		}
	}
	sendTo(t, trusted, `{"n":0}`+"\n"+`[{"n":1},{"n":2}]`+"\n")
	s.awaitNumbers(3)
	s.crash()
	sendTo(t, trusted, `{"n":3}`)
	s.awaitNumbers(4)
	sendTo(t, trusted, `{"m":4}`+"\n"+`{"n":4`)
	s.await("SELECT count(*) FROM riffle_rejects WHERE reason LIKE '%none of the keys%' OR reason LIKE '%cut short%'", "2")
	s.awaitNumbers(4)
}

func TestInferredSpellingsOutliveARestart(t *testing.T) {
	t.Parallel()
	address := fmt.Sprintf("127.0.0.1:%d", freePort())
	s, dial := serve(t, address), func() (net.Conn, error) { return net.Dial("tcp", address) }
	declared := make(chan error)
	go func() {
		_, err := s.try("CREATE STREAM s FROM 'tcp://%s' WITH (listen => true)", address)
		declared <- err
	}()
	sendTo(t, dial, "day;price\n16/12/2006;1,5\n")
	check(t, <-declared)
	s.await("SELECT * FROM s", "2006-12-16,1.5")
	s.crash()
	sendTo(t, dial, "01/02/2007;2,25\n")
	s.await("SELECT * FROM s", "2006-12-16,1.5 | 2007-02-01,2.25")
}
