"""Everything that outlives one reconcile."""

from kudo_py.controller.events import Recorder
from kudo_py.controller.objects import ManagedObjects
from kudo_py.controller.queue import Interests, WorkQueue
from kudo_py.controller.stores import Blueprints, Instances
from kudo_py.controller.watches import Flags
from kudo_py.kube import Client
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import NAMESPACE, STORAGE_CLASS
from kudo_py.render import Renderer


class World:
    def __init__(self, client: Client, renderer: Renderer, queue: WorkQueue) -> None:
        self.client = client
        self.renderer = renderer
        self.queue = queue
        self.discovery = Discovery(client)
        self.interests = Interests(queue)
        self.instances = Instances(queue)
        self.blueprints = Blueprints(client, self.interests)
        self.objects = ManagedObjects(client, self.discovery, queue)
        self.events = Recorder(client)
        self.late_binding_classes = Flags(
            client,
            self.interests,
            STORAGE_CLASS,
            lambda body: body.get("volumeBindingMode") == "WaitForFirstConsumer",
        )
        self.terminating_namespaces = Flags(
            client, self.interests, NAMESPACE, lambda body: "deletionTimestamp" in body["metadata"]
        )

    def stop_watching(self) -> None:
        self.objects.stop()
        self.late_binding_classes.stop()
        self.terminating_namespaces.stop()
