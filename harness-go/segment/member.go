package main

import (
	"context"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"fairlane/harness"

	"github.com/segmentio/kafka-go"
)

var logger = kafka.LoggerFunc(log.Printf)

func loggerUntil(ctx context.Context) kafka.LoggerFunc {
	return func(format string, values ...any) {
		if ctx.Err() == nil {
			logger(format, values...)
		}
	}
}

type offsets = map[string]map[int]int64

// member holds a seat in a group and commits for it. A Reader in a group cannot seek, so each partition has
// its own, as in the example of kafka.ConsumerGroup.
type member struct {
	group      kafka.ConsumerGroupConfig
	generation atomic.Pointer[kafka.Generation]

	marking sync.Mutex
	marks   offsets // nil unless commits are made at an interval
}

func (m *member) Join() {
	group, err := kafka.NewConsumerGroup(m.group)
	harness.Check(err)
	go func() {
		for {
			if generation, err := group.Next(context.Background()); err == nil {
				m.generation.Store(generation)
				generation.Start(func(ctx context.Context) {
					<-ctx.Done()
					m.generation.CompareAndSwap(generation, nil)
				})
			}
		}
	}()
}

func (m *member) Owned() (partitions []harness.Partition) {
	if generation := m.generation.Load(); generation != nil {
		for topic, assignments := range generation.Assignments {
			for _, each := range assignments {
				partitions = append(partitions, harness.Partition{Topic: topic, Number: int32(each.ID)})
			}
		}
	}
	return partitions
}

func (m *member) commit(ends []kafka.Message) error {
	m.marking.Lock()
	if m.marks != nil {
		defer m.marking.Unlock()
		mark(m.marks, ends)
		return nil
	}
	m.marking.Unlock()
	return m.commitNow(mark(offsets{}, ends))
}

func (m *member) commitNow(next offsets) error {
	generation := m.generation.Load()
	if generation == nil {
		return kafka.RebalanceInProgress
	}
	return generation.CommitOffsets(next)
}

// commitMarksEvery does what a Reader with a CommitInterval does.
func (m *member) commitMarksEvery(interval time.Duration) {
	for ticks := time.Tick(interval); ; <-ticks {
		m.marking.Lock()
		marks := m.marks
		m.marks = offsets{}
		m.marking.Unlock()
		if len(marks) > 0 {
			harness.Check(m.commitNow(marks))
		}
	}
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
