package main

import (
	"fairlane/harness"

	"github.com/IBM/sarama"
)

// producer has either an input or a synchronous client.
type producer struct {
	client
	deliveries  *harness.Deliveries
	async       sarama.AsyncProducer
	input       chan<- *sarama.ProducerMessage
	synchronous sarama.SyncProducer
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	connected, err := connect(job, instance, func(config *sarama.Config) {
		config.Producer.Return.Successes, config.Producer.Return.Errors = true, true
		if job.RoundRobin() {
			config.Producer.Partitioner = sarama.NewManualPartitioner
		}
		if transaction := job.Transaction; transaction != nil {
			config.Producer.Transaction.ID, config.Producer.Transaction.Timeout = transaction.IDOf(instance), transaction.Timeout()
		}
	})
	if err != nil {
		return nil, err
	}
	if limitsBuffer(job.Settings) {
		if err := connected.limitBuffer(instance); err != nil {
			return nil, err
		}
	}
	p := &producer{client: connected, deliveries: deliveries}
	if job.IsSynchronous() {
		p.synchronous, err = sarama.NewSyncProducerFromClient(connected.handle)
		return p, err
	}
	async, err := sarama.NewAsyncProducerFromClient(connected.handle)
	if err != nil {
		return nil, err
	}
	go func() {
		for message := range async.Successes() {
			size := message.Value.Length()
			if message.Key != nil {
				size += message.Key.Length()
			}
			dueNs, _ := message.Metadata.(int64)
			p.audit(message, nil)
			deliveries.Report(size, dueNs, nil)
		}
	}()
	go func() {
		for failure := range async.Errors() {
			p.audit(failure.Msg, failure.Err)
			deliveries.Report(0, 0, failure.Err)
		}
	}()
	p.async, p.input = async, async.Input()
	return p, nil
}

// Flush does nothing, since sarama has no call that cuts a linger short.
func (*producer) Flush()          {}
func (p *producer) Begin() error  { return p.async.BeginTxn() }
func (p *producer) Commit() error { return p.async.CommitTxn() }
func (p *producer) Abort() error  { return p.async.AbortTxn() }
func (p *producer) Close()        { p.async.AsyncClose() }

func (p *producer) audit(message *sarama.ProducerMessage, err error) {
	if !p.job.Audit {
		return
	}
	var stamp []byte
	if count := len(message.Headers); count > 0 {
		stamp = message.Headers[count-1].Value
	}
	p.job.NoteDelivery(message.Value.(sarama.ByteEncoder), stamp, err)
}

func (*producer) BoundsBytes() bool { return false }

func (p *producer) Send(to harness.Partition, key, value []byte, headers []harness.Header, dueNs int64) {
	message := &sarama.ProducerMessage{Topic: to.Topic, Value: sarama.ByteEncoder(value), Partition: to.Number}
	if key != nil {
		message.Key = sarama.ByteEncoder(key)
	}
	if len(headers) > 0 {
		message.Headers = make([]sarama.RecordHeader, len(headers))
		for index, header := range headers {
			message.Headers[index] = sarama.RecordHeader{Key: []byte(header.Key), Value: header.Value}
		}
	}
	if p.synchronous != nil {
		_, _, err := p.synchronous.SendMessage(message)
		p.audit(message, err)
		p.deliveries.Report(len(key)+len(value), dueNs, err)
		return
	}
	if dueNs != 0 {
		message.Metadata = dueNs
	}
	p.input <- message
}
