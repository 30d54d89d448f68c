package main

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type consumer struct {
	client
	isAssigned bool
	owning     sync.Mutex
	owned      map[harness.Partition]bool

	isCommitDue bool // the last poll gave records
	unanswered  atomic.Int32
}

func openConsumer(job *harness.Job, instance *harness.Instance) (harness.Consumer, error) {
	c := &consumer{client: client{job: job, instance: instance}, owned: map[harness.Partition]bool{}}
	options := []kgo.Opt{kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd())}
	if c.isAssigned = instance.Group != ""; c.isAssigned {
		options = append(options, kgo.ConsumerGroup(instance.Group), kgo.OnPartitionsAssigned(c.noteOwned(true)),
			kgo.OnPartitionsRevoked(c.noteOwned(false)), kgo.OnPartitionsLost(c.noteOwned(false)))
	}
	return c, c.connect(options...)
}

func (c *consumer) noteOwned(isOwned bool) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, changed map[string][]int32) {
		c.owning.Lock()
		defer c.owning.Unlock()
		for topic, numbers := range changed {
			for _, number := range numbers {
				c.owned[harness.Partition{Topic: topic, Number: number}] = isOwned
			}
		}
		maps.DeleteFunc(c.owned, func(_ harness.Partition, isOwned bool) bool { return !isOwned })
	}
}

func (c *consumer) Join() { c.AddConsumeTopics(c.instance.TopicNames()...) }

func (c *consumer) Owned() []harness.Partition {
	c.owning.Lock()
	defer c.owning.Unlock()
	return slices.Collect(maps.Keys(c.owned))
}

// Release pauses: to add partitions anew would put a metadata round and an offset check into every pass.
func (c *consumer) Release() {
	c.PauseFetchTopics(c.instance.TopicNames()...)
	harness.Check(c.commitLastPoll())
}

func (c *consumer) Idle(ctx context.Context) {
	for ctx.Err() == nil {
		c.PollFetches(ctx)
	}
}

func (c *consumer) Read(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	reading.Begin(harness.Now())
	c.assign(offsets)
	return c.keepReading(ctx, reading)
}

func (c *consumer) Subscribe(ctx context.Context, reading *harness.Reading) error {
	c.Join()
	return c.keepReading(ctx, reading)
}

func (c *consumer) keepReading(ctx context.Context, reading *harness.Reading) error {
	sink := reading.NewSink()
	for ctx.Err() == nil {
		if err := c.job.Tolerate(c.commitLastPoll()); err != nil {
			return err
		}
		fetches := c.poll(ctx)
		for _, problem := range fetches.Errors() {
			isOver := errors.Is(problem.Err, context.Canceled) || errors.Is(problem.Err, context.DeadlineExceeded)
			if !isOver && c.job.Tolerate(problem.Err) != nil {
				return problem.Err
			}
		}
		if fetches.Empty() {
			continue
		}
		reading.CountPoll()
		goesOn := true
		fetches.EachPartition(func(part kgo.FetchTopicPartition) { goesOn = goesOn && count(part, sink) })
		sink.Flush()
		c.isCommitDue = c.job.Commit != "none"
	}
	return nil
}

func (c *consumer) poll(ctx context.Context) kgo.Fetches {
	if timeoutMs := c.job.Options.PollTimeoutMs; timeoutMs != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*timeoutMs)*time.Millisecond)
		defer cancel()
	}
	return c.PollRecords(ctx, c.job.Options.PollBatch)
}

func (c *consumer) assign(offsets map[harness.Partition]int64) {
	if c.isAssigned {
		c.SetOffsets(byTopic(offsets, func(at int64) kgo.EpochOffset { return kgo.EpochOffset{Epoch: -1, Offset: at} }))
	} else {
		c.AddConsumePartitions(byTopic(offsets, kgo.NewOffset().At))
	}
	c.isAssigned = true
	c.ResumeFetchTopics(c.instance.TopicNames()...)
}

func (c *consumer) commitLastPoll() error {
	if !c.isCommitDue {
		return nil
	}
	c.isCommitDue = false
	if c.job.Commit == "sync" || c.unanswered.Load() >= harness.MostUnanswered {
		return c.CommitUncommittedOffsets(context.Background())
	}
	c.unanswered.Add(1)
	c.CommitOffsets(context.Background(), c.UncommittedOffsets(), c.noteAnswer)
	return nil
}

func (c *consumer) noteAnswer(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, _ *kmsg.OffsetCommitResponse, err error) {
	c.unanswered.Add(-1)
	if err != nil {
		println("cannot commit:", err.Error())
	}
}

// count says whether to go on with the poll's other partitions.
func count(part kgo.FetchTopicPartition, sink *harness.Sink) bool {
	from := harness.Partition{Topic: part.Topic, Number: part.Partition}
	for _, record := range part.Records {
		sink.Count(record.Key, record.Value)
		if sink.Inspects && !sink.Inspect(from, record.Key, record.Value, stampOf(record), len(record.Headers)) {
			return false
		}
	}
	return true
}

func stampOf(record *kgo.Record) []byte {
	for _, header := range record.Headers {
		if header.Key == harness.StampHeader {
			return header.Value
		}
	}
	return nil
}

func byTopic[T any](offsets map[harness.Partition]int64, convert func(int64) T) map[string]map[int32]T {
	grouped := map[string]map[int32]T{}
	for partition, offset := range offsets {
		if grouped[partition.Topic] == nil {
			grouped[partition.Topic] = map[int32]T{}
		}
		grouped[partition.Topic][partition.Number] = convert(offset)
	}
	return grouped
}
