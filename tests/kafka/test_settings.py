import ssl

import pytest

from tidebell_runtime.kafka import KafkaSettings

LOGIN = {"SASL_MECHANISM": "scram-sha-512", "USERNAME": "ops", "PASSWORD": "hunter2"}


def settings(given):
    named = {name if name.startswith("TIDEBELL") else f"TIDEBELL_KAFKA_{name}": value for name, value in given.items()}
    return KafkaSettings.from_environment({"TIDEBELL_KAFKA": "127.0.0.1:9092, [::1]:9093"} | named)


def test_defaults():
    assert settings({"TLS": "", "PARTITIONS": ""}) == KafkaSettings(("127.0.0.1:9092", "[::1]:9093"), "", 4, None, None)


@pytest.mark.parametrize(
    ("given", "protocol"),
    [({}, "PLAINTEXT"), ({"TLS": "true"}, "SSL"), (LOGIN, "SASL_PLAINTEXT"), (LOGIN | {"TLS": "true"}, "SASL_SSL")],
)
def test_the_protocol_follows_from_what_is_given(given, protocol):
    assert settings(given).security()["security_protocol"] == protocol


def test_certificates_and_host_names_are_verified():
    tls = settings({"TLS": "true"}).tls
    assert (tls.verify_mode, tls.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_a_password_can_come_from_a_file_and_is_never_shown(tmp_path):
    (tmp_path / "password").write_text("hunter2\n")
    found = settings(LOGIN | {"PASSWORD": "", "PASSWORD_FILE": str(tmp_path / "password")})
    assert found.security()["sasl_plain_password"] == "hunter2"
    assert "hunter2" not in f"{found} {found!r}"


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"TIDEBELL_KAFKA": ""}, "TIDEBELL_KAFKA must"),
        ({"TIDEBELL_KAFKA": "localhost"}, "TIDEBELL_KAFKA must"),
        ({"TIDEBELL_KAFKA": "localhost:99999"}, "TIDEBELL_KAFKA must"),
        ({"TIDEBELL_TOPIC_PREFIX": "a b"}, "TIDEBELL_TOPIC_PREFIX"),
        ({"PARTITIONS": "0"}, "TIDEBELL_KAFKA_PARTITIONS"),
        ({"TLS": "maybe"}, "TIDEBELL_KAFKA_TLS"),
        ({"TLS": "false", "CA_FILE": "ca.pem"}, "TIDEBELL_KAFKA_TLS"),
        ({"CA_FILE": "absent.pem"}, "TIDEBELL_KAFKA_CA_FILE"),
        ({"CERT_FILE": __file__}, "TIDEBELL_KAFKA_CERT_FILE"),
        ({"KEY_FILE": "key.pem"}, "TIDEBELL_KAFKA_CERT_FILE"),
        (LOGIN | {"SASL_MECHANISM": "GSSAPI"}, "TIDEBELL_KAFKA_SASL_MECHANISM"),
        (LOGIN | {"USERNAME": ""}, "TIDEBELL_KAFKA_USERNAME"),
        (LOGIN | {"PASSWORD": ""}, "TIDEBELL_KAFKA_PASSWORD"),
        (LOGIN | {"PASSWORD": "", "PASSWORD_FILE": "absent"}, "TIDEBELL_KAFKA_PASSWORD_FILE"),
    ],
)
def test_a_bad_setting_is_named(given, named):
    with pytest.raises(ValueError, match=named):
        settings(given)
