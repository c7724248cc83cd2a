"""`upright import` on models that have the faults of public ones."""

import json
import math

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from upright.cli import main
from upright.errors import UprightError
from upright.models.dynamics import Dynamics
from upright.models.importing import import_model
from upright.models.mjcf import bot_spec
from upright.models.robot import load_robot

TYRE = '<geom type="cylinder" size=".04 .01" zaxis="0 1 0" mass=".05"/>'
CHASSIS = """<inertial pos=".01 0 .08" mass="1" diaginertia=".005 .004 .002"/>
    <geom type="box" size=".03 .07 .1" pos="0 0 .08"/>"""


def wheel(name, pos, axis="0 1 0", inside=TYRE):
    return f'<body name="{name}" pos="{pos}"><joint name="{name}" axis="{axis}"/>{inside}</body>'


WHEELS = wheel("a", "0 .1 0") + wheel("b", "0 -.1 0", axis="0 -1 0")


def mjcf(wheels=WHEELS, chassis=CHASSIS, pose="", root="<freejoint/>", world="", more=""):
    return f"""<mujoco>{more}<worldbody><geom type="plane" size="0 0 1"/>{world}
        <body name="trunk" {pose}>{root}{chassis}{wheels}</body></worldbody></mujoco>"""


def inertial(mass, xyz="0 0 0", moments='ixx="5e-3" iyy="4e-3" izz="2e-3" ixy="0" ixz="0" iyz="0"'):
    return f'<inertial><origin xyz="{xyz}"/><mass value="{mass}"/><inertia {moments}/></inertial>'


def shape(geometry, kind="collision", origin=""):
    return f"<{kind}><origin {origin}/><geometry>{geometry}</geometry></{kind}>"


def joint(child, xyz="0 0 0", kind="continuous", parent="trunk", limit=""):
    return f"""<joint name="to_{child}" type="{kind}"><parent link="{parent}"/>
        <child link="{child}"/><origin xyz="{xyz}"/><axis xyz="0 1 0"/>{limit}</joint>"""


ON_SIDE = f'rpy="{math.pi / 2} 0 0"'
DISC = shape('<cylinder radius=".04" length=".02"/>', origin=ON_SIDE)
BOX = shape('<box size=".06 .14 .2"/>', origin='xyz="0 0 .08"')
TRUNK = inertial(1, ".01 0 .08") + BOX


def urdf(trunk=TRUNK, tyre=DISC, limit="", more=""):
    wheels = "".join(
        f'<link name="{name}">{inertial(0.05)}{tyre}</link>' + joint(name, f"0 {y} 0", limit=limit)
        for name, y in (("a", 0.1), ("b", -0.1))
    )
    return f'<robot name="u"><link name="trunk">{trunk}</link>{wheels}{more}</robot>'


