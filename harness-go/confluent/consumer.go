package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"fairlane/harness"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	longestWaitMs = 50 // Poll cannot be woken, so this is how late a message can be noticed
	seekPatience  = 10 * time.Second

	fencedMemberEpoch, staleMemberEpoch = 110, 113 // older versions have no names for them
)

// With these the group has moved on without the member or its generation. ErrNoOffset follows a new assignment.
var refusals = []kafka.ErrorCode{
	kafka.ErrUnknownMemberID, kafka.ErrAssignmentLost, kafka.ErrIllegalGeneration, kafka.ErrRebalanceInProgress,
	kafka.ErrNoOffset, fencedMemberEpoch, staleMemberEpoch,
}

type consumer struct {
	*kafka.Consumer
	job           *harness.Job
	instance      *harness.Instance
	commits       *harness.Commits
	owned         atomic.Value
	assigned      []kafka.TopicPartition // nil once its group has chosen them
	hasRebalanced bool                   // since `owned` was stored
	isClosing     bool
	revocations   int64
}

func openConsumer(job *harness.Job, instance *harness.Instance) (harness.Consumer, error) {
	config := configOf(job.Settings, kafka.ConfigMap{})
	if instance.Group != "" {
		(*config)["group.id"] = instance.Group
	}
	handle, err := kafka.NewConsumer(config)
	if err != nil {
		return nil, err
	}
	c := &consumer{Consumer: handle, job: job, instance: instance, commits: harness.NewCommits(job)}
	if err := logIn(job, handle); err != nil {
		return nil, err
	}
	return c, awaitMetadata(instance, handle.GetMetadata)
}

func (c *consumer) Effective() map[string]string {
	return settingsInForce(c.Consumer, map[string]string{})
}

func (c *consumer) Join() { harness.Check(c.SubscribeTopics(c.instance.TopicNames(), c.onRebalance)) }

// onRebalance runs inside Poll. The binding then changes the assignment by itself.
func (c *consumer) onRebalance(_ *kafka.Consumer, event kafka.Event) error {
	if _, isAssigned := event.(kafka.AssignedPartitions); isAssigned {
		c.instance.Seat.Joined()
	} else if c.revocations++; c.AssignmentLost() {
		c.instance.Seat.Evicted("its partitions were lost")
	} else {
		harness.Check(c.job.Tolerate(c.commitStored()))
	}
	c.assigned, c.hasRebalanced = nil, true
	return nil
}

// Leave commits first, and not again: Close polls, and so stores the offsets of records that nobody is given.
func (c *consumer) Leave() error {
	err := c.commitStored()
	c.isClosing = true
	return errors.Join(err, c.Close())
}

// commitStored comes before a member of a service gives partitions up.
func (c *consumer) commitStored() error {
	if !c.job.Audit || c.job.Commit == "none" || c.isClosing {
		return nil
	}
	c.commits.Settle()
	_, err := c.Commit()
	return c.unlessRefused(err)
}

func (c *consumer) Owned() []harness.Partition {
	owned, _ := c.owned.Load().([]harness.Partition)
	return owned
}

func (c *consumer) Idle(ctx context.Context) {
	for ctx.Err() == nil {
		c.next(longestWaitMs)
	}
}

func (c *consumer) noteOwned() {
	var owned []harness.Partition
	for _, each := range c.assignment() {
		owned = append(owned, harness.Partition{Topic: *each.Topic, Number: each.Partition})
	}
	c.owned.Store(owned)
	c.hasRebalanced = false
}

func (c *consumer) assignment() []kafka.TopicPartition {
	partitions, err := c.Assignment()
	harness.Check(err)
	return partitions
}

func (c *consumer) Release() {
	c.commits.Settle()
	if c.instance.Group != "" {
		harness.Check(c.Pause(c.assignment()))
	} else {
		harness.Check(c.Unassign())
	}
}

