package main

import (
	"context"
	"errors"
	"sync"

	"fairlane/fetchwatch"
	"fairlane/harness"

	"github.com/IBM/sarama"
)

type consumer struct {
	client
	member     *member // nil outside a group
	source     sarama.Consumer
	watch      *fetchwatch.Registry
	partitions []sarama.PartitionConsumer
}

func openConsumer(job *harness.Job, instance *harness.Instance) (_ harness.Consumer, err error) {
	c := &consumer{watch: fetchwatch.New()}
	c.client, err = connect(job, instance, func(config *sarama.Config) {
		config.Consumer.Return.Errors, config.MetricRegistry = true, c.watch
	})
	if err != nil {
		return nil, err
	}
	if instance.Group != "" {
		if c.member, err = newMember(c.client, instance); err != nil {
			return nil, err
		}
	}
	c.source, err = sarama.NewConsumerFromClient(c.handle)
	return c, err
}

func (c *consumer) Join()                      { go c.member.serve() }
func (c *consumer) Owned() []harness.Partition { return c.member.owned() }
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
}

// Read gives each partition a goroutine, as sarama's consumer groups do.
func (c *consumer) Read(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	assignedNs := harness.Now()
	c.watch.AtNextFetch(func() { reading.Begin(harness.Now()) })
	var readers sync.WaitGroup
	for from, offset := range offsets {
		partition, err := c.source.ConsumePartition(from.Topic, from.Number, offset)
		if err != nil {
			return err
		}
		c.partitions = append(c.partitions, partition)
		c.member.rewind(from, offset)
		go failOnError(partition.Errors())
		readers.Go(func() {
			sink, messages := reading.NewSink(), partition.Messages()
			for ctx.Err() == nil {
				select {
				case first, isOpen := <-messages:
					if !isOpen {
						harness.Fail("sarama gave up partition %v", from)
					}
					reading.Begin(assignedNs) // counts only if this version's fetches cannot be seen
					c.member.mark(from, takeReady(first, messages, sink))
				case <-ctx.Done():
				}
			}
		})
	}
	<-ctx.Done()
	readers.Wait()
	return nil
}

// takeReady gives the offset that follows the records taken.
func takeReady(message *sarama.ConsumerMessage, more <-chan *sarama.ConsumerMessage, sink *harness.Sink) int64 {
	defer sink.Flush()
	for left := len(more); ; left-- {
		sink.Count(message.Key, message.Value)
		if sink.Inspects {
			from := harness.Partition{Topic: message.Topic, Number: message.Partition}
			sink.Inspect(from, message.Key, message.Value, stampOf(message))
		}
		if left == 0 {
			return message.Offset + 1
		}
		message = <-more
	}
}

func stampOf(message *sarama.ConsumerMessage) []byte {
	for _, header := range message.Headers {
		if string(header.Key) == harness.StampHeader {
			return header.Value
		}
	}
	return nil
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
