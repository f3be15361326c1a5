"""Alerts with different `tenant` or `env` labels never share an alarm or an incident."""

from urllib.parse import quote


def scope_of(tenant: str, env: str) -> str:
    """Empty for an alert with no label. Letter case makes no difference, as in a filter."""
    return f"{_escaped(tenant)}/{_escaped(env)}" if tenant or env else ""


def _escaped(label: str) -> str:
    return label.casefold().replace("%", quote("%")).replace("/", quote("/", safe=""))
