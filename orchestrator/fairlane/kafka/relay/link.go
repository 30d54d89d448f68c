package main

import (
	"io"
	"math/rand"
	"sync"
	"time"
)

const (
	packetBytes   = 1460
	mostReadBytes = 64 << 10
	slicesASecond = 500              // connections take turns on a wire, in slices of this length or one packet
	timerStep     = time.Millisecond // a shorter sleep can take this long
	quietTime     = 50 * time.Millisecond
	quietBytes    = 8 << 10 // in that time: heartbeats and empty fetches
	longestClear  = 3 * time.Second
)

// A link is shared by all connections to all nodes, so that opening more of them gains nothing.
type link struct {
	up, down    wire
	rtt, jitter time.Duration
	began       time.Time
	swings      [4096]float64 // from -1 to 1
}

func newLink(rtt, jitter time.Duration, rate int) *link {
	l := &link{up: wire{rate: rate}, down: wire{rate: rate}, rtt: rtt, jitter: jitter, began: time.Now()}
	for i := range l.swings {
		l.swings[i] = 2*rand.Float64() - 1
	}
	return l
}

// delayAt moves evenly to a new random value in each round trip, too slowly for one byte to overtake another.
// With a draw for each chunk, a large reply, or one of many, would wait for the worst of those before it.
func (l *link) delayAt(at time.Time) time.Duration {
	if l.jitter == 0 {
		return l.rtt
	}
	since := at.Sub(l.began)
	trip, part := int(since/l.rtt), float64(since%l.rtt)/float64(l.rtt)
	from, to := l.swings[trip%len(l.swings)], l.swings[(trip+1)%len(l.swings)]
	return l.rtt + time.Duration(float64(l.jitter)*(from+part*(to-from)))
}

// clear lets through at once what a client left under way, which would take from the next one's bandwidth.
func (l *link) clear() {
	l.up.lift(true)
	l.down.lift(true)
	for deadline := time.Now().Add(longestClear); time.Now().Before(deadline); {
		time.Sleep(quietTime)
		if up, down := l.up.wasQuiet(), l.down.wasQuiet(); up && down {
			break
		}
	}
	l.up.lift(false)
	l.down.lift(false)
}

// A wire is one direction of a link.
type wire struct {
	rate int // bytes a second; 0 is no limit

	mutex       sync.Mutex
	busyUntil   time.Time
	isLifted    bool
	liftedBytes int
}

// carry hands on each part of a stream with the time at which it passed, until either side gives up.
func (w *wire) carry(from io.Reader, handOn func(data []byte, passed time.Time) bool) {
	size := mostReadBytes
	if w.rate > 0 {
		size = min(size, max(packetBytes, w.rate/slicesASecond))
	}
	buffer := make([]byte, size)
	// Time that was overslept is made up for, or a busy host would favour a client with many connections.
	var overslept time.Duration
	for {
		count, err := from.Read(buffer)
		if err != nil {
			return
		}
		passed := time.Now()
		end := w.reserve(count, passed.Add(-overslept))
		if end.Sub(passed) > timerStep {
			time.Sleep(time.Until(end))
			passed, overslept = end, time.Since(end)
		} else {
			overslept = max(0, passed.Sub(end))
		}
		if !handOn(buffer[:count], passed) {
			return
		}
	}
}

// reserve gives the time at which so many bytes will have passed.
func (w *wire) reserve(count int, ready time.Time) time.Time {
	if w.rate == 0 {
		return ready
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.isLifted {
		w.liftedBytes += count
		return ready
	}
	if ready.After(w.busyUntil) {
		w.busyUntil = ready
	}
	w.busyUntil = w.busyUntil.Add(time.Duration(count) * time.Second / time.Duration(w.rate))
	return w.busyUntil
}

func (w *wire) lift(isLifted bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.isLifted, w.liftedBytes = isLifted, 0
}

// wasQuiet tells of the time since it was last asked.
func (w *wire) wasQuiet() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	count := w.liftedBytes
	w.liftedBytes = 0
	return count <= quietBytes && time.Since(w.busyUntil) >= quietTime/2
}
