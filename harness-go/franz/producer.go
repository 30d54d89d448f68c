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
	topic      string
	deliveries *harness.Deliveries
	untimed    func(*kgo.Record, error)
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	p := &producer{client: client{job: job, instance: instance}, topic: instance.TopicNames()[0], deliveries: deliveries}
	p.untimed = p.promise(0)
	if job.RoundRobin() {
		return p, p.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	return p, p.connect()
}

func (p *producer) promise(dueNs int64) func(*kgo.Record, error) {
	return func(record *kgo.Record, err error) {
		p.deliveries.Report(len(record.Key)+len(record.Value), dueNs, err)
		spareRecords.Put(record)
	}
}

func (p *producer) BoundsBytes() bool {
	limit, _ := p.OptValue(kgo.MaxBufferedBytes).(int64)
	return limit > 0
}

func (p *producer) Send(key, value, stamp []byte, partition int32, dueNs int64) {
	record := spareRecords.Get().(*kgo.Record)
	*record = kgo.Record{Topic: p.topic, Key: key, Value: value, Partition: partition}
	if stamp != nil {
		record.Headers = []kgo.RecordHeader{{Key: harness.StampHeader, Value: stamp}}
	}
	promise := p.untimed
	if dueNs != 0 {
		promise = p.promise(dueNs)
	}
	p.Produce(context.Background(), record, promise)
}
