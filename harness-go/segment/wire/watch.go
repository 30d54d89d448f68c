// Package wire lets a kafka-go Reader start at an offset as other libraries' consumers do.
//
// Before its first fetch a Reader connects, and asks four times for the partition's first or last offset.
// A service pays that once and a benchmark would pay it in every pass.
package wire

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"math"
	"net"

	"github.com/segmentio/kafka-go"
)

const fetchKey, listOffsetsKey = 1, 2

// Watch gives a dialer whose connections tell of each fetch, and end with ctx. Until its first fetch each answers
// offset look-ups itself. Later ones follow an offset that was out of range, and need the broker's answer.
func Watch(ctx context.Context, dialer kafka.Dialer, onFetch func()) *kafka.Dialer {
	dial := new(net.Dialer).DialContext
	if dialer.TLS != nil { // below the watcher, which must see the requests
		dial, dialer.TLS = (&tls.Dialer{Config: dialer.TLS}).DialContext, nil
	}
	dialer.DialFunc = func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(dialing, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { conn.Close() })
		return &watched{Conn: conn, onFetch: onFetch}, nil
	}
	return &dialer
}

type watched struct {
	net.Conn
	onFetch    func()
	hasFetched bool
	answer     []byte
}

func (w *watched) Write(request []byte) (int, error) {
	if len(request) > 14 && int(binary.BigEndian.Uint32(request)) == len(request)-4 {
		switch key := binary.BigEndian.Uint16(request[4:]); {
		case key == fetchKey:
			w.hasFetched = true
			w.onFetch()
		case key == listOffsetsKey && !w.hasFetched:
			w.answer = answerTo(request)
			return len(request), nil
		}
	}
	return w.Conn.Write(request)
}

func (w *watched) Read(into []byte) (int, error) {
	if len(w.answer) == 0 {
		return w.Conn.Read(into)
	}
	count := copy(into, w.answer)
	w.answer = w.answer[count:]
	return count, nil
}

// answerTo takes any offset as valid. The request is of version 1, for one partition.
func answerTo(request []byte) []byte {
	correlation, clientLength := request[8:12], int(binary.BigEndian.Uint16(request[12:]))
	partition, which := request[14+clientLength+4:len(request)-8], int64(binary.BigEndian.Uint64(request[len(request)-8:]))
	var offset uint64
	if which == kafka.LastOffset {
		offset = math.MaxInt64
	}
	const errorAndTimestamp = 2 + 8
	answer := binary.BigEndian.AppendUint32(nil, uint32(len(correlation)+len(partition)+errorAndTimestamp+8))
	answer = append(append(append(answer, correlation...), partition...), make([]byte, errorAndTimestamp)...)
	return binary.BigEndian.AppendUint64(answer, offset)
}