@pytest.fixture
def save(tmp_path):
    def write(text, name="model.xml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def assert_is_the_robot(imported, mass=1.1, forward=0.01):
    robot = imported.robot
    assert Dynamics(robot).mass == pytest.approx(mass, rel=1e-3)
    assert (robot.wheels.radius, robot.wheels.track) == pytest.approx((0.04, 0.2), rel=3e-3)
    assert robot.body.com_height == pytest.approx(0.08, abs=2e-4)
    assert robot.body.com_forward == pytest.approx(forward, abs=2e-4)


def noted(imported, words):
    return any(words in note for note in imported.notes)


@pytest.mark.parametrize("name", ["bala2", "kit", "porter"])
def test_our_own_models_come_back_unchanged(save, name):
    robot = load_robot(name)
    found = import_model(save(bot_spec(robot, fine=True).to_xml())).robot
    assert Dynamics(found).mass_matrix == pytest.approx(Dynamics(robot).mass_matrix, rel=2e-3)
    for key in ("free_speed", "stall_torque", "friction", "lag"):
        assert getattr(found.motor, key) == pytest.approx(getattr(robot.motor, key), rel=2e-3)
        assert f"motor.{key}" not in found.guesses
    assert found.wheels.track == robot.wheels.track
    assert found.imu.position == robot.imu.position


LEGS = "".join(
    f'<body name="leg{y}" pos="0 {y} .1"><joint name="hip{y}" axis="0 1 0"/>'
    '<geom type="capsule" size=".005" fromto="0 0 0 0 0 -.1" mass="1e-6"/>'
    f"{wheel(f'w{y}', '0 0 -.1')}</body>"
    for y in (0.1, -0.1)
)
BACKLASH = WHEELS.replace("<geom", '<joint axis="0 1 0" range="-1 1"/><geom')
SCENERY = """<compiler convexhull="true"/><option collision="all"/><size memory="900G"/>
    <asset><texture name="t" type="2d" file="gone.png"/><material name="m" texture="t"/>
    <mesh file="gone.stl"/></asset>"""
SAME_ROBOT = {
    "plain": mjcf(),
    "in the floor and tilted": mjcf(pose='pos="3 1 -.2" euler="0 25 0"'),
    "lying on its face": mjcf(pose='euler="0 90 0"'),
    "welded to the world": mjcf(root=""),
    "planar": mjcf(root='<joint type="slide" axis="1 0 0"/><joint axis="0 1 0"/>'),
    "legs": mjcf(LEGS),
    "backlash": mjcf(BACKLASH),
    "ball tyres": mjcf(WHEELS.replace('"cylinder" size=".04 .01"', '"sphere" size=".04"')),
    "props": mjcf(world=f'<body pos="1 0 0"><freejoint/>{TYRE}</body>{wheel("fan", "2 0 1")}'),
    "beside a trolley": mjcf(
        world=f'<body pos="2 0 0">{CHASSIS}{WHEELS.replace(".04", ".09")}</body>'.replace(
            'name="', 'name="trolley '
        ),
        more='<actuator><motor joint="a"/><motor joint="b"/></actuator>',
    ),
    "missing scenery": mjcf(
        chassis=CHASSIS + '<geom type="mesh" mesh="gone" material="m"/>', more=SCENERY
    ),
    "sloppy xml": '\ufeff<?xml version="1.0"?><!-- a -- b -->' + mjcf(),
    "urdf": urdf(),
    "urdf fixed to a world": urdf(
        more='<link name="world"/>' + joint("trunk", "0 0 1", "fixed", parent="world")
    ),
    "urdf fixed to an undeclared world": urdf(more=joint("trunk", kind="fixed", parent="world")),
    "urdf floating from odom": urdf(
        more='<link name="odom"/>' + joint("trunk", kind="floating", parent="odom")
    ),
    "urdf with quaternions": urdf().replace(ON_SIDE, 'quat_xyzw=".7071068 0 0 .7071068"'),
    "urdf with dummy links": urdf(
        more='<link name="footprint"/>'
        + joint("trunk", "0 0 .04", "fixed", parent="footprint")
        + f"""<link name="marker">{shape('<box size="0 0 0"/>', "visual")}</link>"""
        + joint("marker", kind="fixed")
    ),
    "urdf with a missing visual": urdf(
        TRUNK + shape('<mesh filename="package://x/meshes/gone.dae"/>', "visual")
    ),
    "urdf with an impossible inertia": urdf(
        inertial(1, ".01 0 .08", 'ixx=".001" iyy=".001" izz=".009" ixy=".5"') + BOX
    ),
    "urdf rooted in a wheel": urdf().replace(
        joint("a", "0 0.1 0"), joint("trunk", "0 -0.1 0", parent="a")
    ),
}


@pytest.mark.parametrize("text", SAME_ROBOT.values(), ids=SAME_ROBOT)
def test_the_same_robot_however_it_is_modelled(save, text):
    assert_is_the_robot(import_model(save(text)))


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.integers(-180, 180), st.integers(-40, 40), st.booleans())
def test_any_heading_and_starting_tilt(tmp_path_factory, heading, tilt, flip):
    turn = Rotation.from_euler("ZY", [heading, tilt], degrees=True)
    path = tmp_path_factory.getbasetemp() / "turned.xml"
    path.write_text(mjcf(pose=f'quat="{" ".join(map(str, turn.as_quat(scalar_first=True)))}"'))
    robot = import_model(path, flip=flip).robot
    assert (robot.wheels.radius, robot.wheels.track) == pytest.approx((0.04, 0.2))
    assert Dynamics(robot).lever == pytest.approx(math.hypot(0.01, 0.08), rel=1e-3)
    assert robot.body.inertia[1] == pytest.approx(0.004)
    assert abs(Dynamics(robot).balance_pitch) <= math.atan2(0.01, 0.08) + 1e-4


