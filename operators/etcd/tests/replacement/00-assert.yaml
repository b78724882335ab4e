# The quorum holds, but two are never replaced at once.
apiVersion: kuttl.dev/v1beta1
kind: TestAssert
commands:
  - script: sh ../says.sh instance/db "Not every member follows"
