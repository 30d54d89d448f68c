package main

import (
	"context"
	"errors"
	"time"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

const afterError = 100 * time.Millisecond

// subscriber reads a group's claims as a service does, through every rebalance.
type subscriber struct {
	member  *member
	reading *harness.Reading
	commits chan sarama.ConsumerGroupSession // sarama's Commit always waits, so asynchronous ones go here
}

// Subscribe gives sarama a context that never ends, since it would then commit and end the session.
func (c *consumer) Subscribe(ctx context.Context, reading *harness.Reading) error {
	group, commits := c.member.group, make(chan sarama.ConsumerGroupSession, harness.MostUnanswered)
	go func() {
		for session := range commits {
			session.Commit()
		}
	}()
	go func() {
		for {
			err := group.Consume(context.Background(), c.member.topics, subscriber{c.member, reading, commits})
			if errors.Is(err, sarama.ErrClosedConsumerGroup) {
				return
			} else if err != nil {
				c.member.note(err)
				time.Sleep(afterError)
			}
		}
	}()
	<-ctx.Done()
	return nil
}

// Leave waits for each claim's handler and for Cleanup.
func (c *consumer) Leave() error { return c.member.group.Close() }

func (s subscriber) Setup(session sarama.ConsumerGroupSession) error {
	s.member.noteJoin(session)
	return nil
}

func (subscriber) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (s subscriber) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	from := harness.Partition{Topic: claim.Topic(), Number: claim.Partition()}
	records := newFeed(from, claim.Messages(), s.reading.NewSink(), func() {})
	if s.member.job.Commit == "async" {
		defer session.Commit() // before the partition goes to another member
	}
	for first := range claim.Messages() {
		part := records.take(first, s.member.job.PollSize())
		if s.reading.IsCut() {
			select {} // the process is about to end, and these records may be in no report
		}
		s.reading.CountPoll()
		session.MarkOffset(from.Topic, from.Number, part.next, "")
		switch s.member.job.Commit {
		case "sync":
			session.Commit()
		case "async":
			s.commits <- session
		}
	}
	return nil
}
