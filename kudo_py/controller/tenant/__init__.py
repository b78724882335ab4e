"""Access to the cluster with the identity of an Instance's tenant."""
