//go:build has_NewMurmur2Partitioner

package main

import "github.com/IBM/sarama"

func init() { partitioners["NewMurmur2Partitioner"] = sarama.NewMurmur2Partitioner }
