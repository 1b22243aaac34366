package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/riffledb/riffle/internal/connect"
)

// kafkaTopic is a topic and the way to its cluster.
type kafkaTopic struct {
	topic   string
	options []kgo.Opt
	client  *kgo.Client
}

func newKafkaTopic(e *endpoint, more ...kgo.Opt) kafkaTopic {
	e.broker("9092", "topic")
	e.secure(false)
	options := append(more, kgo.SeedBrokers(e.hosts...), kgo.ClientID("riffle"), kgo.Dialer(e.dial), kgo.DisableClientMetrics(),
		kgo.RequestRetries(2), kgo.MetadataMinAge(250*time.Millisecond))
	switch mechanism, login := e.choice("sasl", "plain", "scram-sha-256", "scram-sha-512"), (scram.Auth{User: e.user, Pass: e.password}); {
	case e.user == "" && e.password == "":
	case mechanism == "plain":
		options = append(options, kgo.SASL(plain.Auth{User: e.user, Pass: e.password}.AsMechanism()))
	case mechanism == "scram-sha-256":
		options = append(options, kgo.SASL(login.AsSha256Mechanism()))
	default:
		options = append(options, kgo.SASL(login.AsSha512Mechanism()))
	}
	return kafkaTopic{topic: e.path, options: options}
}

func (k *kafkaTopic) connect(ctx context.Context) (err error) {
	if k.client, err = kgo.NewClient(k.options...); err == nil {
		_, err = k.describe(ctx)
	}
	return err
}

func (k *kafkaTopic) close() {
	if k.client != nil {
		k.client.Close()
		k.client = nil
	}
}

// describe returns the topic's id and partitions. It never creates the topic.
func (k *kafkaTopic) describe(ctx context.Context) (topic kmsg.MetadataResponseTopic, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &k.topic}}
	response, err := request.RequestWith(ctx, k.client)
	if errors.Is(err, io.EOF) {
		return topic, errors.New("the broker closed the connection, as it does if it is stopping, or if the user, password, sasl or tls is not what it wants")
	} else if err != nil {
		return topic, err
	}
	if len(response.Topics) != 1 || response.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return topic, fmt.Errorf("there is no topic %s", k.topic)
	}
	return response.Topics[0], kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

// kafkaSink produces records that all the replicas in sync acknowledge.
type kafkaSink struct{ kafkaTopic }

func openKafkaSink(e *endpoint, out connect.Outflow) connect.Destination {
	topic := newKafkaTopic(e, kgo.RecordDeliveryTimeout(patience), kgo.AllowIdempotentProduceCancellation())
	return newMessenger(&kafkaSink{topic}, out, e.columns("key", out), 8192)
}

func (k *kafkaSink) send(ctx context.Context, letters []letter) error {
	records := make([]*kgo.Record, len(letters))
	for i, l := range letters {
		records[i] = &kgo.Record{Topic: k.topic, Key: l.key, Value: l.body, Headers: []kgo.RecordHeader{{Key: "riffle-id", Value: []byte(l.id)}}}
	}
	err := k.client.ProduceSync(ctx, records...).FirstErr()
	if refused, ok := errors.AsType[*kerr.Error](err); ok {
		return &connect.Refusal{Err: err, Final: !refused.Retriable}
	}
	return err
}
