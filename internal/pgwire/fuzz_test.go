package pgwire

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/riffledb/riffle/internal/batch"
	"github.com/riffledb/riffle/internal/connect"
	"github.com/riffledb/riffle/internal/engine"
)

// tape is a client that has said all that it will, and ignores the answers.
type tape struct {
	net.Conn
	said io.Reader
}

func (t tape) Read(p []byte) (int, error)     { return t.said.Read(p) }
func (tape) Write(p []byte) (int, error)      { return len(p), nil }
func (tape) SetReadDeadline(time.Time) error  { return nil }
func (tape) SetWriteDeadline(time.Time) error { return nil }

func messages(all ...pgproto3.FrontendMessage) (said []byte) {
	for _, m := range all {
		said, _ = m.Encode(said)
	}
	return said
}

// No bytes from a client, before or after it has signed in, make the server panic or fault.
func FuzzConversation(f *testing.F) {
	query := func(text string) *pgproto3.Query { return &pgproto3.Query{String: text} }
	f.Add(messages(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion32, Parameters: map[string]string{"user": "riffle"}},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=abc")}, &pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AA==")}))
	f.Add(messages(query("BEGIN READ WRITE; SET LOCAL TIME ZONE 'UTC'; SAVEPOINT a; DECLARE c CURSOR FOR FROM t; FETCH 2 IN c; ROLLBACK TO a; CLOSE ALL; END")))
	f.Add(messages(query("SELECT format_type(oid, 0), 't'::regclass, array(select reloptions) FROM pg_catalog.pg_type WHERE typname OPERATOR(pg_catalog.~) 'a' COLLATE pg_catalog.default")))
	f.Add(messages(&pgproto3.Parse{Query: "INSERT INTO t VALUES ($1, $2)"}, &pgproto3.Describe{ObjectType: 'S'},
		&pgproto3.Bind{Parameters: [][]byte{{0, 1}, []byte("{a}")}, ParameterFormatCodes: []int16{1, 0}}, &pgproto3.Describe{ObjectType: 'P'},
		&pgproto3.Execute{}, &pgproto3.Close{ObjectType: 'S'}, &pgproto3.Sync{}))
	for options, data := range map[string]string{
		"": "1\t{a,\"b\\\\n\"}\n\\.\n", "CSV HEADER": "a,b\n1,\"{\"\"a\"\"}\"\r\n",
		"BINARY": binaryHeader + "\x00\x02\x00\x00\x00\x02\x00\x01\xff\xff\xff\xff" + binaryTrailer,
	} {
		f.Add(messages(query("COPY t FROM STDIN "+options), &pgproto3.CopyData{Data: []byte(data)}, &pgproto3.CopyDone{}, query("COPY t TO STDOUT "+options)))
	}
	nothing, err := connect.NewGuard(nil, f.TempDir())
	check(f, err)
	s := serve(f, Options{}).Server
	s.options.NewSession = func(config engine.Config) *engine.Session {
		config.Guard, config.Memory = nothing, 1<<24
		return engine.NewSession(config)
	}
	f.Fuzz(func(t *testing.T, said []byte) {
		s.options.Log = strictLog(t)
		_ = newConn(s, tape{said: bytes.NewReader(said)}, 1).signIn()
		c := newConn(s, tape{said: bytes.NewReader(said)}, 1)
		check(t, c.configure(map[string]string{"statement_timeout": "50"}))
		check(t, c.session.Run(context.Background(), "CREATE TABLE t (a BIGINT, b TEXT[])", nil))
		_ = c.converse()
		c.closePortals(true)
	})
}

// A value that is accepted is sent, in either format, as something that reads as the same value.
func FuzzValue(f *testing.F) {
	for i, text := range []string{"t", "-7", "1e3", "1.50", "é", `\x00ff`, "2024-01-02 03:04:05+01", "2024-01-02", "03:04:05", "1 mon 2 days", "::1/64", "[1]"} {
		f.Add(uint8(2*i), false, []byte(text))
		f.Add(uint8(2*i+1), false, []byte(`{ "`+text+`", NULL}`))
		f.Add(uint8(2*i), true, []byte("\x00\x00\x00\x00\x00\x00\x00\x01"))
	}
	f.Add(uint8(9), false, []byte("{\"a\x01\"}")) // neither is white space to PostgreSQL
	f.Add(uint8(9), false, []byte("{\"\u00a0\"}"))
	f.Fuzz(func(t *testing.T, which uint8, inBinary bool, data []byte) {
		p := pgTypes()[int(which/2)%len(pgTypes())]
		arg, err := decodeArg(data, [...]uint32{p.oid, p.array}[which%2], inBinary, time.UTC)
		if err != nil || arg.Value == nil {
			return
		}
		v := batch.VectorOf(arg.Type, arg.Value)
		for _, inBinary := range []bool{false, true} {
			cells, back := (&encoder{zone: time.UTC}).spell(new(batch.Vector), v, 1, inBinary), batch.NewVector(arg.Type)
			cells = batch.VectorOf(batch.Text.Type(), string(cells.Text(0)))
			if inBinary && decodeBinary(back, cells, 0, time.UTC) >= 0 || !inBinary && decodeText(back, cells, time.UTC) >= 0 {
				continue // such as a year that only one of the formats has
			}
			if batch.Compare(v, 0, back, 0) != 0 {
				t.Errorf("%v was sent as %q, which reads as %v", arg.Value, cells.Text(0), back.Value(0))
			}
		}
	})
}
