package harness

import (
	"context"
	"runtime/debug"
	"sync"
	"time"
)

// pass is one pass over the topics: the clock that its instances share, and their joint answer.
type pass struct {
	order   *order
	ready   sync.WaitGroup
	clock   sync.Once
	expired context.Context
	expire  context.CancelFunc

	lock                                       sync.Mutex
	startNs, endNs, records, bytes, gcBeforeNs int64
	digests                                    map[string]map[int32]*[2]uint32
}

func newPass(asked *order, instances int) *pass {
	p := &pass{order: asked, digests: map[string]map[int32]*[2]uint32{}, gcBeforeNs: gcNs(&debug.GCStats{})}
	p.expired, p.expire = context.WithCancel(context.Background())
	p.ready.Add(instances)
	for topic, ends := range asked.Ends {
		p.digests[topic] = map[int32]*[2]uint32{}
		for number := range ends {
			p.digests[topic][number] = &[2]uint32{}
		}
	}
	return p
}

func (p *pass) startClock(atNs int64) {
	p.clock.Do(func() {
		p.startNs = atNs
		time.AfterFunc(time.Duration(atNs+p.order.BudgetNs-Now()), p.expire)
	})
}

func (p *pass) read(ctx context.Context, l *consumerLoop) {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	defer context.AfterFunc(p.expired, finish)()
	l.client.Release()
	starts, recordsBefore, bytesBefore := map[Partition]int64{}, l.received.Load(), l.bytes.Load()
	reading := &Reading{Ends: l.share(p.order.Ends), ctx: ctx, loop: l, pass: p, finish: finish, lastCount: recordsBefore}
	for partition, end := range reading.Ends {
		starts[partition] = p.order.Starts[partition.Topic][partition.Number]
		reading.lastCount += end - starts[partition]
	}
	p.ready.Done()
	p.ready.Wait()
	if reading.lastCount == recordsBefore {
		return
	}
	Check(l.client.Read(ctx, starts, reading))
	endNs := Now()

	p.lock.Lock()
	defer p.lock.Unlock()
	p.endNs = max(p.endNs, endNs)
	p.records += l.received.Load() - recordsBefore
	p.bytes += l.bytes.Load() - bytesBefore
}

func (p *pass) answer() {
	p.startClock(Now())
	passed := fields{
		"start_ns": p.startNs, "end_ns": max(p.endNs, p.startNs+1), "records": p.records, "bytes": p.bytes,
		"gc_ns": gcNs(&debug.GCStats{}) - p.gcBeforeNs,
	}
	if p.order.Digest {
		passed["digests"] = p.digests
	}
	send("passed", passed)
}
