package main

import (
	"fairlane/harness"

	"github.com/IBM/sarama"
)

// feed is one partition's channel of records.
type feed struct {
	messages <-chan *sarama.ConsumerMessage
	// take counts a message and those that are ready behind it, up to the limit.
	take func(first *sarama.ConsumerMessage, limit int) taken
}

// taken tells how many records a feed gave, and the offset that follows them.
type taken struct {
	from  harness.Partition
	count int
	next  int64
}

func newFeed(from harness.Partition, messages <-chan *sarama.ConsumerMessage, sink *harness.Sink, begin func()) *feed {
	return &feed{messages, func(message *sarama.ConsumerMessage, limit int) taken {
		if message == nil { // the channel is closed
			harness.Fail("sarama gave up partition %v", from)
		}
		begin()
		defer sink.Flush()
		count := min(1+len(messages), limit)
		for left := count - 1; ; left-- {
			sink.Count(message.Key, message.Value)
			goesOn := !sink.Inspects || sink.Inspect(from, message.Key, message.Value, stampOf(message), len(message.Headers))
			if left == 0 || !goesOn {
				return taken{from, count - left, message.Offset + 1}
			}
			message = <-messages
		}
	}}
}

func stampOf(message *sarama.ConsumerMessage) []byte {
	for _, header := range message.Headers {
		if string(header.Key) == harness.StampHeader {
			return header.Value
		}
	}
	return nil
}
