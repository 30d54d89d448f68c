package harness

import (
	"encoding/binary"
	"slices"
	"sync"
)

// auditLog holds what became of each record since the last report. A record is the second half of its stamp.
type auditLog struct {
	sync.Mutex
	records map[string][]uint64
}

func (a *auditLog) note(outcome string, stamp []byte) {
	a.Lock()
	defer a.Unlock()
	if a.records == nil {
		a.records = map[string][]uint64{}
	}
	a.records[outcome] = append(a.records[outcome], binary.BigEndian.Uint64(stamp[8:]))
}

// NoteDelivery comes before the Report of an audited job. It takes the record's value, and that of its StampHeader.
func (j *Job) NoteDelivery(value, stamp []byte, err error) {
	if j.Stamp == "prefix" {
		stamp = value
	}
	if err == nil {
		j.audited.note("acknowledged", stamp)
	} else {
		j.audited.note("failed: "+err.Error(), stamp)
	}
}

// Tolerate gives an error back, unless the job is audited: a service would log it and go on.
func (j *Job) Tolerate(err error) error {
	if err != nil && j.Audit {
		println(err.Error())
		return nil
	}
	return err
}

// takeRanges gives each range as its instance, its first sequence number and its length.
func (a *auditLog) takeRanges() map[string][][3]uint64 {
	a.Lock()
	taken := a.records
	a.records = nil
	a.Unlock()
	found := map[string][][3]uint64{}
	for outcome, records := range taken {
		slices.Sort(records)
		var ranges [][3]uint64
		for index, record := range records {
			if index > 0 && record == records[index-1]+1 {
				ranges[len(ranges)-1][2]++
			} else {
				ranges = append(ranges, [3]uint64{record >> 32, uint64(uint32(record)), 1})
			}
		}
		found[outcome] = ranges
	}
	return found
}
