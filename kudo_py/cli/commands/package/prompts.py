"""Asks questions at the terminal. A wrong answer is explained, and the question is repeated."""

import sys
import unicodedata
from collections.abc import Callable, Collection

import click

from kudo_py.cli.output.text import printable, show_problem
from kudo_py.errors import KudoError, listing, suggest

Rule = Callable[[str], str]
"""Returns what is wrong with an answer, or "" if nothing is."""


def ask(question: str, *rules: Rule, default: str | None = None) -> str:
    """Ask until the answer passes the rules. A default of "" makes the answer optional."""
    if sys.stdin is None:
        raise KudoError(f'There is no input to answer "{question}" from. Nothing is changed.')
    while True:
        try:
            typed: str = click.prompt(printable(question), default, show_default=bool(default))
        except click.Abort as abort:
            if not isinstance(abort.__context__, EOFError):
                raise
            click.echo()
            raise KudoError(f'The input ended at "{question}". Nothing is changed.') from None
        except UnicodeDecodeError:
            raise KudoError("The input is not UTF-8 text. Nothing is changed.") from None
        answer = typed.strip()
        if not answer and default is not None:
            return default
        if not (problem := _problem(answer, *rules)):
            return answer
        show_problem("Error", problem)


def ask_all(question: str, *rules: Rule) -> list[str]:
    """Ask for one or more different answers."""
    answers = [ask(question, *rules)]
    while answer := ask(f"{question} (blank to end)", not_one_of(answers), *rules, default=""):
        answers.append(answer)
    return answers


def choose(question: str, choices: Collection[str], default: str | None = None) -> str:
    return ask(f"{question} ({listing(choices)})", one_of(choices), default=default)


def confirm(question: str, default: bool = False) -> bool:
    def yes_or_no(answer: str) -> str:
        return "" if answer.lower() in ("y", "yes", "n", "no") else "Answer y or n."

    return ask(f"{question} (y, n)", yes_or_no, default="y" if default else "n")[0] in "yY"


def check_argument(argument: str, *rules: Rule) -> str:
    """Check a command-line argument by the rules for an answer, and return it stripped."""
    if problem := _problem(argument.strip(), *rules):
        raise KudoError(problem)
    return argument.strip()


def one_of(choices: Collection[str]) -> Rule:
    return lambda text: "" if text in choices else f'There is no "{text}". {suggest(text, choices)}'


def not_one_of(taken: Collection[str]) -> Rule:
    return lambda text: f'There is a "{text}" already. Choose another.' if text in taken else ""


def _problem(answer: str, *rules: Rule) -> str:
    if not answer:
        return "It cannot be empty."
    if any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in answer):
        return f"{answer!r} is not one line of plain UTF-8 text."
    return next(filter(None, (rule(answer) for rule in rules)), "")
