package main

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

// batchSize is the harness's setting, with Java's meaning. sarama has one buffer for all of a broker's partitions.
// As Producer.MaxMessageBytes it would send them all whenever one is full, most of them nearly empty.
const batchSize = "batch.size"

const keysSampled = 20_000

// limitsBuffer says whether the harness works the buffer's limits out, which it leaves to a job that has its own.
func limitsBuffer(settings map[string]string) bool {
	return settings[batchSize] != "" && settings["Producer.Flush.Messages"] == "" && settings["Producer.Flush.MaxMessages"] == ""
}

// limitBuffer lets a broker's buffer hold so many records that its busiest partition has a full batch.
func (c client) limitBuffer(instance *harness.Instance) error {
	bytes, err := strconv.Atoi(c.job.Settings[batchSize])
	if err != nil {
		return fmt.Errorf("the setting %s: %w", batchSize, err)
	}
	ofPartitions, err := c.spread(instance)
	if err != nil {
		return err
	}
	ofBrokers := map[int32]float64{}
	for partition, share := range ofPartitions {
		leader, err := c.handle.Leader(partition.Topic, partition.Number)
		if err != nil {
			return err
		}
		ofBrokers[leader.ID()] += share
	}
	flush := &c.handle.Config().Producer.Flush
	flush.MaxMessages = int(math.Round(float64(c.job.RecordsInBatch(bytes)) * largest(ofBrokers) / largest(ofPartitions)))
	if flush.Frequency > 0 { // without a timer, sarama would wait for that many for ever
		flush.Messages = flush.MaxMessages
	}
	return nil
}

// spread gives each partition's share of its topic's records.
func (c client) spread(instance *harness.Instance) (map[harness.Partition]float64, error) {
	shares, keys := map[harness.Partition]float64{}, c.job.Keys(keysSampled)
	for topic, numbers := range instance.Topics {
		partitioner := c.handle.Config().Producer.Partitioner(topic)
		if c.job.RoundRobin() || len(keys) == 0 || !partitioner.RequiresConsistency() {
			for _, number := range numbers {
				shares[harness.Partition{Topic: topic, Number: number}] = 1 / float64(len(numbers))
			}
			continue
		}
		for _, key := range keys {
			number, err := partitioner.Partition(&sarama.ProducerMessage{Key: sarama.ByteEncoder(key)}, int32(len(numbers)))
			if err != nil {
				return nil, err
			}
			shares[harness.Partition{Topic: topic, Number: number}] += 1 / float64(len(keys))
		}
	}
	return shares, nil
}

func largest[K comparable](shares map[K]float64) float64 {
	return slices.Max(slices.Collect(maps.Values(shares)))
}
