// The harness of franz-go.
package main

import (
	"context"
	"strconv"
	"time"

	"fairlane/harness"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
)

func main() {
	harness.Main(harness.Driver{Module: "github.com/twmb/franz-go", OpenProducer: openProducer, OpenConsumer: openConsumer})
}

type client struct {
	*kgo.Client
	job      *harness.Job
	instance *harness.Instance
}

func (c *client) connect(more ...kgo.Opt) error {
	options, err := c.options()
	if err != nil {
		return err
	}
	if c.Client, err = kgo.NewClient(append(options, more...)...); err != nil {
		return err
	}
	return harness.AwaitMetadata(c.askForMetadata)
}

func (c *client) options() ([]kgo.Opt, error) {
	options, err := optionsOf(c.job.Settings, c.instance.Group != "")
	if isOn, _ := strconv.ParseBool(c.job.Settings["ServerSideBalancer"]); isOn {
		options = append(options, kgo.WithHooks(refuseClassicGroup{}))
	}
	if c.job.TokenFile != "" {
		options = append(options, kgo.SASL(oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			token, err := c.job.Token()
			return oauth.Auth{Token: token.Value, Extensions: token.Extensions}, err
		})))
	}
	return options, err
}

// franz-go falls back to the classic protocol without an error, where other libraries fail.
type refuseClassicGroup struct{}

func (refuseClassicGroup) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.JoinGroup.Int16() {
		harness.Fail("franz-go fell back to the classic group protocol; " +
			"group.protocol=consumer needs Kafka 4.0 or later, and a sticky or range balancer")
	}
}

func (c *client) askForMetadata() error {
	request := kmsg.NewPtrMetadataRequest()
	for name := range c.instance.Topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return err
		}
	}
	return nil
}
