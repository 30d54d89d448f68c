// The relay carries clients' connections to the brokers, with a delay and a bandwidth.
//
// It uses toxiproxy as a library, since toxiproxy's own server would let any local user reroute a login.
// Once it listens, it prints the address of a route that echoes. It ends with its standard input.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

const anyPort = "127.0.0.1:0"

var (
	delay  = flag.Int("delay", 0, "milliseconds that each reply is held")
	jitter = flag.Int("jitter", 0, "the most milliseconds by which a delay differs")
	rate   = flag.Int("rate", 0, "kB a second, for each connection and direction; 0 is no limit")
)

// Each argument is a route, written LISTEN=BROKER.
func main() {
	flag.Parse()
	zerolog.SetGlobalLevel(zerolog.ErrorLevel)
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.New(os.Stderr))
	for _, route := range flag.Args() {
		listen, broker, _ := strings.Cut(route, "=")
		open(server, listen, broker)
	}
	fmt.Println(open(server, anyPort, startEcho()))
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func open(server *toxiproxy.ApiServer, listen, upstream string) string {
	proxy := toxiproxy.NewProxy(server, listen, listen, upstream)
	add := func(kind, stream, attributes string) {
		toxic := fmt.Sprintf(`{"type": %q, "stream": %q, "attributes": {%s}}`, kind, stream, attributes)
		_, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic))
		check(err)
	}
	// One timer for the whole round trip: each can be a millisecond late.
	if *delay > 0 {
		add("latency", "downstream", fmt.Sprintf(`"latency": %d, "jitter": %d`, *delay, *jitter))
	}
	if *rate > 0 {
		add("bandwidth", "upstream", fmt.Sprintf(`"rate": %d`, *rate))
		add("bandwidth", "downstream", fmt.Sprintf(`"rate": %d`, *rate))
	}
	check(proxy.Start())
	return proxy.Listen
}

func startEcho() string {
	listener, err := net.Listen("tcp", anyPort)
	check(err)
	go func() {
		for {
			connection, err := listener.Accept()
			check(err)
			go func() {
				defer connection.Close()
				_, _ = io.Copy(connection, connection)
			}()
		}
	}()
	return listener.Addr().String()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
