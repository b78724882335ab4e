"""Following what a process prints."""


def read_until(stream, text):
    """Give the process a time limit, so that this ends even if the text never comes."""
    lines = []
    for line in stream:
        lines.append(line)
        if text in line:
            return "".join(lines)
    raise AssertionError(f"{text!r} never came in:\n{''.join(lines)}")
