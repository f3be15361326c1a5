"""Someone with one server can stop reading `--help` where Kafka and Cassandra begin."""

import re

import pytest
from typer.main import get_command

from bridge.shell.cli.menu import build_menu
from bridge.shell.cli.options import CLUSTER_PANEL


def commands_under(command):
    yield command
    for each in getattr(command, "commands", {}).values():
        yield from commands_under(each)


def test_in_every_command_the_options_of_kafka_and_cassandra_come_last_in_their_own_panel():
    commands = list(commands_under(get_command(build_menu(""))))
    assert len(commands) > 50

    for command in commands:
        is_in_panel = [each.rich_help_panel == CLUSTER_PANEL for each in command.params]
        assert is_in_panel == sorted(is_in_panel), command.name
        others = [flag for each in command.params if each.rich_help_panel != CLUSTER_PANEL for flag in each.opts]
        assert not re.search(r"--(kafka|cassandra|\S*topic|group\b|replicas|partitions)", " ".join(others)), others


@pytest.mark.parametrize("words", ["", "serve", "notify", "notify preview", "oncall"])
def test_a_flag_is_shown_with_no_value(run, words):
    shown = run(*words.split(), "--help").stdout

    assert "--help" in shown and "bool" not in shown.lower()


def test_the_menu_begins_with_one_server_and_ends_with_kafka(run):
    listed = re.findall(r"^│ ([a-z]+) ", run("--help").stdout, re.M)

    assert listed[:3] == ["demo", "serve", "doctor"]
    assert set(listed[-4:]) == {"publish", "worker", "backfill", "changes"}
