package harness

// producers is the produce role.
type producers struct {
	session *session
	loops   []*producerLoop
	commits *latencies
}

func newProducers(s *session) *producers {
	for _, each := range s.pool {
		if s.job.Stamp == "prefix" && len(each.value) < stampBytes {
			Fail("stamp: prefix needs values of at least %d bytes", stampBytes)
		}
	}
	p, acks, delays := &producers{session: s}, s.histogram("ack"), s.histogram("delay")
	if s.job.Transaction != nil {
		p.commits = s.histogram("commit")
	}
	for index := range s.job.Instances {
		p.loops = append(p.loops, newProducerLoop(s, index, acks, delays))
	}
	return p
}

func (p *producers) connect(index int) Client {
	loop, job, open := p.loops[index], p.session.job, p.session.driver.OpenProducer
	var err error
	if job.Transaction == nil {
		loop.client, err = open(job, loop.instance, &loop.deliveries)
	} else {
		loop.transactions = &transactional{job: job, deliveries: &loop.deliveries}
		loop.client = loop.transactions
		loop.transactions.outbox, err = newOutbox(job.Transaction, p.commits, func(d *Deliveries) (Producer, error) {
			return open(job.sending(job.Settings), loop.instance, d)
		})
	}
	Check(err)
	return loop.client
}

func (p *producers) run(index int) { p.loops[index].run() }

func (p *producers) handle(pace *order) {
	if pace.Type != "go" {
		Fail("a producer does not know the message %q", pace.Type)
	}
	if pace.Rate != nil && *pace.Rate < 0 {
		Fail("a rate cannot be negative: %v", *pace.Rate)
	}
	for _, loop := range p.loops {
		loop.paces.add(pace)
	}
}

func (p *producers) stop(*order) {
	for _, loop := range p.loops {
		loop.paces.add(&order{Type: "stop"})
	}
}

func (p *producers) drained() bool {
	for _, loop := range p.loops {
		if !loop.stopped.Load() || loop.deliveries.reported.Load() < loop.attempted.Load() {
			return false
		}
	}
	return true
}

func (p *producers) counts() fields {
	var attempted, acknowledged, failed, bytes, settledNs int64
	nextDueNs, isSettled := int64(never), true
	for _, loop := range p.loops {
		good, bad, _ := loop.deliveries.read()
		acknowledged, failed, bytes = acknowledged+good, failed+bad, bytes+loop.deliveries.bytes.Load()
		attempted += loop.attempted.Load() // read last, so it is never too few
		nextDueNs = min(nextDueNs, loop.nextDueNs.Load())
		ownNs := loop.deliveries.settledNs.Load()
		settledNs, isSettled = max(settledNs, ownNs), isSettled && ownNs != 0
	}
	counts := fields{"attempted": attempted, "acknowledged": acknowledged, "failed": failed, "bytes": bytes}
	if nextDueNs != never {
		counts["next_due_ns"] = nextDueNs
	}
	if isSettled {
		counts["settled_ns"] = settledNs
	}
	return counts
}

func (p *producers) outcome() fields {
	for _, loop := range p.loops {
		if _, _, err := loop.deliveries.read(); err != nil {
			return fields{"first_error": err.Error()}
		}
	}
	return fields{}
}
