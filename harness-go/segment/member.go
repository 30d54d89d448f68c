package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"fairlane/harness"

	"github.com/segmentio/kafka-go"
)

func loggerUntil(ctx context.Context) kafka.LoggerFunc {
	return func(format string, values ...any) {
		if ctx.Err() == nil {
			harness.Log(format, values...)
		}
	}
}

type offsets = map[string]map[int]int64

// member holds a seat in a group and commits for it. A Reader in a group cannot seek, so each partition has
// its own, as in the example of kafka.ConsumerGroup.
type member struct {
	*harness.Seat
	group      kafka.ConsumerGroupConfig
	generation atomic.Pointer[kafka.Generation]

	interval time.Duration // of commits; with 0 each is made at once
	marking  sync.Mutex
	marks    offsets // since the last interval
}

func (m *member) Join() {
	group, err := kafka.NewConsumerGroup(m.group)
	harness.Check(err)
	go func() {
		for {
			if generation, err := group.Next(context.Background()); err == nil {
				generation.Start(func(ctx context.Context) { m.serve(ctx, generation) })
			} else if errors.Is(err, kafka.UnknownMemberId) {
				m.Evicted(err)
			}
		}
	}()
}

// serve lasts as long as the generation, and does what a Reader with a CommitInterval does.
func (m *member) serve(ctx context.Context, generation *kafka.Generation) {
	committed := map[harness.Partition]int64{}
	for topic, assignments := range generation.Assignments {
		for _, each := range assignments {
			committed[harness.Partition{Topic: topic, Number: int32(each.ID)}] = each.Offset
		}
	}
	m.takeMarks()
	m.generation.Store(generation)
	defer m.generation.Store(nil)
	m.Begin(harness.Term{Lasts: ctx, Committed: committed})
	for ticks := time.Tick(m.interval); ; {
		select {
		case <-ticks:
			harness.Check(m.commitNow(m.takeMarks()))
		case <-ctx.Done():
			harness.Check(m.commitNow(m.takeMarks()))
			return
		}
	}
}

func (m *member) takeMarks() (marks offsets) {
	m.marking.Lock()
	defer m.marking.Unlock()
	marks, m.marks = m.marks, offsets{}
	return marks
}

func (m *member) commit(ends []kafka.Message) error {
	if m.interval == 0 {
		return m.commitNow(mark(offsets{}, ends))
	}
	m.marking.Lock()
	defer m.marking.Unlock()
	mark(m.marks, ends)
	return nil
}

func (m *member) commitNow(next offsets) error {
	generation := m.generation.Load()
	if generation == nil {
		return m.unlessRefused(kafka.RebalanceInProgress)
	}
	err := generation.CommitOffsets(next)
	if err != nil && m.generation.Load() != generation { // its connection ended with it
		err = kafka.RebalanceInProgress
	}
	return m.unlessRefused(err)
}

// unlessRefused gives a commit's error back, unless the group has moved on without the member or its generation.
func (m *member) unlessRefused(err error) error {
	switch {
	case errors.Is(err, kafka.UnknownMemberId):
		m.Evicted(err)
	case errors.Is(err, kafka.RebalanceInProgress), errors.Is(err, kafka.IllegalGeneration):
		harness.Log("a commit was refused: %v", err)
	default:
		return err
	}
	return nil
}

func mark(marks offsets, ends []kafka.Message) offsets {
	for _, last := range ends {
		if marks[last.Topic] == nil {
			marks[last.Topic] = map[int]int64{}
		}
		marks[last.Topic][last.Partition] = last.Offset + 1
	}
	return marks
}
