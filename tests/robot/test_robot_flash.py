"""`upright flash`, with the real esptool and pyserial against a simulated ESP32.

PlatformIO would download a compiler, so a stand-in notes how it was called.
"""

import hashlib
import os
import random
import select
import signal
import struct
import subprocess
import sys
import threading
import tty
import zlib
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from upright.cli import main
from upright.envs.bot.policy import Policy
from upright.export.header import policy_header
from upright.models.editing import write_robot_file
from upright.models.robot import load_robot
from upright.network import Layer, Network
from upright.robot import cable, flash
from upright.robot.twin import Twin
from upright.training.bot_lqr import design_lqr

pytestmark = pytest.mark.skipif(
    not (find_spec("esptool") and find_spec("platformio")) and not os.environ.get("CI"),
    reason="the flash extra is not installed",
)

PLATFORMIO = """
import os, pathlib, sys
with open(os.environ["CALLS"], "a") as calls:
    print(*sys.argv[1:], pathlib.Path("main/policy.h").is_file(), file=calls)
print("packages go to", os.environ.get("PLATFORMIO_CORE_DIR"))
sys.exit(int(os.environ.get("FAIL", 0)))
"""
CUT_SHORT = """
import pathlib, resource, signal, sys
from upright.firmware.project import Firmware, write_project
signal.signal(signal.SIGXFSZ, signal.{})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
write_project(Firmware.of(), pathlib.Path(sys.argv[1]))
"""
FLASH_SIZE = 256 * 1024
# The chip's magic number, a 40 MHz crystal, part of its MAC, and a 256 kB flash's JEDEC id.
REGISTERS = {0x40001000: 0x00F01D83, 0x3FF40014: 347, 0x3FF5A004: 0xC0FFEE, 0x3FF42080: 0x1240EF}


