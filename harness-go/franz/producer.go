package main

import (
	"context"
	"sync"
	"sync/atomic"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Records are used again once reported, as franz-go's own benchmark does.
var spareRecords = sync.Pool{New: func() any { return new(kgo.Record) }}

type producer struct {
	client
	deliveries *harness.Deliveries
	untimed    func(*kgo.Record, error)
	fatal      error
	failure    atomic.Pointer[error]
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	p := newProducer(job, instance, deliveries)
	if err := p.connect(p.ownOptions()...); err != nil {
		return nil, err
	}
	return p, p.initTransactions()
}

func newProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) *producer {
	p := &producer{client: client{job: job, instance: instance}, deliveries: deliveries}
	p.untimed = p.promise(0)
	return p
}

func (p *producer) ownOptions() (options []kgo.Opt) {
	if p.job.RoundRobin() {
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	if transaction := p.job.Transaction; transaction != nil {
		options = append(options, kgo.TransactionalID(transaction.IDOf(p.instance)), kgo.TransactionTimeout(transaction.Timeout()))
	}
	return options
}

func (p *producer) initTransactions() (err error) {
	if p.job.Transaction != nil {
		_, _, err = p.ProducerID(context.Background())
	}
	return err
}

func (p *producer) Flush()       { harness.Check(p.Client.Flush(context.Background())) }
func (p *producer) Begin() error { return p.BeginTransaction() }

func (p *producer) Commit() error {
	p.Flush()
	if err := p.takeFailure(); err != nil {
		return err
	}
	return p.EndTransaction(context.Background(), kgo.TryCommit)
}

func (p *producer) Abort() error {
	if p.fatal != nil {
		return p.fatal
	}
	harness.Check(p.AbortBufferedRecords(context.Background()))
	p.takeFailure()
	return p.EndTransaction(context.Background(), kgo.TryAbort)
}

// takeFailure gives a record's error since the last call. franz-go leaves it to the application to abort then.
func (p *producer) takeFailure() error {
	if failure := p.failure.Swap(nil); failure != nil {
		return *failure
	}
	return nil
}

func (p *producer) promise(dueNs int64) func(*kgo.Record, error) {
	return func(record *kgo.Record, err error) {
		if err != nil {
			p.failure.Store(new(err))
		}
		if p.job.Audit {
			p.job.NoteDelivery(record.Value, stampOf(record), err)
		}
		p.deliveries.Report(len(record.Key)+len(record.Value), dueNs, err)
		spareRecords.Put(record)
	}
}

func (p *producer) BoundsBytes() bool {
	limit, _ := p.OptValue(kgo.MaxBufferedBytes).(int64)
	return limit > 0
}

func (p *producer) Send(to harness.Partition, key, value []byte, headers []harness.Header, dueNs int64) {
	record := spareRecords.Get().(*kgo.Record)
	*record = kgo.Record{Topic: to.Topic, Key: key, Value: value, Partition: to.Number}
	if len(headers) > 0 {
		record.Headers = make([]kgo.RecordHeader, len(headers))
		for index, header := range headers {
			record.Headers[index] = kgo.RecordHeader(header)
		}
	}
	promise := p.untimed
	if dueNs != 0 {
		promise = p.promise(dueNs)
	}
	if p.job.IsSynchronous() {
		promise(record, p.ProduceSync(context.Background(), record).FirstErr())
		return
	}
	p.Produce(context.Background(), record, promise)
}
