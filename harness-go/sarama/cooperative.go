//go:build has_NewBalanceStrategyCooperativeSticky

package main

import "github.com/IBM/sarama"

func init() { strategies["cooperative-sticky"] = sarama.NewBalanceStrategyCooperativeSticky }
