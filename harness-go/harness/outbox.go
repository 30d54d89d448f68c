package harness

import (
	"fmt"
	"time"
)

const afterError = 100 * time.Millisecond

type Transaction struct {
	ID         string
	Records    int
	EveryNs    int64   `json:"every_ns"`
	TimeoutMs  int64   `json:"timeout_ms"`
	AbortShare float64 `json:"abort_share"`
}

func (t *Transaction) IDOf(instance *Instance) string { return fmt.Sprintf("%s-%d", t.ID, instance.ID) }
func (t *Transaction) Timeout() time.Duration         { return time.Duration(t.TimeoutMs) * time.Millisecond }

// Transactor is a Producer that can have transactions, which are initialised if its job has them.
type Transactor interface {
	Producer
	Flush()
	Begin() error
	Commit() error
	Abort() error
	Close()
}

type Record struct {
	Partition  Partition
	Offset     int64
	Key, Value []byte
	Headers    []Header
}

// outbox holds records that succeed or fail together: those of a transaction, or else those of one poll.
type outbox struct {
	transaction *Transaction // or nil
	open        func(*Deliveries) (Producer, error)
	producer    Transactor
	deliveries  *Deliveries
	commits     *latencies

	size        int
	sent        int64 // by this producer
	failedUntil int64 // its failures before these records
	deadlineNs  int64
	abortsOwed  float64
	toSendAgain []Record
	failure     error
}

func newOutbox(transaction *Transaction, commits *latencies, open func(*Deliveries) (Producer, error)) (*outbox, error) {
	o := &outbox{transaction: transaction, open: open, commits: commits, deadlineNs: never}
	return o, o.connect()
}

func (o *outbox) connect() error {
	o.deliveries, o.sent, o.failedUntil = &Deliveries{arrived: make(chan struct{}, 1)}, 0, 0
	producer, err := o.open(o.deliveries)
	if err == nil {
		o.producer = producer.(Transactor)
	}
	return err
}

func (o *outbox) isDue(atNs int64) bool {
	return o.size > 0 && (o.transaction == nil || o.size >= o.transaction.Records || atNs >= o.deadlineNs)
}

func (o *outbox) send(record Record) {
	if o.size++; o.size == 1 && o.transaction != nil {
		o.deadlineNs, o.abortsOwed = Now()+o.transaction.EveryNs, o.abortsOwed+o.transaction.AbortShare
		o.failure = o.producer.Begin()
	}
	if o.abortsOwed >= 1 {
		o.toSendAgain = append(o.toSendAgain, record)
	}
	o.offer(record)
}

func (o *outbox) offer(record Record) {
	if o.failure == nil {
		o.sent++
		o.producer.Send(record.Partition, record.Key, record.Value, record.Headers, 0)
	}
}

// finish takes what commits the transaction, or without one the offsets of records that have been stored.
func (o *outbox) finish(commit func() error) error {
	if o.abortsOwed >= 1 && o.failure == nil {
		o.abortsOwed--
		o.abortAndSendAgain()
	}
	if o.transaction == nil {
		o.flush()
	}
	err, beganNs := o.failure, Now()
	if err == nil {
		err = commit()
	}
	if err != nil {
		Log("%v", err)
		o.discard()
	} else if o.transaction != nil {
		o.commits.record(beganNs, Now())
	}
	o.clear()
	return err
}

func (o *outbox) abortAndSendAgain() {
	o.flush() // an abort would drop what is still queued
	for _, step := range []func() error{o.producer.Abort, o.producer.Begin} {
		if o.failure == nil {
			o.failure = step()
		}
	}
	for _, record := range o.toSendAgain {
		o.offer(record)
	}
}

func (o *outbox) flush() {
	o.producer.Flush()
	for o.deliveries.reported.Load() < o.sent {
		<-o.deliveries.arrived
	}
	if _, failed, err := o.deliveries.read(); failed > o.failedUntil {
		o.failedUntil, o.failure = failed, err
	}
}

// discard replaces a producer that cannot abort. The new one's start settles the transaction either way.
func (o *outbox) discard() {
	if o.transaction != nil && o.size > 0 {
		if err := o.producer.Abort(); err != nil {
			o.producer.Close()
			for ; err != nil; err = o.connect() {
				Log("%v", err)
				time.Sleep(afterError)
			}
		}
		_, o.failedUntil, _ = o.deliveries.read()
	}
	o.clear()
}

func (o *outbox) clear() { o.size, o.deadlineNs, o.failure, o.toSendAgain = 0, never, nil, nil }

// transactional reports its records when their transaction has ended.
type transactional struct {
	*outbox
	job        *Job
	deliveries *Deliveries
	held       []unreported
}

type unreported struct {
	size         int
	dueNs        int64
	value, stamp []byte
}

func (t *transactional) Effective() map[string]string { return t.producer.Effective() }
func (*transactional) BoundsBytes() bool              { return true } // a transaction's end does

func (t *transactional) Send(to Partition, key, value []byte, headers []Header, dueNs int64) {
	t.send(Record{Partition: to, Key: key, Value: value, Headers: headers})
	record := unreported{size: len(key) + len(value), dueNs: dueNs, value: value}
	if len(headers) > 0 {
		record.stamp = headers[len(headers)-1].Value
	}
	t.held = append(t.held, record)
	t.restUntil(Now())
}

// restUntil ends a transaction that would be due before the next record. It does nothing without transactions.
func (t *transactional) restUntil(nextNs int64) {
	if t == nil || !t.isDue(nextNs) {
		return
	}
	err := t.finish(t.producer.Commit)
	for _, record := range t.held {
		if t.job.Audit {
			t.job.NoteDelivery(record.value, record.stamp, err)
		}
		t.deliveries.Report(record.size, record.dueNs, err)
	}
	t.held = t.held[:0]
}
