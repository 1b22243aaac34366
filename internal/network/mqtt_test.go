//go:build unix

package network_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

// mosquitto is a real broker with TLS and a password, which keeps its sessions on disk.
type mosquitto struct {
	t       *testing.T
	id      identity
	address string
	process *exec.Cmd
}

func startMosquitto(t *testing.T) *mosquitto {
	port := freePort()
	m := &mosquitto{t: t, id: newIdentity(t), address: fmt.Sprintf("127.0.0.1:%d", port)}
	check(t, exec.Command(program(t, "mosquitto_passwd"), "-b", "-c", filepath.Join(m.id.dir, "passwords"), "me", "hunter2").Run())
	check(t, os.WriteFile(filepath.Join(m.id.dir, "conf"), fmt.Appendf(nil, `user %s
listener %d 127.0.0.1
certfile %s
keyfile %s
password_file %s/passwords
persistence true
persistence_location %[5]s/
max_queued_messages 0
set_tcp_nodelay true
`, must(user.Current()).Username, port, m.id.cert, m.id.key, m.id.dir), 0o600))
	m.start()
	t.Cleanup(m.stop)
	return m
}

func (m *mosquitto) start() {
	m.process = exec.Command(program(m.t, "mosquitto"), "-c", filepath.Join(m.id.dir, "conf"))
	check(m.t, m.process.Start())
	eventually(m.t, "<nil>", func() string {
		conn, err := net.Dial("tcp", m.address)
		if err == nil {
			err = conn.Close()
		}
		return fmt.Sprint(err)
	})
}

func (m *mosquitto) stop() {
	_ = m.process.Process.Signal(syscall.SIGTERM)
	_ = m.process.Wait()
}

func (m *mosquitto) connect(id string) mqtt.Client {
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("ssl://" + m.address).SetTLSConfig(m.id.config).SetUsername("me").SetPassword("hunter2").SetClientID(id))
	token := client.Connect()
	token.Wait()
	check(m.t, token.Error())
	return client
}

func (m *mosquitto) publish(topic string, retained bool, from, to int, payload func(int) []byte) {
	client := m.connect("publisher")
	defer client.Disconnect(100)
	for n := from; n < to; n++ {
		token := client.Publish(topic, 1, retained, payload(n))
		token.Wait()
		check(m.t, token.Error())
	}
}

func (m *mosquitto) uri(topic string) string {
	return fmt.Sprintf("mqtts://me:hunter2@%s/%s", m.address, topic)
}

func TestMQTTSourceLosesNothing(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t)
	s := serve(t, "127.0.0.1", m.id.dir)
	m.publish("t/kept", true, 0, 1, number)
	s.run("CREATE STREAM s FROM '%s' WITH (tls_ca => '%s')", m.uri("t/#"), m.id.cert)
	s.awaitNumbers(1)
	m.publish("t/a", false, 1, 200, number)
	s.crash(func() { m.publish("t/b", false, 200, 400, number) })
	s.crash()
	m.stop()
	s.await("SELECT error IS NOT NULL FROM riffle_streams", "true")
	m.start()
	m.publish("t/a", false, 400, 500, number)
	s.await("SELECT count(DISTINCT n), count(*) < 600 FROM s", "500,true")

	m.publish("room/1", true, 0, 1, func(int) []byte { return []byte("21.5") })
	expect(t, fmt.Sprintf("SELECT topic, value + 1 FROM read('%s', tls_ca => '%s', topic_column => 'topic') LIMIT 1", m.uri("room/+"), m.id.cert), "room/1,22.5")
	_, err := run(t, fmt.Sprintf("SELECT * FROM read('%s', tls_ca => '%s', password => 'hunter22')", m.uri("t"), m.id.cert))
	wantError(t, err, "not Authorized")
}

func TestMQTTSinkDeliversThroughCrashes(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t)
	s := serve(t, "127.0.0.1", m.id.dir)
	s.run("CREATE STREAM s (_id TEXT, n BIGINT) FROM '%s' WITH (tls_ca => '%s', client_id => 'reader')", m.uri("out"), m.id.cert)
	s.run(numbersView+"CREATE SINK k FROM v INTO '%s' WITH (tls_ca => '%s')", m.uri("out"), m.id.cert)
	s.insert(0, 300)
	check(t, s.Settle(t.Context()))
	s.crash(m.stop)
	s.insert(300, 600)
	s.await("SELECT error IS NOT NULL FROM riffle_sinks", "true")
	m.start()
	s.awaitIDs(600)
}

// Mosquitto saves its sessions only now and then, so a kill loses a new one.
func TestMQTTSourceTellsOfALostSession(t *testing.T) {
	t.Parallel()
	m := startMosquitto(t)
	s := serve(t, "127.0.0.1", m.id.dir)
	s.run("CREATE STREAM s (n BIGINT) FROM '%s' WITH (tls_ca => '%s')", m.uri("t"), m.id.cert)
	m.publish("t", false, 0, 50, number)
	s.awaitNumbers(50)
	check(t, m.process.Process.Kill())
	m.stop()
	m.start()
	s.await("SELECT count(*) > 0 FROM riffle_rejects WHERE reason LIKE '%no longer has the session%'", "true")
	m.publish("t", false, 50, 100, number)
	s.awaitNumbers(100)
}
