package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
)

type fields = map[string]any

var writing sync.Mutex

func send(kind string, message fields) {
	writing.Lock()
	defer writing.Unlock()
	write(kind, message)
}

func write(kind string, message fields) {
	message["type"] = kind
	if json.NewEncoder(os.Stdout).Encode(message) != nil {
		os.Exit(1)
	}
}

// finish sends the last line. Closing the clients could wait for a broker that is gone.
func finish(kind string, message fields, code int) {
	writing.Lock()
	write(kind, message)
	os.Exit(code)
}

// Fail reports why the harness cannot go on, and exits.
func Fail(format string, values ...any) {
	finish("error", fields{"message": fmt.Sprintf(format, values...)}, 1)
}

// Log writes a line to the harness's log.
func Log(format string, values ...any) { fmt.Fprintf(os.Stderr, format+"\n", values...) }

// Check fails on an error.
func Check(err error) {
	if err != nil {
		Fail("%v", err)
	}
}
