package main

import (
	"context"
	"sync"
	"sync/atomic"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

// member holds a seat in a group and commits for it. A session's own claims cannot seek, so the consumer
// reads the claimed partitions with the same PartitionConsumer that a claim would wrap.
type member struct {
	group   sarama.ConsumerGroup
	topics  []string
	commit  string
	session atomic.Pointer[sarama.ConsumerGroupSession]

	lastPoll   []taken      // not yet committed
	queued     chan []taken // for asynchronous commits
	unanswered sync.WaitGroup
}

func newMember(c client, instance *harness.Instance) (m *member, err error) {
	m = &member{topics: instance.TopicNames(), commit: c.job.Commit, queued: make(chan []taken, harness.MostUnanswered)}
	if c.handle.Config().Consumer.Offsets.AutoCommit.Enable {
		m.commit = "auto"
	}
	m.group, err = sarama.NewConsumerGroupFromClient(instance.Group, c.handle)
	return m, err
}

func (m *member) serve() {
	// sarama's Commit always waits, so an asynchronous one is made from here.
	go func() {
		for poll := range m.queued {
			m.commitSync(poll)
			m.unanswered.Done()
		}
	}()
	for {
		harness.Check(m.group.Consume(context.Background(), m.topics, m))
	}
}

// Setup lasts for the whole session, which keeps the claims from fetching too.
func (m *member) Setup(session sarama.ConsumerGroupSession) error {
	m.session.Store(&session)
	<-session.Context().Done()
	m.session.Store(nil)
	return nil
}

func (*member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (*member) ConsumeClaim(sarama.ConsumerGroupSession, sarama.ConsumerGroupClaim) error { return nil }

func (m *member) owned() (partitions []harness.Partition) {
	if session := m.session.Load(); session != nil {
		for topic, numbers := range (*session).Claims() {
			for _, number := range numbers {
				partitions = append(partitions, harness.Partition{Topic: topic, Number: number})
			}
		}
	}
	return partitions
}

func (m *member) committing() sarama.ConsumerGroupSession {
	if m == nil || m.commit == "none" {
		return nil
	}
	session := m.session.Load()
	if session == nil {
		harness.Fail("the group began to rebalance while its members were reading")
	}
	return *session
}

// rewind lets a repeated pass commit as the first did: a mark only moves forward.
func (m *member) rewind(partition harness.Partition, offset int64) {
	if session := m.committing(); session != nil {
		session.ResetOffset(partition.Topic, partition.Number, offset, "")
	}
}

func (m *member) mark(part taken) {
	if session := m.committing(); session != nil {
		session.MarkOffset(part.from.Topic, part.from.Number, part.next, "")
	}
}

func (m *member) commitSync(poll []taken) {
	for _, part := range poll {
		m.mark(part)
	}
	m.committing().Commit()
}

func (m *member) commitLastPoll() {
	switch {
	case len(m.lastPoll) == 0:
	case m.commit == "async":
		m.unanswered.Add(1)
		m.queued <- m.lastPoll
	default:
		m.commitSync(m.lastPoll)
	}
	m.lastPoll = nil
}

// settle leaves no commit behind that could undo a rewind.
func (m *member) settle() {
	if m != nil {
		m.commitLastPoll()
		m.unanswered.Wait()
	}
}
