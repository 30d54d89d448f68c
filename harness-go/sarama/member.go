package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

// With these the group has moved on without the member or its generation.
var refusals = []error{sarama.ErrUnknownMemberId, sarama.ErrIllegalGeneration, sarama.ErrRebalanceInProgress}

// member holds a seat in a group and commits for it. A session's own claims cannot seek, so the consumer
// reads the claimed partitions with the same PartitionConsumer that a claim would wrap.
type member struct {
	client
	instance *harness.Instance
	id       string // in its last session
	group    sarama.ConsumerGroup
	topics   []string
	commit   string
	session  atomic.Pointer[sarama.ConsumerGroupSession]

	lastPoll   []taken      // not yet committed
	queued     chan []taken // for asynchronous commits
	unanswered sync.WaitGroup
}

func newMember(c client, instance *harness.Instance) (m *member, err error) {
	m = &member{client: c, instance: instance, topics: instance.TopicNames(), commit: c.job.Commit, queued: make(chan []taken, harness.MostUnanswered)}
	if c.handle.Config().Consumer.Offsets.AutoCommit.Enable {
		m.commit = "auto"
	}
	// A cooperative session outlasts a rebalance, which Setup would hold up. Without faults none is measured.
	if chosen := c.handle.Config().Consumer.Group.Rebalance.GroupStrategies; !c.job.Audit && chosen[0].Name() == "cooperative-sticky" {
		chosen[0] = sarama.NewBalanceStrategySticky()
	}
	if m.group, err = sarama.NewConsumerGroupFromClient(instance.Group, c.handle); err != nil {
		return nil, err
	}
	go func() {
		for err := range m.group.Errors() {
			m.note(err)
		}
	}()
	return m, nil
}

func (m *member) note(err error) {
	if errors.Is(err, sarama.ErrUnknownMemberId) {
		m.instance.Seat.Evicted(err)
	} else {
		harness.Log("%v", err)
	}
}

// noteJoin finds an eviction that no commit met: sarama then joins as a new member, and reports nothing.
func (m *member) noteJoin(session sarama.ConsumerGroupSession) {
	if m.id != "" && m.id != session.MemberID() {
		m.instance.Seat.Evicted("it joined as a new member")
	}
	m.id = session.MemberID()
	m.instance.Seat.Joined()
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
		err := m.group.Consume(context.Background(), m.topics, m)
		if slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
			m.note(err)
		} else {
			harness.Check(err)
		}
	}
}

// Setup lasts for the whole session, which keeps the claims from fetching too.
func (m *member) Setup(session sarama.ConsumerGroupSession) error {
	m.noteJoin(session)
	committed, err := m.committed(session.Claims())
	if err != nil {
		return err
	}
	m.session.Store(&session)
	m.instance.Seat.Begin(harness.Term{Lasts: session.Context(), Committed: committed})
	<-session.Context().Done()
	m.session.Store(nil)
	return nil
}

func (*member) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (*member) ConsumeClaim(sarama.ConsumerGroupSession, sarama.ConsumerGroupClaim) error { return nil }

// committed gives where each claim would start.
func (m *member) committed(claims map[string][]int32) (map[harness.Partition]int64, error) {
	manager, err := sarama.NewOffsetManagerFromClient(m.instance.Group, m.handle)
	if err != nil {
		return nil, err
	}
	defer manager.Close()
	found := map[harness.Partition]int64{}
	for topic, numbers := range claims {
		for _, number := range numbers {
			partition, err := manager.ManagePartition(topic, number)
			if err != nil {
				return nil, err
			}
			offset, _ := partition.NextOffset()
			if offset < 0 { // the oldest or the newest
				if offset, err = m.handle.GetOffset(topic, number, offset); err != nil {
					return nil, err
				}
			}
			found[harness.Partition{Topic: topic, Number: number}] = offset
		}
	}
	return found, nil
}

// committing gives nil where nothing is committed, and between two sessions.
func (m *member) committing() sarama.ConsumerGroupSession {
	if m != nil && m.commit != "none" {
		if session := m.session.Load(); session != nil {
			return *session
		}
	}
	return nil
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
	if session := m.committing(); session != nil {
		session.Commit()
	}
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
