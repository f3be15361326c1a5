"""Settings: each is a flag and a `BRIDGE_` environment variable."""

import re
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bridge.core.errors import UsageError
from bridge.core.periods import DAY, HOUR, parse_period

_KAFKA_NAME = r"^[A-Za-z0-9._-]{1,249}$"
SERVER = re.compile(r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[A-Za-z0-9._-]+))(?::(?P<port>[0-9]{1,5}))?")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BRIDGE_", env_ignore_empty=True, str_strip_whitespace=True)

    store: str = Field("sqlite:///alarms.db", description="sqlite:///FILE or cassandra://HOST:PORT/KEYSPACE.")
    kafka: str | None = Field(None, description="HOST:PORT,... of the brokers.")
    topic: str = Field("dataphin-alerts", pattern=_KAFKA_NAME, description="The topic that holds the alerts.")
    group: str | None = Field(
        None, pattern=_KAFKA_NAME, description="Consumer group; by default named after the store."
    )
    mappings: Path | None = Field(None, description="A folder of mappings to lay over the defaults.")
    timezone: str | None = Field(None, description="Dataphin's zone. A new store takes Asia/Shanghai.")
    agent_id: int | None = Field(None, ge=1, lt=2**31, description="DataMiner agent id. A new store takes 1.")
    retention: str | None = Field(None, description="How long history is kept. A new store takes 366d.")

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
        if period and not HOUR <= parse_period(period) <= 3653 * DAY:
            raise ValueError("expected a period between 1h and 3653d")
        return period

    def secret(self, name: str) -> str | None:
        """The setting `name`, or the content of the file that `name_file` names."""
        given, file = getattr(self, name), getattr(self, f"{name}_file")
        if given and file:
            raise UsageError(f"Set BRIDGE_{name.upper()} or BRIDGE_{name.upper()}_FILE, not both")
        try:
            return file.read_text("utf-8-sig").rstrip("\r\n") if file else (given and given.get_secret_value()) or None
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UsageError(f"{file} is not UTF-8 text") from None

    def profile(self) -> dict[str, Any]:
        """The remembered settings that the user gave."""
        given = {
            "timezone": self.timezone,
            "agent_id": self.agent_id,
            "retention": self.retention and parse_period(self.retention),
        }
        return {name: value for name, value in given.items() if value}


class ServeSettings(Settings):
    tokens: SecretStr | None = Field(None, description="NAME:ROLE:SECRET,... The role is intake, read or operate.")
    tokens_file: Path | None = Field(None, description="A file with a token on each line.")
