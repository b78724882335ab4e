"""An Instance's secret and supplied values, for one reconcile. One without any makes no request."""

from contextlib import suppress
from itertools import filterfalse

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.status import InstanceStatus
from kudo_py.controller import keepsakes, logs, parameter_sources, retained
from kudo_py.controller.access import Access
from kudo_py.controller.chart_store import looked_up_secrets
from kudo_py.controller.own_secrets import NotOursError, OwnSecret
from kudo_py.controller.vault import Vault
from kudo_py.controller.world import SecretMemory, World
from kudo_py.engine import checkpoints, sealing, supply
from kudo_py.engine.blueprint import Blueprint
from kudo_py.engine.conditions import FORBIDDEN
from kudo_py.engine.outcome import Retry
from kudo_py.engine.public_text import public_text
from kudo_py.engine.redaction import Redactor
from kudo_py.engine.retained import creator_of
from kudo_py.engine.supply import Supply
from kudo_py.engine.target import Obstacle
from kudo_py.kube import ApiError
from kudo_py.tasks import faults


class Secrecy:
    def __init__(
        self, world: World, cluster: Access, instance: Instance, blueprint: Blueprint | None
    ) -> None:
        metadata = instance.metadata
        self._world = world
        self._cluster = cluster
        self._instance = instance
        self._blueprint = blueprint
        self._key = metadata.namespace, metadata.name
        memory = world.secrets.get(self._key)
        self._memory = (
            memory if memory and memory.uid == metadata.uid else SecretMemory(metadata.uid)
        )
        self._names = supply.secret_names(instance, blueprint) if blueprint else set()
        declared = blueprint.spec.outputs if blueprint else ()
        self._kept_outputs = {each.name for each in declared if each.keep}
        name = supply.kept_secret(metadata.name)
        self._kept = OwnSecret(cluster, metadata.name, name, self._memory.seen)
        self._is_kept_read = False
        self.vault = Vault(cluster, metadata, self._memory)
        self.redactor = Redactor(public=self._public_text)
        self.supply: Supply | Obstacle = Supply()
        self.is_locked_out = False
        """Whether its recorded values are out of reach for now, so that nothing can render."""
        self.setbacks: list[Retry] = []

    @property
    def is_out_of_reach(self) -> bool:
        """Whether any of its values, recorded or supplied, could not be read this time."""
        return self.is_locked_out or bool(self.setbacks)

    async def unseal(self, plan_runs: list[PlanRun]) -> InstanceStatus:
        """The stored status, with the real values."""
        status, inputs = self._instance.status, self._secret_inputs(plan_runs)
        logs.redact_with(self.redactor.redact)
        if any(run.lookups for run in (*status.runs, *status.sources)):
            with suppress(ApiError):  # Whatever renders the chart will report it.
                found = await looked_up_secrets(self._cluster, self._key[1])
                self.redactor.add_for_messages(found)
        if not (self._names or inputs or sealing.secrets_in(status)):
            return status
        self._world.secrets[self._key] = self._memory
        self.redactor.add([*inputs, *map(self._instance.spec.parameters.get, self._names)])
        try:
            await self.vault.open()
        except (ApiError, NotOursError) as error:
            self.supply, self.is_locked_out = self._obstacle(error), True
            return status
        self.redactor.add(self.vault.values.values())
        return sealing.unsealed(status, self.vault.values)

    async def gather(self, status: InstanceStatus) -> InstanceStatus:
        """Finds `supply`. The status gains what was generated, or kept by an earlier Instance."""
        instance, blueprint = self._instance, self._blueprint
        if blueprint is None or self.is_locked_out or any(supply.source_problems(instance)):
            return status
        if self._names:
            status = sealing.with_secret_names(status, self._names)
            # A message may quote an earlier value, from before the parameter became secret.
            self.redactor.add(filterfalse(sealing.is_sealed, sealing.secrets_in(status)))
        try:
            values, obstacle = await parameter_sources.read(self._cluster, instance, blueprint)
            self.redactor.add(map(values.get, self._names))
            names = supply.names_to_generate(instance, blueprint)
            status = await self._with_keepsakes(status, names, blueprint.spec.operator.name)
        except retained.RetainedValuesError as error:
            self.supply = error.obstacle
            return status
        except (ApiError, NotOursError, keepsakes.LostError) as error:
            self.supply = self._obstacle(error)
            return status
        values |= {name: status.generated[name] for name in names}
        self.redactor.add(values.get(name, blueprint.defaults.get(name)) for name in self._names)
        self.supply = obstacle or Supply(values, self.vault.key if self._names else b"")
        return status

    def redacted(self, status: InstanceStatus) -> InstanceStatus:
        if not self.redactor:
            return status
        return sealing.with_messages(status, self.redactor.redact)

    async def keep_outputs(self, status: InstanceStatus) -> None:
        if self._is_kept_read and self._kept_outputs and not self._instance.deleting:
            names = self._kept_outputs & status.outputs.keys()
            await keepsakes.keep_outputs(self._kept, {name: status.outputs[name] for name in names})

    async def _with_keepsakes(
        self, status: InstanceStatus, names: list[str], operator: str
    ) -> InstanceStatus:
        if not (names or self._kept_outputs):
            return status
        self._world.secrets[self._key] = self._memory
        kept, is_new = self._kept, not checkpoints.has_run(status)
        await kept.read()
        is_whole = kept.body and all(kept.data.get(supply.kept_key(name)) for name in names)
        is_unread = creator_of(kept.body) != status.retained
        identity = await retained.take_up(
            self._world,
            self._instance.but(status=status),
            operator,
            kept,
            is_lacking=is_new and not is_whole,
            differs=is_unread and keepsakes.differs(kept, status),
        )
        if names:
            generated = await keepsakes.generated(kept, names, status)
            status = status.but(generated=status.generated | generated)
        elif is_new and kept.body is None:  # Before any claim, which would else seem an old one.
            await keepsakes.keep_outputs(kept, {})
        # Not if a value is lost: a Secret with only the outputs would be in its backup's way.
        self._is_kept_read = True
        if self._kept_outputs and (is_new or not status.retained):
            stored = keepsakes.outputs_in(kept)
            restored = {name: stored[name] for name in self._kept_outputs & stored.keys()}
            outputs = status.outputs | restored if is_new else restored | status.outputs
            status = status.but(outputs=outputs)
        return status.but(retained=identity)

    def _obstacle(self, error: Exception) -> Obstacle:
        if isinstance(error, ApiError):
            if not (error.forbidden or error.invalid):
                raise error
            self.setbacks.append(faults.setback(error, "Cannot read or store its values"))
            return Obstacle(FORBIDDEN, self.setbacks[-1].message, stalled=False)
        reason = "SecretNameTaken" if isinstance(error, NotOursError) else "KeptValueLost"
        return Obstacle(reason, str(error))

    def _secret_inputs(self, plan_runs: list[PlanRun]) -> list[object]:
        plans = self._blueprint.plans if self._blueprint else {}
        return [
            run.spec.inputs.get(each.name, each.default)
            for run in plan_runs
            if not run.has_ended and run.spec.plan in plans
            for each in plans[run.spec.plan].inputs
            if each.secret
        ]

    def _public_text(self) -> str:
        metadata, given = self._instance.metadata, self._instance.spec.parameters
        return public_text(metadata, self._blueprint, given, self._names)
