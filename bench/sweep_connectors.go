package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/riffledb/riffle/internal/servetest"
)

// An endpoint is a new server on loopback, or a file, for one run.
type endpoint struct {
	uri, options string                // options, if any, start with a comma
	held         func() (int64, error) // counts what a sink has delivered, if riffle cannot read it back
	close        func()
}

// connectors has a sink fill each broker, and a source read it back. Every run must move all its rows.
func (s *sweep) connectors() []family {
	const rows = 50_000
	sinks, sources := family{name: "Sinks", rows: rows}, family{name: "Sources", rows: rows}
	for _, c := range []struct {
		name         string
		open         func(dir string, rows int) (endpoint, error)
		sink, source bool
	}{
		{"file", fileEndpoint, true, true}, {"Kafka", kafkaEndpoint, true, true}, {"NATS", natsEndpoint, true, true}, {"MQTT", mqttEndpoint, true, true},
		{"webhook", webhookEndpoint, true, false}, {"PostgreSQL", postgresEndpoint, true, false},
		{"TCP", s.tcpEndpoint, false, true}, {"NetFlow", netflowEndpoint, false, true},
	} {
		unread := map[int]usage{} // the source's half of the last trip at each size
		trip := func(rows int) (out usage, err error) {
			dir, err := s.scratch()
			if err != nil {
				return out, err
			}
			e, err := c.open(dir, rows)
			if err != nil {
				return out, err
			}
			defer e.close()
			if c.sink {
				out, err = s.deliver(e, rows)
			}
			if c.source && err == nil {
				unread[rows], err = s.receive(e, rows)
			}
			return out, err
		}
		if c.sink {
			sinks.probes = append(sinks.probes, probe{name: c.name, ours: trip})
		}
		if c.source {
			sources.probes = append(sources.probes, probe{name: c.name, ours: func(rows int) (_ usage, err error) {
				if _, ok := unread[rows]; !ok {
					_, err = trip(rows)
				}
				defer delete(unread, rows)
				return unread[rows], err
			}})
		}
	}
	sources.probes = append(sources.probes, s.contest("pipe", func(rows int) (command, error) {
		c := s.riffle("SELECT max(s) FROM stdin")
		var err error
		c.pipe, err = s.input("plain", rows, "jsonl", "*", "FORMAT json")
		return c, err
	}, nil))
	return []family{sinks, sources}
}

func (s *sweep) deliver(e endpoint, rows int) (usage, error) {
	script, err := s.onTables("CREATE MATERIALIZED VIEW m AS FROM $plain; CREATE SINK s FROM m INTO "+literal(e.uri), rows)
	if e.held != nil && e.options != "" {
		script += " WITH (" + e.options[1:] + ")"
	}
	u, failure := s.timed(s.riffle(script), s.ourStart)
	if err = cmp.Or(err, failure); err != nil || e.held == nil {
		return u, err
	}
	got, err := e.held()
	return u, cmp.Or(err, sameCount(got, int64(rows)))
}

// receive reads a source that never ends, so its run does only once all the rows have come.
func (s *sweep) receive(e endpoint, rows int) (usage, error) {
	return s.timed(s.riffle(fmt.Sprintf("FROM read(%s%s) LIMIT %d", literal(e.uri), e.options, rows)), s.ourStart)
}

func sameCount(got, want int64) error {
	if got != want {
		return fmt.Errorf("%d rows came, and not %d", got, want)
	}
	return nil
}

// lineCounter counts the lines that are written to it.
type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(p []byte) (int, error) {
	c.Add(int64(bytes.Count(p, []byte{'\n'})))
	return len(p), nil
}

func fileEndpoint(dir string, _ int) (endpoint, error) {
	return endpoint{uri: filepath.Join(dir, "rows.jsonl"), options: ", follow => true", close: func() {}}, nil
}

func kafkaEndpoint(string, int) (endpoint, error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "t"))
	if err != nil {
		return endpoint{}, err
	}
	return endpoint{uri: "kafka://" + cluster.ListenAddrs()[0] + "/t", close: cluster.Close}, nil
}

