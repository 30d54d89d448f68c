package harness

import (
	"context"
	"encoding/binary"
	"hash/crc32"
)

// Reading is one instance's pass, or its following of a producer.
type Reading struct {
	// Ends holds each partition's record count. Only a pass has them.
	Ends map[Partition]int64

	ctx  context.Context
	loop *consumerLoop

	pass      *pass
	lastCount int64
	finish    func()

	e2e *latencies // nil in a pass
}

// Begin starts a pass's clock. Only the first call counts.
func (r *Reading) Begin(atNs int64) {
	if r.pass != nil {
		r.pass.startClock(atNs)
	}
}

// IsOver says whether a pass has all its records, or the next message has come.
func (r *Reading) IsOver() bool { return r.ctx.Err() != nil }

// IsCut says whether it is over at once, so that the rest of a poll is dropped.
func (r *Reading) IsCut() bool { return r.IsOver() && context.Cause(r.ctx) != errLeaving }

// CountPoll follows each poll that gave records.
func (r *Reading) CountPoll() { r.loop.polls.Add(1) }

// Sink counts records for one goroutine. Each partition must keep to one sink.
type Sink struct {
	// Inspects says whether each record must go to Inspect as well as to Count.
	Inspects bool

	reading        *Reading
	records, bytes int
	takenNs        int64
}

func (r *Reading) NewSink() *Sink {
	return &Sink{reading: r, Inspects: r.isDigested() || r.isTimed() || r.loop.work != nil || len(r.loop.job.Headers) > 0}
}

func (r *Reading) isDigested() bool { return r.pass != nil && r.pass.order.Digest }
func (r *Reading) isTimed() bool    { return r.pass == nil && r.loop.job.Stamp != "none" }

func (s *Sink) Count(key, value []byte) {
	s.records++
	s.bytes += len(key) + len(value)
}

// Inspect takes the value of the header StampHeader, if the record has one, and the number of all its headers.
// It says whether to go on with the poll's other records.
func (s *Sink) Inspect(from Partition, key, value, stamp []byte, headers int) bool {
	r := s.reading
	if headers < len(r.loop.job.Headers) {
		Fail("a record lacks some of its headers")
	}
	if r.isDigested() {
		digest := r.pass.digests[from.Topic][from.Number]
		digest[0]++
		digest[1] = crc32.Update(crc32.Update(digest[1], crc32.IEEETable, key), crc32.IEEETable, value)
		return true
	}
	work := r.loop.work
	if work == nil {
		s.time(value, stamp)
		return true
	}
	work.Lock()
	defer work.Unlock()
	s.time(value, stamp)
	s.Flush()
	if !r.IsCut() {
		work.do()
	}
	return !r.IsCut()
}

func (s *Sink) time(value, stamp []byte) {
	r := s.reading
	if !r.isTimed() {
		return
	}
	if s.takenNs == 0 {
		s.takenNs = Now()
	}
	if r.loop.job.Stamp == "prefix" {
		stamp = value
	}
	if len(stamp) < stampBytes {
		Fail("a record has no %s stamp", r.loop.job.Stamp)
	}
	if r.loop.job.Audit {
		r.loop.job.audited.note("received", stamp)
	}
	if r.e2e.record(int64(binary.BigEndian.Uint64(stamp)), s.takenNs) {
		r.loop.tally.add(binary.BigEndian.Uint32(stamp[12:]))
	}
}

// Flush follows the records that one call to the library has returned.
func (s *Sink) Flush() {
	r := s.reading
	r.loop.bytes.Add(int64(s.bytes))
	if received := r.loop.received.Add(int64(s.records)); r.pass != nil && received >= r.lastCount {
		r.finish()
	}
	s.records, s.bytes, s.takenNs = 0, 0, 0
}
