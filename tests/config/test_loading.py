import pytest

from harness.models import plain_model
from harness.shipped import DEPLOY
from nirstream import save_model
from nirstream.config.setup import load_setup
from nirstream.errors import InputError

LINES = "lines:\n  belt1:\n    model: fat.json\n"


@pytest.fixture
def load(tmp_path):
    save_model(plain_model(), tmp_path / "fat.json")

    def load(text):
        (tmp_path / "plant.yaml").write_text(text)
        return load_setup(tmp_path / "plant.yaml")

    return load


def test_paths_are_relative_to_the_file_and_the_defaults_are_safe(load, tmp_path):
    setup = load(LINES)
    assert setup.models["belt1"][""] == plain_model()
    assert (setup.config.state_dir, setup.config.http.host) == (tmp_path / "state", "127.0.0.1")


def test_all_mistakes_are_named_at_once_with_their_keys(load):
    with pytest.raises(InputError) as caught:
        load(f"mqtt: {{prot: 1, port: high, tls: {{ca: x}}}}\n{LINES}    window_s: .nan\n")
    head, *mistakes = str(caught.value).splitlines()
    assert head.endswith("plant.yaml has 4 mistakes:")
    assert sorted(mistake.split(":")[0].strip() for mistake in mistakes) == [
        "lines.belt1.window_s",
        "mqtt.port",
        "mqtt.prot",
        "mqtt.tls.ca",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected keys with values"),
        ("lines:\n\tbelt1: {model: fat.json}", "line 2: a tab, .* Use spaces"),
        (LINES + "  belt1:\n    model: fat.json", "line 4: the key belt1 is given twice"),
        (LINES.replace("fat", "fit"), "lines.belt1.model: .*fit.json: No such file"),
        (LINES + "    analytes: {salt: {low: 1}}", "lines.belt1.analytes: .*no analyte 'salt'"),
        (LINES + "    time_zone: Mars/Olympus", "lines.belt1.time_zone"),
        (LINES + "    topics: {result: nirstream/belt1/spectrum}", "has another use"),
        (LINES.replace("belt1", "a/b"), "cannot hold /"),
        (LINES + "mqtt: {host: 10.0.0.5, username: u, password: p}", "in the clear"),
        ("lines: {belt1: {}}", "give either model, or products"),
    ],
)
def test_a_mistake_stops_start_up_with_what_was_expected(load, text, message):
    with pytest.raises(InputError, match=f"plant.yaml.*{message}"):
        load(text)


@pytest.mark.parametrize(
    "mqtt",
    [
        "{password: hunter2}",
        "{password: [hunter2]}",
        "{password: hunter2",
        "{password:hunter2}",
        "{password: !hunter2 }",
        "{password: *hunter2}",
    ],
)
def test_a_secret_is_never_echoed(load, mqtt):
    with pytest.raises(InputError) as caught:
        load(f"mqtt: {mqtt}\n{LINES}")
    assert "hunter2" not in str(caught.value)


def test_names_and_passwords_that_look_like_numbers_stay_as_typed(load):
    config = load("mqtt: {username: u, password: 0123}\n" + LINES.replace("belt1", "010")).config
    assert (list(config.lines), config.mqtt.read_password()) == (["010"], "0123")


@pytest.mark.parametrize(("tls", "port"), [("true", 8883), ("false", 1883)])
def test_a_password_goes_to_another_computer_once_tls_is_stated(load, tls, port):
    config = load(f"mqtt: {{host: 10.0.0.5, username: u, password: p, tls: {tls}}}\n{LINES}").config
    assert config.mqtt.address == ("10.0.0.5", port)


def test_a_shared_subscription_is_refused(tmp_path):
    (tmp_path / "c.yaml").write_text("lines: {a: {model: m, topics: {spectrum: $share/g/scan}}}")
    with pytest.raises(InputError, match="only some of its messages"):
        load_setup(tmp_path / "c.yaml")


def test_a_missing_file_is_answered_with_the_minimal_one(tmp_path):
    with pytest.raises(InputError, match="with -c or NIRSTREAM_CONFIG") as caught:
        load_setup(tmp_path / "plant.yaml")
    assert str(caught.value).endswith((DEPLOY.parent / "config/minimal.yaml").read_text())
