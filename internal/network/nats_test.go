package network_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
)

// natsBroker is a real server with TLS, a password, and a stream of the subjects under t.
type natsBroker struct {
	*natsserver.Server
	t       *testing.T
	id      identity
	options natsserver.Options
}

func startNATS(t *testing.T) *natsBroker {
	b := &natsBroker{t: t, id: newIdentity(t)}
	b.options = natsserver.Options{Host: "127.0.0.1", Port: freePort(), NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(),
		Username: "me", Password: "hunter2", TLSConfig: b.id.config, TLSTimeout: 30, AuthTimeout: 30}
	b.start()
	t.Cleanup(b.stop)
	b.use(func(js jetstream.JetStream) {
		must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "T", Subjects: []string{"t.>"}}))
	})
	return b
}

func (b *natsBroker) start() {
	b.Server = must(natsserver.NewServer(b.options.Clone()))
	if b.Start(); !b.ReadyForConnections(time.Minute) {
		b.t.Fatal("NATS did not start")
	}
}

func (b *natsBroker) stop() {
	b.Shutdown()
	b.WaitForShutdown()
}

func (b *natsBroker) use(do func(jetstream.JetStream)) {
	conn := must(nats.Connect(b.ClientURL(), nats.UserInfo("me", "hunter2"), nats.Secure(b.id.config), nats.Timeout(time.Minute)))
	defer conn.Close()
	do(must(jetstream.New(conn)))
}

func (b *natsBroker) publish(subject string, from, to int) {
	b.use(func(js jetstream.JetStream) {
		for n := from; n < to; n++ {
			must(js.PublishAsync(subject, number(n)))
		}
		<-js.PublishAsyncComplete()
	})
}

func (b *natsBroker) address(subject string) (uri, options string) {
	return fmt.Sprintf("nats://me:hunter2@127.0.0.1:%d/%s", b.options.Port, subject), fmt.Sprintf("tls_ca => '%s'", b.id.cert)
}

func TestNATSSourceLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	b := startNATS(t)
	s := serve(t, "127.0.0.1", b.id.dir)
	uri, options := b.address("t.a")
	b.publish("t.a", -5, 0)
	s.run("CREATE STREAM s (n BIGINT) FROM '%s' WITH (%s, start => 'latest')", uri, options)
	b.publish("t.a", 0, 1000)
	s.awaitNumbers(1000)
	for round := 1; round < 4; round++ {
		b.publish("t.other", 0, 3)
		b.publish("t.a", round*1000, round*1000+1000)
		s.crash()
	}
	b.stop()
	s.await("SELECT error IS NOT NULL FROM riffle_streams", "true")
	b.start()
	b.publish("t.a", 4000, 5000)
	s.awaitNumbers(5000)
	wantError(t, fmt.Errorf("%s", s.run("SHOW STREAMS")), "me:***@")

	uri, options = b.address("t.*")
	expect(t, fmt.Sprintf("SELECT * FROM read('%s', %s, topic_column => 'subject') WHERE subject <> 't.a' LIMIT 2", uri, options), "t.other,0 | t.other,1")
	uri, options = b.address("u")
	_, err := run(t, fmt.Sprintf("SELECT * FROM read('%s', %s)", uri, options))
	wantError(t, err, "no JetStream stream holds the subject u")
	_, err = run(t, fmt.Sprintf("SELECT * FROM read('%s', %s, password => 'hunter22')", uri, options))
	wantError(t, err, "Authorization Violation")
}

func TestNATSSinkIsDeduplicated(t *testing.T) {
	t.Parallel()
	b := startNATS(t)
	s := serve(t, "127.0.0.1", b.id.dir)
	uri, options := b.address("t.out")
	s.run("CREATE STREAM s (_id TEXT, n BIGINT) FROM '%s' WITH (%s)", uri, options)
	s.run(numbersView+"CREATE SINK k FROM v INTO '%s' WITH (%s)", uri, options)
	for round := range 3 {
		s.insert(round*500, round*500+500)
		check(t, s.Settle(t.Context()))
		s.crash()
	}
	b.stop()
	s.insert(1500, 2000)
	s.await("SELECT error IS NOT NULL FROM riffle_sinks", "true")
	b.start()
	s.awaitNumbers(2000)
}

