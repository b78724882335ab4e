# A patch: kubectl patch configmap argocd-cm -n argocd --patch-file argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  resource.customizations.health.kudo.dev_Instance: &instance |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end

    if status.observedGeneration ~= obj.metadata.generation or not conditions.Ready then
      return {status = "Progressing", message = "The controller has not seen this spec yet."}
    end
    -- These two are present only while they are true.
    if conditions.Stalled then
      return {status = "Degraded", message = conditions.Stalled.message}
    end
    if conditions.Reconciling then
      return {status = "Progressing", message = conditions.Reconciling.message}
    end
    if conditions.Ready.status == "True" then
      return {status = "Healthy", message = conditions.Ready.message}
    end
    return {status = "Degraded", message = conditions.Ready.message}
  # A typed object has its Instance's status. Add a line for each kind of your own.
  resource.customizations.health.operators.kudo.dev_Etcd: *instance
  resource.customizations.health.operators.kudo.dev_MariaDB: *instance
  resource.customizations.health.operators.kudo.dev_Postgres: *instance
  resource.customizations.health.kudo.dev_PlanRun: |
    local status = obj.status or {}
    if status.status == "COMPLETE" then
      return {status = "Healthy", message = "The plan has completed."}
    end
    if status.status == "FATAL_ERROR" then
      return {status = "Degraded", message = status.message}
    end
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "The controller has not seen this spec yet."}
    end
    if status.reason == "AwaitingApproval" or status.reason == "Suspended" then
      return {status = "Suspended", message = status.message}
    end
    return {status = "Progressing", message = status.message}
