// The plainest fast loops on sarama.
package main

import (
	"sync"
	"sync/atomic"
	"time"

	"fairlane/bare"
	"fairlane/fetchwatch"
	"fairlane/harness"

	"github.com/IBM/sarama"
)

func main() { bare.Main(open) }

func open(job *bare.Job) bare.Loops {
	config, watch, brokers := sarama.NewConfig(), fetchwatch.New(), []string{job.Settings["bootstrap.servers"]}
	config.Producer.Return.Successes, config.Producer.Return.Errors = true, false
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Flush.Frequency, config.Producer.MaxMessageBytes = 5*time.Millisecond, 128<<10
	config.Consumer.MaxWaitTime = 50 * time.Millisecond
	if job.Role == "produce" {
		producer, err := sarama.NewAsyncProducer(brokers, config)
		harness.Check(err)
		return bare.Loops{Produce: func() { produce(producer, job) }}
	}
	config.MetricRegistry = watch
	consumer, err := sarama.NewConsumer(brokers, config)
	harness.Check(err)
	return consume(consumer, watch, job)
}

func produce(producer sarama.AsyncProducer, job *bare.Job) {
	go func() {
		for range producer.Successes() {
			bare.Acknowledged.Add(1)
		}
	}()
	for n := 0; ; n++ {
		value := sarama.ByteEncoder(job.Values[n%len(job.Values)])
		producer.Input() <- &sarama.ProducerMessage{Topic: job.Topic, Value: value, Partition: int32(n % job.Partitions)}
	}
}

func consume(consumer sarama.Consumer, watch *fetchwatch.Registry, job *bare.Job) bare.Loops {
	var partitions []sarama.PartitionConsumer
	var readers sync.WaitGroup
	pass := func(wanted int, budgetNs int64) (int64, int, int) {
		var records, bytes atomic.Int64
		began, complete := make(chan int64, 1), make(chan struct{})
		watch.AtNextFetch(func() { began <- harness.Now() })
		for number := range int32(job.Partitions) {
			partition, err := consumer.ConsumePartition(job.Topic, number, 0)
			harness.Check(err)
			partitions = append(partitions, partition)
			readers.Go(func() {
				for message := range partition.Messages() {
					if bytes.Add(int64(len(message.Value))); records.Add(1) == int64(wanted) {
						close(complete)
					}
				}
			})
		}
		startNs := <-began
		select {
		case <-complete:
		case <-time.After(time.Duration(budgetNs)):
		}
		return startNs, int(records.Load()), int(bytes.Load())
	}
	rest := func(wait time.Duration) {
		for _, partition := range partitions {
			partition.AsyncClose()
		}
		partitions = nil
		readers.Wait()
		time.Sleep(wait)
	}
	return bare.Loops{Pass: pass, Rest: rest}
}
