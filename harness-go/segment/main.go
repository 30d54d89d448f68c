// The harness of Segment's kafka-go.
package main

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"fairlane/harness"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

func main() {
	harness.Main(harness.Driver{Module: "github.com/segmentio/kafka-go", OpenProducer: openProducer, OpenConsumer: openConsumer})
}

// connect fills in a struct of settings, whose fields start with kafka-go's defaults.
func connect(job *harness.Job, instance *harness.Instance, settings any) (*kafka.Transport, []string, error) {
	connection, own, err := harness.SplitSettings(job.Settings)
	if err != nil {
		return nil, nil, err
	}
	for name, value := range own {
		if err := harness.SetField(reflect.ValueOf(settings).Elem().FieldByName(name), value); err != nil {
			return nil, nil, fmt.Errorf("the setting %s=%s: %w", name, value, err)
		}
	}
	login, err := loginOf(connection)
	if err != nil {
		return nil, nil, err
	}
	return &kafka.Transport{TLS: connection.TLS, SASL: login, MetadataTopics: instance.TopicNames()}, connection.Brokers, nil
}

func awaitMetadata(transport *kafka.Transport, brokers []string) error {
	client := kafka.Client{Addr: kafka.TCP(brokers...), Transport: transport, Timeout: 20 * time.Second}
	return harness.AwaitMetadata(func() error {
		metadata, err := client.Metadata(context.Background(), &kafka.MetadataRequest{Topics: transport.MetadataTopics})
		for index := 0; err == nil && index < len(metadata.Topics); index++ {
			err = metadata.Topics[index].Error
		}
		if err != nil {
			transport.CloseIdleConnections() // or it would answer from its cache
		}
		return err
	})
}

func loginOf(c harness.Connection) (sasl.Mechanism, error) {
	switch c.Mechanism {
	case "PLAIN":
		return plain.Mechanism{Username: c.Username, Password: c.Password}, nil
	case "SCRAM-SHA-256":
		return scram.Mechanism(scram.SHA256, c.Username, c.Password)
	case "SCRAM-SHA-512":
		return scram.Mechanism(scram.SHA512, c.Username, c.Password)
	}
	return nil, nil
}

func describe(settings any) map[string]string {
	found := map[string]string{}
	for field, value := range reflect.ValueOf(settings).Fields() {
		found[field.Name] = harness.Describe(value.Interface())
	}
	return found
}

func stampOf(message *kafka.Message) []byte {
	for _, header := range message.Headers {
		if header.Key == harness.StampHeader {
			return header.Value
		}
	}
	return nil
}
