// The harness of confluent-kafka-go.
package main

import (
	"strconv"
	"strings"
	"time"

	"fairlane/harness"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const metadataTimeoutMs = 20_000

func main() {
	_, version := kafka.LibraryVersion()
	harness.Main(harness.Driver{
		Module: "github.com/confluentinc/confluent-kafka-go/v2", Versions: map[string]string{"librdkafka": version},
		OpenProducer: openProducer, OpenConsumer: openConsumer,
	})
}

// configOf lays the settings over the harness's own. Those of the binding itself must have their types.
func configOf(settings map[string]string, config kafka.ConfigMap) *kafka.ConfigMap {
	for name, value := range settings {
		config[name] = value
		if !strings.HasPrefix(name, "go.") {
			continue
		}
		if number, err := strconv.Atoi(value); err == nil {
			config[name] = number
		} else if isOn, err := strconv.ParseBool(value); err == nil {
			config[name] = isOn
		}
	}
	return &config
}

func awaitMetadata(instance *harness.Instance, ask func(*string, bool, int) (*kafka.Metadata, error)) error {
	return harness.AwaitMetadata(func() error {
		for topic := range instance.Topics {
			metadata, err := ask(&topic, false, metadataTimeoutMs)
			if err != nil {
				return err
			}
			if problem := metadata.Topics[topic].Error; problem.Code() != kafka.ErrNoError {
				return problem
			}
		}
		return nil
	})
}

func logIn(job *harness.Job, handle kafka.Handle) error {
	return job.WatchToken(func(token harness.Token) error {
		return handle.SetOAuthBearerToken(kafka.OAuthBearerToken{
			TokenValue: token.Value, Expiration: time.UnixMilli(token.ExpiresMs), Principal: token.Principal, Extensions: token.Extensions,
		})
	})
}

func logOrFail(problem kafka.Error) {
	if problem.IsFatal() {
		harness.Fail("%v", problem)
	}
	println(problem.Error())
}

func stampOf(headers []kafka.Header) []byte {
	for _, header := range headers {
		if header.Key == harness.StampHeader {
			return header.Value
		}
	}
	return nil
}
