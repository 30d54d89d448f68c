// The plainest fast loops on franz-go.
package main

import (
	"context"
	"sync"
	"time"

	"fairlane/bare"
	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
)

func main() { bare.Main(open) }

func open(job *bare.Job) bare.Loops {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(job.Settings["bootstrap.servers"]), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(5*time.Millisecond),
		kgo.ProducerBatchMaxBytes(128<<10), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.FetchMaxWait(50*time.Millisecond),
	)
	harness.Check(err)
	spare := sync.Pool{New: func() any { return new(kgo.Record) }}
	delivered := func(record *kgo.Record, err error) {
		if err == nil {
			bare.Acknowledged.Add(1)
		}
		spare.Put(record)
	}
	produce := func() {
		for n := 0; ; n++ {
			record := spare.Get().(*kgo.Record)
			*record = kgo.Record{Topic: job.Topic, Value: job.Values[n%len(job.Values)], Partition: int32(n % job.Partitions)}
			client.Produce(context.Background(), record, delivered)
		}
	}

	starts, rewound := map[int32]kgo.Offset{}, map[int32]kgo.EpochOffset{}
	for number := range int32(job.Partitions) {
		starts[number], rewound[number] = kgo.NewOffset().At(0), kgo.EpochOffset{Epoch: -1}
	}
	pass := func(wanted int, budgetNs int64) (startNs int64, records, bytes int) {
		startNs = harness.Now()
		if starts != nil {
			client.AddConsumePartitions(map[string]map[int32]kgo.Offset{job.Topic: starts})
			starts = nil
		}
		client.SetOffsets(map[string]map[int32]kgo.EpochOffset{job.Topic: rewound})
		client.ResumeFetchTopics(job.Topic)
		for records < wanted && harness.Now()-startNs < budgetNs {
			client.PollFetches(context.Background()).EachRecord(func(record *kgo.Record) {
				records, bytes = records+1, bytes+len(record.Value)
			})
		}
		return startNs, records, bytes
	}
	rest := func(wait time.Duration) {
		client.PauseFetchTopics(job.Topic)
		ctx, cancel := context.WithTimeout(context.Background(), wait)
		defer cancel()
		for ctx.Err() == nil {
			client.PollFetches(ctx)
		}
	}
	return bare.Loops{Produce: produce, Pass: pass, Rest: rest}
}
