package harness

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// work is what one instance's application does with each record. It takes one record at a time,
// also where the library has a goroutine for each partition.
type work struct {
	sync.Mutex
	job   *Job
	alarm *alarm
}

// newWork gives nil for a job without work.
func newWork(job *Job) *work {
	if job.WorkNs == 0 && job.SleepNs == 0 {
		return nil
	}
	return &work{job: job, alarm: newAlarm()}
}

// do goes by the thread's own CPU time, so that the library's goroutines cannot do a part of it.
func (w *work) do() {
	if w.job.SleepNs > 0 {
		w.alarm.set(Now() + w.job.SleepNs)
		w.alarm.wait()
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for endNs := threadCPUNs() + w.job.WorkNs; threadCPUNs() < endNs; {
	}
}

func threadCPUNs() int64 {
	var time unix.Timespec
	Check(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &time))
	return time.Nano()
}
