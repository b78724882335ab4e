# approved.sh NAME PLAN [INPUTS]: creates a PlanRun whose step `approve` is already approved.
uid=$(kubectl get instance db -n "$NAMESPACE" -o jsonpath='{.metadata.uid}')
kubectl create -n "$NAMESPACE" -f - <<END
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata: {name: $1}
spec: {instance: db, instanceUID: $uid, plan: $2, approved: [approve], inputs: {${3-}}}
END
