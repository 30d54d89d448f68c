//go:build has_NewConsumerGroupMetadataFromSession

package main

import "github.com/IBM/sarama"

func init() {
	addOffsets = func(m *pipelineMember, offsets committedOffsets) error {
		var staticID *string
		if id := m.handle.Config().Consumer.Group.InstanceId; id != "" {
			staticID = &id
		}
		group := sarama.NewConsumerGroupMetadataFromSession(m.last.session, m.member.instance.Group, staticID)
		return m.output.async.AddOffsetsToTxnWithGroupMetadata(offsets, group)
	}
}
