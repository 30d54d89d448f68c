package harness

import (
	"sync"
	"sync/atomic"
)

// Deliveries counts one instance's delivery reports.
type Deliveries struct {
	latencies  *latencies
	reported   atomic.Int64
	bytes      atomic.Int64
	burstEnd   atomic.Int64
	settledNs  atomic.Int64
	failing    sync.Mutex
	failed     int64
	firstError error
	arrived    chan struct{} // nil unless the job or its options limit the records outstanding
}

// Report takes a record's key and value bytes, and the dueNs that it was sent with.
func (d *Deliveries) Report(size int, dueNs int64, err error) {
	if err != nil {
		d.failing.Lock()
		defer d.failing.Unlock()
		if d.failed++; d.firstError == nil {
			d.firstError = err
		}
	} else {
		if dueNs != 0 {
			d.latencies.record(dueNs, Now())
		}
		d.bytes.Add(int64(size))
	}
	if d.reported.Add(1) == d.burstEnd.Load() {
		d.settledNs.Store(Now())
	}
	if d.arrived != nil {
		select {
		case d.arrived <- struct{}{}:
		default:
		}
	}
}

func (d *Deliveries) read() (acknowledged, failed int64, firstError error) {
	d.failing.Lock()
	defer d.failing.Unlock()
	return d.reported.Load() - d.failed, d.failed, d.firstError
}

func (d *Deliveries) expectBurstUntil(end int64) {
	if d.burstEnd.Store(end); d.reported.Load() == end {
		d.settledNs.Store(Now())
	}
}
