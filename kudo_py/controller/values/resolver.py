"""Resolves an Instance's secret and external values. One without any makes no request."""

from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse

from kudo_py.api.instance import Instance
from kudo_py.api.plan_run import PlanRun
from kudo_py.api.status import InstanceStatus
from kudo_py.controller.cache.memory import SecretMemory
from kudo_py.controller.manager import Manager
from kudo_py.controller.runtime import logs
from kudo_py.controller.tenant.client import TenantClient
from kudo_py.controller.values import parameter_sources, retained_values
from kudo_py.controller.values.own_secrets import NotOursError, OwnSecret
from kudo_py.controller.values.render_store import looked_up_secrets
from kudo_py.controller.values.value_store import ValueStore
from kudo_py.engine.base.outcome import Retry
from kudo_py.engine.data import checkpoints
from kudo_py.engine.data.retained_values import creator_of
from kudo_py.engine.secrets import sealing
from kudo_py.engine.secrets.redaction import Redactor
from kudo_py.engine.spec import external_values
from kudo_py.engine.spec.desired_state import Blocker
from kudo_py.engine.spec.external_values import ExternalValues
from kudo_py.engine.spec.parsed_version import ParsedVersion
from kudo_py.engine.spec.public_text import public_text
from kudo_py.engine.status.conditions import FORBIDDEN
from kudo_py.errors import sentences
from kudo_py.kube import ApiError
from kudo_py.tasks import api_errors

_ALL_STOPPED = "Until then no plan, schedule, check or trigger runs."


