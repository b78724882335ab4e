"""Rewrites command lines from the form that KUDO accepts into the form that click reads."""

from collections.abc import Iterator

import click

_GLOBAL_SWITCH = "--validate-install"
_GLOBAL_FLAGS = {"--home", "--kubeconfig", "-n", "--namespace", "--request-timeout", "-v", "--v"}


def normalize_arguments(context: click.Context, arguments: list[str]) -> list[str]:
    """Return the arguments in the form that click reads.

    Flags move behind the command's name and lose an `=` that click would misread, and `help
    install` becomes `install --help`.
    """
    command: click.Command | None = context.command
    names: list[str] = []
    early: list[str] = []
    unknown_flags: list[str] = []  # For click to reject, if no command follows.
    rest = list(arguments)
    while rest and isinstance(command, click.Group):
        word = rest.pop(0)
        if word in ("-h", "--help", *_options_of(command)):
            return [*names, word, *rest]
        if word == "--":  # Before a command's name it ends nothing, and the flags still count.
            continue
        if word == "help":
            rest.append("--help")
        elif word.startswith("-"):
            has_value = rest and _is_followed_by_value(context, command, word, rest[0])
            early += [word, rest.pop(0)] if has_value else [word]
            if word.partition("=")[0] not in {*_GLOBAL_FLAGS, _GLOBAL_SWITCH}:
                unknown_flags.append(word)
        else:
            names.append(word)
            command = command.get_command(context, word)
    if command is None or isinstance(command, click.Group):
        return names + (rest if command is None else unknown_flags)
    return [*names, *_without_equals(command, iter(early + rest))]


def _is_followed_by_value(
    context: click.Context, group: click.Group, flag: str, following: str
) -> bool:
    """Return whether a flag that stands before its command takes the next word as its value."""
    is_joined = "=" in flag or (not flag.startswith("--") and len(flag) > len("-n"))
    if flag in _GLOBAL_FLAGS:
        return True
    if is_joined or flag == _GLOBAL_SWITCH or following.startswith("-"):
        return False
    if following not in group.list_commands(context):
        return True
    return _takes_value(context, group.get_command(context, following), flag)


def _takes_value(context: click.Context, command: click.Command | None, flag: str) -> bool:
    if isinstance(command, click.Group):
        below = (command.get_command(context, name) for name in command.list_commands(context))
        return any(_takes_value(context, each, flag) for each in below)
    option = _options_of(command).get(flag) if command else None
    return option is not None and not option.is_flag


def _options_of(command: click.Command) -> dict[str, click.Option]:
    options = [each for each in command.params if isinstance(each, click.Option)]
    return {flag: option for option in options for flag in option.opts}


def _without_equals(command: click.Command, words: Iterator[str]) -> Iterator[str]:
    by_flag = _options_of(command)
    for word in words:
        flag, equals, value = word.partition("=")
        option = by_flag.get(flag)
        if word == "--":
            yield from (word, *words)
        elif word == _GLOBAL_SWITCH:
            yield f"{word}=true"
        elif option and option.is_flag and equals:
            yield from [flag] if click.BOOL.convert(value, option, None) else option.secondary_opts
        elif option and equals and not flag.startswith("--"):
            yield from (flag, value)
        else:
            yield word
            if option and not (option.is_flag or equals) and (its := next(words, None)) is not None:
                yield its