class Esp32:
    """A serial port that speaks esptool's protocol to SLIP packets, and Upright's to lines."""

    def __init__(self, twin):
        used = random.Random(0).randbytes(1024) * 70
        self.twin, self.flash = twin, bytearray(used.ljust(FLASH_SIZE - 1, b"\xff") + b"\xfe")
        self.near, self.far = os.openpty()
        tty.setraw(self.far)
        self.port, self.running, self.reads, self.duties = os.ttyname(self.far), True, 0, []
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def run(self):
        pending = b""
        while self.running:
            if select.select([self.near], [], [], 0.005)[0]:
                pending += os.read(self.near, 65536)
            elif not pending:
                self.twin.step()
            while pending.startswith(b"\xc0") and pending.count(b"\xc0") > 1:
                _, packet, pending = pending.split(b"\xc0", 2)
                self.obey(packet.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb"))
            if pending and not pending.startswith(b"\xc0"):
                text, slip, rest = pending.partition(b"\xc0")
                self.twin.core.receive_serial(text)
                self.twin.step()
                self.write(b"".join(iter(self.twin.core.poll_serial, b"")))
                pending = slip + rest

    def write(self, data):
        while data:
            data = data[os.write(self.near, data) :]

    def send(self, packet):
        escaped = bytes(packet).replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
        self.write(b"\xc0" + escaped + b"\xc0")

    def obey(self, packet):
        if len(packet) < 8:  # acknowledges a block that was read
            return
        command, body = packet[1], packet[8:]
        first, second, _, fourth = struct.unpack_from("<4I", body.ljust(16, b"\0"))

        def reply(value=0, data=b"", status=b"\0\0"):
            self.send(struct.pack("<BBHI", 1, command, len(data) + 2, value) + data + status)

        match command:
            case 0x08:  # synchronise; the value 0 says that esptool's own loader is running
                self.duties.append(self.twin.circuit.duty)
                for _ in range(8):
                    reply()
            case 0x14:  # a classic ESP32 has no security information
                reply(status=b"\1\5")
            case 0x0A:
                reply(REGISTERS.get(first, 0))
            case 0xD2:
                self.reads += second
                reply()
                for at in range(first, first + second, 4096):
                    self.send(self.flash[at : at + 4096])
                self.send(hashlib.md5(self.flash[first : first + second]).digest())
            case 0x10:
                self.at, self.inflate = fourth, zlib.decompressobj()
                reply()
            case 0x11:
                block = self.inflate.decompress(body[16:])
                self.flash[self.at : self.at + len(block)] = block
                self.at += len(block)
                reply()
            case 0x13:
                reply(data=hashlib.md5(self.flash[first : first + second]).digest())
            case _:
                reply()


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "platformio.py").write_text(PLATFORMIO)
    for name in ("PYTHONPATH", "HOME", "XDG_DATA_HOME", "UPRIGHT_BUILD_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return tmp_path


@pytest.fixture
def passing(monkeypatch):
    monkeypatch.setattr(flash, "verdict_on", lambda *_: SimpleNamespace(passed=True))


@pytest.fixture
def chip(firmwares):
    twin = Twin(firmwares["bala2"], boot=False)
    twin.firmware = replace(twin.firmware, twin=False)
    twin.reboot()
    twin.run(2.5)
    assert twin.circuit.duty.any()
    chip = Esp32(twin)
    yield chip
    chip.running = False
    chip.thread.join(5)
    os.close(chip.near), os.close(chip.far)


def test_it_builds_backs_up_once_uploads_and_can_restore(home, passing, chip, capsys):
    original = bytes(chip.flash)
    assert main(["flash", "--port", chip.port]) == 0
    build, upload = (home / "calls").read_text().splitlines()
    assert upload == build.replace(" True", f" --target upload --upload-port {chip.port} True")
    assert "Join the Wi-Fi network upright-" in capsys.readouterr().out
    assert not any(duty.any() for duty in chip.duties)  # the base would run on in the bootloader

    chip.flash[:] = bytes(FLASH_SIZE)
    assert main(["flash", "--port", chip.port]) == 0
    (backup,) = home.rglob("*c0ffee.bin")
    assert backup.read_bytes() == original
    assert chip.reads == 0.75 * FLASH_SIZE  # the erased quarter never crossed the cable

    assert main(["flash", "--restore", "--port", chip.port]) == 0
    assert chip.flash == original
    backup.write_bytes(original[:1000])
    assert main(["flash", "--restore", "--port", chip.port]) == 1
    assert "1000 bytes, but the flash holds" in capsys.readouterr().err


def test_a_failed_build_leaves_the_robot_alone(home, passing, chip, monkeypatch, capsys):
    monkeypatch.setenv("FAIL", "1")
    assert main(["flash", "--port", chip.port]) == 1
    assert "build failed" in capsys.readouterr().err and not chip.duties


def test_a_home_with_a_space_is_kept_out_of_the_build(home, passing, chip, monkeypatch, capfd):
    monkeypatch.setenv("HOME", str(home / "Zoë Smith"))
    monkeypatch.delenv("PLATFORMIO_CORE_DIR", raising=False)
    monkeypatch.setenv("FAIL", "1")
    assert main(["flash", "--port", chip.port]) == 1
    assert f"packages go to {home / 'platformio-core'}" in capfd.readouterr().out
    monkeypatch.setenv("UPRIGHT_BUILD_DIR", str(home / "Zoë Smith"))
    assert main(["flash", "--port", chip.port]) == 1
    assert "set UPRIGHT_BUILD_DIR" in capfd.readouterr().err


@pytest.mark.parametrize("signalled", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_project_that_was_cut_short_can_be_written_again(tmp_path, passing, signalled):
    folder = tmp_path / "é project"
    result = subprocess.run([sys.executable, "-B", "-c", CUT_SHORT.format(signalled), folder])
    assert result.returncode == (1 if signalled == "SIG_IGN" else -signal.SIGXFSZ)
    assert not list(folder.glob("[!.]*"))
    assert main(["flash", "--project", str(folder)]) == 0
    assert (folder / "main/policy.h").is_file() and not list(folder.glob(".*"))
    assert main(["flash", "--project", str(folder)]) == 1


def test_without_a_backup_there_is_no_upload(home, passing, chip, monkeypatch, capsys):
    (home / "upright").write_text("in the way")
    monkeypatch.setattr("upright.robot.backup.user_data_path", lambda *_, **__: home / "upright")
    assert main(["flash", "--port", chip.port]) == 1
    assert "error" in capsys.readouterr().err and "upload" not in (home / "calls").read_text()


def test_other_wiring_needs_its_robot_file(home, passing, chip, capsys):
    write_robot_file(home / "robot.toml", load_robot().updated({"board": {"swap_motors": True}}))
    (home / "kit.h").write_text(policy_header(design_lqr(load_robot("kit"))))
    assert main(["flash", str(home / "kit.h"), "--force", "--port", chip.port]) == 1
    assert "last flashed as bala2" in capsys.readouterr().err
    assert main(["flash", str(home / "kit.h"), "--robot", "bala2", "--port", chip.port]) == 1
    assert "made for another robot" in capsys.readouterr().err and not (home / "calls").exists()
    assert main(["flash", "--robot", str(home / "robot.toml"), "--port", chip.port]) == 1
    assert "still runs other firmware" in capsys.readouterr().err  # the stand-in uploads nothing


def test_a_runs_own_header_is_never_compiled_or_flashed(tmp_path, passing):
    run, project = tmp_path / "run", tmp_path / "project"
    assert main(["lqr", "--out", str(run)]) == 0
    (run / "policy.h").write_text("#error nobody named this file")
    assert main(["drive", str(run), "--port", "0", "--seconds", "0.01"]) == 0
    assert main(["flash", str(run), "--project", str(project)]) == 0
    assert "upright_step" in (project / "main/policy.h").read_text()


def test_a_controller_that_falls_is_refused_unless_forced(home, monkeypatch, capsys):
    lqr = design_lqr(load_robot())
    limp = Network([Layer(0 * layer.weight, layer.bias) for layer in lqr.network.layers])
    (home / "policy.h").write_text(policy_header(Policy(lqr.robot, limp)))
    arguments = ["flash", str(home / "policy.h"), "--project", str(home / "project")]
    assert main(arguments) == 1
    assert "FAIL" in capsys.readouterr().out and not (home / "project").exists()
    monkeypatch.setattr(flash, "verdict_on", lambda *_: SimpleNamespace(passed=False))
    assert main([*arguments, "--force"]) == 0
    assert (home / "project/main/policy.h").read_text() == (home / "policy.h").read_text()


@pytest.mark.parametrize(
    ("vendors", "message"),
    [([None, 0x046D], "no robot found"), ([0x10C4, 0x1A86], "give --port port0 or port1")],
)
def test_the_port_must_be_the_only_likely_one(monkeypatch, capsys, vendors, message):
    ports = [SimpleNamespace(device=f"port{i}", vid=vendor) for i, vendor in enumerate(vendors)]
    monkeypatch.setattr(cable.list_ports, "comports", lambda: ports)
    assert main(["flash"]) == 1
    assert message in capsys.readouterr().err
    ports[:] = [SimpleNamespace(device="mouse", vid=1), SimpleNamespace(device="it", vid=0x1A86)]
    assert cable.find_port() == "it"
