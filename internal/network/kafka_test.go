package network_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/riffledb/riffle/internal/engine"
)

// kafka is a fake cluster of two brokers, with a topic t of three partitions.
type kafka struct {
	*kfake.Cluster
	t       testing.TB
	options []kfake.Opt
	login   []kgo.Opt
}

func startKafka(t *testing.T, options ...kfake.Opt) *kafka {
	k := &kafka{t: t, options: append(options, kfake.Ports(freePort(), freePort()), kfake.DataDir(t.TempDir()))}
	k.Cluster = must(kfake.NewCluster(append(k.options, kfake.SeedTopics(3, "t"))...))
	t.Cleanup(func() { k.Close() })
	return k
}

func (k *kafka) restart()    { k.Cluster = must(kfake.NewCluster(k.options...)) }
func (k *kafka) uri() string { return "kafka://" + k.ListenAddrs()[0] + "/t" }

func (k *kafka) client(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(k.ListenAddrs()...), kgo.DefaultProduceTopic("t"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return must(kgo.NewClient(append(options, k.login...)...))
}

func (k *kafka) produce(from, to int, record func(n int) (partition int, value []byte)) {
	client := k.client()
	defer client.Close()
	var records []*kgo.Record
	for n := from; n < to; n++ {
		partition, value := record(n)
		records = append(records, &kgo.Record{Partition: int32(partition), Value: value})
	}
	check(k.t, client.ProduceSync(k.t.Context(), records...).FirstErr())
}

func spread(n int) (int, []byte) { return n % 3, number(n) }

func TestKafkaSourceLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	k, s := startKafka(t), serve(t, "127.0.0.1")
	k.produce(0, 1000, spread)
	s.run("CREATE STREAM s FROM '%s'", k.uri())
	for round := 1; round < 5; round++ {
		k.produce(round*1000, round*1000+1000, spread)
		time.Sleep(time.Duration(round*round) * time.Millisecond)
		s.crash()
	}
	s.awaitNumbers(5000)
	k.Close()
	s.await("SELECT error IS NOT NULL FROM riffle_streams", "true")
	s.crash() // it starts with the broker down
	k.restart()
	check(t, k.CreateTopic("other", 1, nil))
	k.produce(5000, 6000, spread)
	s.awaitNumbers(6000)
	s.await("SELECT error IS NULL FROM riffle_streams", "true")

	s.crash(func() {
		k.produce(0, 10, func(int) (int, []byte) { return 0, number(-1) })
		check(t, k.DeleteRecords("t", 0, 2010))
	})
	s.await("SELECT reason FROM riffle_rejects", `"topic t, partition 0: offsets 2000 to 2009 were deleted before they were read"`)
}

// One partition is slow, one has no records, and the third holds later times than the first.
func TestKafkaPartitionsHaveTheirOwnClocks(t *testing.T) {
	t.Parallel()
	k := startKafka(t)
	check(t, k.MoveTopicPartition("t", 0, 0))
	check(t, k.MoveTopicPartition("t", 1, 1))
	const rows = 3000
	for _, partition := range []int{1, 0} {
		k.produce(0, rows/2, func(i int) (int, []byte) {
			return partition, fmt.Appendf(nil, `{"seen":"2000-01-01T00:00:00Z","at":%d}`, 1_700_000_000+2*i+partition)
		})
	}
	var fetches atomic.Int32
	k.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		if k.CurrentNode() == 0 && fetches.Add(1) == 1 {
			k.SleepControl(func() { time.Sleep(600 * time.Millisecond) })
		}
		return nil, nil, false
	})
	from := fmt.Sprintf("read('%s', columns => 'seen TIMESTAMP, at BIGINT', time => \"at\", lateness => 0)", k.uri())
	eventually(t, "1000,true,0 | 1000,true,0 | 1000,true,0",
		start(t, `SELECT count(*), bool_and("at" - 1700000000 = row_number) FROM `+from+" [EVERY 1000 SECONDS]").rows)
}

func TestKafkaSkipsAbortedRecordsAndCatchesUp(t *testing.T) {
	t.Parallel()
	k := startKafka(t)
	client := k.client(kgo.TransactionalID("x"))
	defer client.Close()
	for n, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		check(t, client.BeginTransaction())
		check(t, client.ProduceSync(t.Context(), &kgo.Record{Value: fmt.Appendf(nil, `{"ts":"2020-01-01T00:00:00.9Z","n":%d}`, n+1)}).FirstErr())
		check(t, client.EndTransaction(t.Context(), end))
	}
	// Only a source that knows it has caught up lets the window close.
	eventually(t, "1,0", start(t, fmt.Sprintf("SELECT sum(n) FROM read('%s', lateness => 0) [EVERY 1 SECOND] HAVING count(*) > 0", k.uri())).rows)
}