// A server that loses power comes back with an earlier state, and numbers new messages as it did the lost ones.
func TestNATSSourceSurvivesNumbersUsedAgain(t *testing.T) {
	t.Parallel()
	b, earlier := startNATS(t), t.TempDir()
	b.publish("t.a", 0, 100)
	b.stop()
	check(t, os.CopyFS(earlier, os.DirFS(b.options.StoreDir)))
	b.start()
	b.publish("t.a", 100, 200)
	s := serve(t, "127.0.0.1", b.id.dir)
	uri, options := b.address("t.a")
	s.run("CREATE STREAM s (n BIGINT) FROM '%s' WITH (%s)", uri, options)
	s.awaitNumbers(200)
	s.crash(b.stop, func() { b.options.StoreDir = earlier }, b.start, func() { b.publish("t.a", 200, 350) })
	s.awaitNumbers(350)
	s.crash(func() {
		b.use(func(js jetstream.JetStream) {
			check(t, js.DeleteStream(t.Context(), "T"))
			must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "T", Subjects: []string{"t.>"}}))
		})
		b.publish("t.a", 350, 400)
	})
	s.awaitNumbers(400)
}

func TestNATSSourceRepeatsNothingAroundDeletedMessages(t *testing.T) {
	t.Parallel()
	b := startNATS(t)
	s := serve(t, "127.0.0.1", b.id.dir)
	uri, options := b.address("t.a")
	s.run("CREATE STREAM s (n BIGINT) FROM '%s' WITH (%s)", uri, options)
	for round := range 4 {
		b.publish("t.a", round*20, round*20+20)
		s.awaitNumbers(round*20 + 20)
		s.crash(func() {
			b.publish("t.other", 0, round%2*5)
			b.use(func(js jetstream.JetStream) {
				stream := must(js.Stream(t.Context(), "T"))
				last := must(stream.GetLastMsgForSubject(t.Context(), "t.a")).Sequence
				for _, back := range []uint64{0, 3, 9, 10}[round/2:] {
					check(t, stream.DeleteMsg(t.Context(), last-back))
				}
			})
		})
	}
	b.publish("t.a", 80, 81)
	s.awaitNumbers(81)
}

func TestNATSWithACredentialsFile(t *testing.T) {
	t.Parallel()
	operator, resolver := must(nkeys.CreateOperator()), &natsserver.MemAccResolver{}
	system, account, user := must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	for _, key := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(key.PublicKey()))
		if key == account {
			claims.Limits.DiskStorage = -1
		}
		check(t, resolver.Store(claims.Subject, must(claims.Encode(operator))))
	}
	path, token := filepath.Join(t.TempDir(), "me.creds"), must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	check(t, os.WriteFile(path, must(jwt.FormatUserConfig(token, must(user.Seed()))), 0o600))
	b := &natsBroker{t: t, options: natsserver.Options{Host: "127.0.0.1", Port: freePort(), NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(),
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: resolver, SystemAccount: must(system.PublicKey()), AuthTimeout: 30}}
	b.start()
	defer b.stop()
	conn := must(nats.Connect(b.ClientURL(), nats.UserCredentials(path), nats.Timeout(time.Minute)))
	defer conn.Close()
	js := must(jetstream.New(conn))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "t"}))
	must(js.Publish(t.Context(), "t", number(7)))
	expect(t, fmt.Sprintf("SELECT n FROM read('%s/t', credentials => '%s') LIMIT 1", b.ClientURL(), path), "7")
	_, err := run(t, fmt.Sprintf("SELECT n FROM '%s/t'", b.ClientURL()))
	wantError(t, err, "Authorization Violation")
}
