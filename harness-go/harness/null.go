package harness

import "context"

const nullBatch = 500

// nullClient does nothing, which shows how fast the harness itself can go.
type nullClient struct {
	deliveries *Deliveries
	pool       pool
}

func nullDriver(module string, records pool) Driver {
	return Driver{
		Module:       module,
		OpenProducer: func(_ *Job, _ *Instance, d *Deliveries) (Producer, error) { return &nullClient{deliveries: d}, nil },
		OpenConsumer: func(*Job, *Instance) (Consumer, error) { return &nullClient{pool: records}, nil },
	}
}

func (*nullClient) Effective() map[string]string { return map[string]string{} }
func (*nullClient) Join()                        {}
func (*nullClient) Owned() []Partition           { return nil }
func (*nullClient) Release()                     {}
func (*nullClient) Idle(ctx context.Context)     { <-ctx.Done() }

func (n *nullClient) Send(key, value, _ []byte, _ int32, dueNs int64) {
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
		for _, record := range n.pool[next:min(len(n.pool), next+int(min(left, nullBatch)))] {
			sink.Count(record.key, record.value)
			next++
		}
		sink.Flush()
	}
	return nil
}
