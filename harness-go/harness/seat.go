package harness

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

const termCheck = 10 * time.Millisecond

// Seat is one instance's place in its group.
type Seat struct {
	isHeld    atomic.Bool
	evictions atomic.Int64
	term      atomic.Pointer[Term]
}

// Joined follows each time that the group lets the member in.
func (s *Seat) Joined() { s.isHeld.Store(true) }

// Evicted takes each sign that the member was put out. All signs until it has joined again are one eviction.
func (s *Seat) Evicted(sign any) {
	Log("put out of the group: %v", sign)
	if s.isHeld.Swap(false) {
		s.evictions.Add(1)
	}
}

// Term is what one generation of a group gives a member, for a library whose groups cannot seek.
// Its driver reads the partitions apart from the group.
type Term struct {
	Lasts     context.Context
	Committed map[Partition]int64
}

func (s *Seat) Begin(term Term) {
	s.term.Store(&term)
	s.Joined()
}

// Owned gives the partitions of the term, while that lasts.
func (s *Seat) Owned() []Partition {
	if term := s.term.Load(); term != nil && term.Lasts.Err() == nil {
		return slices.Collect(maps.Keys(term.Committed))
	}
	return nil
}

// ReadEachTerm reads from the offsets, and after each rebalance from the group's commits, until ctx ends.
// An instance without a group only does the first.
func (s *Seat) ReadEachTerm(ctx context.Context, offsets map[Partition]int64, read func(context.Context, map[Partition]int64) error) error {
	term := s.term.Load()
	if term == nil {
		return read(ctx, offsets)
	}
	for {
		during, end := context.WithCancel(ctx)
		forget := context.AfterFunc(term.Lasts, end)
		err := read(during, offsets)
		forget()
		end()
		for err == nil && ctx.Err() == nil && s.term.Load() == term {
			time.Sleep(termCheck)
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
		term = s.term.Load()
		offsets = term.Committed
	}
}
