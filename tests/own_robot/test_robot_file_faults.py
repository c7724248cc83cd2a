"""No fault in a command that writes a robot file loses the one that was there."""

import errno
import itertools
import os
from pathlib import Path

import pytest
from motor_logs import LEFT_RPM, PWM, table

from upright.cli import main
from upright.models.mjcf import bot_spec
from upright.models.robot import BUILT_IN, load_robot

MINE = Path("my röbot.toml")
ORIGINAL = (BUILT_IN / "bala2.toml").read_bytes()
COMMANDS = {
    "new": ["robot", "new", "copy.toml", "--like", str(MINE)],
    "import": ["import", "model.xml", "--out", str(MINE)],
    "identify": ["identify", "sweep.csv", "--robot", str(MINE)],
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_full_disk_or_a_kill_at_any_write(command, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    MINE.write_bytes(ORIGINAL)
    Path("model.xml").write_text(bot_spec(load_robot("kit")).to_xml())
    Path("sweep.csv").write_text(table({"pwm": PWM, "rpm": LEFT_RPM}))
    for allowed in itertools.count():
        room = iter(range(allowed))

        def sync(_, room=room):
            assert MINE.read_bytes() == ORIGINAL  # as a kill at this moment would leave it
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        monkeypatch.setattr(os, "fsync", sync)
        if main(command) == 0:
            break
        assert "No space left" in capsys.readouterr().err
        assert MINE.read_bytes() == ORIGINAL
        assert not list(tmp_path.glob(".*"))
    assert allowed > 0
    assert ORIGINAL in (path.read_bytes() for path in tmp_path.glob(f"{MINE}*"))
