// Package fetchwatch tells when sarama sends a fetch.
//
// sarama cannot seek, and waits 100 to 200 ms before it first fetches a newly assigned partition. A service
// pays that once and a benchmark would pay it in every pass, so a pass's clock starts at its first fetch.
package fetchwatch

import (
	"strings"
	"sync/atomic"

	"github.com/rcrowley/go-metrics"
)

// Registry is for sarama.Config.MetricRegistry. sarama looks up a topic's meter as it encodes each fetch.
type Registry struct {
	metrics.Registry
	// Sent holds a signal once a fetch has gone out, and so once sarama has handed over the one before.
	Sent    chan struct{}
	waiting atomic.Pointer[func()]
}

func New() *Registry { return &Registry{Registry: metrics.NewRegistry(), Sent: make(chan struct{}, 1)} }

func (r *Registry) AtNextFetch(notify func()) { r.waiting.Store(&notify) }

func (r *Registry) GetOrRegister(name string, metric any) any {
	if strings.HasPrefix(name, "consumer-fetch-rate-for-topic") {
		if notify := r.waiting.Swap(nil); notify != nil {
			(*notify)()
		}
		select {
		case r.Sent <- struct{}{}:
		default:
		}
	}
	return r.Registry.GetOrRegister(name, metric)
}
