import re
from pathlib import Path

import pytest

from cnmd.daemon.config import Config, load_config
from cnmd.faults import BadInput
from cnmd.folders import default_socket, default_state_dir, socket_paths
from cnmd.methods import Methods
from cnmd.mock.floors import FLOORS

SHIPPED = Path(__file__).parents[2] / "config.yaml"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config.yaml").write_bytes(text.encode())
        return load_config(tmp_path / "config.yaml")

    return load


@pytest.fixture
def environment(monkeypatch):
    for name in "RUNTIME_DIRECTORY", "STATE_DIRECTORY", "XDG_RUNTIME_DIR", "XDG_STATE_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("CNMD_SOCKET", raising=False)
    monkeypatch.setenv("HOME", "/home/ada")
    return monkeypatch


def test_the_shipped_config_holds_the_defaults(load):
    assert load_config(SHIPPED) == load("") == load("robot:\nmock:\nmethods:\n") == Config()


def test_the_shipped_configs_commented_methods_are_the_defaults(load):
    text = re.sub(r"^  # (\w+: [\w-]+ +#)", r"  \1", SHIPPED.read_text(), flags=re.MULTILINE)
    config = load(text)
    assert len(config.methods) == 8
    assert config.in_force == Methods()


@pytest.mark.parametrize("floor", FLOORS)
def test_choices_may_be_typed_in_any_case(load, floor):
    text = f"mock: {{floor: {floor}}}\nrobot: {{port: mock, profile: hero2000}}\nlog_level: debug"
    assert load(text.title()) == load(text.upper()) == load(text)
    assert load(text).mock.floor == floor


def test_relative_paths_start_from_the_file(load, tmp_path):
    config = load("robot: {port: tty, profile: my.yaml}\nstate_dir: state\nsocket: run/s")
    assert config.robot.port == str(tmp_path / "tty")
    assert config.robot.profile == str(tmp_path / "my.yaml")
    assert (config.state_path, config.socket_path) == (tmp_path / "state", tmp_path / "run/s")


def test_names_and_urls_are_not_paths(load):
    config = load("robot: {port: 'loop://', profile: homebuilt}")
    assert (config.robot.port, config.robot.profile) == ("loop://", "homebuilt")


def test_a_config_saved_on_windows_reads_the_same(load):
    clean = load("mock: {time_scale: 0.8}\nmethods: {planning: trail}\n")
    saved = load("\ufeff# mine\r\nMock: {time_scale: '8e-1'}\r\n\r\nmethods: {planning: Trail}\r\n")
    assert (saved.mock, saved.in_force) == (clean.mock, clean.in_force)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("robot:\n  prot: mock", "line 2.*'port'"),
        ("socket: a\nsocket: b", "line 2.*duplicate"),
        ("mock:\n  time_scale: .nan", "line 2.*time_scale"),
        ("methods:\n  topolgy: fixed", "line 2.*topolgy.*topology"),
        ("methods:\n  planning: astar", "line 2.*astar.*search, nearest, trail"),
        ("methods:\n  topology: empirical\n  planning: search", "line 3.*no coordinates"),
        ('state_dir: "a\\0b"', "line 1.*state_dir"),
        ("- a", "key: value"),
    ],
)
def test_a_bad_config_is_refused_with_its_line_and_remedy(load, text, words):
    with pytest.raises(BadInput, match=f"config.yaml.*{words}"):
        load(text)


def test_under_systemd_a_users_client_finds_the_service(environment):
    environment.setenv("XDG_RUNTIME_DIR", "/run/user/7")
    looked_at = socket_paths()
    environment.setenv("RUNTIME_DIRECTORY", "/run/cnmd")
    environment.setenv("STATE_DIRECTORY", "/var/lib/cnmd")
    assert looked_at == [Path("/run/user/7/cnmd/cnmd.sock"), default_socket()]
    assert default_state_dir() == Path("/var/lib/cnmd")


def test_without_xdg_folders_both_programs_use_the_home(environment):
    environment.setenv("XDG_STATE_HOME", "relative/is/ignored")
    assert default_state_dir() == Path("/home/ada/.local/state/cnmd")
    assert socket_paths()[0] == default_socket() == default_state_dir() / "cnmd.sock"


def test_a_named_socket_is_the_only_one_tried(environment):
    environment.setenv("CNMD_SOCKET", "/a")
    assert (socket_paths(), socket_paths("/b")) == ([Path("/a")], [Path("/b")])
