"""The result of a preview. Nothing in it is secret."""

from dataclasses import dataclass, field

from kudo_py.tasks.effects import Effect


@dataclass
class Section:
    """A heading, such as a plan or a step, with the effects under it."""

    title: str
    effects: list[Effect] = field(default_factory=list)
    depth: int = 0


@dataclass
class DiffResult:
    sections: list[Section]
    has_changes: bool

    @property
    def effects(self) -> list[Effect]:
        return [effect for section in self.sections for effect in section.effects]

    @property
    def restarts(self) -> list[str]:
        return sorted({pod for effect in self.effects for pod in effect.restarts})
