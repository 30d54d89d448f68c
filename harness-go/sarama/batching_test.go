package main

import "testing"

func TestAJobsOwnFlushLimitsAreLeftAlone(t *testing.T) {
	if !limitsBuffer(map[string]string{batchSize: "16384"}) {
		t.Error("a batch.size must limit the buffer")
	}
	for _, own := range []string{"Producer.Flush.Messages", "Producer.Flush.MaxMessages"} {
		if limitsBuffer(map[string]string{batchSize: "16384", own: "0"}) {
			t.Errorf("%s was overridden", own)
		}
	}
}
