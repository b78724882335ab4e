"""The only code that knows kopf, which hosts the process.

kopf logs in, watches Instances and OperatorVersions, and handles signals. Its handlers only feed
our stores: the queue, the caches and the finalizer are ours.
"""