func natsEndpoint(dir string, _ int) (endpoint, error) {
	server, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true, StoreDir: dir})
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{uri: server.ClientURL(), close: server.Shutdown}
	if server.Start(); !server.ReadyForConnections(time.Minute) {
		return e, errors.New("NATS did not start")
	}
	conn, err := nats.Connect(server.ClientURL())
	if err != nil {
		return e, err
	}
	defer conn.Close()
	streams, err := jetstream.New(conn)
	if err == nil {
		_, err = streams.CreateStream(context.Background(), jetstream.StreamConfig{Name: "T", Subjects: []string{"t"}, Storage: jetstream.MemoryStorage})
	}
	e.uri = server.ClientURL() + "/t"
	return e, err
}

// mqttEndpoint leaves a session subscribed, so that the broker keeps what is published for the source.
func mqttEndpoint(dir string, _ int) (endpoint, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return endpoint{}, err
	}
	host, port, _ := strings.Cut(addresses[0], ":")
	settings := filepath.Join(dir, "mosquitto.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, "listener %s %s\nallow_anonymous true\nmax_queued_messages 0\nset_tcp_nodelay true\n", port, host), 0o644); err != nil {
		return endpoint{}, err
	}
	broker := exec.Command("mosquitto", "-c", settings)
	if err := broker.Start(); err != nil {
		return endpoint{}, skip(err.Error())
	}
	e := endpoint{uri: "mqtt://" + addresses[0] + "/t", options: ", client_id => 'sweep'", close: func() { _, _ = broker.Process.Kill(), broker.Wait() }}
	session := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("tcp://" + addresses[0]).SetClientID("sweep").SetCleanSession(false).
		SetConnectRetry(true).SetConnectRetryInterval(5 * time.Millisecond))
	defer session.Disconnect(100)
	if !session.Connect().WaitTimeout(time.Minute) || !session.Subscribe("t", 1, nil).WaitTimeout(time.Minute) {
		e.close()
		return e, errors.New("mosquitto does not answer")
	}
	return e, nil
}

func webhookEndpoint(string, int) (endpoint, error) {
	var lines lineCounter
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&lines, r.Body) }))
	return endpoint{uri: server.URL, options: ", format => 'jsonl'", held: func() (int64, error) { return lines.Load(), nil }, close: server.Close}, nil
}

func postgresEndpoint(dir string, _ int) (endpoint, error) {
	server, err := servetest.StartPostgres(filepath.Dir(dir))
	if errors.Is(err, servetest.ErrNoPostgres) {
		return endpoint{}, skip(err.Error())
	} else if err != nil {
		return endpoint{}, err
	}
	return endpoint{uri: server.URL, options: ", table => 'rows'", close: func() { _ = server.Stop() }, held: func() (int64, error) {
		count, err := ask(server.URL, "SELECT count(*) FROM rows")
		if err != nil {
			return 0, err
		}
		return strconv.ParseInt(count[0], 10, 64)
	}}, nil
}

func (s *sweep) tcpEndpoint(_ string, rows int) (endpoint, error) {
	path, err := s.input("plain", rows, "jsonl", "*", "FORMAT json")
	text, failure := os.ReadFile(path)
	if err = cmp.Or(err, failure); err != nil {
		return endpoint{}, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return endpoint{}, err
	}
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write(text)
			_, _ = io.Copy(io.Discard, conn) // until riffle hangs up
			_ = conn.Close()
		}
	}()
	return endpoint{uri: "tcp://" + listener.Addr().String(), close: func() { _ = listener.Close() }}, nil
}

// netflowEndpoint sends datagrams of NetFlow 5 until it is closed, since those that find no reader are lost.
func netflowEndpoint(string, int) (endpoint, error) {
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return endpoint{}, err
	}
	address := free.LocalAddr().String()
	conn, err := net.Dial("udp", address)
	if err = cmp.Or(err, free.Close()); err != nil {
		return endpoint{}, err
	}
	go func() {
		const records = 30
		datagram := append([]byte{0, 5, 0, records}, make([]byte, 20+48*records)...)
		binary.BigEndian.PutUint32(datagram[8:], uint32(time.Now().Unix()))
		for sent := uint32(0); ; sent += records {
			binary.BigEndian.PutUint32(datagram[16:], sent)
			if _, err := conn.Write(datagram); errors.Is(err, net.ErrClosed) {
				return
			}
		}
	}()
	return endpoint{uri: "netflow://" + address, close: func() { _ = conn.Close() }}, nil
}