@pytest.mark.parametrize(("heading", "front", "ahead"), [(90, "+Y", 0.01), (180, "+X", -0.01)])
def test_the_front_is_named_and_can_be_flipped(save, heading, front, ahead):
    path = save(mjcf(pose=f'euler="0 0 {heading}"'))
    assert_is_the_robot(import_model(path), forward=ahead)
    assert noted(import_model(path), f"front is taken to be {front}")
    assert_is_the_robot(import_model(path, flip=True), forward=-ahead)


def test_a_cad_export_with_y_up(save):
    text = mjcf(pose='euler="-90 0 0"', root="")
    imported = import_model(save(text))
    assert_is_the_robot(imported)
    assert noted(imported, "+Y is taken as up")


def test_legs_are_locked_as_in_the_keyframe(save):
    key = '<keyframe><key qpos="0 0 0 1 0 0 0 .2 0 .2 0"/></keyframe>'
    imported = import_model(save(mjcf(LEGS, more=key)))
    assert imported.robot.body.com_forward == pytest.approx(0.01 + 0.1 * math.sin(0.2), abs=1e-4)
    assert noted(imported, "hip0.1, hip-0.1")


def test_a_ball_joint_is_locked_as_in_the_keyframe(save):
    head = (
        '<body pos="0 0 .08"><joint type="ball"/><geom size=".01" pos="0 0 .05" mass="1"/></body>'
    )
    key = '<keyframe><key qpos="0 0 0 1 0 0 0 .7071068 0 .7071068 0 0 0"/></keyframe>'
    assert_is_the_robot(import_model(save(mjcf(chassis=CHASSIS + head, more=key))), 2.1, 0.03)


def test_includes_and_attached_models(save):
    save(mjcf(), "parts/bot.xml")
    save('<mujoco><include file="bot.xml"/></mujoco>', "parts/all.xml")
    assert_is_the_robot(import_model(save('<mujoco><include file="parts/all.xml"/></mujoco>')))
    attach = """<mujoco><asset><model name="m" file="parts/bot.xml"/></asset>
        <worldbody><attach model="m" body="trunk" prefix="r_"/></worldbody></mujoco>"""
    assert_is_the_robot(import_model(save(attach)))


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "dae"])
def test_mesh_wheels_in_a_package(save, tmp_path, kind):
    (tmp_path / "checkout/meshes").mkdir(parents=True)
    disc = trimesh.creation.cylinder(radius=40, height=20, sections=48)
    disc.export(tmp_path / f"checkout/meshes/Wheel.{kind[:3].upper()}", kind)
    mesh = f'<mesh filename="package://bot/meshes/wheel.{kind[:3]}" scale=".001 .001 .001"/>'
    path = save(urdf(tyre=shape(mesh, origin=ON_SIDE)), "checkout/urdf/bot.urdf")
    assert_is_the_robot(import_model(path))


MESH_TYRE = '<geom type="mesh" mesh="my tyre" zaxis="0 1 0" mass=".05"/>'
ELSEWHERE = {
    "urdf meshdir": urdf(
        tyre=shape('<mesh filename="my tyre.stl"/>', origin=ON_SIDE),
        more='<mujoco><compiler meshdir="assets"/></mujoco>',
    ),
    "url": urdf(tyre=shape('<mesh filename="file:///x/assets/my%20tyre.stl"/>', origin=ON_SIDE)),
    "strippath": mjcf(
        WHEELS.replace(TYRE, MESH_TYRE),
        more='<compiler meshdir="assets" strippath="true"/>'
        '<asset><mesh file="/home/author/cad/my tyre.stl"/></asset>',
    ),
}


