"""A thin Kubernetes client: requests, kind discovery and watches. It knows nothing of plans.

aiohttp is imported where it is used: it is slow to load, and offline commands need our types.
"""

from kudo_py.kube.client import Client, connect
from kudo_py.kube.errors import ApiError, UnreachableError
from kudo_py.kube.kinds import Kind
from kudo_py.kube.watch import Change, Listed, follow

__all__ = [
    "ApiError",
    "Change",
    "Client",
    "Kind",
    "Listed",
    "UnreachableError",
    "connect",
    "follow",
]
