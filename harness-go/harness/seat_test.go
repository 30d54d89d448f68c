package harness

import (
	"context"
	"reflect"
	"testing"
)

func TestAllSignsUntilTheNextJoinAreOneEviction(t *testing.T) {
	var seat Seat
	seat.Evicted("before it ever joined")
	for range 2 {
		seat.Joined()
		seat.Evicted("a commit")
		seat.Evicted("a heartbeat")
	}
	if count := seat.evictions.Load(); count != 2 {
		t.Errorf("%d evictions, want 2", count)
	}
}

func TestAfterARebalanceAMemberReadsItsNewShareFromTheCommits(t *testing.T) {
	var seat Seat
	ctx, stop := context.WithCancel(t.Context())
	lasts, rebalance := context.WithCancel(t.Context())
	given, committed := map[Partition]int64{{"t", 0}: 3}, map[Partition]int64{{"t", 1}: 7}
	seat.Begin(Term{lasts, map[Partition]int64{{"t", 0}: 0}})
	var reads []map[Partition]int64
	err := seat.ReadEachTerm(ctx, given, func(during context.Context, offsets map[Partition]int64) error {
		if reads = append(reads, offsets); len(reads) == 1 {
			rebalance()
			if owned := seat.Owned(); owned != nil {
				t.Errorf("between terms it owns %v", owned)
			}
			seat.Begin(Term{t.Context(), committed})
		} else {
			stop()
		}
		<-during.Done()
		return nil
	})
	if want := []map[Partition]int64{given, committed}; err != nil || !reflect.DeepEqual(reads, want) {
		t.Errorf("it read %v with the error %v, want %v", reads, err, want)
	}
}
