// Package bare is just enough of the protocol to measure a library's plainest loops, which `make bench`
// holds the harnesses against. Its programs fix the benchmark's settings in code.
package bare

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"sync/atomic"
	"time"

	"fairlane/harness"
)

type Job struct {
	Role, Pool string
	Settings   map[string]string
	Instances  []harness.Instance

	Topic      string   `json:"-"`
	Partitions int      `json:"-"`
	Values     [][]byte `json:"-"`
}

type Loops struct {
	Produce func()
	// Pass reads from the start until it has the records wanted, or the budget is spent.
	Pass func(wanted int, budgetNs int64) (startNs int64, records, bytes int)
	Rest func(time.Duration)
}

var Acknowledged atomic.Int64

func send(kind string, fields map[string]any) {
	fields["type"], fields["at_ns"], fields["acknowledged"] = kind, harness.Now(), Acknowledged.Load()
	harness.Check(json.NewEncoder(os.Stdout).Encode(fields))
}

func Main(open func(*Job) Loops) {
	input, job := json.NewDecoder(os.Stdin), &Job{}
	harness.Check(input.Decode(job))
	job.Topic = job.Instances[0].TopicNames()[0]
	job.Partitions = len(job.Instances[0].Topics[job.Topic])
	pool, err := os.ReadFile(job.Pool)
	harness.Check(err)
	for size := int(binary.BigEndian.Uint32(pool[4:])); len(pool) > 0; pool = pool[8+size:] {
		job.Values = append(job.Values, pool[8:8+size])
	}
	loops := open(job)
	send("hello", map[string]any{"protocol": 1, "effective": job.Settings})
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			send("tick", map[string]any{})
		}
	}()
	for serve(input, job, loops) {
	}
	send("done", map[string]any{})
}

func serve(input *json.Decoder, job *Job, loops Loops) (goOn bool) {
	var order struct {
		Type     string
		Ends     map[string]map[string]int
		BudgetNs int64 `json:"budget_ns"`
		WaitNs   int64 `json:"wait_ns"`
	}
	if input.Decode(&order) != nil {
		return false
	}
	switch order.Type {
	case "go":
		go loops.Produce()
	case "pass":
		wanted := 0
		for _, end := range order.Ends[job.Topic] {
			wanted += end
		}
		startNs, records, bytes := loops.Pass(wanted, order.BudgetNs)
		send("passed", map[string]any{"start_ns": startNs, "end_ns": harness.Now(), "records": records, "bytes": bytes})
	case "rest":
		loops.Rest(time.Duration(order.WaitNs))
		send("rested", map[string]any{})
	}
	return order.Type != "stop"
}
