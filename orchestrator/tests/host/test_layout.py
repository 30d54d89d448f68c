import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.errors import HostError, InputError
from fairlane.host.layout import describe_cpus, plan_cpus
from fairlane.host.topology import Core, Topology, read_topology
from fairlane.model.cpus import CpuRequest, format_cpus
from fairlane.model.manifest import Invocation
from fairlane.runner.planning.create import propose_for
from generated import HOST
from kernel_files import smt_host, write_files
from studies import PRODUCE, write_study


def plain(*node_sizes):
    nodes = [node for node, size in enumerate(node_sizes) for _ in range(size)]
    return Topology(tuple(Core(node, frozenset({cpu})) for cpu, node in enumerate(nodes)))


def sets(layout):
    names = ("broker", "orchestrator", "client", "producer", "consumer")
    return tuple(format_cpus(getattr(layout, name)) for name in names)


@st.composite
def topologies(draw):
    shapes = draw(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 4)), min_size=2, max_size=40))
    numbers = iter(draw(st.permutations(range(sum(threads for _, threads in shapes)))))
    cores = [Core(node, frozenset(next(numbers) for _ in range(threads))) for node, threads in sorted(shapes)]
    return Topology(tuple(cores))


def test_sixteen_cores_with_siblings(tmp_path):
    layout = plan_cpus(read_topology(write_files(tmp_path, smt_host(16)), frozenset(range(32))))
    assert sets(layout) == ("0-6,16-22", "7,23", "8-15,24-31", "8-11,24-27", "12-15,28-31")
    assert (layout.broker_cores, layout.client_cores) == (7, 8)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([1], ("0", "0", "0", "0", "0")),
        ([2], ("0", "0", "1", "1", "1")),
        ([3], ("0", "0", "1-2", "1", "2")),
        ([4], ("0-1", "0-1", "2-3", "2", "3")),
        ([8], ("0-2", "3", "4-7", "4-5", "6-7")),
        ([6, 10], ("0-4", "5", "6-15", "6-10", "11-15")),
        ([1, 15], ("0-6", "7", "8-15", "8-11", "12-15")),
    ],
)
def test_small_and_uneven_hosts(nodes, expected):
    assert sets(plan_cpus(plain(*nodes))) == expected


def test_one_core_with_two_threads_is_shared_and_not_split(tmp_path):
    layout = plan_cpus(read_topology(write_files(tmp_path, smt_host(1)), frozenset({0, 1})))
    assert layout.broker == layout.client == {0, 1}


def test_interleaved_nodes_are_kept_apart(tmp_path):
    nodes = {"node0": "0,2,4,6", "node1": "1,3,5,7", "node2": ""}
    write_files(tmp_path, {f"sys/devices/system/node/{name}/cpulist": cpus for name, cpus in nodes.items()})
    assert sets(plan_cpus(read_topology(tmp_path, frozenset(range(8)))))[:3] == ("0,2,4", "6", "1,3,5,7")


def test_only_allowed_cpus_are_seen(tmp_path):
    topology = read_topology(write_files(tmp_path, smt_host(8, nodes=2)), frozenset({2, 10, 13}))
    assert topology.cores == (Core(0, frozenset({2, 10})), Core(1, frozenset({13})))


@given(topologies())
def test_the_client_has_whole_cores_of_its_own(topology):
    layout = plan_cpus(topology)
    assert layout.broker | layout.orchestrator | layout.client == topology.cpus
    assert not layout.client & (layout.broker | layout.orchestrator)
    assert layout.producer | layout.consumer == layout.client
    assert layout.producer.isdisjoint(layout.consumer) == (layout.client_cores > 1)
    assert 3 * layout.client_cores >= len(topology.cores)
    for cpus in (layout.broker, layout.orchestrator, layout.producer, layout.consumer):
        assert cpus
        assert all(core.cpus <= cpus or core.cpus.isdisjoint(cpus) for core in topology.cores)


@given(topologies())
def test_the_suggested_request_fits(topology):
    with pytest.raises(HostError, match="would fit") as refusal:
        plan_cpus(topology, CpuRequest(broker="0", client="900"))
    suggested = CpuRequest(**dict(re.findall(r'(\w+): "([^"]+)"', str(refusal.value))))
    assert plan_cpus(topology, suggested) == plan_cpus(topology)


@pytest.mark.parametrize("asked", [{"broker": "0-2"}, {"broker": "0", "orchestrator": "2"}])
def test_sharing_the_clients_cpus_is_a_mistake(asked):
    with pytest.raises(InputError, match="both have CPU 2"):
        plan_cpus(plain(4), CpuRequest(client="2-3", **asked))


@pytest.mark.parametrize(("size", "orchestrator"), [(3, "0"), (5, "3")])
def test_an_unnamed_orchestrator_takes_a_spare_core_or_the_brokers(size, orchestrator):
    layout = plan_cpus(plain(size), CpuRequest(broker="0", client="1-2"))
    assert describe_cpus(layout) == f'{{broker: "0", orchestrator: "{orchestrator}", client: "1-2"}}'


@pytest.mark.parametrize(
    ("files", "client"),
    [
        ({"sys/devices/cpu_atom/cpus": "4-7"}, "0-3"),
        ({"sys/devices/cpu_atom/cpus": "2-7"}, "0-1"),
        ({f"sys/devices/system/cpu/cpu{n}/cpu_capacity": 446 if n > 2 else 1024 for n in range(8)}, "0-2"),
        ({f"sys/devices/system/cpu/cpu{n}/cpu_capacity": 1005 if n > 2 else 1024 for n in range(8)}, "4-7"),
    ],
)
def test_the_client_gets_cores_of_one_type(tmp_path, files, client):
    layout = plan_cpus(read_topology(write_files(tmp_path, files), frozenset(range(8))))
    assert format_cpus(layout.client) == client
    assert layout.broker | layout.orchestrator | layout.client == set(range(8))


def test_a_run_notes_cores_of_two_types_and_a_saving_governor(tmp_path):
    topology = read_topology(write_files(tmp_path, {"sys/devices/cpu_atom/cpus": "3"}), frozenset(range(4)))
    study = write_study(tmp_path, ["java"], [PRODUCE], cpus={"broker": "0-1", "client": "2-3"})
    host = HOST.model_copy(update={"governor": "powersave"})
    notes = " ".join(propose_for(topology, host, Invocation(study=str(study)), 1, "process").study.notes)
    assert ("client's cores are of two types: CPUs 3" in notes, "governor is powersave" in notes) == (
        True,
        True,
    )
