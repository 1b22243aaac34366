package network

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/riffledb/riffle/internal/connect"
)

const (
	surveyEvery = time.Second // how often the cluster is asked for new partitions and their ends
	queueBytes  = 2 << 20     // beyond which a partition is not fetched

	earliest, latest = -2, -1 // as Kafka has them
)

// kafkaLink reads all the partitions of a topic, and merges them in order of event time.
//
// Each partition so has a clock of its own. One that is known to have records which
// have not come yet holds the others back, lest its rows be late, but for no longer than
// patience. One that has been read to its end holds nothing back.
type kafkaLink struct {
	kafkaTopic
	id         [16]byte
	partitions []*partition
	surveyed   time.Time
	lost       []connect.Reject
	behind     bool
}

type partition struct {
	queue []*kgo.Record
	times []int64
	bytes int

	next, end int64     // the offset after those fetched, and after the last that is known of
	unheard   bool      // its leader did not answer
	awaited   time.Time // since when it has held the others back
	paused    bool
}

type kafkaPosition struct {
	Topic   []byte  `json:"topic"` // its id
	Offsets []int64 `json:"offsets"`
}

func kafkaOrigin(e *endpoint) connect.Origin {
	// Control records are kept, since only they show that the end of a transaction has been read.
	topic := newKafkaTopic(e, kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxWait(250*time.Millisecond), kgo.FetchMaxBytes(8<<20))
	atEnd := e.choice("start", "earliest", "latest") == "latest"
	return connect.Origin{Replays: true, Connect: func(ctx context.Context, position []byte) (connect.Link, error) {
		l := &kafkaLink{kafkaTopic: topic, behind: true}
		if err := l.start(ctx, position, atEnd); err != nil {
			l.close()
			return nil, err
		}
		return l, nil
	}}
}

func (l *kafkaLink) start(ctx context.Context, position []byte, atEnd bool) (err error) {
	var from kafkaPosition
	if err := decodePosition(position, &from); err != nil {
		return err
	}
	if l.client, err = kgo.NewClient(l.options...); err != nil {
		return err
	}
	topic, err := l.describe(ctx)
	if err != nil {
		return err
	}
	if l.id = topic.TopicID; len(from.Topic) == len(l.id) && [16]byte(from.Topic) != l.id && [16]byte(from.Topic) != [16]byte{} {
		from.Offsets = nil // it is another topic of the same name
	}
	if position == nil && atEnd {
		if from.Offsets, err = l.offsets(ctx, len(topic.Partitions), latest); err != nil {
			return err
		}
	}
	l.extend(len(topic.Partitions), from.Offsets)
	return l.survey(ctx)
}

// extend starts on the partitions that are new, from their offsets if they have any.
func (l *kafkaLink) extend(count int, offsets []int64) {
	added := map[int32]kgo.Offset{}
	for i := len(l.partitions); i < count; i++ {
		p := &partition{next: earliest}
		if i < len(offsets) {
			p.next = offsets[i]
		}
		l.partitions, added[int32(i)] = append(l.partitions, p), kgo.NewOffset().At(p.next)
	}
	if len(added) > 0 {
		l.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{l.topic: added})
	}
}

// offsets returns the earliest or the latest offset of each partition, and -1 with an error for those that did not say.
func (l *kafkaLink) offsets(ctx context.Context, count int, which int64) (offsets []int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience/2)
	defer cancel()
	request, topic := kmsg.NewPtrListOffsetsRequest(), kmsg.ListOffsetsRequestTopic{Topic: l.topic}
	for i := range int32(count) {
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: i, CurrentLeaderEpoch: -1, Timestamp: which, MaxNumOffsets: 1})
		offsets = append(offsets, -1)
	}
	request.Topics, request.IsolationLevel = append(request.Topics, topic), 1
	for _, shard := range l.client.RequestSharded(ctx, request) {
		response, ok := shard.Resp.(*kmsg.ListOffsetsResponse)
		if !ok || shard.Err != nil {
			err = shard.Err
			continue
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode != 0 {
					err = kerr.ErrorForCode(p.ErrorCode)
				} else if uint(p.Partition) < uint(count) {
					offsets[p.Partition] = p.Offset
				}
			}
		}
	}
	return offsets, err
}

// survey learns which partitions have records to give. It fails if none answers.
func (l *kafkaLink) survey(ctx context.Context) error {
	topic, err := l.describe(ctx)
	if err != nil {
		return err
	} else if topic.TopicID != l.id {
		return errors.New("the topic has been made anew")
	}
	l.extend(len(topic.Partitions), nil)
	starts, _ := l.offsets(ctx, len(l.partitions), earliest) // -1 changes nothing
	ends, err := l.offsets(ctx, len(l.partitions), latest)
	for i, p := range l.partitions {
		if p.unheard = ends[i] < 0; !p.unheard {
			p.end, err = ends[i], nil
		}
		l.passOver(i, starts[i])
	}
	l.surveyed = time.Now()
	return err
}

