package main

import (
	"context"
	"errors"
	"math"
	"sync"

	"fairlane/fetchwatch"
	"fairlane/harness"

	"github.com/IBM/sarama"
)

type consumer struct {
	client
	seat       *harness.Seat
	member     *member // nil outside a group
	source     sarama.Consumer
	watch      *fetchwatch.Registry
	partitions []sarama.PartitionConsumer
	ends       map[harness.Partition]int64 // of the pass under way
}

func openConsumer(job *harness.Job, instance *harness.Instance) (_ harness.Consumer, err error) {
	c := &consumer{seat: &instance.Seat, watch: fetchwatch.New()}
	c.client, err = connect(job, instance, func(config *sarama.Config) {
		config.Consumer.Return.Errors, config.MetricRegistry = true, c.watch
		if job.Commit != "none" {
			config.Consumer.Interceptors = []sarama.ConsumerInterceptor{c}
		}
	})
	if err != nil {
		return nil, err
	}
	if instance.Group != "" {
		if c.member, err = newMember(c.client, instance); err != nil {
			return nil, err
		}
	}
	c.source, err = sarama.NewConsumerFromClient(trustingClient{c.handle})
	return c, err
}

// trustingClient takes any starting offset as valid, as the other libraries do. sarama would ask the broker
// twice for each partition in turn, and so still be assigning while the pass's clock runs.
type trustingClient struct{ sarama.Client }

func (trustingClient) GetOffset(_ string, _ int32, which int64) (int64, error) {
	if which == sarama.OffsetOldest {
		return 0, nil
	}
	return math.MaxInt64, nil
}

func (c *consumer) Join()                      { go c.member.serve() }
func (c *consumer) Owned() []harness.Partition { return c.seat.Owned() }
func (c *consumer) Idle(ctx context.Context)   { <-ctx.Done() }

// Release waits for a pending fetch, since sarama lets a partition be consumed anew only after that.
func (c *consumer) Release() {
	for _, partition := range c.partitions {
		partition.AsyncClose()
	}
	for _, partition := range c.partitions {
		for range partition.Messages() {
		}
	}
	c.partitions = nil
	c.source.ResumeAll() // a pause would outlast its partition's consumer
	c.member.settle()
}

func (c *consumer) Read(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	return c.seat.ReadEachTerm(ctx, offsets, func(ctx context.Context, offsets map[harness.Partition]int64) error {
		c.Release()
		return c.readFrom(ctx, offsets, reading)
	})
}

func (c *consumer) readFrom(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	assignedNs := harness.Now()
	c.watch.AtNextFetch(func() { reading.Begin(harness.Now()) })
	begin := func() { reading.Begin(assignedNs) } // counts only if this version's fetches cannot be seen
	c.ends = reading.Ends
	var feeds []*feed
	for from, offset := range offsets {
		partition, err := c.source.ConsumePartition(from.Topic, from.Number, offset)
		if err != nil {
			return err
		}
		c.partitions = append(c.partitions, partition)
		c.member.rewind(from, offset)
		if end, isPass := reading.Ends[from]; isPass && end == offset && c.job.Commit != "none" {
			partition.Pause() // as OnConsume would, if it had a last record
		}
		go failOnError(partition.Errors())
		feeds = append(feeds, newFeed(from, partition.Messages(), reading.NewSink(), begin))
	}
	if c.job.Commit != "none" {
		polls := newPoller(ctx, feeds, c.watch.Sent)
		for ctx.Err() == nil {
			c.member.commitLastPoll()
			if c.member.lastPoll = polls.poll(c.job.PollSize()); len(c.member.lastPoll) > 0 {
				reading.CountPoll()
			}
		}
	} else {
		c.readApart(ctx, feeds)
	}
	return nil
}

// OnConsume pauses a partition at the end of a pass. Commits share a connection with fetches, so each of
// the last ones would wait for a fetch that finds nothing, which no consumer with a backlog has to.
func (c *consumer) OnConsume(message *sarama.ConsumerMessage) {
	if message.Offset+1 == c.ends[harness.Partition{Topic: message.Topic, Number: message.Partition}] {
		c.source.Pause(map[string][]int32{message.Topic: {message.Partition}})
	}
}

// readApart gives each partition a goroutine, as sarama's consumer groups do.
func (c *consumer) readApart(ctx context.Context, feeds []*feed) {
	var readers sync.WaitGroup
	for _, each := range feeds {
		readers.Go(func() {
			for ctx.Err() == nil {
				select {
				case first := <-each.messages:
					c.member.mark(each.take(first, c.job.PollSize()))
				case <-ctx.Done():
				}
			}
		})
	}
	<-ctx.Done()
	readers.Wait()
}

// sarama recovers from its other errors, and a record that one of them cost would fail the trial's checks.
func failOnError(problems <-chan *sarama.ConsumerError) {
	for problem := range problems {
		if errors.Is(problem, sarama.ErrOffsetOutOfRange) || errors.Is(problem, sarama.ErrTopicAuthorizationFailed) {
			harness.Fail("cannot consume: %v", problem)
		}
		println(problem.Error())
	}
}
