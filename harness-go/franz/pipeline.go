package main

import (
	"context"
	"errors"
	"time"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
)

var errAborted = errors.New("the session aborted the transaction")

// pipelineMember is one client that consumes and produces. With transactions that is a GroupTransactSession,
// which by itself aborts after a rebalance and goes back to the group's commits.
type pipelineMember struct {
	*consumer
	session *kgo.GroupTransactSession
	output  *producer
}

func (c *consumer) JoinPipeline() harness.PipelineMember {
	c.Close()
	return &pipelineMember{consumer: c}
}

func (m *pipelineMember) OpenOutput(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	m.output = newProducer(job, instance, deliveries)
	consuming, err := m.options()
	producing, errOfOutput := optionsOf(job.Settings, false)
	if err = errors.Join(err, errOfOutput); err != nil {
		return nil, err
	}
	options := append(append(consuming, producing...), m.output.ownOptions()...)
	options = append(options, kgo.ConsumerGroup(m.instance.Group), kgo.ConsumeTopics(m.instance.TopicNames()...),
		kgo.RequireStableFetchOffsets(), kgo.OnPartitionsAssigned(m.onAssigned), kgo.OnPartitionsLost(m.onLost),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, taken map[string][]int32) { m.disown(taken) }))
	if job.Transaction == nil {
		m.Client, err = kgo.NewClient(append(options, kgo.BlockRebalanceOnPoll())...)
	} else if m.session, err = kgo.NewGroupTransactSession(options...); err == nil {
		m.Client = m.session.Client()
	}
	if m.output.Client = m.Client; err != nil {
		return nil, err
	}
	if err = m.output.initTransactions(); err != nil {
		m.Close()
	}
	return m.output, err
}

func (m *pipelineMember) Poll(records []harness.Record, limit int, wait time.Duration) []harness.Record {
	m.AllowRebalance()
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	fetches := m.PollRecords(ctx, limit)
	fetches.EachError(func(_ string, _ int32, err error) {
		if !errors.Is(err, context.DeadlineExceeded) {
			harness.Log("%v", err)
		}
	})
	fetches.EachRecord(func(each *kgo.Record) {
		record := harness.Record{Partition: harness.Partition{Topic: each.Topic, Number: each.Partition}, Offset: each.Offset, Key: each.Key, Value: each.Value}
		for _, header := range each.Headers {
			record.Headers = append(record.Headers, harness.Header(header))
		}
		records = append(records, record)
	})
	return records
}

func (*pipelineMember) Revocations() int64 { return 0 }

func (m *pipelineMember) Commit(map[harness.Partition]int64) error {
	if m.session == nil {
		return m.CommitUncommittedOffsets(context.Background())
	}
	m.output.Flush()
	isWhole := m.output.takeFailure() == nil
	committed, err := m.session.End(context.Background(), kgo.TransactionEndTry(isWhole))
	if err != nil {
		m.output.fatal = err // by its docs, so the client is replaced
	} else if !committed {
		err = errAborted
	}
	return err
}

func (m *pipelineMember) Rewind() error {
	if m.session == nil {
		m.SetOffsets(m.CommittedOffsets())
	}
	return nil
}

func (m *pipelineMember) Leave() error {
	m.CloseAllowingRebalance()
	return nil
}
