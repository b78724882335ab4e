# The first member has restarted. The second must not while another is away.
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh instance/db "m2 does not answer"
  - script: test "$(kubectl get statefulsets -n $NAMESPACE -o yaml | grep -c -e "- --snapshot-count=5")" = 1
