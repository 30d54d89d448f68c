//go:build has_StreamingCompression

package main

import "github.com/twmb/franz-go/pkg/kgo"

func init() { producerSettings["StreamingCompression"] = flag(kgo.StreamingCompression) }