@pytest.mark.parametrize("text", ELSEWHERE.values(), ids=ELSEWHERE)
def test_meshes_in_another_folder(save, tmp_path, text):
    (tmp_path / "assets").mkdir()
    trimesh.creation.cylinder(0.04, 0.02, sections=48).export(tmp_path / "assets/my tyre.stl")
    assert_is_the_robot(import_model(save(text)))


def test_a_flat_sheet_is_left_out(save):
    save("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3\nf 1 3 4\nf 3 2 1\nf 4 3 1\n", "sheet.obj")
    assert_is_the_robot(import_model(save(urdf(TRUNK + shape('<mesh filename="sheet.obj"/>')))))


def actuators(attributes, kind):
    motors = "".join(f'<{kind} joint="{name}" {attributes}/>' for name in "ab")
    return mjcf(more=f"<actuator>{motors}</actuator>")


MOTORS = [
    (actuators('kv="5" ctrlrange="-30 30" forcerange="-.4 .4"', "velocity"), 0.4, 30),
    (actuators('gear="-.3" ctrlrange="-1 1"', "motor"), 0.3, None),
    (actuators('ctrlrange="-1 1" gainprm=".5" biastype="affine" biasprm="0 0 -.02" '
               'dyntype="filter"', "general"), 0.5, 25),
    (actuators('resistance="6" motorconst=".3" ctrlrange="-9 9"', "dcmotor"), 0.45, 30),
    (actuators('gear=".3" ctrlrange="-1 1" damping=".05 .0020370"', "motor"), 0.3, 30),
    (urdf(limit='<limit effort="-1" velocity="-1"/>'), None, None),
    (actuators('kv="1"', "velocity"), None, None),
    (urdf(limit='<limit effort=".35" velocity="28"/>'), 0.35, 28),
    (urdf(limit='<limit effort="1000" velocity="0"/>'), None, None),
]  # fmt: skip


@pytest.mark.parametrize(("text", "torque", "speed"), MOTORS, ids=range(len(MOTORS)))
def test_motors_are_read_if_believable_and_guessed_if_not(save, text, torque, speed):
    imported = import_model(save(text))
    motor, guesses = imported.robot.motor, imported.robot.guesses
    assert ("motor.stall_torque" in guesses) == (torque is None)
    assert ("motor.free_speed" in guesses) == (speed is None)
    assert torque is None or motor.stall_torque == pytest.approx(torque, rel=1e-3)
    assert speed is None or motor.free_speed * math.tau / 60 == pytest.approx(speed, rel=1e-3)
    assert not noted(imported, "cannot balance")


def test_an_actuators_own_rotor_and_delay(save):
    motor = 'resistance="6" motorconst=".01" gear="30" ctrlrange="-9 9" armature="4e-7" '
    robot = import_model(save(actuators(motor + 'delay=".02" nsample="10"', "dcmotor"))).robot
    assert robot.motor.lag == pytest.approx((4e-7 * 30**2 + 0.05 * 0.04**2 / 2) * 30 / 0.45, 1e-3)
    assert (robot.motor.stall_torque, robot.motor.delay) == (0.45, 0.02)


def test_a_mass_in_grams_is_named(save):
    imported = import_model(save(urdf().replace('value="1"', 'value="1000"')))
    assert noted(imported, "heavier than solid steel")
    assert not noted(imported, "life size")


def test_a_missing_imu_is_guessed_at_the_centre_of_mass(save):
    robot = import_model(save(urdf()), scale=2).robot
    assert robot.imu.position == (0, 0, 0.16)
    assert "imu.position" in robot.guesses


