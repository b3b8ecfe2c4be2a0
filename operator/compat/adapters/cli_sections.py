"""rayctl's verbs, from when they were declared a section at a time."""

from collections.abc import Callable
from importlib import import_module

import typer

from ray_operator.cli.main import VERBS
from ray_operator.cli.verb import Command, cluster_verb, verb

DECLARED = None  # what a Section's decorators left of a function


class Section:
    def __init__(self, title: str) -> None:
        self.app = typer.Typer()
        self._title = title

    def verb(self, name: str, *aliases: str) -> Callable[[Command], None]:
        return lambda function: verb(name, *aliases)(function).add_to(self.app, self._title)

    def cluster_verb(self, name: str, *aliases: str) -> Callable[[Command], None]:
        return lambda function: cluster_verb(name, *aliases)(function).add_to(self.app, self._title)


def _filled(title: str) -> Section:
    section = Section(title)
    for file in VERBS[title]:
        import_module(f"ray_operator.cli.commands.{file}").command.add_to(section.app, title)
    return section


clusters, work, inspecting = map(_filled, ("Clusters", "Work", "Inspecting"))
