"""The relay, in front of small servers. A busy host only adds to a time, so most bounds are lower ones."""

import socket
import socketserver
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from statistics import median

import pytest

import needs
from fairlane.host.kernel import allowed_cpus
from fairlane.kafka.launch import free_ports
from fairlane.kafka.link import RELAY_RECIPE, Link, relay_program
from fairlane.model.workload import Network
from fairlane.runtimes import open_runtime
from fairlane.runtimes.builds import ensure_build
from shared_broker import new_run_id

SIZES = struct.Struct(">II")  # of a request's body, and of its reply


class Node(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            while header := self.rfile.read(SIZES.size):
                body, reply = SIZES.unpack(header)
                self.rfile.read(body)
                if not reply:
                    return
                self.wfile.write(bytes(reply))


pytestmark = pytest.mark.tools


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    needs.program("go")
    runtime = open_runtime("process", new_run_id(), print)
    with ExitStack() as stack:
        stack.callback(runtime.remove_leftovers)
        routes = {}
        for port in free_ports(3):
            node = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Node))
            threading.Thread(target=node.serve_forever, args=(0.05,)).start()
            stack.callback(node.shutdown)
            routes[port] = node.server_address[1]
        build, log = ensure_build(runtime, RELAY_RECIPE, print), tmp_path_factory.mktemp("relay") / "log"
        link = Link(runtime, relay_program(build, allowed_cpus(), log), routes)
        stack.callback(link.stop)
        yield link


def connect(link, node=0):
    host, _, port = link.bootstrap.split(",")[node].partition(":")
    connection = socket.create_connection((host, int(port)), 60)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def receive(connection, size):
    while size:
        part = connection.recv(size)
        assert part
        size -= len(part)


def ask(connection, body=0, reply=1):
    """Gives the seconds that it took."""
    began = time.monotonic()
    connection.sendall(SIZES.pack(body, reply) + bytes(body))
    receive(connection, reply)
    return time.monotonic() - began


def side_by_side(link, requests):
    def one(index):
        with connect(link, index % 3) as connection:
            ask(connection, **requests[index])

    began = time.monotonic()
    with ThreadPoolExecutor(len(requests)) as pool:
        list(pool.map(one, range(len(requests))))
    return time.monotonic() - began


@pytest.mark.parametrize("direction", ["body", "reply"])
def test_six_connections_to_three_nodes_share_one_bandwidth(link, direction):
    link.shape(Network(bandwidth=1_000_000))
    assert side_by_side(link, [{direction: 100_000}] * 6) > 0.59


def test_a_producer_and_its_consumer_each_have_the_whole_bandwidth(link):
    link.shape(Network(bandwidth=1_000_000))
    assert 0.99 < side_by_side(link, [{"body": 1_000_000}, {"reply": 1_000_000}]) < 1.95


def test_what_one_client_left_takes_nothing_from_the_next(link):
    link.shape(Network(bandwidth=100_000))
    with connect(link) as resting, connect(link) as working:
        ask(resting)
        resting.sendall(SIZES.pack(0, 5_000_000))  # 50 s of the link
        receive(resting, 1)
        link.clear()
        began = time.monotonic()
        receive(resting, 5_000_000 - 1)
        assert time.monotonic() - began < 20
        assert ask(working, reply=30_000) > 0.29


def test_thousands_of_replies_in_one_round_trip_take_no_second_one(link):
    link.shape(Network(rtt_ms=2000))
    with connect(link) as connection:
        began = time.monotonic()
        connection.sendall(SIZES.pack(0, 40_000) * 2000)
        receive(connection, 40_000 * 2000)
        assert 2 <= time.monotonic() - began < 4


def test_a_reply_in_many_parts_does_not_get_the_worst_of_the_jitter(link):
    link.shape(Network(rtt_ms=100, jitter_ms=50))
    with connect(link) as connection:
        times_s = [ask(connection, reply=1_000_000) for _ in range(20)]
    assert min(times_s) >= 0.05
    assert median(times_s) < 0.14  # the worst of 30 draws is about 0.147
    assert max(times_s) - min(times_s) > 0.02


def test_a_node_that_closes_is_heard_to_the_end(link):
    link.shape(Network(rtt_ms=50))
    with connect(link) as connection:
        connection.sendall(SIZES.pack(0, 300_000) + SIZES.pack(0, 0))
        receive(connection, 300_000)
        assert connection.recv(1) == b""
