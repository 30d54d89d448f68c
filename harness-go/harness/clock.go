package harness

import (
	"os"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// Now reads CLOCK_MONOTONIC, which package time shows only as differences.
//
//go:linkname Now runtime.nanotime
func Now() int64

// alarm wakes a goroutine on time. An idle Go runtime rounds its own timers up to a millisecond,
// which would be added to every paced record's latency.
type alarm struct {
	descriptor int
	file       *os.File
	expiries   [8]byte
}

func newAlarm() *alarm {
	descriptor, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK)
	Check(err)
	return &alarm{descriptor: descriptor, file: os.NewFile(uintptr(descriptor), "alarm")}
}

func (a *alarm) set(atNs int64) {
	// A time of 0 would turn it off.
	at := unix.ItimerSpec{Value: unix.NsecToTimespec(max(atNs, 1))}
	Check(unix.TimerfdSettime(a.descriptor, unix.TFD_TIMER_ABSTIME, &at, nil))
}

func (a *alarm) wait() {
	_, err := a.file.Read(a.expiries[:])
	Check(err)
}