def test_a_turned_imu(save):
    site = '<site name="s" pos=".02 0 .05" euler="0 0 90"/>'
    text = mjcf(chassis=CHASSIS + site, more='<sensor><gyro site="s"/></sensor>')
    imported = import_model(save(text))
    assert imported.robot.imu.position == (0.02, 0, 0.05)
    assert noted(imported, "-Y forward and +Z up")


def test_a_compiled_mass_that_differs_is_used_and_named(save):
    imported = import_model(save(mjcf(more='<compiler inertiafromgeom="true"/>')))
    assert_is_the_robot(imported, mass=0.06 * 0.14 * 0.2 * 1000 + 0.1, forward=0)
    assert noted(imported, "declares 1.1 kg but compiles to 1.78 kg")
    assert not noted(import_model(save(mjcf())), "declares")


def test_ten_times_life_size_is_named_and_can_be_scaled(save):
    tyre = TYRE.replace(".04 .01", ".4 .1")
    chassis = '<geom type="box" size=".3 .7 1" pos=".1 0 .8" mass="1"/>'
    path = save(mjcf(wheel("a", "0 1 0", inside=tyre) + wheel("b", "0 -1 0", inside=tyre), chassis))
    assert import_model(path).robot.wheels.radius == 0.4
    assert noted(import_model(path), "10 times life size")
    assert_is_the_robot(import_model(path, scale=0.1, mass=2), mass=2)
    assert not noted(import_model(path, scale=0.1), "life size")


def test_invisible_training_wheels_are_not_casters(save):
    balls = (shape('<sphere radius=".002"/>', origin=f'xyz="{x} 0 -.037"') for x in (-0.2, 0.2))
    more = f'<link name="aid">{"".join(balls)}</link>' + joint("aid", kind="fixed")
    imported = import_model(save(urdf(more=more)))
    assert_is_the_robot(imported)
    assert imported.robot.body.size == pytest.approx((0.06, 0.14, 0.2))


REFUSED = {
    "no hinge joints": mjcf(""),
    "turns anything round": mjcf(WHEELS.replace('"cylinder" size=".04', '"box" size=".04 .04')),
    "only one of its parts": mjcf(wheel("a", "0 0 0")),
    "like a bicycle's": mjcf(wheel("a", ".2 0 0") + wheel("b", "-.2 0 0")),
    "it has 4 wheels": mjcf(WHEELS + wheel("c", ".2 .1 0") + wheel("d", ".2 -.1 0")),
    "caster": mjcf(chassis=CHASSIS + '<geom size=".01" pos=".1 0 -.03"/>'),
    "further wheel": mjcf(WHEELS + wheel("c", ".2 0 0")),
    "differ in size": mjcf(WHEELS.replace(".04", ".06", 1)),
    "not above its axle": mjcf(chassis=CHASSIS.replace(".01 0 .08", "0 0 -.01")),
    "could not be read: tyre.stl": urdf(tyre=shape('<mesh filename="tyre.stl"/>')),
    "give the robot's --mass": mjcf(
        chassis='<geom size=".01" pos="0 0 .1"/><geom type="mesh" mesh="gone"/>', more=SCENERY
    ),
    "needs a link trunk": '<robot><link name="a"/>' + joint("a") + "</robot>",
    "gone.xml, which was not found": '<mujoco><include file="gone.xml"/></mujoco>',
    "--scale 0.001": mjcf(
        WHEELS.replace(".04 .01", "40 10").replace(".1 0", "100 0"),
        '<geom type="box" size="30 70 100" pos="0 0 80" mass="1"/>',
    ),
    "line 5 is not well-formed": "<!--\n-->\n" + mjcf()[:-20],
    "<!DOCTYPE>": '<!DOCTYPE mujoco [<!ENTITY a "<body/>">]>' + mjcf(world="&a;"),
    "30,000 XML elements": mjcf(world="<site/>" * 30_000),
    "500 actuators": mjcf(more="<actuator>" + '<motor joint="a"/>' * 501 + "</actuator>"),
    "once it is expanded": mjcf(
        more='<asset><mesh name="m" builtin="supersphere" params="20000 1 1"/></asset>'
    ),
    "more than the limit of 500": mjcf(
        world='<body name="0"/>'
        + "".join(
            f'<body name="{n + 1}"><attach body="{n}" prefix="a"/><attach body="{n}" prefix="b"/>'
            "</body>"
            for n in range(12)
        )
    ),
    "starts with <sdf>": "<sdf/>",
    "limit of 500 bodies": mjcf(world='<replicate count="99999999"><body/></replicate>'),
    "nested too deeply": mjcf(world="<body>" * 5000 + "</body>" * 5000),
    "mass": urdf().replace('value="1"', 'value="heavy"'),
}


