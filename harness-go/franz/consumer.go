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

	"github.com/twmb/franz-go/pkg/kerr"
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
		options = append(options, kgo.ConsumerGroup(instance.Group), kgo.OnPartitionsAssigned(c.onAssigned),
			kgo.OnPartitionsRevoked(c.onRevoked), kgo.OnPartitionsLost(c.onLost))
	}
	return c, c.connect(options...)
}

func (c *consumer) onAssigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	c.instance.Seat.Joined()
	c.changeOwned(added, func(partition harness.Partition) { c.owned[partition] = true })
}

// onRevoked commits, as the callback that it replaces does.
func (c *consumer) onRevoked(ctx context.Context, _ *kgo.Client, taken map[string][]int32) {
	if c.job.Audit {
		harness.Check(c.job.Tolerate(c.commitPolled(ctx)))
	}
	c.disown(taken)
}

func (c *consumer) commitPolled(ctx context.Context) error {
	if c.job.Commit == "none" && c.OptValue(kgo.DisableAutoCommit) == true {
		return nil
	}
	return c.unlessRefused(c.CommitUncommittedOffsets(ctx))
}

func (c *consumer) disown(taken map[string][]int32) {
	c.changeOwned(taken, func(partition harness.Partition) { delete(c.owned, partition) })
}

func (c *consumer) onLost(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	c.instance.Seat.Evicted("its partitions were lost")
	c.disown(lost)
}

func (c *consumer) changeOwned(changed map[string][]int32, change func(harness.Partition)) {
	c.owning.Lock()
	defer c.owning.Unlock()
	for topic, numbers := range changed {
		for _, number := range numbers {
			change(harness.Partition{Topic: topic, Number: number})
		}
	}
}

func (c *consumer) Join() { c.AddConsumeTopics(c.instance.TopicNames()...) }

func (c *consumer) Leave() error {
	defer c.Close()
	return c.commitPolled(context.Background())
}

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
			if isRefusal(problem.Err) { // onLost has counted it
				harness.Log("%v", problem.Err)
			} else if !isOver && c.job.Tolerate(problem.Err) != nil {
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
		return c.unlessRefused(c.CommitUncommittedOffsets(context.Background()))
	}
	c.unanswered.Add(1)
	c.CommitOffsets(context.Background(), c.UncommittedOffsets(), c.noteAnswer)
	return nil
}

func (c *consumer) noteAnswer(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, answer *kmsg.OffsetCommitResponse, err error) {
	c.unanswered.Add(-1)
	// A refusal is of the whole commit, so each partition has its code.
	if err == nil && len(answer.Topics) > 0 && len(answer.Topics[0].Partitions) > 0 {
		err = kerr.ErrorForCode(answer.Topics[0].Partitions[0].ErrorCode)
	}
	if err = c.unlessRefused(err); err != nil {
		harness.Log("cannot commit: %v", err)
	}
}

// unlessRefused gives a commit's error back, unless the group has moved on without the member or its generation.
func (c *consumer) unlessRefused(err error) error {
	switch {
	case errors.Is(err, kerr.UnknownMemberID):
		c.instance.Seat.Evicted(err)
	case isRefusal(err):
		harness.Log("a commit was refused: %v", err)
	default:
		return err
	}
	return nil
}

func isRefusal(err error) bool {
	refusals := []error{kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.FencedMemberEpoch, kerr.StaleMemberEpoch}
	return err != nil && slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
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
