package main

import (
	"context"
	"time"

	"fairlane/harness"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

type pipelineMember struct {
	*consumer
	output *producer
}

func (c *consumer) JoinPipeline() harness.PipelineMember {
	c.Join()
	return &pipelineMember{consumer: c}
}

func (m *pipelineMember) OpenOutput(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	opened, err := openProducer(job, instance, deliveries)
	m.output, _ = opened.(*producer)
	return opened, err
}

func (m *pipelineMember) Poll(records []harness.Record, limit int, wait time.Duration) []harness.Record {
	for waitMs := int(wait.Milliseconds()) + 1; len(records) < limit; waitMs = 0 {
		message := m.next(waitMs)
		if message == nil {
			break
		}
		from := message.TopicPartition
		record := harness.Record{Partition: harness.Partition{Topic: *from.Topic, Number: from.Partition}, Offset: int64(from.Offset), Key: message.Key, Value: message.Value}
		for _, header := range message.Headers {
			record.Headers = append(record.Headers, harness.Header(header))
		}
		records = append(records, record)
	}
	return records
}

func (m *pipelineMember) Revocations() int64 { return m.revocations }

func (m *pipelineMember) Commit(offsets map[harness.Partition]int64) error {
	var listed []kafka.TopicPartition
	for from, offset := range offsets {
		listed = append(listed, kafka.TopicPartition{Topic: &from.Topic, Partition: from.Number, Offset: kafka.Offset(offset)})
	}
	if m.job.Transaction == nil {
		_, err := m.CommitOffsets(listed)
		return err
	}
	group, err := m.GetConsumerGroupMetadata()
	if err == nil {
		err = m.output.handle.SendOffsetsToTransaction(context.Background(), listed, group)
	}
	if err == nil {
		err = m.output.Commit()
	}
	return err
}

func (m *pipelineMember) Rewind() error {
	owned := m.assignment()
	if len(owned) == 0 {
		return nil
	}
	committed, err := m.Committed(owned, metadataTimeoutMs)
	for index := 0; err == nil && index < len(committed); index++ {
		// One that is not yet fetching will start at its commit.
		if problem, isRefused := m.Seek(committed[index], metadataTimeoutMs).(kafka.Error); isRefused && problem.Code() != kafka.ErrState {
			err = problem
		}
	}
	return err
}
