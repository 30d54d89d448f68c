package main

import (
	"context"
	"reflect"

	"github.com/IBM/sarama"
)

// poller makes polls of sarama's channels, so that it commits as often as the other libraries.
//
// sarama fills a channel record by record, so an empty one does not show that a fetch is used up.
// The next fetch does.
type poller struct {
	ctx         context.Context
	feeds       []*feed
	cases       []reflect.SelectCase // one for each feed, then the next fetch, then the context's end
	turn        int
	fetchIsOver bool
}

func newPoller(ctx context.Context, feeds []*feed, fetches <-chan struct{}) *poller {
	p := &poller{ctx: ctx, feeds: feeds}
	for _, each := range feeds {
		p.cases = append(p.cases, receiving(each.messages))
	}
	p.cases = append(p.cases, receiving(fetches), receiving(ctx.Done()))
	return p
}

func receiving(channel any) reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(channel)}
}

// poll takes records until it has `limit` of them, a fetch is used up, or the context ends.
func (p *poller) poll(limit int) (parts []taken) {
	for limit > 0 && p.ctx.Err() == nil {
		from, first := p.nextReady()
		if from == nil {
			if p.fetchIsOver && len(parts) > 0 {
				p.fetchIsOver = false
				break
			}
			from, first = p.wait()
		}
		if from != nil {
			part := from.take(first, limit)
			parts, limit = append(parts, part), limit-part.count
		}
	}
	return parts
}

// nextReady goes round the feeds: sarama stops fetching a partition that is left waiting.
func (p *poller) nextReady() (*feed, *sarama.ConsumerMessage) {
	for range p.feeds {
		p.turn = (p.turn + 1) % len(p.feeds)
		if each := p.feeds[p.turn]; len(each.messages) > 0 {
			return each, <-each.messages
		}
	}
	return nil, nil
}

func (p *poller) wait() (*feed, *sarama.ConsumerMessage) {
	index, received, _ := reflect.Select(p.cases)
	if p.fetchIsOver = index >= len(p.feeds); p.fetchIsOver {
		return nil, nil
	}
	return p.feeds[index], received.Interface().(*sarama.ConsumerMessage)
}
