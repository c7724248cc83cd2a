import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright import UprightError, load_robot
from upright.models.robot import BUILT_IN as ROBOTS
from upright.training.bot_curriculum import load_curriculum
from upright.training.curriculum import BUILT_IN as CURRICULA

BALA2 = (ROBOTS / "bala2.toml").read_text("utf-8")
DEFAULT = (CURRICULA / "default.toml").read_text("utf-8")
ARTICLE_ORDER = [
    *("balance", "hold position", "speed commands", "small yaw commands", "live commands"),
    *("noise and delay", "pushes", "mass and friction", "motors", "tyre ridges"),
]


def saved(folder, content):
    path = folder / "mine.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass = 0.127", "mas = 0.127", "body: unknown key mas; did you mean mass?"),
        ("mass = 0.127", "mass = -1", "body.mass: Input should be greater than or equal to 0.0001"),
        ("mass = 0.127", "mass = nan", "body.mass: Input should be a finite number"),
        ("mass = 0.127", "mass = true", "body: mass must be a number"),
        ("mass = 0.127", "mass = 0,127", "'mass = 0,127'"),
        ("mass = 0.127", "mass = 0.127\nMass = 1", "Mass is given twice"),
        ("track = 0.077", "", "wheels.track: Field required"),
        ('"motor.stall_torque"', '"motor.torque"', "guesses: unknown key motor.torque"),
        ("format = 1", "format = 2", "format 2 is newer than this Upright reads"),
    ],
)
def test_a_bad_robot_file_names_the_file_and_the_key(tmp_path, old, new, message):
    path = saved(tmp_path, BALA2.replace(old, new))
    with pytest.raises(UprightError) as error:
        load_robot(path)
    assert str(path) in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "mass = [0.8, 1.3]",
            "mass = [1.3, 0.8]",
            "phases['mass and friction'].randomisation.mass: the range is rev",
        ),
        ("mass = [0.8, 1.3]", "mass = [-1, 1]", "friction'].randomisation.mass[1]"),
        ("slope =", "slop =", "friction'].randomisation: unknown key slop; did you mean slope?"),
        ('name = "motors"', 'name = "pushes"', "phases[9].name: each phase needs its own name"),
        ('activation = "hardtanh"', 'activation = "relu"', "policy: start_from_lqr needs"),
        ("format = 1", 'extends = "mine.toml"', "extends: a loop"),
        ("format = 1", 'extends = "defualt"', "did you mean default?"),
    ],
)
def test_a_bad_curriculum_names_the_file_and_the_key_once(tmp_path, old, new, message):
    path = saved(tmp_path, DEFAULT.replace(old, new))
    with pytest.raises(UprightError) as error:
        load_curriculum(path)
    assert str(error.value).startswith(str(path))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "content",
    [
        BALA2.replace("\n", "\r\n"),
        "\ufeff" + BALA2,
        BALA2.replace("[body]", "[Body]").replace("mass =", "MASS ="),
        BALA2.replace("\n", "\n\n").replace(" = ", "\t=\t"),
    ],
)
def test_a_robot_file_means_the_same_however_an_editor_saved_it(tmp_path, content):
    assert load_robot(saved(tmp_path, content)) == load_robot("bala2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BALA2.encode("utf-16"), "not UTF-8"),
        (b"#" * 2_000_000, "larger than the limit of 1 MB"),
        (b"a = " + b"[\n" * 5000 + b"]\n" * 5000, "nested too deeply|not valid TOML"),
        (b"a" + b".a" * 200_000 + b" = 1", "line 1 has more than 100 dots"),
        (b"a" + '."\u2028"'.encode() * 900 + b" = 1", "line 1 has more than 100 dots"),
    ],
    ids=["utf-16", "huge", "deep arrays", "deep keys", "deep quoted keys"],
)
def test_unreadable_files_are_refused(tmp_path, content, message):
    with pytest.raises(UprightError, match=message):
        load_robot(saved(tmp_path, content))


@given(st.integers(0, len(DEFAULT)), st.integers(0, 30), st.text("[]{}=.,-\"'\n09e", max_size=3))
def test_a_mistyped_curriculum_loads_or_gets_a_message(tmp_path_factory, start, length, typed):
    path = saved(
        tmp_path_factory.mktemp("typo"), DEFAULT[:start] + typed + DEFAULT[start + length :]
    )
    try:
        assert load_curriculum(path).phases
    except UprightError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("name", ["default", "long", "tutorial"])
def test_built_in_curricula_have_the_articles_phases_in_order(name):
    phases = load_curriculum(name).phases
    assert [phase.name for phase in phases] == ARTICLE_ORDER
    assert phases[1].commands.speed == (0, 0) and phases[2].commands.speed == (-1, 1)
    assert phases[4].commands.resample_probability > phases[3].commands.resample_probability == 0
    assert phases[8].randomisation.motor_gain[0] < phases[7].randomisation.motor_gain[0] == 1
    assert all(phase.gate.speed_error for phase in phases[1:])


def test_extending_changes_a_named_phase_and_those_after_it(tmp_path):
    text = 'extends = "default"\n[[phases]]\nname = "Motors "\nreward = { pitch = 7 }\n'
    mine = load_curriculum(saved(tmp_path, text + '[[phases]]\nname = "more"'))
    assert [phase.reward.pitch == 7 for phase in mine.phases] == [False] * 8 + [True] * 3
    assert mine.policy == load_curriculum("default").policy


@pytest.mark.parametrize(
    ("name", "meant"),
    [("moters", "motors"), ("push", "pushes"), ("tire ridges", "tyre ridges"),
     ("motors 2", None), ("large yaw commands", None), ("more motors", None)],
)  # fmt: skip
def test_a_mistyped_phase_is_not_added_as_a_new_one(tmp_path, name, meant):
    path = saved(tmp_path, f'extends = "default"\n[[phases]]\nname = "{name}"')
    if meant:
        with pytest.raises(UprightError, match=f"did you mean '{meant}'"):
            load_curriculum(path)
    else:
        assert [phase.name for phase in load_curriculum(path).phases] == [*ARTICLE_ORDER, name]


def test_a_file_is_not_passed_over_for_the_built_in_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kit").write_text(BALA2, "utf-8")
    with pytest.raises(UprightError, match="both a built-in robot and a file"):
        load_robot("kit")


def test_the_fingerprint_follows_the_mechanics_alone():
    robot = load_robot("bala2")
    assert robot.updated({"name": "other", "board": None}).fingerprint == robot.fingerprint
    assert robot.updated({"wheels": {"radius": 0.03}}).fingerprint != robot.fingerprint
