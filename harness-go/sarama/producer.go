package main

import (
	"fairlane/harness"

	"github.com/IBM/sarama"
)

var stampKey = []byte(harness.StampHeader)

type producer struct {
	client
	topic string
	input chan<- *sarama.ProducerMessage
}

func openProducer(job *harness.Job, instance *harness.Instance, deliveries *harness.Deliveries) (harness.Producer, error) {
	connected, err := connect(job, instance, func(config *sarama.Config) {
		config.Producer.Return.Successes, config.Producer.Return.Errors = true, true
		if job.RoundRobin() {
			config.Producer.Partitioner = sarama.NewManualPartitioner
		}
	})
	if err != nil {
		return nil, err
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
			deliveries.Report(size, dueNs, nil)
		}
	}()
	go func() {
		for failure := range async.Errors() {
			deliveries.Report(0, 0, failure.Err)
		}
	}()
	return &producer{client: connected, topic: instance.TopicNames()[0], input: async.Input()}, nil
}

func (*producer) BoundsBytes() bool { return false }

func (p *producer) Send(key, value, stamp []byte, partition int32, dueNs int64) {
	message := &sarama.ProducerMessage{Topic: p.topic, Value: sarama.ByteEncoder(value), Partition: partition}
	if key != nil {
		message.Key = sarama.ByteEncoder(key)
	}
	if stamp != nil {
		message.Headers = []sarama.RecordHeader{{Key: stampKey, Value: stamp}}
	}
	if dueNs != 0 {
		message.Metadata = dueNs
	}
	p.input <- message
}
