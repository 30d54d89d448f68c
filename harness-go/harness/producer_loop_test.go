package harness

import (
	"slices"
	"testing"
)

// stopping notes each record's due time, and stops its loop once it has enough of them.
type stopping struct {
	nullClient
	loop   *producerLoop
	enough int
	dueNs  []int64
}

func (s *stopping) Send(_ Partition, _, _ []byte, _ []Header, dueNs int64) {
	if s.dueNs = append(s.dueNs, dueNs); len(s.dueNs) == s.enough {
		s.loop.paces.add(&order{Type: "stop"})
	}
}

// dueTimes runs the second of three instances.
func dueTimes(pace *order, valueBytes, enough int) []int64 {
	instance := &Instance{Topics: map[string][]int32{"t": {0}}}
	job := &Job{Stamp: "none", Instances: []*Instance{instance, instance, instance}}
	s := &session{job: job, pool: pool{{value: make([]byte, valueBytes)}}, tallies: make([]tally, 3)}
	client := &stopping{loop: newProducerLoop(s, 1, newLatencies(&s.window), newLatencies(&s.window)), enough: enough}
	client.loop.client = client
	client.loop.paces.add(pace)
	client.loop.run()
	return client.dueNs
}

func TestALateInstanceSendsEachOfItsSlots(t *testing.T) {
	rate := 1000.0
	if due, want := dueTimes(&order{AtNs: 5, Rate: &rate}, 1, 3), []int64{1e6 + 5, 4e6 + 5, 7e6 + 5}; !slices.Equal(due, want) {
		t.Errorf("due at %v, want %v", due, want)
	}
}

func TestUnpacedOneRecordIn61IsTimed(t *testing.T) {
	for n, dueNs := range dueTimes(&order{}, 100<<10, 200) {
		if isTimed := dueNs != 0; isTimed != (n%61 == 0) {
			t.Errorf("record %d: timed is %v", n, isTimed)
		}
	}
}

func TestAStopIsNoticedAfterOneLargeRecord(t *testing.T) {
	if sent := len(dueTimes(&order{}, 15<<20, 3)); sent != 3 {
		t.Errorf("it sent %d records, want 3", sent)
	}
}

type endless struct {
	nullClient
	inUse int
}

func (e *endless) RecordsInUse() int { return e.inUse }

func TestAnEndlessQueueIsBoundedSoThatEveryBatchCanFill(t *testing.T) {
	for _, each := range []struct {
		partitions, inUse, valueBytes int
		option, want                  int64
	}{
		{partitions: 6, inUse: 200, valueBytes: 100, want: 10_000},
		{partitions: 200, inUse: 200, valueBytes: 100, want: 40_000},
		{partitions: 200, inUse: 200, valueBytes: 100, option: 500, want: 500},
		{partitions: 200, inUse: 200, valueBytes: 1 << 20, want: 1024},
	} {
		job := &Job{Instances: []*Instance{{Topics: map[string][]int32{"t": make([]int32, each.partitions)}}}}
		job.Options.MaxOutstanding = each.option
		s := &session{job: job, pool: pool{{value: make([]byte, each.valueBytes)}}, tallies: make([]tally, 1)}
		loop := newProducerLoop(s, 0, nil, nil)
		loop.client = &endless{inUse: each.inUse}
		if loop.boundQueue(); loop.mostOutstanding != each.want {
			t.Errorf("%+v: the bound is %d", each, loop.mostOutstanding)
		}
	}
}
