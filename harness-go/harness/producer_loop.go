package harness

import (
	"encoding/binary"
	"slices"
	"sync/atomic"
)

const (
	stampBytes = 16
	// Ten thousand large records would take longer to drain than a trial may.
	mostOutstandingBytes = 1 << 30
	roomCheckNs          = 1_000_000
)

// producerLoop sends one instance's records.
type producerLoop struct {
	job        *Job
	index      int64
	instance   *Instance
	client     Producer
	paces      *paces
	delays     *latencies
	tally      *tally
	deliveries Deliveries

	pool            pool
	partitions      []int32
	entry, turn     int
	sequence        int64
	runLength       int64
	mostOutstanding int64
	isStamped       bool

	attempted, nextDueNs atomic.Int64
	stopped              atomic.Bool
}

func newProducerLoop(s *session, index int, acks, delays *latencies) *producerLoop {
	instance := s.job.Instances[index]
	l := &producerLoop{
		job: s.job, index: int64(index), instance: instance, paces: newPaces(), delays: delays,
		tally: &s.tallies[index], pool: s.pool, entry: instance.First % len(s.pool),
		partitions: instance.Topics[instance.TopicNames()[0]], isStamped: s.job.Stamp != "none",
		runLength: s.pool.runLength(), mostOutstanding: s.pool.recordsIn(mostOutstandingBytes),
	}
	l.deliveries.latencies = acks
	l.nextDueNs.Store(never)
	return l
}

func (l *producerLoop) run() {
	instances := int64(len(l.job.Instances))
	if l.client.BoundsBytes() {
		l.mostOutstanding = never
	}
	for pace := l.paces.next(); pace.Type != "stop"; pace = l.paces.next() {
		switch {
		case pace.Count > 0:
			end := l.sequence + (pace.Count+instances-1-l.index)/instances
			l.deliveries.expectBurstUntil(end)
			l.sendUnpaced(end)
		case pace.Rate == nil:
			l.sendUnpaced(never)
		case *pace.Rate > 0:
			l.sendPaced(pace.AtNs, *pace.Rate, instances)
		}
	}
	l.stopped.Store(true)
}

// sendUnpaced reads the clock once a run. A run ends early at the next record to be timed.
func (l *producerLoop) sendUnpaced(end int64) {
	for nowNs := Now(); l.sequence < end && !l.paces.isSuperseded(nowNs); nowNs = Now() {
		if l.sequence-l.deliveries.reported.Load() >= l.mostOutstanding {
			l.paces.sleep(nowNs + roomCheckNs)
			continue
		}
		runEnd := min(end, l.sequence+l.runLength, l.sequence+timedEvery-l.sequence%timedEvery)
		l.attempted.Store(runEnd)
		if l.sequence%timedEvery == 0 {
			l.send(nowNs, nowNs)
		}
		for l.sequence < runEnd {
			if l.isStamped {
				nowNs = Now()
			}
			l.send(nowNs, 0)
		}
	}
}

func (l *producerLoop) sendPaced(atNs int64, rate float64, instances int64) {
	defer l.nextDueNs.Store(never)
	for slot := l.index; ; slot += instances {
		dueNs := atNs + int64(float64(slot)*1e9/rate)
		l.nextDueNs.Store(dueNs)
		nowNs := Now()
		for ; nowNs < dueNs && !l.paces.isSuperseded(nowNs); nowNs = Now() {
			l.paces.sleep(dueNs)
		}
		if l.paces.isSuperseded(nowNs) {
			return
		}
		if l.delays.record(dueNs, nowNs) {
			l.tally.add(uint32(l.sequence))
		}
		l.attempted.Store(l.sequence + 1)
		l.send(dueNs, dueNs)
	}
}

func (l *producerLoop) send(dueNs, timedNs int64) {
	record := &l.pool[l.entry]
	value, header := record.value, []byte(nil)
	if l.isStamped {
		value, header = l.stamp(value, dueNs)
	}
	l.client.Send(record.key, value, header, l.partitions[l.turn], timedNs)
	l.sequence++
	if l.entry++; l.entry == len(l.pool) {
		l.entry = 0
	}
	if l.turn++; l.turn == len(l.partitions) {
		l.turn = 0
	}
}

// stamp makes new bytes, since both libraries keep what they are given until it is acknowledged.
func (l *producerLoop) stamp(plain []byte, dueNs int64) (value, header []byte) {
	var stamp []byte
	if l.job.Stamp == "prefix" {
		value = slices.Clone(plain)
		stamp = value
	} else {
		value, header = plain, make([]byte, stampBytes)
		stamp = header
	}
	binary.BigEndian.PutUint64(stamp, uint64(dueNs))
	binary.BigEndian.PutUint32(stamp[8:], l.instance.ID)
	binary.BigEndian.PutUint32(stamp[12:], uint32(l.sequence))
	return value, header
}
