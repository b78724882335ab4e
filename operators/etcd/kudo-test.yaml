apiVersion: kuttl.dev/v1beta1
kind: TestSuite
testDirs: [tests]
startControlPlane: true
simulateNode: true
timeout: 120
