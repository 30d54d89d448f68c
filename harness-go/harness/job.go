package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"slices"
)

const protocol = 1

type Instance struct {
	ID     uint32
	First  int
	Topics map[string][]int32
	Group  string
	Seat   Seat `json:"-"`
}

func (i *Instance) TopicNames() (names []string) {
	for name := range i.Topics {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// destinations gives every topic's first partition, then every topic's second.
func (i *Instance) destinations() (places []Partition) {
	names := i.TopicNames()
	for _, number := range i.Topics[names[0]] {
		for _, name := range names {
			places = append(places, Partition{name, number})
		}
	}
	return places
}

type Job struct {
	Type        string
	Protocol    int
	Role        string
	Pool        string
	Settings    map[string]string
	Instances   []*Instance
	Partitioner string
	Stamp       string
	Commit      string
	Scratch     string
	NullClient  bool `json:"null_client"`
	Outstanding int64
	WorkNs      int64 `json:"work_ns"`
	SleepNs     int64 `json:"sleep_ns"`
	Headers     []string
	Audit       bool
	TokenFile   string `json:"token_file"`
	Transaction *Transaction
	Output      *struct {
		Topic    string
		Settings map[string]string
	}
	Options struct {
		PollTimeoutMs *int64 `json:"poll_timeout"`
		PollBatch     int    `json:"poll_batch"`
		GOGC          *int   `json:"gogc"`
		// For an EndlessQueue. With 0 the harness works it out.
		MaxOutstanding int64 `json:"max_outstanding"`
	}

	pool    pool
	audited *auditLog
}

// sending gives the job of an outbox's producer, whose own reports enter no audit.
func (j *Job) sending(settings map[string]string) *Job {
	own := *j
	own.Role, own.Settings, own.Audit = "produce", settings, false
	return &own
}

func (j *Job) RoundRobin() bool { return j.Partitioner == "round-robin" }

// RecordsIn gives how many of the pool's values fit into that many bytes, and at least one.
func (j *Job) RecordsIn(size int) int { return int(j.pool.recordsIn(size)) }

// RecordsInBatch gives how many records of the mean size fill a batch of that many bytes, and at least one.
func (j *Job) RecordsInBatch(size int) int {
	each := j.pool.meanFramedSize()
	if j.Stamp == "header" {
		each += headerFraming + float64(len(StampHeader)+stampBytes)
	}
	return max(int(float64(size-batchFraming)/each), 1)
}

// Keys gives those of the pool's first records.
func (j *Job) Keys(most int) (keys [][]byte) {
	for _, each := range j.pool[:min(most, len(j.pool))] {
		if each.key != nil {
			keys = append(keys, each.key)
		}
	}
	return keys
}

// IsSynchronous says whether a producer sends through the library's call that waits for the answer.
func (j *Job) IsSynchronous() bool { return j.Outstanding == 1 }

// PollSize gives the most records that one poll takes.
func (j *Job) PollSize() int { return cmp.Or(j.Options.PollBatch, math.MaxInt) }

type offsets map[string]map[int32]int64

// order is any message after the job.
type order struct {
	Type       string
	AtNs       int64 `json:"at_ns"`
	Rate       *float64
	Count      int64
	Offsets    offsets
	Starts     offsets
	Ends       offsets
	StartNs    int64 `json:"start_ns"`
	EndNs      int64 `json:"end_ns"`
	BudgetNs   int64 `json:"budget_ns"`
	WaitNs     int64 `json:"wait_ns"`
	DeadlineNs int64 `json:"deadline_ns"`
	Digest     bool
	Leave      bool
}

func parseJob(line []byte) *Job {
	job := &Job{Commit: "none", audited: &auditLog{}}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(job); err != nil {
		Fail("the job cannot be read: %v", err)
	}
	if job.Protocol != protocol {
		Fail("this harness speaks protocol %d, not %d", protocol, job.Protocol)
	}
	if len(job.Instances) == 0 {
		Fail("the job has no instances")
	}
	requireOneOf("first message", job.Type, "job")
	requireOneOf("role", job.Role, "produce", "consume")
	requireOneOf("partitioner", job.Partitioner, "round-robin", "library")
	requireOneOf("stamp", job.Stamp, "none", "prefix", "header")
	requireOneOf("commit", job.Commit, "none", "sync", "async")
	return job
}

func requireOneOf(what, value string, known ...string) {
	if !slices.Contains(known, value) {
		Fail("unknown %s %q; known: %v", what, value, known)
	}
}
