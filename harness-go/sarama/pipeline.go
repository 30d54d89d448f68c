package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

type committedOffsets = map[string][]*sarama.PartitionOffsetMetadata

// addOffsets names no generation, unless this version can.
var addOffsets = func(m *pipelineMember, offsets committedOffsets) error {
	return m.output.async.AddOffsetsToTxn(offsets, m.member.instance.Group)
}

// claimed is what one claim had ready.
type claimed struct {
	session  sarama.ConsumerGroupSession
	end      context.CancelFunc
	messages []*sarama.ConsumerMessage
}

// pipelineMember gathers its claims' records for one producer. A claim cannot seek, so a rewind ends the session.
type pipelineMember struct {
	*consumer
	output      *producer
	ready       chan claimed
	revocations atomic.Int64
	end         context.CancelFunc // of the session that is being served
	next, last  claimed            // not yet handed over, and handed over last
}

func (c *consumer) JoinPipeline() harness.PipelineMember {
	m := &pipelineMember{consumer: c, ready: make(chan claimed)}
	go func() {
		for {
			ctx, end := context.WithCancel(context.Background())
			m.end = end
			err := c.member.group.Consume(ctx, c.member.topics, m)
			end()
			if errors.Is(err, sarama.ErrClosedConsumerGroup) {
				return
			} else if err != nil {
				c.member.note(err)
				time.Sleep(afterError)
			}
		}
	}()
	return m
}

func (m *pipelineMember) Setup(session sarama.ConsumerGroupSession) error {
	m.member.noteJoin(session)
	return nil
}

func (*pipelineMember) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (m *pipelineMember) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	defer m.revocations.Add(1)
	for first := range claim.Messages() {
		part := claimed{session, m.end, []*sarama.ConsumerMessage{first}}
		for range len(claim.Messages()) {
			part.messages = append(part.messages, <-claim.Messages())
		}
		select {
		case m.ready <- part:
		case <-session.Context().Done():
			return nil
		}
	}
	return nil
}

func (m *pipelineMember) OpenOutput(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	opened, err := openProducer(job, instance, deliveries)
	m.output, _ = opened.(*producer)
	return opened, err
}

func (m *pipelineMember) Poll(records []harness.Record, limit int, wait time.Duration) []harness.Record {
	for len(records) < limit && m.hasNext(wait, len(records) == 0) {
		if m.last.session != nil && m.last.session != m.next.session {
			m.revocations.Add(1) // the new session's records wait for the rewind
			break
		}
		m.last = m.next
		taken := m.next.messages[:min(len(m.next.messages), limit-len(records))]
		m.next.messages = m.next.messages[len(taken):]
		for _, each := range taken {
			record := harness.Record{Partition: harness.Partition{Topic: each.Topic, Number: each.Partition}, Offset: each.Offset, Key: each.Key, Value: each.Value}
			for _, header := range each.Headers {
				record.Headers = append(record.Headers, harness.Header{Key: string(header.Key), Value: header.Value})
			}
			records = append(records, record)
		}
	}
	return records
}

func (m *pipelineMember) hasNext(wait time.Duration, mayWait bool) bool {
	if len(m.next.messages) > 0 {
		return true
	}
	if !mayWait {
		select {
		case m.next = <-m.ready:
			return true
		default:
			return false
		}
	}
	before := m.revocations.Load()
	select {
	case m.next = <-m.ready:
		return m.revocations.Load() == before
	case <-time.After(wait):
		return false
	}
}

func (m *pipelineMember) Revocations() int64 { return m.revocations.Load() }

func (m *pipelineMember) Commit(offsets map[harness.Partition]int64) error {
	if m.job.Transaction == nil {
		for from, offset := range offsets {
			m.last.session.MarkOffset(from.Topic, from.Number, offset, "")
		}
		m.last.session.Commit()
		return nil
	}
	byTopic := committedOffsets{}
	for from, offset := range offsets {
		byTopic[from.Topic] = append(byTopic[from.Topic], &sarama.PartitionOffsetMetadata{Partition: from.Number, Offset: offset, LeaderEpoch: -1})
	}
	if err := addOffsets(m, byTopic); err != nil {
		return err
	}
	return m.output.Commit()
}

func (m *pipelineMember) Rewind() error {
	if m.last.session != nil {
		m.last.end()
	}
	if m.next.session != nil && m.next.session.Context().Err() != nil {
		m.next = claimed{}
	}
	m.last = claimed{}
	return nil
}
