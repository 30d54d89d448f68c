package main

import (
	"context"
	"sync"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Records are used again once reported, as franz-go's own benchmark does.
var spareRecords = sync.Pool{New: func() any { return new(kgo.Record) }}

type producer struct {
	client
	deliveries *harness.Deliveries
	untimed    func(*kgo.Record, error)
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	p := &producer{client: client{job: job, instance: instance}, deliveries: deliveries}
	p.untimed = p.promise(0)
	if job.RoundRobin() {
		return p, p.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	return p, p.connect()
}

func (p *producer) promise(dueNs int64) func(*kgo.Record, error) {
	return func(record *kgo.Record, err error) {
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
