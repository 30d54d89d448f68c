package harness

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"os"
)

const (
	timedEvery = 61 // unpaced records
	runBytes   = 1 << 20

	batchFraming, recordFraming, headerFraming = 61, 9, 2 // the last two vary by a byte or two
)

type entry struct {
	key, value []byte
	headers    []Header
}

type pool []entry

func loadPool(path string, headerNames []string) (loaded pool) {
	rest, err := os.ReadFile(path)
	Check(err)
	field := func() (taken []byte) {
		if len(rest) < 4 {
			Fail("the pool %s is cut short", path)
		}
		length := int(int32(binary.BigEndian.Uint32(rest)))
		if rest = rest[4:]; length < -1 || length > len(rest) {
			Fail("an entry of the pool %s has a wrong length", path)
		}
		if length >= 0 {
			taken, rest = rest[:length:length], rest[length:]
		}
		return taken
	}
	for len(rest) > 0 || len(loaded) == 0 {
		next := entry{key: field(), value: field()}
		for _, name := range headerNames {
			next.headers = append(next.headers, Header{name, field()})
		}
		loaded = append(loaded, next)
	}
	return loaded
}

// recordsIn gives how many values of the mean size fit into that many bytes, and at least one.
func (p pool) recordsIn(size int) int64 {
	bytes := 0
	for _, each := range p {
		bytes += len(each.value)
	}
	return int64(max(size*len(p)/max(bytes, 1), 1))
}

// meanFramedSize gives the bytes that a record takes in a batch.
func (p pool) meanFramedSize() float64 {
	bytes := 0
	for _, each := range p {
		bytes += recordFraming + len(each.key) + len(each.value)
		for _, header := range each.headers {
			bytes += headerFraming + len(header.Key) + len(header.Value)
		}
	}
	return float64(bytes) / float64(len(p))
}

// runLength gives the most records that a producer sends before it looks for a new pace.
func (p pool) runLength() int64 { return min(p.recordsIn(runBytes), timedEvery) }

func (p pool) sha256() string {
	digest := sha256.New()
	var length [4]byte
	add := func(field []byte) {
		binary.BigEndian.PutUint32(length[:], uint32(len(field)))
		if field == nil {
			length = [4]byte{0xff, 0xff, 0xff, 0xff}
		}
		digest.Write(length[:])
		digest.Write(field)
	}
	for _, each := range p {
		add(each.key)
		add(each.value)
		for _, header := range each.headers {
			add(header.Value)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}
