"""Settings: each is a flag and a `BRIDGE_` environment variable."""

import re
import ssl
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bridge.common.durations import DAY, HOUR, parse_duration
from bridge.common.errors import UsageError

_ORIGIN = re.compile(r"https?://[^/@?#\s]+/?")
_ADDRESS = re.compile(r"https?://[^@?#\s]+")
KAFKA_NAME = r"^[A-Za-z0-9._-]{1,249}$"
SERVER = re.compile(r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[A-Za-z0-9._-]+))(?::(?P<port>[0-9]{1,5}))?")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BRIDGE_", env_ignore_empty=True, defer_build=True)

    store: str = Field("sqlite:///alarms.db", description="sqlite:///FILE or cassandra://HOST:PORT/KEYSPACE.")
    kafka: str | None = Field(None, description="HOST:PORT,... of the brokers.")
    topic: str = Field("dataphin-alerts", pattern=KAFKA_NAME, description="The topic that holds the alerts.")
    group: str | None = Field(None, pattern=KAFKA_NAME, description="Consumer group; by default named after the store.")
    mappings: Path | None = Field(None, description="A folder of mappings to lay over the defaults.")
    routes: Path | None = Field(
        None, description="The file of receivers, routes and rotas. With none, nothing is sent."
    )
    timezone: str | None = Field(None, description="Dataphin's zone. A new store takes Asia/Shanghai.")
    agent_id: int | None = Field(None, ge=1, lt=2**31, description="DataMiner agent id. A new store takes 1.")
    retention: str | None = Field(None, description="How long history is kept. A new store takes 366d.")

    kafka_tls: bool = Field(False, description="Use TLS, trusting the system's authorities.")
    kafka_ca: Path | None = Field(None, description="Use TLS, trusting the authority in this PEM file.")
    kafka_check_name: bool | None = Field(
        None, description="With --kafka-ca, off accepts a certificate for any host name."
    )
    kafka_user: str | None = Field(None, description="Sign in with SASL.")
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "SCRAM-SHA-512", description="Or SCRAM-SHA-256, or PLAIN."
    )
    kafka_password: SecretStr | None = Field(None, description="Others can see a flag: prefer the variable or a file.")
    kafka_password_file: Path | None = Field(None, description="A file that holds the password.")
    cassandra_tls: bool = Field(False, description="Use TLS, trusting the system's authorities.")
    cassandra_ca: Path | None = Field(None, description="Use TLS, trusting the authority in this PEM file.")
    cassandra_check_name: bool | None = Field(
        None, description="With --cassandra-ca, off accepts a certificate for any host name."
    )
    cassandra_user: str | None = Field(None, description="Sign in with a password.")
    cassandra_password: SecretStr | None = Field(
        None, description="Others can see a flag: prefer the variable or a file."
    )
    cassandra_password_file: Path | None = Field(None, description="A file that holds the password.")
    cassandra_datacenter: str | None = Field(
        None, description="The local data centre. Default: the first contact point's."
    )

    @field_validator("kafka")
    @classmethod
    def _lists_servers(cls, servers: str | None) -> str | None:
        if servers is None:
            return None
        listed = [server.strip() for server in servers.split(",")]
        if not all((match := SERVER.fullmatch(server)) and int(match["port"] or 0) < 2**16 for server in listed):
            raise ValueError("expected HOST:PORT, or several with commas between")
        return ",".join(listed)

    @field_validator("timezone")
    @classmethod
    def _names_a_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Asia/Shanghai or UTC") from None

    @field_validator("retention")
    @classmethod
    def _is_a_period(cls, period: str | None) -> str | None:
        if period and not HOUR <= parse_duration(period) <= 3653 * DAY:
            raise ValueError("expected a period between 1h and 3653d")
        return period

    def secret(self, name: str) -> str | None:
        """The setting `name`, or the content of the file that `name_file` names."""
        given = getattr(self, name)
        file = getattr(self, f"{name}_file")
        if given and file:
            raise UsageError(f"Set BRIDGE_{name.upper()} or BRIDGE_{name.upper()}_FILE, not both")
        return read_secret(file) if file else (given and given.get_secret_value()) or None

    def sign_in(self, server: str) -> tuple[str | None, str | None]:
        """The user and password for `kafka` or `cassandra`."""
        user = getattr(self, f"{server}_user")
        password = self.secret(f"{server}_password")
        if (user is None) != (password is None):
            raise UsageError(f"Set both BRIDGE_{server.upper()}_USER and BRIDGE_{server.upper()}_PASSWORD, or neither")
        return user, password

    def tls(self, server: str) -> ssl.SSLContext | None:
        """Certificates are always verified. So are host names, unless the user pins an authority and says not to."""
        authority = getattr(self, f"{server}_ca")
        skips_name = getattr(self, f"{server}_check_name") is False
        if skips_name and authority is None:
            raise UsageError(
                f"BRIDGE_{server.upper()}_CHECK_NAME=false needs BRIDGE_{server.upper()}_CA, or anyone with a public"
                " certificate could pose as the server"
            )
        if not (authority or getattr(self, f"{server}_tls")):
            return None
        context = trusting(authority)
        context.check_hostname = not skips_name
        return context

    def fixed(self) -> dict[str, Any]:
        """The settings that are fixed when a store is made, of those that the user gave."""
        given = {
            "timezone": self.timezone,
            "agent_id": self.agent_id,
            "retention": self.retention and parse_duration(self.retention),
        }
        return {name: value for name, value in given.items() if value}


