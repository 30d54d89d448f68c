//go:build has_ServerSideBalancer

package main

import "github.com/twmb/franz-go/pkg/kgo"

func init() { groupSettings["ServerSideBalancer"] = flag(kgo.ServerSideBalancer) }
