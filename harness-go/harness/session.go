package harness

import (
	"bufio"
	"encoding/json"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"time"
)

// role is the producers or the consumers. Only connect may block.
type role interface {
	connect(index int) Client
	run(index int)
	handle(*order)
	stop(*order)
	drained() bool
	counts() fields
	outcome() fields
}

// session holds what both roles share: hello, ticks, the window and stop.
type session struct {
	driver     Driver
	job        *Job
	pool       pool
	role       role
	window     window
	histograms map[string]*latencies
	tallies    []tally
	reporting  sync.Mutex // counts must leave in the order in which they were read
	collector  debug.GCStats
}

// Main serves one job, and never returns.
func Main(driver Driver) {
	if folder := os.Getenv("FAIRLANE_PROFILE"); folder != "" {
		go sampleForever(folder)
	}
	input := bufio.NewReader(os.Stdin)
	line := func() []byte {
		read, err := input.ReadBytes('\n')
		if err != nil {
			os.Exit(0)
		}
		return read
	}
	s := newSession(driver, parseJob(line()))
	go s.start()
	for {
		var next order
		if json.Unmarshal(line(), &next) != nil {
			Fail("a line of input is no message of the protocol")
		}
		s.handle(&next)
	}
}

func newSession(driver Driver, job *Job) *session {
	s := &session{driver: driver, job: job, pool: loadPool(job.Pool, job.Headers), histograms: map[string]*latencies{}}
	s.tallies, job.pool = make([]tally, len(job.Instances)), s.pool
	if job.Options.GOGC != nil {
		debug.SetGCPercent(*job.Options.GOGC)
	}
	if job.NullClient {
		s.driver = nullDriver(driver, s.pool)
	}
	if job.Role == "produce" {
		s.role = newProducers(s)
	} else {
		s.role = newConsumers(s)
	}
	return s
}

func (s *session) histogram(name string) *latencies {
	s.histograms[name] = newLatencies(&s.window)
	return s.histograms[name]
}

func (s *session) start() {
	hash, beganNs := s.pool.sha256(), Now()
	clients := make([]Client, len(s.job.Instances))
	var connecting sync.WaitGroup
	for index := range clients {
		connecting.Go(func() { clients[index] = s.role.connect(index) })
	}
	connecting.Wait()
	loaded, loadedFrom := versions(s.driver)
	send("hello", fields{
		"startup_ms":  float64(Now()-beganNs) / 1e6,
		"protocol":    protocol,
		"versions":    loaded,
		"loaded_from": loadedFrom,
		"effective":   clients[0].Effective(),
		"pool_sha256": hash,
		"at_ns":       Now(),
	})
	for index := range clients {
		go s.role.run(index)
	}
	s.tick()
}

func (s *session) handle(next *order) {
	switch next.Type {
	case "measure":
		s.window.startNs.Store(next.StartNs)
		s.window.endNs.Store(next.EndNs)
	case "tally":
		send("tallied", s.withWindows(fields{}))
	case "stop":
		s.role.stop(next)
		go s.finish(next.DeadlineNs)
	default:
		s.role.handle(next)
	}
}

func (s *session) tick() {
	ticks := 0
	for range time.Tick(100 * time.Millisecond) {
		tick := fields{}
		if ticks++; ticks%10 == 0 {
			tick["histograms"] = s.eachHistogram((*latencies).takeRecent)
		}
		s.reporting.Lock()
		send("tick", s.withCounts(tick))
		s.reporting.Unlock()
	}
}

func (s *session) finish(deadlineNs int64) {
	for !s.role.drained() && Now() < deadlineNs {
		time.Sleep(2 * time.Millisecond)
	}
	// The collector works on the application's threads, so /proc cannot tell its share.
	collecting := []metrics.Sample{{Name: "/cpu/classes/gc/total:cpu-seconds"}}
	metrics.Read(collecting)
	done := s.withWindows(s.role.outcome())
	done["metrics"] = fields{"gc_cpu_s": collecting[0].Value.Float64()}
	s.reporting.Lock()
	finish("done", s.withCounts(done), 0)
}

func (s *session) withWindows(message fields) fields {
	var windows []fields
	var count, sequenceSum int64
	for index := range s.tallies {
		own, sum := s.tallies[index].count.Load(), s.tallies[index].sequenceSum.Load()
		windows = append(windows, fields{"count": own, "sequence_sum": sum})
		count, sequenceSum = count+own, sequenceSum+sum
	}
	message["histograms"] = s.eachHistogram((*latencies).whole)
	message["window"], message["windows"] = fields{"count": count, "sequence_sum": sequenceSum}, windows
	return message
}

func (s *session) eachHistogram(read func(*latencies) [][2]int64) fields {
	found := fields{}
	for name, histogram := range s.histograms {
		found[name] = read(histogram)
	}
	return found
}

func (s *session) withCounts(message fields) fields {
	message["gc_ns"] = gcNs(&s.collector)
	for name, count := range s.role.counts() {
		message[name] = count
	}
	message["audit"] = s.job.audited.takeRanges()
	message["at_ns"] = Now()
	return message
}

func gcNs(reused *debug.GCStats) int64 {
	debug.ReadGCStats(reused)
	return int64(reused.PauseTotal)
}

func versions(driver Driver) (found map[string]string, replacedBy string) {
	found = map[string]string{"go": strings.TrimPrefix(runtime.Version(), "go")}
	maps.Copy(found, driver.Versions)
	build, _ := debug.ReadBuildInfo()
	for _, dependency := range build.Deps {
		if dependency.Path == driver.Module && dependency.Replace != nil {
			found["library"], replacedBy = "source", dependency.Replace.Path
		} else if dependency.Path == driver.Module {
			found["library"] = strings.TrimPrefix(dependency.Version, "v")
		}
	}
	return found, replacedBy
}