@pytest.mark.parametrize(("reason", "text"), REFUSED.items(), ids=REFUSED)
def test_refusals_give_the_reason_and_write_nothing(save, reason, text, capsys, monkeypatch):
    path = save(text)
    monkeypatch.chdir(path.parent)
    assert main(["import", str(path)]) == 1
    assert reason in capsys.readouterr().err.replace(str(path), "")
    assert list(path.parent.iterdir()) == [path]


def test_files_that_include_each_other(save):
    save('<mujoco><include file="model.xml"/></mujoco>', "other.xml")
    with pytest.raises(UprightError, match="include each other"):
        import_model(save('<mujoco><include file="other.xml"/></mujoco>'))


def test_limits_count_all_files_together(save):
    save("<mujoco>" + "<site/>" * 20_000 + "</mujoco>", "sites.xml")
    with pytest.raises(UprightError, match="30,000 XML elements"):
        import_model(save(mjcf(world='<include file="sites.xml"/>' * 2)))
    twice = '<attach model="m" prefix="a"/><attach model="m" prefix="b"/>'
    save("<mujoco><worldbody><body/></worldbody></mujoco>", "0.xml")
    for n in range(10):
        model = f'<asset><model name="m" file="{n}.xml"/></asset>'
        path = save(f"<mujoco>{model}<worldbody>{twice}</worldbody></mujoco>", f"{n + 1}.xml")
    with pytest.raises(UprightError, match="500 bodies"):
        import_model(path)


