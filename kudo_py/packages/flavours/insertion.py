"""Inserts a flavour's steps into the plans that it inherits."""

from collections.abc import Iterator

from kudo_py.api.plans import Phase, Step
from kudo_py.engine.base.plan_steps import Position, steps_of
from kudo_py.engine.spec.parsed_version import DEPLOY, UPDATE, UPGRADE, ParsedVersion
from kudo_py.engine.spec.task_declaration import FieldType
from kudo_py.errors import KudoError, listing, suggest
from kudo_py.packages.files.document import ParsedFile
from kudo_py.packages.files.findings import Finding
from kudo_py.packages.flavours.source_map import FieldPath, SourceLocation, SourceMap
from kudo_py.packages.loading.schema import Insertion, OperatorFile, PlanEntry

SERIAL = "serial"


class _InsertionError(KudoError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Inserter:
    """Applies a flavour's `insert` entries to a copy of the inherited plans."""

    def __init__(
        self, plans: dict[str, PlanEntry], source_map: SourceMap, base: str, usual_strategy: str
    ) -> None:
        """`base` is the base's name for messages."""
        self.plans = dict(plans)
        self._source_map = source_map
        self._base = base
        self._usual_strategy = usual_strategy
        self._last_after: dict[int, Step] = {}
        """The last step inserted after each step, by its id, so that insertions keep their
        order."""

    def insert_all(self, own: ParsedFile[OperatorFile]) -> list[Finding]:
        errors, unplaced = [], []
        for index, insertion in enumerate(own.content.insert):
            location = SourceLocation(own.source, ("insert", index))
            try:
                self._insert(insertion, location)
            except _InsertionError as error:
                errors.append(location.inside(error.key).finding(str(error)))
                unplaced.append((insertion, location))
        # The package is rejected, and the same round of checks should still see these steps.
        for insertion, location in unplaced:
            if insertion.steps:
                plan = self.plans.setdefault(insertion.plan, PlanEntry())
                self._add_phase(insertion, len(plan.phases or ()), location)
        return errors

    def _insert(self, insertion: Insertion, location: SourceLocation) -> None:
        position, name = self._place_of(insertion), insertion.plan
        plan = self.plans[name]
        phases = list(plan.phases or ())
        anchor = phases[position.phase].steps[position.step]
        if insertion.after:
            last = self._last_after.get(id(anchor), anchor)
            position = next(at for at, _, step in steps_of(phases) if step is last)
            self._last_after[id(anchor)] = insertion.steps[-1]
        phase, offset = phases[position.phase], bool(insertion.after)
        if (phase.strategy or self._usual_strategy) == SERIAL:
            at, index = ("plans", name, "phases", position.phase, "steps"), position.step + offset
            self._make_room(at, index, len(phase.steps), insertion, location)
            steps = (*phase.steps[:index], *insertion.steps, *phase.steps[index:])
            phases[position.phase] = phase.replace(steps=steps)
            self.plans[name] = plan.replace(phases=tuple(phases))
        elif (plan.strategy or self._usual_strategy) == SERIAL or len(phases) == 1:
            # The steps of this phase all start at once, so only another phase can wait for one.
            self._add_phase(insertion, position.phase + offset, location)
        else:
            raise _InsertionError(
                "plan",
                f'Plan "{name}" and its phase "{phase.name}" are both parallel, so nothing in them '
                f'comes before or after "{anchor.name}". Under `plans`, give the plan '
                "`strategy: serial`.",
            )

    def _add_phase(self, insertion: Insertion, index: int, location: SourceLocation) -> None:
        plan, at = self.plans[insertion.plan], ("plans", insertion.plan, "phases")
        old = plan.phases or ()
        new = Phase(name=insertion.steps[0].name, strategy=SERIAL, steps=insertion.steps)
        self._source_map.make_room(at, index, 1, len(old))
        self._source_map.record((*at, index), location)
        phases = (*old[:index], new, *old[index:])
        self.plans[insertion.plan] = plan.replace(strategy=SERIAL, phases=phases)

    def _make_room(
        self, at: FieldPath, index: int, length: int, insertion: Insertion, location: SourceLocation
    ) -> None:
        self._source_map.make_room(at, index, len(insertion.steps), length)
        for number in range(len(insertion.steps)):
            self._source_map.record((*at, index + number), location.inside("steps", number))

    def _place_of(self, insertion: Insertion) -> Position:
        name, wanted = insertion.plan, insertion.before or insertion.after
        if not (name and insertion.steps) or bool(insertion.before) == bool(insertion.after):
            message = "An insertion needs a `plan`, `steps`, and one of `before` and `after`."
            raise _InsertionError("plan", message)
        if name not in self.plans:
            message = f'{self._base} has no plan "{name}". {suggest(name, self.plans)}'
            raise _InsertionError("plan", message)
        key = "before" if insertion.before else "after"
        subject = f'Plan "{name}" of {self._base}'
        steps = list(steps_of(self.plans[name].phases or ()))
        if insertion.phase:
            hint = suggest(insertion.phase, (phase.name for _, phase, _ in steps))
            if not (steps := [each for each in steps if each[1].name == insertion.phase]):
                raise _InsertionError(
                    "phase", f'{subject} has no phase "{insertion.phase}". {hint}'
                )
            subject = f'Phase "{insertion.phase}" of plan "{name}" of {self._base}'
        match [(position, phase) for position, phase, step in steps if step.name == wanted]:
            case []:
                hint = suggest(wanted, (step.name for _, _, step in steps))
                raise _InsertionError(key, f'{subject} has no step "{wanted}". {hint}')
            case [(position, phase)]:
                _reject_duplicate_steps(insertion, phase)
                return position
            case several:
                phases = dict.fromkeys(f"`phase: {phase.name}`" for _, phase in several)
                fix = f"Add {listing(phases, separator=' or ')}."
                fix = fix if len(phases) > 1 else "Name another step, or override the plan."
                raise _InsertionError(key, f'{subject} has {len(several)} steps "{wanted}". {fix}')


def install_only_warnings(
    own: ParsedFile[OperatorFile], parsed_version: ParsedVersion
) -> Iterator[Finding]:
    """Warn of objects that a flavour adds to `deploy` and that no later change applies."""

    def templates_of(*steps: Step) -> set[str]:
        tasks = filter(
            None, (parsed_version.tasks.get(name) for step in steps for name in step.tasks)
        )
        return {
            name
            for task in tasks
            if not (kind := parsed_version.kind_of(task)).deletes
            for name in kind.names(task, FieldType.MANIFESTS)
        }

    applied = {
        name: templates_of(*(step for _, _, step in steps_of(parsed_version.plans[name])))
        for name in (UPDATE, UPGRADE)
        if name in parsed_version.plans
    }
    for index, insertion in enumerate(own.content.insert):
        for number, step in enumerate(insertion.steps if insertion.plan == DEPLOY else ()):
            lacking = [f'"{name}"' for name in applied if templates_of(step) - applied[name]]
            if lacking and "previous" not in str(step.when):
                yield own.source.finding(
                    ("insert", index, "steps", number),
                    f'Step "{step.name}" is in "{DEPLOY}" and not in {" or ".join(lacking)}, so a '
                    "change would leave its objects as they were. Insert it there too, or give it "
                    "`when: previous is none` if it is only for an install.",
                )


def _reject_duplicate_steps(insertion: Insertion, phase: Phase) -> None:
    """Raise if the phase already has such a step, as when a new base has added it too."""
    taken = {step.name for step in phase.steps}
    for step in (each for each in insertion.steps if each.name in taken):
        message = f'Phase "{phase.name}" of plan "{insertion.plan}" has a step "{step.name}"'
        raise _InsertionError("steps", f"{message} already. Rename or remove this one.")
