package harness

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// errLeaving ends a reading in a deploy, where a member finishes the poll that it holds.
var errLeaving = errors.New("leaving the group")

type consumerLoop struct {
	instance               *Instance
	client                 Consumer
	tally                  *tally
	job                    *Job
	work                   *work
	pipeline               *pipeline
	tasks                  chan func()
	received, bytes, polls atomic.Int64
}

// share picks this instance's partitions out of everyone's.
func (l *consumerLoop) share(all offsets) map[Partition]int64 {
	var own []Partition
	if l.instance.Group != "" {
		own = l.client.Owned()
	} else {
		for topic, numbers := range l.instance.Topics {
			for _, number := range numbers {
				own = append(own, Partition{topic, number})
			}
		}
	}
	share := map[Partition]int64{}
	for _, partition := range own {
		offset, isGiven := all[partition.Topic][partition.Number]
		if !isGiven {
			Fail("no offset was given for partition %v", partition)
		}
		share[partition] = offset
	}
	return share
}

// consumers is the consume role. Each message ends the work that the one before it began.
type consumers struct {
	session   *session
	e2e       *latencies
	commits   *latencies // in its place, in a pipeline
	loops     []*consumerLoop
	interrupt context.CancelCauseFunc
	stopped   atomic.Bool
}

func newConsumers(s *session) *consumers {
	c := &consumers{session: s, interrupt: func(error) {}}
	if s.job.Output == nil {
		c.e2e = s.histogram("e2e")
	} else {
		c.commits = s.histogram("commit")
	}
	for index, instance := range s.job.Instances {
		c.loops = append(c.loops, &consumerLoop{
			instance: instance, tally: &s.tallies[index], job: s.job, work: newWork(s.job), tasks: make(chan func(), 64),
		})
	}
	return c
}

func (c *consumers) connect(index int) Client {
	client, err := c.session.driver.OpenConsumer(c.session.job, c.loops[index].instance)
	Check(err)
	c.loops[index].client = client
	return client
}

func (c *consumers) run(index int) {
	for task := range c.loops[index].tasks {
		task()
	}
}

// order gives every instance the task, and calls `then` when all have done it.
func (c *consumers) order(task func(context.Context, *consumerLoop), then func()) {
	c.interrupt(nil)
	ctx, interrupt := context.WithCancelCause(context.Background())
	c.interrupt = interrupt
	var working sync.WaitGroup
	working.Add(len(c.loops))
	for _, loop := range c.loops {
		loop.tasks <- func() {
			defer working.Done()
			task(ctx, loop)
		}
	}
	go func() {
		working.Wait()
		then()
	}()
}

func (c *consumers) handle(next *order) {
	switch next.Type {
	case "join":
		c.order(func(ctx context.Context, l *consumerLoop) {
			if l.job.Output != nil {
				l.pipeline = newPipeline(l, c.commits)
				l.pipeline.run(ctx)
				return
			}
			if l.job.Audit {
				Check(l.client.Subscribe(ctx, &Reading{ctx: ctx, loop: l, e2e: c.e2e}))
				return
			}
			l.client.Join()
			l.client.Idle(ctx)
		}, func() {})
	case "go":
		c.order(func(ctx context.Context, l *consumerLoop) {
			l.client.Release()
			reading := &Reading{ctx: ctx, loop: l, e2e: c.e2e}
			Check(l.client.Read(ctx, l.share(next.Offsets), reading))
		}, func() {})
	case "pass":
		shared := newPass(next, len(c.loops))
		c.order(shared.read, shared.answer)
	case "rest":
		c.order(func(ctx context.Context, l *consumerLoop) {
			l.client.Release()
			ctx, cancel := context.WithTimeout(ctx, time.Duration(next.WaitNs))
			defer cancel()
			l.client.Idle(ctx)
		}, func() { send("rested", fields{}) })
	default:
		Fail("a consumer does not know the message %q", next.Type)
	}
}

func (c *consumers) stop(next *order) {
	if next.Leave {
		c.interrupt(errLeaving)
	}
	c.order(func(_ context.Context, l *consumerLoop) {
		if next.Leave && l.pipeline != nil {
			Check(l.job.Tolerate(l.pipeline.leave()))
		} else if next.Leave {
			Check(l.job.Tolerate(l.client.Leave()))
		}
	}, func() { c.stopped.Store(true) })
}

func (c *consumers) drained() bool { return c.stopped.Load() }

func (c *consumers) counts() fields {
	var received, bytes, assigned, polls, evictions int64
	for _, loop := range c.loops {
		received, bytes, polls = received+loop.received.Load(), bytes+loop.bytes.Load(), polls+loop.polls.Load()
		if loop.instance.Group != "" {
			assigned += int64(len(loop.client.Owned()))
			evictions += loop.instance.Seat.evictions.Load()
		}
	}
	return fields{"received": received, "bytes": bytes, "assigned": assigned, "polls": polls, "evictions": evictions}
}

func (c *consumers) outcome() fields { return fields{} }
