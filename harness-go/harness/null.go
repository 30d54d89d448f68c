package harness

import "context"

// nullClient does nothing, which shows how fast the harness itself can go.
type nullClient struct {
	deliveries *Deliveries
	pool       pool
	pollSize   int
}

func nullDriver(of Driver, records pool) Driver {
	return Driver{
		Module:       of.Module,
		OpenProducer: func(_ *Job, _ *Instance, d *Deliveries) (Producer, error) { return &nullClient{deliveries: d}, nil },
		OpenConsumer: func(job *Job, _ *Instance) (Consumer, error) {
			return &nullClient{pool: records, pollSize: job.PollSize()}, nil
		},
	}
}

func (*nullClient) Effective() map[string]string { return map[string]string{} }
func (*nullClient) BoundsBytes() bool            { return true }
func (*nullClient) Join()                        {}
func (*nullClient) Owned() []Partition           { return nil }
func (*nullClient) Leave() error                 { return nil }
func (*nullClient) Release()                     {}
func (*nullClient) Idle(ctx context.Context)     { <-ctx.Done() }

func (*nullClient) Subscribe(context.Context, *Reading) error { return nil }

func (n *nullClient) Send(_ Partition, key, value []byte, _ []Header, dueNs int64) {
	n.deliveries.Report(len(key)+len(value), dueNs, nil)
}

func (n *nullClient) Read(ctx context.Context, _ map[Partition]int64, reading *Reading) error {
	reading.Begin(Now())
	sink := reading.NewSink()
	for next := 0; ctx.Err() == nil; next %= len(n.pool) {
		left := reading.lastCount - reading.loop.received.Load()
		if left <= 0 {
			<-ctx.Done()
			break
		}
		for _, record := range n.pool[next:min(len(n.pool), next+min(int(left), n.pollSize))] {
			sink.Count(record.key, record.value)
			next++
		}
		sink.Flush()
	}
	return nil
}