// passOver moves a partition to where its log now starts, and tells of any records that it never read.
func (l *kafkaLink) passOver(i int, start int64) {
	p := l.partitions[i]
	if start < 0 || p.next >= start {
		return
	}
	if p.next >= 0 {
		l.lost = append(l.lost, connect.Reject{Reason: fmt.Errorf("topic %s, partition %d: offsets %d to %d were deleted before they were read", l.topic, i, p.next, start-1)})
	}
	p.next = start
}

func (l *kafkaLink) Receive(ctx context.Context, times connect.Times) (connect.Delivery, error) {
	for wait := time.Duration(0); ; wait = 100 * time.Millisecond {
		err := l.fetch(ctx, wait, times)
		if err == nil && time.Since(l.surveyed) > surveyEvery {
			err = l.survey(ctx)
		}
		if err != nil || ctx.Err() != nil {
			return connect.Delivery{}, errors.Join(err, ctx.Err())
		}
		was := l.behind
		if d := l.deliver(); len(d.Messages)+len(d.Rejects) > 0 || d.Behind != was {
			return d, nil
		}
	}
}

// fetch queues the records that come within a wait.
func (l *kafkaLink) fetch(ctx context.Context, wait time.Duration, times connect.Times) (err error) {
	if wait == 0 {
		ctx = nil // which takes just what has come
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	l.client.PollFetches(ctx).EachPartition(func(f kgo.FetchTopicPartition) {
		if _, lost := errors.AsType[*kgo.ErrDataLoss](f.Err); lost {
			l.lost = append(l.lost, connect.Reject{Reason: f.Err})
		} else if f.Err != nil && (ctx == nil || !errors.Is(f.Err, ctx.Err())) {
			err = f.Err
		}
		if len(f.Records) > 0 {
			l.passOver(int(f.Partition), min(f.LogStartOffset, f.Records[0].Offset))
			l.partitions[f.Partition].add(f.FetchPartition, times)
		}
	})
	return err
}

func (p *partition) add(f kgo.FetchPartition, times connect.Times) {
	var messages [][]byte
	var stamps []int64
	for _, r := range f.Records {
		if !r.Attrs.IsControl() && len(r.Value) > 0 {
			p.queue, p.bytes = append(p.queue, r), p.bytes+len(r.Value)
			messages, stamps = append(messages, r.Value), append(stamps, r.Timestamp.UnixMicro())
		}
	}
	if times != nil && len(messages) > 0 {
		if found := times(messages); found != nil {
			stamps = found
		}
	}
	p.times, p.awaited = append(p.times, stamps...), time.Time{}
	p.next, p.end = f.Records[len(f.Records)-1].Offset+1, max(p.end, f.LastStableOffset)
}

// holdsBack reports whether the partition may have an earlier record than those queued of the others.
func (p *partition) holdsBack() bool {
	if len(p.queue) > 0 || p.next >= p.end && !p.unheard {
		p.awaited = time.Time{}
		return false
	}
	if p.awaited.IsZero() {
		p.awaited = time.Now()
	}
	return time.Since(p.awaited) < patience
}

// earliestTwo returns the partition whose next record is the earliest, and the time of the
// earliest of the others. It returns nil if none has one, or one holds them back.
func (l *kafkaLink) earliestTwo() (first *partition, second int64) {
	second, held := math.MaxInt64, false
	for _, p := range l.partitions {
		switch {
		case len(p.queue) == 0:
			held = p.holdsBack() || held
		case first == nil:
			first = p
		case p.times[0] < first.times[0]:
			first, second = p, first.times[0]
		default:
			second = min(second, p.times[0])
		}
	}
	if held {
		return nil, 0
	}
	return first, second
}

func (l *kafkaLink) deliver() connect.Delivery {
	d := connect.Delivery{Rejects: l.lost}
	var records []*kgo.Record
	for size := 0; size < deliverySize; {
		p, until := l.earliestTwo()
		if p == nil {
			break
		}
		for ; len(p.queue) > 0 && p.times[0] <= until && size < deliverySize; p.queue, p.times = p.queue[1:], p.times[1:] {
			r := p.queue[0]
			records, d.Messages = append(records, r), append(d.Messages, r.Value)
			size, p.bytes = size+len(r.Value), p.bytes-len(r.Value)
		}
	}
	for i, p := range l.partitions {
		d.Behind = d.Behind || len(p.queue) > 0 || p.unheard || p.holdsBack()
		if full, which := p.bytes > queueBytes, map[string][]int32{l.topic: {int32(i)}}; full && !p.paused {
			l.client.PauseFetchPartitions(which)
		} else if !full && p.paused {
			l.client.ResumeFetchPartitions(which)
		}
		p.paused = p.bytes > queueBytes
	}
	d.Place = func(i int) string {
		return fmt.Sprintf("partition %d, offset %d", records[i].Partition, records[i].Offset)
	}
	l.lost, l.behind = nil, d.Behind
	return d
}

func (l *kafkaLink) Position() []byte {
	position := kafkaPosition{Topic: l.id[:], Offsets: make([]int64, len(l.partitions))}
	for i, p := range l.partitions {
		if position.Offsets[i] = p.next; len(p.queue) > 0 {
			position.Offsets[i] = p.queue[0].Offset
		}
	}
	return encodePosition(position)
}

func (l *kafkaLink) Close() error {
	l.close()
	return nil
}
