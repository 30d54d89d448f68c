// The plainest fast loops on kafka-go.
package main

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"fairlane/bare"
	"fairlane/harness"
	"fairlane/segment/wire"

	"github.com/segmentio/kafka-go"
)

const mostOutstanding = 10_000 // its own queue has no bound

func main() { bare.Main(open) }

func open(job *bare.Job) bare.Loops {
	broker := job.Settings["bootstrap.servers"]
	batchSize, _ := strconv.Atoi(job.Settings["BatchSize"])
	room := make(chan struct{}, mostOutstanding)
	writer := &kafka.Writer{
		Addr: kafka.TCP(broker), Topic: job.Topic, RequiredAcks: kafka.RequireOne, Async: true,
		BatchSize: batchSize, BatchBytes: 128 << 10, BatchTimeout: 5 * time.Millisecond,
		Completion: func(messages []kafka.Message, err error) {
			harness.Check(err)
			bare.Acknowledged.Add(int64(len(messages)))
			for range messages {
				<-room
			}
		},
	}
	produce := func() {
		for n := 0; ; n++ {
			room <- struct{}{}
			harness.Check(writer.WriteMessages(context.Background(), kafka.Message{Value: job.Values[n%len(job.Values)]}))
		}
	}

	pass := func(wanted int, budgetNs int64) (startNs int64, records, bytes int) {
		ctx, end := context.WithCancel(context.Background())
		defer end()
		var firstFetchNs, allRecords, allBytes atomic.Int64
		dialer := wire.Watch(ctx, *kafka.DefaultDialer, func() {
			if firstFetchNs.CompareAndSwap(0, harness.Now()) {
				time.AfterFunc(time.Duration(budgetNs), end)
			}
		})
		var readers sync.WaitGroup
		for number := range job.Partitions {
			readers.Go(func() {
				reader := kafka.NewReader(kafka.ReaderConfig{
					Brokers: []string{broker}, Topic: job.Topic, Partition: number, Dialer: dialer,
					MaxWait: 67 * time.Millisecond, ReadLagInterval: -1,
				})
				for message, err := reader.FetchMessage(ctx); err == nil; message, err = reader.FetchMessage(ctx) {
					if allBytes.Add(int64(len(message.Value))); allRecords.Add(1) == int64(wanted) {
						end()
					}
				}
				go reader.Close()
			})
		}
		readers.Wait()
		return firstFetchNs.Load(), int(allRecords.Load()), int(allBytes.Load())
	}
	return bare.Loops{Produce: produce, Pass: pass, Rest: func(time.Duration) {}}
}
