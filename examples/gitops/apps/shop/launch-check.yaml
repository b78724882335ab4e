# It runs once, after the install, however often it is applied. For another run, use another name.
apiVersion: kudo.dev/v1beta1
kind: PlanRun
metadata:
  name: launch-check
  namespace: shop
spec:
  instance: storefront
  plan: check
