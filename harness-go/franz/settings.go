package main

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// A setting has the name of the function that makes its option. It can give no option at all.
type setting func(value string) (kgo.Opt, error)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// For any other level, franz-go takes the codec's default and still reports the one that it was given.
var levels = map[string][]int{
	"gzip": {-2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9},
	"lz4":  {0, 1 << 9, 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15, 1 << 16, 1 << 17},
	"zstd": {0, 1, 2, 3, 4},
}

var clientSettings = map[string]setting{
	"BrokerMaxReadBytes":     number(kgo.BrokerMaxReadBytes),
	"BrokerMaxWriteBytes":    number(kgo.BrokerMaxWriteBytes),
	"ConnIdleTimeout":        duration(kgo.ConnIdleTimeout),
	"DialTimeout":            duration(kgo.DialTimeout),
	"DisableClientMetrics":   flag(kgo.DisableClientMetrics),
	"MetadataMaxAge":         duration(kgo.MetadataMaxAge),
	"MetadataMinAge":         duration(kgo.MetadataMinAge),
	"RequestRetries":         number(kgo.RequestRetries),
	"RequestTimeoutOverhead": duration(kgo.RequestTimeoutOverhead),
}

var producerSettings = map[string]setting{
	"DisableIdempotentWrite":              flag(kgo.DisableIdempotentWrite),
	"MaxBufferedBytes":                    number(kgo.MaxBufferedBytes),
	"MaxBufferedRecords":                  number(kgo.MaxBufferedRecords),
	"MaxProduceRequestsInflightPerBroker": number(kgo.MaxProduceRequestsInflightPerBroker),
	"ProduceRequestTimeout":               duration(kgo.ProduceRequestTimeout),
	"ProducerBatchMaxBytes":               number(kgo.ProducerBatchMaxBytes),
	"ProducerLinger":                      duration(kgo.ProducerLinger),
	"RecordDeliveryTimeout":               duration(kgo.RecordDeliveryTimeout),
	"RecordRetries":                       number(kgo.RecordRetries),
	"RequiredAcks": choice(kgo.RequiredAcks, map[string]kgo.Acks{
		"0": kgo.NoAck(), "1": kgo.LeaderAck(), "-1": kgo.AllISRAcks(),
	}),
	"RecordPartitioner": choice(kgo.RecordPartitioner, map[string]kgo.Partitioner{
		usualPartitioner:         kgo.UniformBytesPartitioner(64<<10, true, true, nil),
		"StickyKeyPartitioner":   kgo.StickyKeyPartitioner(nil),
		"StickyPartitioner":      kgo.StickyPartitioner(),
		"RoundRobinPartitioner":  kgo.RoundRobinPartitioner(),
		"LeastBackupPartitioner": kgo.LeastBackupPartitioner(),
	}),
}

const usualPartitioner = "UniformBytesPartitioner"

var consumerSettings = map[string]setting{
	"DisableFetchCRCValidation": flag(kgo.DisableFetchCRCValidation),
	"DisableFetchSessions":      flag(kgo.DisableFetchSessions),
	"FetchMaxBytes":             number(kgo.FetchMaxBytes),
	"FetchMaxPartitionBytes":    number(kgo.FetchMaxPartitionBytes),
	"FetchMaxWait":              duration(kgo.FetchMaxWait),
	"FetchMinBytes":             number(kgo.FetchMinBytes),
	"MaxConcurrentFetches":      number(kgo.MaxConcurrentFetches),
	"FetchIsolationLevel": choice(kgo.FetchIsolationLevel, map[string]kgo.IsolationLevel{
		"0": kgo.ReadUncommitted(), "1": kgo.ReadCommitted(),
	}),
}

// franz-go refuses some of these outside a group.
var groupSettings = map[string]setting{
	"AutoCommitInterval": duration(kgo.AutoCommitInterval),
	"DisableAutoCommit":  flag(kgo.DisableAutoCommit),
	"HeartbeatInterval":  duration(kgo.HeartbeatInterval),
	"InstanceID":         func(id string) (kgo.Opt, error) { return kgo.InstanceID(id), nil },
	"RebalanceTimeout":   duration(kgo.RebalanceTimeout),
	"SessionTimeout":     duration(kgo.SessionTimeout),
	"Balancers": choice(func(one kgo.GroupBalancer) kgo.Opt { return kgo.Balancers(one) }, map[string]kgo.GroupBalancer{
		"cooperative-sticky": kgo.CooperativeStickyBalancer(), "sticky": kgo.StickyBalancer(),
		"range": kgo.RangeBalancer(), "roundrobin": kgo.RoundRobinBalancer(),
	}),
}

func optionsOf(settings map[string]string, inGroup bool) ([]kgo.Opt, error) {
	connection, own, err := harness.SplitSettings(settings)
	if err != nil {
		return nil, err
	}
	options := connectionOptions(connection)
	for name, value := range own {
		option, err := optionOf(name, value, own)
		if err != nil {
			return nil, fmt.Errorf("the setting %s=%s: %w", name, value, err)
		}
		if option != nil && (inGroup || groupSettings[name] == nil) {
			options = append(options, option)
		}
	}
	return options, nil
}

func optionOf(name, value string, others map[string]string) (kgo.Opt, error) {
	for _, settings := range []map[string]setting{clientSettings, producerSettings, consumerSettings, groupSettings} {
		if read := settings[name]; read != nil {
			return read(value)
		}
	}
	switch name {
	case "ProducerBatchCompression":
		codec, err := harness.Choose(codecs, value)
		if level, notGiven := strconv.Atoi(others["WithLevel"]); notGiven == nil {
			if known := levels[value]; known != nil && !slices.Contains(known, level) {
				return nil, fmt.Errorf("franz-go would ignore WithLevel=%d; choose from %v", level, known)
			}
			codec = codec.WithLevel(level)
		}
		return kgo.ProducerBatchCompression(codec), err
	case "WithLevel":
		_, err := strconv.Atoi(value)
		return nil, err
	}
	return nil, errors.New("the harness knows no such option in this version of franz-go")
}

func connectionOptions(c harness.Connection) []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(c.Brokers...)}
	if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	switch login := (scram.Auth{User: c.Username, Pass: c.Password}); c.Mechanism {
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism()))
	case "SCRAM-SHA-256":
		options = append(options, kgo.SASL(login.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(login.AsSha512Mechanism()))
	}
	return options
}

func number[N int | int32, O kgo.Opt](option func(N) O) setting {
	return func(value string) (kgo.Opt, error) {
		if value == "unlimited" {
			value = strconv.Itoa(math.MaxInt)
		}
		parsed, err := strconv.ParseInt(value, 10, reflect.TypeFor[N]().Bits())
		return option(N(parsed)), err
	}
}

func duration[O kgo.Opt](option func(time.Duration) O) setting {
	return func(value string) (kgo.Opt, error) {
		parsed, err := harness.ParseDuration(value)
		return option(parsed), err
	}
}

func flag[O kgo.Opt](option func() O) setting {
	return func(value string) (kgo.Opt, error) {
		if isOn, err := strconv.ParseBool(value); !isOn {
			return nil, err
		}
		return option(), nil
	}
}

func choice[T any, O kgo.Opt](option func(T) O, choices map[string]T) setting {
	return func(value string) (kgo.Opt, error) {
		chosen, err := harness.Choose(choices, value)
		return option(chosen), err
	}
}
