package network_test

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// writeCapture writes a pcap file of UDP flows to port 53, each of 4 packets of 100 bytes over 3 seconds.
func writeCapture(t *testing.T, flows int) string {
	words := func(p []byte, values ...uint32) []byte { return must(binary.Append(p, binary.LittleEndian, values)) }
	file := words(nil, 0xa1b2c3d4, 4<<16|2, 0, 0, 65535, 1)
	for i := range 4 * flows {
		frame := make([]byte, 14+100)
		copy(frame[12:], []byte{8, 0, 0x45, 0, 0, 100, 0, 0, 0, 0, 64, 17, 0, 0, 10, 0, byte(i / 4 >> 8), byte(i / 4), 198, 18, 0, 1, 0x80, 0, 0, 53, 0, 80})
		file = append(words(file, uint32(time.Now().Unix()/100*100-100)+uint32(i%4), 0, uint32(len(frame)), uint32(len(frame))), frame...)
	}
	path := filepath.Join(t.TempDir(), "flows.pcap")
	check(t, os.WriteFile(path, file, 0o600))
	return path
}

// export returns the datagrams that softflowd makes of a capture.
func export(t *testing.T, capture string, flags ...string) (datagrams [][]byte) {
	conn := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer conn.Close() //nolint:errcheck // it was only read
	flags = append(flags, "-d", "-r", capture, "-n", conn.LocalAddr().String(), "-c", "none", "-p", filepath.Join(t.TempDir(), "pid"))
	if out, err := exec.CommandContext(t.Context(), program(t, "softflowd"), flags...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	must(conn.WriteTo([]byte{0}, conn.LocalAddr())) // to mark the end
	for buf := make([]byte, 1<<16); ; {
		n, _, err := conn.ReadFrom(buf)
		if check(t, err); n == 1 {
			return datagrams
		}
		datagrams = append(datagrams, append([]byte(nil), buf[:n]...))
	}
}

// collect starts a server that listens for flows, and sends it some datagrams.
func collect(t *testing.T, datagrams [][]byte) *server {
	address := fmt.Sprintf("127.0.0.1:%d", freePort())
	s := serve(t, address)
	s.run("CREATE STREAM s FROM 'netflow://%s'", address)
	conn := must(net.Dial("udp", address))
	for _, d := range datagrams {
		must(conn.Write(d))
	}
	check(t, conn.Close())
	return s
}

func TestFlowsFromSoftflowd(t *testing.T) {
	t.Parallel()
	capture := writeCapture(t, 300)
	for _, version := range [][]string{{"-v", "5"}, {"-v", "9"}, {"-v", "10"}, {"-v", "10", "-A", "milli"}, {"-v", "10", "-A", "nano"}} {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			t.Parallel()
			datagrams := export(t, capture, version...)
			s := collect(t, datagrams)
			s.await(`SELECT count(*)::BIGINT, sum(bytes)::BIGINT, sum(packets)::BIGINT FROM s
				WHERE dst = '198.18.0.1' AND src <<= '10.0.0.0/23' AND proto = 'udp' AND dst_port = 53 AND exporter = '127.0.0.1'
				AND flow_end - flow_start BETWEEN INTERVAL '2.99 seconds' AND INTERVAL '3.01 seconds'`, "300,120000,1200,1.0")

			// The flows of a lost datagram are made up for, and the answer says that it is an estimate.
			s = collect(t, append(datagrams[:4:4], datagrams[5:]...))
			s.await("SELECT count(*) BETWEEN 297 AND 303, lower_bound(count(*)) < 300, upper_bound(count(*)) > 300, sample_rate() < 1 FROM s", "true,true,true,true")

			s = collect(t, export(t, capture, append(version, "-s", "2")...))
			s.await("SELECT sum(packets)::BIGINT, sample_rate() FROM s WHERE sampling_interval = 2", "1200,0.5")
		})
	}
}

func TestFlowsWaitForTheirTemplate(t *testing.T) {
	t.Parallel()
	datagrams := export(t, writeCapture(t, 100), "-v", "9")
	s := collect(t, append(datagrams[1:], []byte("not a datagram of flows"), datagrams[0]))
	s.await("SELECT count(*)::BIGINT, sample_rate() FROM s", "100,1.0")
	s.await("SELECT reason LIKE '%127.0.0.1: it is not NetFlow%' FROM riffle_rejects", "true")
}