func TestKafkaSinkDeliversThroughCrashes(t *testing.T) {
	t.Parallel()
	k, s, reader := startKafka(t), serve(t, "127.0.0.1"), serve(t, "127.0.0.1")
	reader.run("CREATE STREAM s (_id TEXT, n BIGINT) FROM '%s'", k.uri())
	s.run(numbersView+"CREATE SINK k FROM v INTO '%s' WITH (key => n)", k.uri())
	s.insert(0, 500)
	reader.awaitIDs(500)
	s.crash(k.Close)
	s.insert(500, 1000)
	s.await("SELECT error IS NOT NULL FROM riffle_sinks", "true")
	k.restart()
	reader.awaitIDs(1000)
	client := k.client(kgo.ConsumeTopics("t"))
	defer client.Close()
	if r := client.PollRecords(t.Context(), 1).Records()[0]; fmt.Sprintf(`{"_id":"%s","n":%s}`, r.Headers[0].Value, r.Key) != string(r.Value) {
		t.Fatalf("the key is %s, the headers %v and the value %s", r.Key, r.Headers, r.Value)
	}
}

func TestKafkaWithTLSAndSCRAM(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	k := startKafka(t, kfake.TLS(id.config), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "me", "hunter2"))
	k.login = []kgo.Opt{kgo.DialTLSConfig(id.config), kgo.SASL(scram.Auth{User: "me", Pass: "hunter2"}.AsSha512Mechanism())}
	k.produce(7, 8, spread)
	const query = "SELECT n FROM read('kafka://me:%s@%s/%s', sasl => 'scram-sha-512', %s) LIMIT 1"
	host, trust := k.ListenAddrs()[0], fmt.Sprintf("tls_ca => '%s'", id.cert)
	expect(t, fmt.Sprintf(query, "hunter2", host, "t", trust), "7")
	_, err := run(t, fmt.Sprintf(query, "hunter2", host, "t", "tls => true"))
	wantError(t, err, "unknown authority")
	_, err = run(t, fmt.Sprintf(query, "hunter22", host, "t", trust))
	wantError(t, err, "cannot connect to kafka://me:***@")
	_, err = run(t, fmt.Sprintf(query, "hunter2", host, "u", trust))
	wantError(t, err, "there is no topic u")
}

func TestKafkaWithSASLPlain(t *testing.T) {
	t.Parallel()
	k := startKafka(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "me", "hunter2"))
	k.login = []kgo.Opt{kgo.SASL(plain.Auth{User: "me", Pass: "hunter2"}.AsMechanism())}
	k.produce(7, 8, spread)
	const query = "SELECT n FROM read('%s', user => 'me', password => '%s') LIMIT 1"
	expect(t, fmt.Sprintf(query, k.uri(), "hunter2"), "7")
	_, err := run(t, fmt.Sprintf(query, k.uri(), "hunter22"))
	wantError(t, err, "cannot connect to kafka://")
}

func TestKafkaReachesOnlyTheBrokersAllowed(t *testing.T) {
	t.Parallel()
	k := startKafka(t)
	for partition := range int32(3) {
		check(t, k.MoveTopicPartition("t", partition, 1))
	}
	_, err := serve(t, k.ListenAddrs()[0]).try("CREATE STREAM s (n BIGINT) FROM '%s'", k.uri())
	wantError(t, err, k.ListenAddrs()[1]+" is not allowed")
}

// BenchmarkKafka merges three partitions by time. The fake cluster shares the processor.
func BenchmarkKafka(b *testing.B) {
	const rows = 1_000_000
	k := &kafka{t: b, Cluster: must(kfake.NewCluster(kfake.SeedTopics(3, "t")))}
	defer k.Close()
	k.produce(0, rows, func(n int) (int, []byte) {
		return n % 3, fmt.Appendf(nil, `{"ts":"%s","user":%d,"page":"/products/%d"}`, time.UnixMilli(int64(n)).UTC().Format(time.RFC3339Nano), n%1000, n%77)
	})
	for b.Loop() {
		got, err := runIn(b, engine.NewSession(engine.Config{}), fmt.Sprintf(`SELECT "user" FROM '%s' WHERE row_number = %d LIMIT 1`, k.uri(), rows-1))
		if got != "999" {
			b.Fatal(got, err)
		}
	}
	b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
