// The harness of sarama.
package main

import (
	"fairlane/harness"

	"github.com/IBM/sarama"
)

func main() {
	harness.Main(harness.Driver{Module: "github.com/IBM/sarama", OpenProducer: openProducer, OpenConsumer: openConsumer})
}

type client struct {
	handle sarama.Client
	job    *harness.Job
}

func connect(job *harness.Job, instance *harness.Instance, adjust func(*sarama.Config)) (c client, err error) {
	config, brokers, err := configOf(job.Settings)
	if err != nil {
		return c, err
	}
	config.Net.SASL.TokenProvider = tokenProvider{job}
	adjust(config)
	if c.handle, err = sarama.NewClient(brokers, config); err != nil {
		return c, err
	}
	c.job = job
	return c, harness.AwaitMetadata(func() error { return c.handle.RefreshMetadata(instance.TopicNames()...) })
}
