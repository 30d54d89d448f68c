package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"fairlane/harness"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
)

// writerSettings has the names of kafka.Writer's fields, but for three.
type writerSettings struct {
	RequiredAcks                     int
	Balancer, Compression            string
	CompressionLevel                 int // of the codec, which is a variable of the package
	BatchSize                        int // 0: as many as BatchBytes holds, since each batch allocates room for this many
	BatchBytes                       int64
	Retries                          int // MaxAttempts less one
	BatchTimeout, WriteTimeout       time.Duration
	WriteBackoffMin, WriteBackoffMax time.Duration
	MetadataTTL                      time.Duration
}

var settingLevel sync.Once

type producer struct {
	writer     *kafka.Writer
	settings   writerSettings
	job        *harness.Job
	deliveries *harness.Deliveries
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	s := writerSettings{
		Balancer: "RoundRobin", Compression: "none", BatchSize: 100, BatchBytes: 1 << 20, Retries: 9,
		BatchTimeout: time.Second, WriteTimeout: 10 * time.Second,
		WriteBackoffMin: 100 * time.Millisecond, WriteBackoffMax: time.Second, MetadataTTL: 6 * time.Second,
	}
	transport, brokers, err := connect(job, instance, &s)
	if err != nil {
		return nil, err
	}
	if s.BatchSize == 0 {
		s.BatchSize = job.RecordsIn(int(s.BatchBytes))
	}
	transport.MetadataTTL = s.MetadataTTL
	p := &producer{settings: s, job: job, deliveries: deliveries}
	p.writer = &kafka.Writer{
		Addr: kafka.TCP(brokers...), Transport: transport, RequiredAcks: kafka.RequiredAcks(s.RequiredAcks),
		BatchSize: s.BatchSize, BatchBytes: s.BatchBytes, BatchTimeout: s.BatchTimeout, WriteTimeout: s.WriteTimeout,
		MaxAttempts: s.Retries + 1, WriteBackoffMin: s.WriteBackoffMin, WriteBackoffMax: s.WriteBackoffMax,
		Async: !job.IsSynchronous(), Completion: p.report,
	}
	p.writer.Balancer, err = harness.Choose(map[string]kafka.Balancer{
		"RoundRobin": &kafka.RoundRobin{}, "LeastBytes": &kafka.LeastBytes{}, "Hash": &kafka.Hash{},
		"ReferenceHash": &kafka.ReferenceHash{}, "CRC32Balancer": kafka.CRC32Balancer{}, "Murmur2Balancer": kafka.Murmur2Balancer{},
	}, s.Balancer)
	if job.RoundRobin() {
		p.writer.Balancer = kafka.BalancerFunc(func(message kafka.Message, _ ...int) int { return message.Partition })
	}
	if err = errors.Join(err, p.writer.Compression.UnmarshalText([]byte(s.Compression))); err != nil {
		return nil, err
	}
	settingLevel.Do(func() { compress.GzipCodec.Level, compress.ZstdCodec.Level = s.CompressionLevel, s.CompressionLevel })
	return p, awaitMetadata(transport, brokers)
}

func (p *producer) Effective() map[string]string { return describe(p.settings) }
func (*producer) BoundsBytes() bool              { return false }

func (p *producer) RecordsInUse() int {
	return 2 * min(p.settings.BatchSize, p.job.RecordsIn(int(p.settings.BatchBytes)))
}

func (p *producer) Send(to harness.Partition, key, value []byte, headers []harness.Header, dueNs int64) {
	message := kafka.Message{Topic: to.Topic, Partition: int(to.Number), Key: key, Value: value}
	for _, header := range headers {
		message.Headers = append(message.Headers, kafka.Header(header))
	}
	if dueNs != 0 {
		message.WriterData = dueNs
	}
	// WriteErrors come from a batch, whose completion has reported them.
	if err := p.writer.WriteMessages(context.Background(), message); err != nil && !errors.As(err, new(kafka.WriteErrors)) {
		p.report([]kafka.Message{message}, err)
	}
}

func (p *producer) report(messages []kafka.Message, err error) {
	for index := range messages {
		message := &messages[index]
		if p.job.Audit {
			p.job.NoteDelivery(message.Value, stampOf(message), err)
		}
		dueNs, _ := message.WriterData.(int64)
		p.deliveries.Report(len(message.Key)+len(message.Value), dueNs, err)
	}
}
