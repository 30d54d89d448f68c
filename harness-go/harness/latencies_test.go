package harness

import (
	"slices"
	"testing"
)

func TestATimeIsNamedByTheTopOfItsBucket(t *testing.T) {
	recorded := newLatencies(&window{})
	for micros, top := range map[int64]int64{-5: 0, 2047: 2047, 2048: 2049, 4096: 4099, 2 * hourUs: hourUs} {
		recorded.record(0, micros*1000)
		if pairs := recorded.takeRecent(); !slices.Equal(pairs, [][2]int64{{top, 1}}) {
			t.Errorf("%d us gave %v, want one count at %d", micros, pairs, top)
		}
	}
}

func TestTheWindowHoldsItsStartAndNotItsEnd(t *testing.T) {
	recorded := newLatencies(&window{})
	recorded.window.startNs.Store(1000)
	recorded.window.endNs.Store(2000)
	for dueNs, want := range map[int64]bool{999: false, 1000: true, 1999: true, 2000: false} {
		if recorded.record(dueNs, dueNs+5000) != want {
			t.Errorf("a record due at %d: inside should be %v", dueNs, want)
		}
	}
	if pairs := recorded.whole(); !slices.Equal(pairs, [][2]int64{{5, 2}}) {
		t.Errorf("the window holds %v, want two times of 5 us", pairs)
	}
}