def test_the_command_prints_json_and_keeps_the_file_it_replaces(save, capfd):
    path = save(urdf().replace('name="u"', 'name="a &quot;b&quot;&#10;c"'), "my möd.xml")
    out = save("# my calibration", "robot.toml")
    assert main(["import", str(path), "--out", str(out), "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert (printed["mass"], printed["wheel_radius"], printed["track"]) == (1.1, 0.04, 0.2)
    assert load_robot(out) == import_model(path).robot
    assert out.with_suffix(".toml.1").read_text() == "# my calibration"
    assert main(["import", str(path), "--out", str(path)]) == 1
    assert path.read_text("utf-8").startswith("<robot")


def xacro(head, body=None):
    robot = (body or urdf()).replace('<robot name="u">', "")
    return f'<robot name="x" xmlns:xacro="http://www.ros.org/wiki/xacro">{head}{robot}'


def test_xacro_without_ros(save):
    save("tyre: {radius: !inches 40/25.4}", "checkout/config/sizes.yaml")
    tyre = shape(
        '<cylinder radius="${sizes.tyre.radius}" length=".02"/>', origin='rpy="${pi/2} 0 0"'
    )
    axle = joint("${name.upper()}", "0 ${side * math.sqrt(0.1 ** 2)} 0")
    macros = f"""<robot><xacro:macro name="wheel" params="name side">
        <link name="${{name.upper()}}">{inertial("${total / 22}")}{tyre}</link>{axle}
        </xacro:macro></robot>"""
    save(macros, "checkout/urdf/wheel.xacro")
    text = f"""<robot name="x"><xacro:arg name="total" default="22"/>
        <property name="total" value="$(arg total)"/>
        <xacro:property name="sizes" value="${{xacro.load_yaml('$(find bot)/config/sizes.yaml')}}"/>
        <xacro:include filename="$(find bot)/urdf/wheel.xacro"/>
        <xacro:include filename="$(find camera)/urdf/camera.xacro"/><xacro:camera/>
        <gazebo><plugin>$(arg from_a_launch_file)</plugin></gazebo>
        <xacro:if value="$(optenv HOME true)"><link name="trunk">{TRUNK}</link></xacro:if>
        <xacro:wheel name="a" side="1"/><wheel name="b" side="-1"/></robot>"""
    imported = import_model(save(text, "checkout/urdf/bot.xacro"), arguments={"total": "1.1"})
    assert_is_the_robot(imported)
    assert noted(imported, "camera.xacro")
    with pytest.raises(UprightError, match="no argument totl; did you mean total"):
        import_model(imported.source, arguments={"totl": "1.1"})
    with pytest.raises(UprightError, match="takes no --args"):
        import_model(save(urdf()), arguments={"total": "1.1"})


def test_xacro_lists(save):
    mass = "${sorted(map(float, '3 1 2'.split()))[range(4)[0]]}"
    assert_is_the_robot(import_model(save(xacro("", urdf().replace('"1"', f'"{mass}"')))))


@pytest.mark.parametrize("name", ["notes.yaml", "bot/.private/notes.yaml", "bot/link.yaml"])
def test_xacro_cannot_copy_private_settings_into_a_robot_file(save, tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    save("word: private", "bot/.private/notes.yaml")
    (tmp_path / "bot/link.yaml").symlink_to(save("word: private", "notes.yaml"))
    text = xacro("").replace('name="x"', f"""name="${{load_yaml('{tmp_path / name}').word}}\"""")
    with pytest.raises(UprightError, match="hidden or outside the model's folders"):
        import_model(save(text, "bot/urdf/bot.xacro"))


ACTING = [
    "${__import__('pathlib').Path('ran').touch()}",
    "${open('ran', 'w')}",
    "$(eval open('ran', 'w'))",
    "${(lambda: ().__class__.__base__.__subclasses__())()}",
    "${[c for c in ().__class__.__mro__]}",
    "${python.vars(xacro.load_yaml)}",
    "${xacro.load_yaml.__globals__}",
    "${'{0.__class__}'.format(1)}",
    "${math.root}",
    "${load_yaml('object.yaml')}",
    "$(env HOME)",
    "$(eval f'{1:99999999999}')",
    "${9 ** 9 ** 9}",
    "${range(int(1e12))}",
    "${'a' * 10 ** 10}",
    "${'%9999999999d' % 1}",
]


@pytest.mark.parametrize("expression", ACTING)
def test_xacro_can_only_compute(save, expression, monkeypatch):
    save("!!python/object/apply:os.mkdir [ran]", "object.yaml")
    path = save(xacro(f'<link name="{expression}"/>'))
    monkeypatch.chdir(path.parent)
    with pytest.raises(UprightError, match="cannot expand its xacro"):
        import_model(path)
    assert not (path.parent / "ran").exists()


def test_xacro_that_takes_too_long_is_stopped(save, monkeypatch):
    monkeypatch.setattr("upright.models.importing.macros.TIME_LIMIT", -1)
    with pytest.raises(UprightError, match="limit of -1 s"):
        import_model(save(xacro('<xacro:macro name="m"/>')))


def test_xacro_that_doubles_and_doubles_is_stopped(save, monkeypatch):
    monkeypatch.setattr("upright.models.importing.macros.STEP_LIMIT", 5000)
    levels = np.arange(1, 40)
    values = (f'<xacro:property name="p{n}" value="${{p{n - 1}}}${{p{n - 1}}}"/>' for n in levels)
    calls = (f'<xacro:macro name="m{n}">{f"<xacro:m{n - 1}/>" * 2}</xacro:macro>' for n in levels)
    for head in (
        f'<xacro:property name="p0" value="x"/>{"".join(values)}<link name="${{p39}}"/>',
        f'<xacro:macro name="m0"/>{"".join(calls)}<xacro:m39/>',
    ):
        with pytest.raises(UprightError, match="limit of"):
            import_model(save(xacro(head)))