class ValueResolver:
    """The values of one Instance for one reconcile. Call `open`, and then `gather`."""

    def __init__(
        self,
        manager: Manager,
        cluster: TenantClient,
        instance: Instance,
        parsed_version: ParsedVersion | None,
    ) -> None:
        metadata = instance.metadata
        self._manager = manager
        self._cluster = cluster
        self._instance = instance
        self._parsed_version = parsed_version
        self._key = metadata.namespace, metadata.name
        memory = manager.memory[self._key].secrets
        self._memory = (
            memory if memory and memory.uid == metadata.uid else SecretMemory(metadata.uid)
        )
        self._names = (
            external_values.secret_names(instance, parsed_version) if parsed_version else set()
        )
        declared = parsed_version.spec.outputs if parsed_version else ()
        self._kept_outputs = {each.name for each in declared if each.keep}
        name = external_values.retained_secret_name(metadata.name)
        self._kept = OwnSecret(cluster, metadata.name, name, self._memory.seen)
        self._is_kept_read = False
        self.value_store = ValueStore(cluster, metadata, self._memory)
        self.redactor = Redactor(public=self._public_text)
        self.external_values: ExternalValues | Blocker = ExternalValues()
        self.is_locked_out = False
        """Whether its recorded values are out of reach for now, so that nothing can render."""
        self.retries: list[Retry] = []

    @property
    def is_out_of_reach(self) -> bool:
        """Whether any of its values, recorded or external, could not be read this time."""
        return self.is_locked_out or bool(self.retries)

    async def open(self, plan_runs: list[PlanRun]) -> None:
        """Read the value store, if the Instance needs one, and tell the redactor its values."""
        status, inputs = self._instance.status, self._secret_inputs(plan_runs)
        logs.redact_with(self.redactor.redact)
        if any(run.lookups for run in (*status.runs, *status.sources)):
            with suppress(ApiError):  # Whatever renders the chart will report it.
                found = await looked_up_secrets(self._cluster, self._key[1])
                self.redactor.add_for_messages(found)
        if not (self._names or inputs or sealing.secrets_in(status)):
            return
        self._manager.memory[self._key].secrets = self._memory
        self.redactor.add([*inputs, *map(self._instance.spec.parameters.get, self._names)])
        try:
            await self.value_store.open()
        except (ApiError, NotOursError) as error:
            blocker = self._blocker(error)
            blocker = replace(blocker, message=sentences(blocker.message, _ALL_STOPPED))
            self.external_values, self.is_locked_out = blocker, True
            return
        self.redactor.add(self.value_store.values.values())

    def unsealed(self, status: InstanceStatus) -> InstanceStatus:
        """Return the status with the real values in place of their digests."""
        if not self.value_store.is_open:
            return status
        return sealing.unsealed(status, self.value_store.values)

    async def gather(self, status: InstanceStatus) -> InstanceStatus:
        """Set `external_values`, and return the status with the generated and retained values."""
        instance, parsed_version = self._instance, self._parsed_version
        if (
            parsed_version is None
            or self.is_locked_out
            or any(external_values.source_problems(instance))
        ):
            return status
        if self._names:
            status = sealing.with_secret_names(status, self._names)
            # A message may quote an earlier value, from before the parameter became secret.
            self.redactor.add(filterfalse(sealing.is_sealed, sealing.secrets_in(status)))
        try:
            values, blocker = await parameter_sources.read(self._cluster, instance, parsed_version)
            self.redactor.add(map(values.get, self._names))
            names = external_values.names_to_generate(instance, parsed_version)
            status = await self._with_retained_values(
                status, names, parsed_version.spec.operator.name
            )
        except retained_values.RetainedValuesError as error:
            self.external_values = error.blocker
            return status
        except (ApiError, NotOursError, retained_values.ValueLostError) as error:
            self.external_values = self._blocker(error)
            return status
        values |= {name: status.generated[name] for name in names}
        self.redactor.add(
            values.get(name, parsed_version.defaults.get(name)) for name in self._names
        )
        self.external_values = blocker or ExternalValues(
            values, self.value_store.key if self._names else b""
        )
        return status

    def redacted(self, status: InstanceStatus) -> InstanceStatus:
        if not self.redactor:
            return status
        return sealing.with_messages(status, self.redactor.redact)

    async def keep_outputs(self, status: InstanceStatus) -> None:
        """Store the outputs that are declared `keep` with the retained values."""
        if self._is_kept_read and self._kept_outputs and not self._instance.deleting:
            names = self._kept_outputs & status.outputs.keys()
            await retained_values.keep_outputs(
                self._kept, {name: status.outputs[name] for name in names}
            )

    async def _with_retained_values(
        self, status: InstanceStatus, names: list[str], operator: str
    ) -> InstanceStatus:
        if not (names or self._kept_outputs):
            return status
        self._manager.memory[self._key].secrets = self._memory
        kept, is_new = self._kept, not checkpoints.has_run(status)
        await kept.read()
        is_whole = kept.body and all(
            kept.data.get(external_values.retained_key(name)) for name in names
        )
        is_unread = creator_of(kept.body) != status.retained
        identity = await retained_values.check_secret(
            self._manager,
            self._instance.replace(status=status),
            operator,
            kept,
            is_lacking=is_new and not is_whole,
            differs=is_unread and retained_values.differs(kept, status),
        )
        if names:
            generated = await retained_values.ensure_generated(kept, names, status)
            status = status.replace(generated=status.generated | generated)
        elif is_new and kept.body is None:  # Before any claim, which would else seem an old one.
            await retained_values.keep_outputs(kept, {})
        # Not if a value is lost: a Secret with only the outputs would be in its backup's way.
        self._is_kept_read = True
        if self._kept_outputs and (is_new or not status.retained):
            stored = retained_values.outputs_in(kept)
            restored = {name: stored[name] for name in self._kept_outputs & stored.keys()}
            outputs = status.outputs | restored if is_new else restored | status.outputs
            status = status.replace(outputs=outputs)
        return status.replace(retained=identity)

    def _blocker(self, error: Exception) -> Blocker:
        if isinstance(error, ApiError):
            if not (error.forbidden or error.invalid):
                raise error
            self.retries.append(api_errors.retry_for(error, "Cannot read or store its values"))
            return Blocker(FORBIDDEN, self.retries[-1].message, stalled=False)
        reason = "SecretNameTaken" if isinstance(error, NotOursError) else "KeptValueLost"
        return Blocker(reason, str(error))

    def _secret_inputs(self, plan_runs: list[PlanRun]) -> list[object]:
        plans = self._parsed_version.plans if self._parsed_version else {}
        return [
            run.spec.inputs.get(each.name, each.default)
            for run in plan_runs
            if not run.has_ended and run.spec.plan in plans
            for each in plans[run.spec.plan].inputs
            if each.secret
        ]

    def _public_text(self) -> str:
        metadata, given = self._instance.metadata, self._instance.spec.parameters
        return public_text(metadata, self._parsed_version, given, self._names)