func (c *consumer) Read(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	c.assigned = []kafka.TopicPartition{}
	for from, offset := range offsets {
		c.assigned = append(c.assigned, kafka.TopicPartition{Topic: &from.Topic, Partition: from.Number, Offset: kafka.Offset(offset)})
	}
	reading.Begin(harness.Now())
	if err := c.assign(); err != nil {
		return err
	}
	c.keepReading(reading)
	return nil
}

func (c *consumer) Subscribe(_ context.Context, reading *harness.Reading) error {
	c.Join()
	c.keepReading(reading)
	return nil
}

func (c *consumer) assign() error {
	if c.instance.Group == "" {
		return c.Assign(c.assigned)
	}
	// A partition takes no seek until its group's committed offsets have been asked for.
	deadline := time.Now().Add(seekPatience)
	for _, partition := range c.assigned {
		for err := c.Seek(partition, 0); err != nil; err = c.Seek(partition, 0) {
			if time.Now().After(deadline) {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	// Assigning anew wakes the fetcher, which a seek and a resume leave asleep for up to a second.
	if c.GetRebalanceProtocol() == "COOPERATIVE" {
		return errors.Join(c.Resume(c.assigned), c.IncrementalUnassign(c.assigned), c.IncrementalAssign(c.assigned))
	}
	return errors.Join(c.Resume(c.assigned), c.Assign(c.assigned))
}

func (c *consumer) keepReading(reading *harness.Reading) {
	sink, waitMs := reading.NewSink(), longestWaitMs
	if timeoutMs := c.job.Options.PollTimeoutMs; timeoutMs != nil {
		waitMs = int(*timeoutMs)
	}
	for !reading.IsOver() {
		if first := c.next(waitMs); first != nil {
			c.poll(first, sink)
			reading.CountPoll()
			if c.job.Commit != "none" && !(c.job.Audit && reading.IsCut()) {
				c.commit()
			}
		}
	}
}

func (c *consumer) poll(message *kafka.Message, sink *harness.Sink) {
	defer sink.Flush()
	for left := c.job.PollSize() - 1; message != nil; left-- {
		sink.Count(message.Key, message.Value)
		if sink.Inspects {
			from := harness.Partition{Topic: *message.TopicPartition.Topic, Number: message.TopicPartition.Partition}
			if !sink.Inspect(from, message.Key, message.Value, stampOf(message.Headers), len(message.Headers)) {
				return
			}
			sink.Flush()
		}
		if left == 0 {
			return
		}
		message = c.next(0)
	}
}

// next gives nil if no record is ready. Its errors hold those of connections, from which librdkafka recovers.
func (c *consumer) next(waitMs int) *kafka.Message {
	for {
		event := c.Poll(waitMs)
		if c.hasRebalanced {
			c.noteOwned()
		}
		switch event := event.(type) {
		case nil:
			return nil
		case *kafka.Message:
			if event.TopicPartition.Error == nil {
				return event
			}
			harness.Check(c.job.Tolerate(event.TopicPartition.Error))
		case kafka.Error:
			logOrFail(event)
			if event.Code() > kafka.ErrNoError && !slices.Contains(refusals, event.Code()) { // the broker's
				harness.Check(c.job.Tolerate(event))
			}
		}
	}
}

// commit names the offsets: a stored one below the last commit is left out, as in any second pass.
func (c *consumer) commit() {
	partitions := c.assigned
	if partitions == nil {
		partitions = c.assignment()
	}
	positions, err := c.Position(partitions)
	harness.Check(err)
	c.commits.Make(func() error {
		_, err := c.CommitOffsets(positions)
		return c.unlessRefused(err)
	})
}

func (c *consumer) unlessRefused(err error) error {
	problem, _ := err.(kafka.Error)
	switch code := problem.Code(); {
	case code == kafka.ErrUnknownMemberID || code == kafka.ErrAssignmentLost:
		c.instance.Seat.Evicted(err)
	case slices.Contains(refusals, code):
		harness.Log("a commit was refused: %v", err)
	default:
		return err
	}
	return nil
}
