// The plainest fast loops on confluent-kafka-go.
package main

import (
	"time"

	"fairlane/bare"
	"fairlane/harness"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func main() { bare.Main(open) }

func open(job *bare.Job) bare.Loops {
	config := kafka.ConfigMap{}
	for name, value := range job.Settings {
		config[name] = value
	}
	if job.Role == "produce" {
		return bare.Loops{Produce: producing(job, config)}
	}
	consumer, err := kafka.NewConsumer(&config)
	harness.Check(err)
	var starts []kafka.TopicPartition
	for number := range int32(job.Partitions) {
		starts = append(starts, kafka.TopicPartition{Topic: &job.Topic, Partition: number})
	}
	pass := func(wanted int, budgetNs int64) (startNs int64, records, bytes int) {
		startNs = harness.Now()
		harness.Check(consumer.Assign(starts))
		for records < wanted && (records%500 > 0 || harness.Now()-startNs < budgetNs) {
			if message, isRecord := consumer.Poll(50).(*kafka.Message); isRecord {
				records, bytes = records+1, bytes+len(message.Value)
			}
		}
		return startNs, records, bytes
	}
	rest := func(wait time.Duration) {
		harness.Check(consumer.Unassign())
		consumer.Poll(int(wait.Milliseconds()))
	}
	return bare.Loops{Pass: pass, Rest: rest}
}

func producing(job *bare.Job, config kafka.ConfigMap) func() {
	config["go.delivery.report.fields"] = "none"
	producer, err := kafka.NewProducer(&config)
	harness.Check(err)
	go func() {
		for event := range producer.Events() {
			if message, isReport := event.(*kafka.Message); isReport && message.TopicPartition.Error == nil {
				bare.Acknowledged.Add(1)
			}
		}
	}()
	return func() {
		for n := 0; ; n++ {
			to := kafka.TopicPartition{Topic: &job.Topic, Partition: int32(n % job.Partitions)}
			for producer.Produce(&kafka.Message{TopicPartition: to, Value: job.Values[n%len(job.Values)]}, nil) != nil {
				time.Sleep(time.Millisecond)
			}
		}
	}
}
