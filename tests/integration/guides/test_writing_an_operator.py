"""The tutorial, followed to the letter."""

from tests.support.pages import Page


def test_every_command_prints_what_the_page_shows(space, tmp_path):
    Page("getting-started/writing-an-operator.md", space, tmp_path).follow()
