package main

import (
	"context"
	"slices"
	"testing"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

func TestAPollEndsWhenItIsFullOrTheFetchIsUsedUp(t *testing.T) {
	// With room for one record, the channels run empty again and again within the fetch.
	channels := []chan *sarama.ConsumerMessage{make(chan *sarama.ConsumerMessage, 1), make(chan *sarama.ConsumerMessage, 1)}
	fetches := make(chan struct{}, 1)
	go func() {
		for n := range 25 {
			channels[n%2] <- &sarama.ConsumerMessage{Offset: int64(n / 2)}
		}
		fetches <- struct{}{}
	}()
	var feeds []*feed
	for number, channel := range channels {
		feeds = append(feeds, &feed{channel, func(first *sarama.ConsumerMessage, _ int) taken {
			return taken{harness.Partition{Number: int32(number)}, 1, first.Offset + 1}
		}})
	}

	polls, sizes, next := newPoller(context.Background(), feeds, fetches), make([]int, 3), make([]int64, 2)
	for index := range sizes {
		for _, part := range polls.poll(10) {
			sizes[index] += part.count
			next[part.from.Number] = part.next
		}
	}
	if !slices.Equal(sizes, []int{10, 10, 5}) || !slices.Equal(next, []int64{13, 12}) {
		t.Errorf("polls of %v up to the offsets %v, want 10, 10 and 5 up to 13 and 12", sizes, next)
	}
}
