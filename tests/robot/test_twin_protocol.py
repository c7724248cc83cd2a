"""The protocol, as the firmware's own C speaks it."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upright.robot.twin import Twin

JUNK = [
    *(b"", b"{}", b"[1,1]", b"null", b"\xff\x00", b'{"vel":1}', b'{"vel":1,"yaw":1', b"{" * 200),
    *(b'{"vel":2,"yaw":0}', b'{"vel":NaN,"yaw":0}', b'{"vel":1e999,"yaw":0}', b'{"do":"fly"}'),
    *(b'{"vel":"1","yaw":0}', b'{"vel":true,"yaw":0}', b'{"vel":[1],"yaw":0}', b'{"do":"stop"}x'),
    *(b'{"vel":01,"yaw":0}', b'{"vel":.5,"yaw":0}', b'{"vel":1,"yaw":0,}', b'{"do":"stop\\"}'),
    *(b'{"vel":0,"yaw":0,"vel":1}', b'{"vel":1,"yaw":1}' + b" " * 300, b'{"hand":[]}'),
]


def ask(twin, client):
    twin.core.receive(client, b'{"ping":1}')
    twin.step()
    return json.loads(twin.core.poll(client))


def command(twin, client):
    status = ask(twin, client)
    return status["speed_command"], status["yaw_command"]


def test_junk_changes_nothing_and_keeps_no_command_alive(twin):
    client = twin.core.open()
    twin.core.receive(client, b'{"vel": -0.5, "yaw": 0.25}')
    for frame in JUNK:
        twin.core.receive(client, frame)
        twin.overhear(frame)
        assert command(twin, client) == (-0.25, -0.5), frame
    for frame in JUNK * 5:
        twin.core.receive(client, frame)
        twin.step()
    assert command(twin, client) == (0, 0) and ask(twin, client)["state"] == "balancing"


def test_the_parser_reads_what_pythons_json_writes(twin):
    client, stick = twin.core.open(), st.floats(-1, 1)
    scalars = st.none() | st.booleans() | st.floats(-1e300, 1e300) | st.text(max_size=4)

    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(
        stick,
        stick,
        st.dictionaries(st.text('xé"\\', max_size=3), scalars, max_size=2),
        st.booleans(),
    )
    def agree(vel, yaw, extras, indented):
        frame = json.dumps({"yaw": yaw, **extras, "vel": vel}, indent=1 if indented else None)
        twin.core.receive(client, frame.encode())
        assert command(twin, client) == pytest.approx((vel * 0.5, yaw * -2), abs=0.0006)

    agree()


def test_a_command_shows_in_the_duty_on_the_next_step(twin, firmwares):
    untouched = Twin(firmwares["bala2"])
    twin.link().send({"vel": 1, "yaw": 1})
    twin.step(), untouched.step()
    assert (twin.circuit.duty != untouched.circuit.duty).any()


def test_one_client_drives_until_it_leaves_or_goes_quiet(twin):
    core = twin.core
    first, second = core.open(), core.open()
    assert ask(twin, first)["seat"] == "free"
    core.receive(first, b'{"vel":1,"yaw":0}')
    for _ in range(1000):
        core.receive(second, b'{"vel":-1,"yaw":0}')
    assert command(twin, second) == (0.5, 0)
    assert [ask(twin, client)["seat"] for client in (first, second)] == ["yours", "taken"]
    twin.run(1)
    core.receive(second, b'{"vel":-1,"yaw":0}')
    assert command(twin, first) == (-0.5, 0)
    core.close(second)
    assert command(twin, first) == (0, 0) and ask(twin, first)["seat"] == "free"


def test_telemetry_comes_25_times_a_second_and_a_stalled_client_gets_only_the_latest(twin):
    prompt, stalled, heard = twin.core.open(), twin.core.open(), 0
    for _ in range(400):
        twin.step()
        heard += bool(twin.core.poll(prompt))
    assert heard == 50
    assert json.loads(twin.core.poll(stalled))["step"] == twin.steps - 1
    assert not twin.core.poll(stalled)


def test_there_is_room_for_twelve_clients(twin):
    clients = [twin.core.open() for _ in range(13)]
    assert all(clients[:12]) and clients[12] is None
    twin.core.close(clients[3])
    assert twin.core.open() == clients[3]


@pytest.mark.parametrize(
    ("host", "origin", "allowed"),
    [
        ("192.168.4.1", "http://192.168.4.1", True),
        ("localhost:8000", "http://localhost:8000", True),
        ("192.168.4.1", None, True),
        ("192.168.4.1", "http://other.example", False),
        ("192.168.4.1", "http://192.168.4.1.other.example", False),
        ("192.168.4.1", "null", False),
        ("192.168.4.1", "", False),
        ("127.0.0.1:8000", "http://127.0.0.1:8001", False),
        ("other.example", "http://other.example", False),
        ("localhost.other.example", None, False),
    ],
)
def test_only_the_robots_own_page_may_connect(twin, host, origin, allowed):
    assert twin.core.allows(host, origin) == allowed


def test_each_robot_keeps_its_own_network_and_tells_the_password_only_to_the_cable(firmwares):
    def network(twin):
        twin.step()
        twin.core.receive_serial(b'{"do":"hello"}\n')
        lines = b"".join(iter(twin.core.poll_serial, b"")).split()
        hello = json.loads(lines[-1].rpartition(b"*")[0])["hello"]
        return hello["network"], hello["password"]

    one, other = (Twin(firmwares["bala2"], seed=seed, boot=False) for seed in (1, 2))
    name, password = network(one)
    assert len(password) == 12 and not {name, password} & set(network(other))
    one.reboot()
    assert network(one) == (name, password)
    assert one.link().hello().password is None


def test_the_longest_and_oddest_name_stays_text(firmwares):
    name = '*/ "\\ ??/ </script> %n'.ljust(64, "🤖")
    firmware = firmwares["kit"]
    twin = Twin(replace(firmware, robot=firmware.robot.updated({"name": name})), boot=False)
    assert twin.link().hello().robot.name == name
