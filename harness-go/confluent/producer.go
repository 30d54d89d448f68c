package main

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"fairlane/harness"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	reportFields = "go.delivery.report.fields"
	roomCheck    = 10 * time.Millisecond
)

type producer struct {
	handle     *kafka.Producer
	job        *harness.Job
	deliveries *harness.Deliveries
	topic      *string
	reported   chan struct{}

	sent, sentBytes atomic.Int64
}

// ticket goes with a record that is timed, and so with each of an audit.
type ticket struct {
	dueNs        int64
	value, stamp []byte
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	// By default each report holds a copy of its key and value.
	own := kafka.ConfigMap{reportFields: "none"}
	if transaction := job.Transaction; transaction != nil {
		own["transactional.id"], own["transaction.timeout.ms"] = transaction.IDOf(instance), int(transaction.TimeoutMs)
	}
	handle, err := kafka.NewProducer(configOf(job.Settings, own))
	if err != nil {
		return nil, err
	}
	p := &producer{handle: handle, job: job, deliveries: deliveries, topic: new(string), reported: make(chan struct{}, 1)}
	go p.drainEvents()
	if err = logIn(job, handle); err == nil {
		err = awaitMetadata(instance, handle.GetMetadata)
	}
	if err == nil && job.Transaction != nil {
		err = handle.InitTransactions(context.Background())
	}
	return p, err
}

func (p *producer) Begin() error  { return p.handle.BeginTransaction() }
func (p *producer) Commit() error { return p.handle.CommitTransaction(context.Background()) }
func (p *producer) Abort() error  { return p.handle.AbortTransaction(context.Background()) }
func (p *producer) Close()        { p.handle.Close() }

// Flush only cuts the linger short. With time, it would look for the last report every 100 ms.
func (p *producer) Flush() { p.handle.Flush(1) }

func (p *producer) Effective() map[string]string {
	return settingsInForce(p.handle, map[string]string{reportFields: cmp.Or(p.job.Settings[reportFields], "none")})
}

func (*producer) BoundsBytes() bool { return true }

func (p *producer) Send(to harness.Partition, key, value []byte, headers []harness.Header, dueNs int64) {
	if *p.topic != to.Topic {
		p.topic = new(to.Topic)
	}
	message := kafka.Message{TopicPartition: kafka.TopicPartition{Topic: p.topic, Partition: kafka.PartitionAny}, Key: key, Value: value}
	if p.job.RoundRobin() {
		message.TopicPartition.Partition = to.Number
	}
	for _, header := range headers {
		message.Headers = append(message.Headers, kafka.Header(header))
	}
	if dueNs != 0 {
		message.Opaque = &ticket{dueNs, value, stampOf(message.Headers)}
	}
	p.sentBytes.Add(int64(len(key) + len(value)))
	p.sent.Add(1)
	for err := p.handle.Produce(&message, nil); err != nil; err = p.handle.Produce(&message, nil) {
		if err.(kafka.Error).Code() != kafka.ErrQueueFull {
			p.handle.Events() <- &kafka.Message{TopicPartition: kafka.TopicPartition{Error: err}, Opaque: message.Opaque}
			return
		}
		select {
		case <-p.reported:
		case <-time.After(roomCheck):
		}
	}
}

// drainEvents takes a report for one of the mean size of those outstanding, which adds up to the true sum.
func (p *producer) drainEvents() {
	var count, bytes int64
	events := p.handle.Events()
	for event := range events {
		switch event := event.(type) {
		case kafka.Error:
			if p.job.Transaction != nil { // its commit fails too, and it is then replaced
				harness.Log("%v", event)
			} else {
				logOrFail(event)
			}
		case *kafka.Message:
			outstanding := p.sent.Load() - count
			size := (p.sentBytes.Load() - bytes) / outstanding
			count, bytes = count+1, bytes+size
			p.report(event, int(size))
			if len(events) == 0 && len(p.reported) == 0 {
				p.reported <- struct{}{}
			}
		}
	}
}

func (p *producer) report(message *kafka.Message, size int) {
	var dueNs int64
	if own, isTimed := message.Opaque.(*ticket); isTimed {
		if dueNs = own.dueNs; p.job.Audit {
			p.job.NoteDelivery(own.value, own.stamp, message.TopicPartition.Error)
		}
	}
	p.deliveries.Report(size, dueNs, message.TopicPartition.Error)
}
