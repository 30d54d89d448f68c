package harness

import (
	"context"
	"time"
)

const longestPoll = 50 * time.Millisecond

// PipelineMember is a library's side of a pipeline. It has subscribed to its topic.
type PipelineMember interface {
	// OpenOutput opens its producer, also anew after one that had to be closed.
	OpenOutput(*Job, *Instance, *Deliveries) (Producer, error)
	// Poll appends what is ready, up to the limit, and waits only if nothing is.
	Poll(records []Record, limit int, wait time.Duration) []Record
	// Revocations gives how often it has given up or lost partitions.
	Revocations() int64
	// Commit commits the offsets: with the open transaction, which it ends, if the job has transactions.
	Commit(offsets map[Partition]int64) error
	// Rewind goes back to its group's commits.
	Rewind() error
	Leave() error
}

// pipeline sends each record on, and commits its offsets with them or after them.
type pipeline struct {
	loop        *consumerLoop
	member      PipelineMember
	outbox      *outbox
	offsets     map[Partition]int64
	revocations int64
	mustRewind  bool
}

func newPipeline(l *consumerLoop, commits *latencies) *pipeline {
	p := &pipeline{loop: l, offsets: map[Partition]int64{}}
	p.member = l.client.(interface{ JoinPipeline() PipelineMember }).JoinPipeline()
	job := l.job.sending(l.job.Output.Settings)
	job.Partitioner = "round-robin" // each record names its partition
	output := &Instance{ID: l.instance.ID, Topics: map[string][]int32{job.Output.Topic: l.instance.Topics[l.instance.TopicNames()[0]]}}
	var err error
	p.outbox, err = newOutbox(job.Transaction, commits, func(d *Deliveries) (Producer, error) { return p.member.OpenOutput(job, output, d) })
	Check(err)
	return p
}

// run ends a transaction only between polls, since a library may commit all that it has handed over.
func (p *pipeline) run(ctx context.Context) {
	var records []Record
	for ctx.Err() == nil {
		if p.mustRewind {
			err := p.member.Rewind()
			if p.mustRewind = err != nil; p.mustRewind {
				Log("%v", err)
				time.Sleep(afterError)
				continue
			}
		}
		limit := p.loop.job.PollSize()
		if transaction := p.outbox.transaction; transaction != nil {
			limit = min(limit, transaction.Records-p.outbox.size)
		}
		records = p.member.Poll(records[:0], limit, min(longestPoll, time.Duration(max(0, p.outbox.deadlineNs-Now()))))
		if p.isCurrent() {
			p.forward(records)
		}
		if p.outbox.isDue(Now()) {
			p.finish()
		}
	}
}

// isCurrent is false if what it has read is to be read again, since its partitions may have moved.
func (p *pipeline) isCurrent() bool {
	if now := p.member.Revocations(); now != p.revocations {
		p.revocations, p.mustRewind = now, true
		p.outbox.discard()
		clear(p.offsets)
	}
	return !p.mustRewind
}

func (p *pipeline) forward(records []Record) {
	if len(records) > 0 {
		p.loop.polls.Add(1)
	}
	for _, record := range records {
		if p.loop.work != nil {
			p.loop.work.do()
		}
		p.offsets[record.Partition] = record.Offset + 1
		record.Partition.Topic = p.loop.job.Output.Topic
		p.outbox.send(record)
		p.loop.received.Add(1)
	}
}

func (p *pipeline) finish() {
	if p.isCurrent() && len(p.offsets) > 0 {
		p.mustRewind = p.outbox.finish(func() error { return p.member.Commit(p.offsets) }) != nil
		clear(p.offsets)
	}
}

func (p *pipeline) leave() error {
	p.finish()
	return p.member.Leave()
}
