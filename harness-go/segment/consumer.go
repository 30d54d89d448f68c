package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"fairlane/harness"
	"fairlane/segment/wire"

	"github.com/segmentio/kafka-go"
)

// readerSettings has the names of kafka.ReaderConfig's fields, but for two.
type readerSettings struct {
	MinBytes, MaxBytes, QueueCapacity, IsolationLevel int
	MaxWait                                           time.Duration
	FetchWait                                         time.Duration // what a fetch asks for; it sets MaxWait
	AutoCommit                                        bool          // every CommitInterval; with 0 after each record, as ReadMessage does
	CommitInterval                                    time.Duration
	SessionTimeout, RebalanceTimeout                  time.Duration
	HeartbeatInterval, JoinGroupBackoff               time.Duration
	GroupBalancers                                    string
}

var balancers = map[string]kafka.GroupBalancer{"range": kafka.RangeGroupBalancer{}, "roundrobin": kafka.RoundRobinGroupBalancer{}}

// settleWaits follows kafka-go, which keeps a second of MaxWait for the round trip, or a quarter of a shorter one.
func (s *readerSettings) settleWaits() {
	switch {
	case s.FetchWait >= 750*time.Millisecond:
		s.MaxWait = s.FetchWait + time.Second + 500*time.Microsecond
	case s.FetchWait > 0:
		s.MaxWait = s.FetchWait*4/3 + time.Millisecond // it rounds the wait down
	case s.MaxWait > time.Second:
		s.FetchWait = s.MaxWait - time.Second
	default:
		s.FetchWait = s.MaxWait * 3 / 4
	}
}

type consumer struct {
	member
	job        *harness.Job
	settings   readerSettings
	dialer     kafka.Dialer
	commits    *harness.Commits
	pollSize   int
	subscribed *kafka.Reader
	polling    sync.Mutex // a poll and its commit are the application's one loop
}

func openConsumer(job *harness.Job, instance *harness.Instance) (harness.Consumer, error) {
	s := readerSettings{
		MinBytes: 1, MaxBytes: 1e6, QueueCapacity: 100, MaxWait: 10 * time.Second,
		SessionTimeout: 30 * time.Second, RebalanceTimeout: 30 * time.Second,
		HeartbeatInterval: 3 * time.Second, JoinGroupBackoff: 5 * time.Second, GroupBalancers: "range",
	}
	transport, brokers, err := connect(job, instance, &s)
	if err != nil {
		return nil, err
	}
	defer transport.CloseIdleConnections()
	s.settleWaits()
	balancer, err := harness.Choose(balancers, s.GroupBalancers)
	if err != nil {
		return nil, fmt.Errorf("the setting GroupBalancers: %w", err)
	}
	c := &consumer{job: job, settings: s, dialer: *kafka.DefaultDialer, commits: harness.NewCommits(job), pollSize: job.PollSize()}
	c.Seat = &instance.Seat
	c.dialer.TLS, c.dialer.SASLMechanism = transport.TLS, transport.SASL
	c.group = kafka.ConsumerGroupConfig{
		ID: instance.Group, Topics: instance.TopicNames(), Brokers: brokers, Dialer: &c.dialer, GroupBalancers: []kafka.GroupBalancer{balancer},
		SessionTimeout: s.SessionTimeout, RebalanceTimeout: s.RebalanceTimeout,
		HeartbeatInterval: s.HeartbeatInterval, JoinGroupBackoff: s.JoinGroupBackoff, ErrorLogger: kafka.LoggerFunc(harness.Log),
	}
	if s.AutoCommit {
		if c.interval = s.CommitInterval; c.interval == 0 {
			c.pollSize = 1
		}
	}
	return c, awaitMetadata(transport, brokers)
}

func (c *consumer) Effective() map[string]string { return describe(c.settings) }
func (c *consumer) Release()                     { c.commits.Settle() }
func (*consumer) Idle(context.Context)           {} // a Reader's fetches end with its connection

func (c *consumer) readerConfig() kafka.ReaderConfig {
	s := c.settings
	return kafka.ReaderConfig{
		Brokers: c.group.Brokers, Dialer: &c.dialer, MinBytes: s.MinBytes, MaxBytes: s.MaxBytes, MaxWait: s.MaxWait,
		QueueCapacity: s.QueueCapacity, IsolationLevel: kafka.IsolationLevel(s.IsolationLevel),
		ReadLagInterval: -1,
	}
}

func (c *consumer) Read(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	return c.ReadEachTerm(ctx, offsets, func(ctx context.Context, offsets map[harness.Partition]int64) error {
		return c.readApart(ctx, offsets, reading)
	})
}

