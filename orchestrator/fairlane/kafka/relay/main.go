// The relay carries clients' connections to the brokers, with a delay and a bandwidth.
//
// Once it listens, it prints the address of a route that echoes. A line on its standard input has it clear
// the link, and is answered with a line. It ends with its standard input.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"time"
)

const anyPort = "127.0.0.1:0"

// Each argument is a route, written LISTEN=BROKER.
func main() {
	rtt := flag.Duration("delay", 0, "how long each reply is held")
	jitter := flag.Duration("jitter", 0, "the most by which that differs")
	rate := flag.Int("rate", 0, "bytes a second in each direction, over all connections; 0 is no limit")
	flag.Parse()
	shared := newLink(*rtt, *jitter, *rate)
	for _, route := range flag.Args() {
		address, broker, _ := strings.Cut(route, "=")
		serve(address, func(client *net.TCPConn) { shared.connect(client, broker) })
	}
	echo := serve(anyPort, func(client *net.TCPConn) { _, _ = io.Copy(client, client) })
	fmt.Println(serve(anyPort, func(client *net.TCPConn) { shared.connect(client, echo) }))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		shared.clear()
		fmt.Println("clear")
	}
}

// serve gives the address on which it listens.
func serve(address string, handle func(*net.TCPConn)) string {
	listener, err := net.Listen("tcp", address)
	check(err)
	go func() {
		for {
			client, err := listener.Accept()
			check(err)
			go func() {
				defer client.Close()
				handle(client.(*net.TCPConn))
			}()
		}
	}()
	return listener.Addr().String()
}

// A chunk is a part of a reply, in a queue without a limit: one that filled would add to the delay.
// The client's requests in flight bound it.
type chunk struct {
	data []byte
	due  time.Time
	next chan chunk
}

// connect returns when either side has ended, and the client has all that the broker sent.
func (l *link) connect(client *net.TCPConn, address string) {
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return // the node is down, as in a planned fault
	}
	defer broker.Close()
	go func() {
		l.up.carry(client, func(data []byte, _ time.Time) bool {
			_, err := broker.Write(data)
			return err == nil
		})
		_ = broker.(*net.TCPConn).CloseWrite()
	}()

	// Replies are held for the whole round trip, since a second timer could be late too.
	head := make(chan chunk, 1)
	go func(tail chan chunk) {
		l.down.carry(broker, func(data []byte, passed time.Time) bool {
			next := make(chan chunk, 1)
			tail <- chunk{bytes.Clone(data), passed.Add(l.delayAt(passed)), next}
			tail = next
			return true
		})
		close(tail)
	}(head)
	for held, more := <-head; more; held, more = <-held.next {
		time.Sleep(time.Until(held.due))
		if _, err := client.Write(held.data); err != nil {
			return
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
