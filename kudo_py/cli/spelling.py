"""Command lines as KUDO's users write them, put in the form that click reads."""

from collections.abc import Iterator

import click

_GLOBAL_SWITCH = "--validate-install"
_GLOBAL_FLAGS = {"--home", "--kubeconfig", "-n", "--namespace", "--request-timeout", "-v", "--v"}


def respelt(context: click.Context, arguments: list[str]) -> list[str]:
    """Global flags move behind the command's name, and `--switch=true` becomes `--switch`."""
    command: click.Command | None = context.command
    names: list[str] = []
    early: list[str] = []
    rest = list(arguments)
    while rest and isinstance(command, click.Group):
        word = rest.pop(0)
        if word in _GLOBAL_FLAGS and rest:
            early += [word, rest.pop(0)]
        elif word.partition("=")[0] in {*_GLOBAL_FLAGS, _GLOBAL_SWITCH}:
            early.append(word)
        elif word.startswith("-"):
            return [*names, word, *rest]
        else:
            names.append(word)
            command = command.get_command(context, word)
    if command is None or isinstance(command, click.Group):
        return names + rest
    return [*names, *_with_plain_switches(command, iter(early + rest))]


def _with_plain_switches(command: click.Command, words: Iterator[str]) -> Iterator[str]:
    options = [each for each in command.params if isinstance(each, click.Option)]
    by_flag = {flag: option for option in options for flag in option.opts}
    for word in words:
        flag, equals, value = word.partition("=")
        option = by_flag.get(flag)
        if word == "--":
            yield from (word, *words)
        elif word == _GLOBAL_SWITCH:
            yield f"{word}=true"
        elif option and option.is_flag and equals:
            yield from [flag] if click.BOOL.convert(value, option, None) else option.secondary_opts
        else:
            yield word
            if option and not (option.is_flag or equals) and (its := next(words, None)) is not None:
                yield its
