package main

import (
	"cmp"
	"math"
	"reflect"
	"strconv"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kgo"
)

var codecNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// Effective asks the live client. Only its partitioner cannot be told from the object.
func (c *client) Effective() map[string]string {
	found := map[string]string{}
	read := func(settings map[string]setting) {
		for name := range settings {
			found[name] = describe(c.OptValue(name))
		}
	}
	read(clientSettings)
	if c.job.Role == "produce" {
		read(producerSettings)
		codec := reflect.ValueOf(c.OptValue(kgo.ProducerBatchCompression)).Index(0)
		found["ProducerBatchCompression"] = codecNames[codec.FieldByName("codec").Int()]
		found["WithLevel"] = strconv.FormatInt(codec.FieldByName("level").Int(), 10)
		found["RecordPartitioner"] = cmp.Or(c.job.Settings["RecordPartitioner"], usualPartitioner)
		return found
	}
	read(consumerSettings)
	found["DisableAutoCommit"] = "true" // outside a group nothing is committed
	if c.instance.Group != "" {
		read(groupSettings)
	}
	return found
}

func describe(value any) string {
	switch typed := value.(type) {
	case kgo.Acks, kgo.IsolationLevel:
		return strconv.FormatInt(reflect.ValueOf(value).Field(0).Int(), 10)
	case []kgo.GroupBalancer:
		return typed[0].ProtocolName()
	}
	if value == int64(math.MaxInt64) {
		return "unlimited"
	}
	return harness.Describe(value)
}
