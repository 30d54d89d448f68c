package harness

import (
	"sync"
	"sync/atomic"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const hourUs = 3_600_000_000

type window struct{ startNs, endNs atomic.Int64 }

// tally tells which of the window's records an instance has seen.
type tally struct{ count, sequenceSum atomic.Int64 }

func (t *tally) add(sequence uint32) {
	t.count.Add(1)
	t.sequenceSum.Add(int64(sequence))
}

type latencies struct {
	window           *window
	lock             sync.Mutex
	recent, ofWindow *hdrhistogram.Histogram
}

func newLatencies(of *window) *latencies {
	return &latencies{window: of, recent: hdrhistogram.New(1, hourUs, 3), ofWindow: hdrhistogram.New(1, hourUs, 3)}
}

// record says whether the record belongs to the window.
func (l *latencies) record(dueNs, nowNs int64) bool {
	micros := min(max((nowNs-dueNs)/1000, 0), hourUs)
	// The end is read first and written last, so that a new end never meets an old start.
	inWindow := dueNs < l.window.endNs.Load() && l.window.startNs.Load() <= dueNs
	l.lock.Lock()
	defer l.lock.Unlock()
	Check(l.recent.RecordValue(micros))
	if inWindow {
		Check(l.ofWindow.RecordValue(micros))
	}
	return inWindow
}

func (l *latencies) takeRecent() [][2]int64 {
	l.lock.Lock()
	defer l.lock.Unlock()
	defer l.recent.Reset()
	return pairsOf(l.recent)
}

func (l *latencies) whole() [][2]int64 {
	l.lock.Lock()
	defer l.lock.Unlock()
	return pairsOf(l.ofWindow)
}

func pairsOf(histogram *hdrhistogram.Histogram) [][2]int64 {
	pairs := [][2]int64{}
	for _, bar := range histogram.Distribution() {
		if bar.Count > 0 {
			pairs = append(pairs, [2]int64{min(bar.To, hourUs), bar.Count})
		}
	}
	return pairs
}
