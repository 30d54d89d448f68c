package wire

import (
	"bytes"
	"encoding/binary"
	"net"
	"testing"
)

type recording struct {
	net.Conn
	sent bytes.Buffer
}

func (r *recording) Write(request []byte) (int, error) { return r.sent.Write(request) }

// request has the key, no client id, and a body of zeros.
func request(key uint16) []byte {
	made := make([]byte, 40)
	binary.BigEndian.PutUint32(made, uint32(len(made)-4))
	binary.BigEndian.PutUint16(made[4:], key)
	return made
}

func TestOnlyLookUpsBeforeTheFirstFetchAreKeptFromTheBroker(t *testing.T) {
	broker := &recording{}
	conn := &watched{Conn: broker, onFetch: func() {}}
	lookUp, fetch := request(listOffsetsKey), request(fetchKey)
	for _, each := range [][]byte{lookUp, fetch, lookUp} {
		conn.Write(each)
	}
	if want := append(fetch, lookUp...); !bytes.Equal(broker.sent.Bytes(), want) {
		t.Errorf("the broker got %v, want the fetch and one look-up", broker.sent.Bytes())
	}
}
