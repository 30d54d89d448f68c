// Package harness speaks fairlane's protocol and runs the loops. A program adds one library as a Driver.
package harness

import "context"

// Driver opens a library's clients. Each is returned once it has metadata for its instance's topics.
type Driver struct {
	Module       string
	Versions     map[string]string // of what the module is built on
	OpenProducer func(*Job, *Instance, *Deliveries) (Producer, error)
	OpenConsumer func(*Job, *Instance) (Consumer, error)
}

type Client interface {
	// Effective gives the settings in force, without secrets.
	Effective() map[string]string
}

type Producer interface {
	Client
	// Send blocks while the queue is full, and tells the Deliveries how the record ended.
	// With a dueNs of 0 the record is not timed.
	Send(to Partition, key, value []byte, headers []Header, dueNs int64)
	// BoundsBytes says whether its queue has a limit in bytes.
	BoundsBytes() bool
}

// EndlessQueue is a Producer whose Send never waits for room, so that the harness has to.
type EndlessQueue interface {
	// RecordsInUse gives how many records of one partition it can have in flight and in the batch that is filling.
	RecordsInUse() int
}

type Consumer interface {
	Client
	Join()
	// Owned gives the partitions that its group has given it.
	Owned() []Partition
	// Read assigns the partitions, and hands their records to sinks until the context ends.
	Read(context.Context, map[Partition]int64, *Reading) error
	// Subscribe joins its group, and reads whatever that gives it until the context ends.
	Subscribe(context.Context, *Reading) error
	// Leave follows Subscribe: it commits what was read, and leaves the group.
	Leave() error
	// Release stops fetching.
	Release()
	// Idle serves the library until the context ends, and drops what arrives. With nothing to serve, it can return.
	Idle(context.Context)
}

type Partition struct {
	Topic  string
	Number int32
}

type Header struct {
	Key   string
	Value []byte
}

const StampHeader = "fl"

// MostUnanswered bounds asynchronous commits: the next one waits.
const MostUnanswered = 100