class SyncSettings(Settings):
    dataphin_url: str | None = Field(None, description="Its OpenAPI. With none, it is never called.")
    dataphin_tenant: str | None = Field(None, pattern=r"^[0-9]{1,19}$", description="The tenant's id, a number.")
    dataphin_key_id: str | None = Field(None, pattern=r"^[!-~]+$", description="The id of an AccessKey that may read.")
    dataphin_key_secret: SecretStr | None = Field(
        None, description="Others can see a flag: prefer the variable or a file."
    )
    dataphin_key_secret_file: Path | None = Field(None, description="A file that holds the secret.")
    dataphin_label: str = Field("", max_length=200, description="The `tenant` label of this Dataphin's alerts, if any.")
    dataphin_ca: Path | None = Field(None, description="Trust the authority in this PEM file.")
    dataphin_logs: bool = Field(False, description="Read the logs of failed runs, to say why they failed.")
    dataphin_calls_a_day: int = Field(1_000, ge=1, description="The most calls to make in a day, by all processes.")
    dataphin_rerun: bool = Field(False, description="Let those who may operate rerun failed runs.")

    @field_validator("dataphin_url")
    @classmethod
    def _is_an_origin(cls, url: str | None) -> str | None:
        if url is not None and not _ORIGIN.fullmatch(url):
            raise ValueError("expected https://HOST or https://HOST:PORT, with no path")
        return url


class NotifySettings(Settings):
    url: str | None = Field(None, description="The console's address, for links.")

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        if url is not None and not _ADDRESS.fullmatch(url):
            raise ValueError("expected an address such as https://alarms.example.com, with no @, ? or #")
        return url


class WorkerSettings(SyncSettings, NotifySettings):
    pass


class ServeSettings(WorkerSettings):
    tokens: SecretStr | None = Field(None, description="NAME:ROLE:SECRET,... The role is intake, read or operate.")
    tokens_file: Path | None = Field(None, description="A file with a token on each line.")
    user_header: str | None = Field(
        None, pattern=r"^[A-Za-z0-9_-]{1,100}$", description="The header in which a proxy names who has signed in."
    )
    trusted_proxies: str | None = Field(None, description="The addresses or networks from which that header counts.")
    backups: Path | None = Field(None, description="A folder for a daily export. A week of them is kept.")


def read_secret(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text") from None


def trusting(authority: Path | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise UsageError(f"Cannot read a PEM certificate from {authority}: {error.strerror}") from None
    if authority:
        # Python 3.13 turns this on, and then refuses an authority with no key usage, as Alibaba's are.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