// readApart gives each partition a Reader. It connects anew for each position, so the clock starts at the first fetch.
func (c *consumer) readApart(ctx context.Context, offsets map[harness.Partition]int64, reading *harness.Reading) error {
	config := c.readerConfig()
	config.Dialer = wire.Watch(ctx, c.dialer, func() { reading.Begin(harness.Now()) })
	config.ErrorLogger = loggerUntil(ctx)
	var readers sync.WaitGroup
	for from, offset := range offsets {
		config.Topic, config.Partition = from.Topic, int(from.Number)
		reader := kafka.NewReader(config)
		if err := reader.SetOffset(offset); err != nil {
			return err
		}
		readers.Go(func() {
			c.keepReading(ctx, reader, reading, c.commit)
			go reader.Close()
		})
	}
	readers.Wait()
	return nil
}

// Subscribe reads as a service does, by one Reader for its whole share of the group.
func (c *consumer) Subscribe(ctx context.Context, reading *harness.Reading) error {
	config, group := c.readerConfig(), c.group
	config.GroupID, config.GroupTopics, config.JoinGroupBackoff = group.ID, group.Topics, group.JoinGroupBackoff
	config.SessionTimeout, config.RebalanceTimeout, config.HeartbeatInterval = group.SessionTimeout, group.RebalanceTimeout, group.HeartbeatInterval
	config.CommitInterval, config.ErrorLogger = c.interval, kafka.LoggerFunc(c.noteReadersError)
	config.GroupBalancers = group.GroupBalancers
	c.subscribed = kafka.NewReader(config)
	c.Joined()
	c.keepReading(ctx, c.subscribed, reading, func(poll []kafka.Message) error {
		return c.subscribed.CommitMessages(context.WithoutCancel(ctx), poll...)
	})
	return nil
}

// Leave relies on Close for what a CommitInterval has yet to commit.
func (c *consumer) Leave() error {
	c.commits.Settle()
	return c.subscribed.Close()
}

// noteReadersError finds an eviction in the log, since a Reader tells of its group nowhere else. It logs a
// refused join twice, once with the group's name, and then joins as a new member.
func (c *consumer) noteReadersError(format string, values ...any) {
	harness.Log(format, values...)
	if len(values) == 2 && values[0] == any(c.group.ID) {
		if err, _ := values[1].(error); errors.Is(err, kafka.UnknownMemberId) {
			c.Evicted(err)
			c.Joined()
		}
	}
}

func (c *consumer) keepReading(ctx context.Context, reader *kafka.Reader, reading *harness.Reading, commit func([]kafka.Message) error) {
	sink, commits := reading.NewSink(), c.job.Commit != "none" || c.settings.AutoCommit
	var message kafka.Message // large, so it is filled in place
	for ctx.Err() == nil {
		if !c.next(ctx, reader, &message) {
			continue
		}
		if commits {
			c.polling.Lock()
		}
		ends := c.poll(ctx, reader, &message, sink, commits)
		if reading.CountPoll(); commits {
			if !c.job.Audit || !reading.IsCut() {
				c.commits.Make(func() error { return commit(ends) })
			}
			c.polling.Unlock()
		}
	}
}

// poll goes on while the broker is known to have more, since a Reader cannot tell what is ready.
// It gives the last record of each partition's run, if asked.
func (c *consumer) poll(ctx context.Context, reader *kafka.Reader, message *kafka.Message, sink *harness.Sink, keepsEnds bool) (ends []kafka.Message) {
	defer sink.Flush()
	for left, goesOn := c.pollSize-1, true; goesOn; left-- {
		sink.Count(message.Key, message.Value)
		if sink.Inspects {
			from := harness.Partition{Topic: message.Topic, Number: int32(message.Partition)}
			goesOn = sink.Inspect(from, message.Key, message.Value, stampOf(message), len(message.Headers))
			sink.Flush()
		}
		if last := len(ends) - 1; last >= 0 && ends[last].Partition == message.Partition {
			ends[last].Offset = message.Offset
		} else if keepsEnds {
			ends = append(ends, kafka.Message{Topic: message.Topic, Partition: message.Partition, Offset: message.Offset})
		}
		goesOn = goesOn && left > 0 && message.Offset+1 < message.HighWaterMark && c.next(ctx, reader, message)
	}
	return ends
}

func (c *consumer) next(ctx context.Context, reader *kafka.Reader, into *kafka.Message) bool {
	var err error
	if *into, err = reader.FetchMessage(ctx); err != nil && ctx.Err() == nil {
		harness.Check(c.job.Tolerate(err))
	}
	return err == nil
}
