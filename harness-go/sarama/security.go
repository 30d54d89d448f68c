package main

import (
	"fairlane/harness"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

func secure(config *sarama.Config, c harness.Connection) {
	config.Net.TLS.Enable, config.Net.TLS.Config = c.TLS != nil, c.TLS
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Mechanism = c.Mechanism != "", sarama.SASLMechanism(c.Mechanism)
	sasl.User, sasl.Password = c.Username, c.Password
	hash := scram.SHA256
	if c.Mechanism == sarama.SASLTypeSCRAMSHA512 {
		hash = scram.SHA512
	}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramLogin{hash: hash} }
}

// sarama leaves SCRAM to the application.
type scramLogin struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

func (s *scramLogin) Begin(user, password, authorizationID string) error {
	client, err := s.hash.NewClient(user, password, authorizationID)
	if err == nil {
		s.ClientConversation = client.NewConversation()
	}
	return err
}

type tokenProvider struct{ job *harness.Job }

func (p tokenProvider) Token() (*sarama.AccessToken, error) {
	token, err := p.job.Token()
	return &sarama.AccessToken{Token: token.Value, Extensions: token.Extensions}, err
}
