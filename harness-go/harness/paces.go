package harness

import (
	"math"
	"sync"
	"sync/atomic"
)

const never = math.MaxInt64

// paces holds the `go` messages that one instance has yet to take up.
type paces struct {
	lock     sync.Mutex
	waiting  []*order
	changeNs atomic.Int64
	alarm    *alarm
}

func newPaces() *paces {
	p := &paces{alarm: newAlarm()}
	p.changeNs.Store(never)
	return p
}

func (p *paces) add(pace *order) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if pace.Type == "stop" {
		p.waiting = nil
	}
	p.waiting = append(p.waiting, pace)
	p.changeNs.Store(p.waiting[0].AtNs)
	p.alarm.set(0)
}

func (p *paces) isSuperseded(nowNs int64) bool { return p.changeNs.Load() <= nowNs }

// sleep returns at the given time, or sooner if a pace is added or takes effect.
func (p *paces) sleep(untilNs int64) {
	p.lock.Lock()
	p.alarm.set(min(untilNs, p.changeNs.Load()))
	p.lock.Unlock()
	p.alarm.wait()
}

// next waits until a pace takes effect.
func (p *paces) next() (pace *order) {
	for !p.isSuperseded(Now()) {
		p.sleep(never)
	}
	p.lock.Lock()
	defer p.lock.Unlock()
	pace, p.waiting = p.waiting[0], p.waiting[1:]
	p.changeNs.Store(never)
	if len(p.waiting) > 0 {
		p.changeNs.Store(p.waiting[0].AtNs)
	}
	return pace
}
