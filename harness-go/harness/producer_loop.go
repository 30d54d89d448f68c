package harness

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"
)

const (
	stampBytes = 16
	// Ten thousand large records would take longer to drain than a trial may.
	mostOutstandingBytes = 1 << 30
	usualOutstanding     = 10_000 // for an EndlessQueue
	roomCheck            = 10 * time.Millisecond
)

// producerLoop sends one instance's records.
type producerLoop struct {
	job          *Job
	index        int64
	instance     *Instance
	client       Producer
	transactions *transactional // the client, or nil
	paces        *paces
	delays       *latencies
	tally        *tally
	deliveries   Deliveries

	pool            pool
	destinations    []Partition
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
		destinations: instance.destinations(), isStamped: s.job.Stamp != "none",
		runLength: s.pool.runLength(),
	}
	l.deliveries.latencies = acks
	l.nextDueNs.Store(never)
	return l
}

// boundQueue chooses how many records can be unreported. The harness's own bound never keeps batches from filling.
func (l *producerLoop) boundQueue() {
	l.mostOutstanding = l.pool.recordsIn(mostOutstandingBytes)
	queue, isEndless := l.client.(EndlessQueue)
	switch {
	case l.job.Outstanding > 0:
		l.mostOutstanding, l.runLength, l.deliveries.arrived = l.job.Outstanding, 1, make(chan struct{}, 1)
	case isEndless:
		needed := max(usualOutstanding, int64(queue.RecordsInUse()*len(l.destinations)))
		l.mostOutstanding = min(l.mostOutstanding, cmp.Or(l.job.Options.MaxOutstanding, needed))
		l.deliveries.arrived = make(chan struct{}, 1)
	case l.client.BoundsBytes():
		l.mostOutstanding = never
	}
}

func (l *producerLoop) run() {
	l.boundQueue()
	instances := int64(len(l.job.Instances))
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
		l.transactions.restUntil(never)
	}
	l.stopped.Store(true)
}

// sendUnpaced reads the clock once a run. A run ends early at the next record to be timed.
func (l *producerLoop) sendUnpaced(end int64) {
	for nowNs := Now(); l.sequence < end && !l.paces.isSuperseded(nowNs); nowNs = Now() {
		if !l.hasRoom() {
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

// hasRoom waits briefly for a report before it says no.
func (l *producerLoop) hasRoom() bool {
	if l.sequence-l.deliveries.reported.Load() < l.mostOutstanding {
		return true
	}
	select {
	case <-l.deliveries.arrived:
	case <-time.After(roomCheck):
	}
	return false
}

func (l *producerLoop) sendPaced(atNs int64, rate float64, instances int64) {
	defer l.nextDueNs.Store(never)
	for slot := l.index; ; slot += instances {
		dueNs := atNs + int64(float64(slot)*1e9/rate)
		l.nextDueNs.Store(dueNs)
		l.transactions.restUntil(dueNs)
		nowNs := Now()
		for ; nowNs < dueNs && !l.paces.isSuperseded(nowNs); nowNs = Now() {
			l.paces.sleep(dueNs)
		}
		if l.paces.isSuperseded(nowNs) {
			return
		}
		for l.deliveries.arrived != nil && !l.hasRoom() {
			if l.paces.isSuperseded(Now()) {
				return
			}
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
	value, headers := record.value, record.headers
	if l.isStamped {
		value, headers = l.stamp(record, dueNs)
	}
	l.client.Send(l.destinations[l.turn], record.key, value, headers, timedNs)
	l.sequence++
	if l.entry++; l.entry == len(l.pool) {
		l.entry = 0
	}
	if l.turn++; l.turn == len(l.destinations) {
		l.turn = 0
	}
}

// stamp makes new bytes, since a library may keep what it is given until it is acknowledged.
func (l *producerLoop) stamp(plain *entry, dueNs int64) (value []byte, headers []Header) {
	var stamp []byte
	if l.job.Stamp == "prefix" {
		stamp = slices.Clone(plain.value)
		value, headers = stamp, plain.headers
	} else {
		stamp = make([]byte, stampBytes)
		value, headers = plain.value, append(slices.Clip(plain.headers), Header{StampHeader, stamp})
	}
	binary.BigEndian.PutUint64(stamp, uint64(dueNs))
	binary.BigEndian.PutUint32(stamp[8:], l.instance.ID)
	binary.BigEndian.PutUint32(stamp[12:], uint32(l.sequence))
	return value, headers
}
