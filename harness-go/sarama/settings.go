package main

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"fairlane/harness"

	"github.com/IBM/sarama"
)

const usualPartitioner = "NewHashPartitioner"

var partitioners = map[string]sarama.PartitionerConstructor{
	usualPartitioner:              sarama.NewHashPartitioner,
	"NewReferenceHashPartitioner": sarama.NewReferenceHashPartitioner,
	"NewRandomPartitioner":        sarama.NewRandomPartitioner,
	"NewRoundRobinPartitioner":    sarama.NewRoundRobinPartitioner,
}

const strategySetting = "Consumer.Group.Rebalance.GroupStrategies"

var strategies = map[string]func() sarama.BalanceStrategy{
	"range": sarama.NewBalanceStrategyRange, "roundrobin": sarama.NewBalanceStrategyRoundRobin, "sticky": sarama.NewBalanceStrategySticky,
}

var changingGlobals sync.Mutex

// fieldsOf names each setting by its path in sarama.Config. MaxRequestSize is the package's own variable.
func fieldsOf(config *sarama.Config) map[string]reflect.Value {
	found := map[string]reflect.Value{"MaxRequestSize": reflect.ValueOf(&sarama.MaxRequestSize).Elem()}
	var walk func(prefix string, section reflect.Value)
	walk = func(prefix string, section reflect.Value) {
		for index := range section.NumField() {
			name, field := prefix+section.Type().Field(index).Name, section.Field(index)
			switch {
			case name == "Net.SASL" || name == "Net.TLS" || name == "Net.Proxy" || name == "Admin":
			case name == "Version" || field.CanInt() || field.Kind() == reflect.Bool || field.Kind() == reflect.String:
				found[name] = field
			case field.Kind() == reflect.Struct:
				walk(name+".", field)
			}
		}
	}
	walk("", reflect.ValueOf(config).Elem())
	return found
}

func configOf(settings map[string]string) (config *sarama.Config, brokers []string, err error) {
	connection, own, err := harness.SplitSettings(settings)
	if err != nil {
		return nil, nil, err
	}
	changingGlobals.Lock()
	defer changingGlobals.Unlock()
	config = sarama.NewConfig()
	secure(config, connection)
	fields := fieldsOf(config)
	delete(own, batchSize)
	for name, value := range own {
		if name == "Producer.Partitioner" {
			config.Producer.Partitioner, err = harness.Choose(partitioners, value)
		} else if name == strategySetting {
			var strategy func() sarama.BalanceStrategy
			if strategy, err = harness.Choose(strategies, value); err == nil {
				config.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{strategy()}
			}
		} else if name == "Version" {
			config.Version, err = sarama.ParseKafkaVersion(value)
		} else {
			err = harness.SetField(fields[name], value)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("the setting %s=%s: %w", name, value, err)
		}
	}
	return config, connection.Brokers, nil
}

func (c client) Effective() map[string]string {
	found, otherRole := map[string]string{}, "Producer."
	if c.job.Role == "produce" {
		found["Producer.Partitioner"] = cmp.Or(c.job.Settings["Producer.Partitioner"], usualPartitioner)
		if limitsBuffer(c.job.Settings) {
			found[batchSize] = c.job.Settings[batchSize]
		}
		otherRole = "Consumer."
	} else {
		found[strategySetting] = c.handle.Config().Consumer.Group.Rebalance.GroupStrategies[0].Name()
	}
	for name, field := range fieldsOf(c.handle.Config()) {
		if !strings.HasPrefix(name, otherRole) {
			found[name] = harness.Describe(field.Interface())
		}
	}
	return found
}
