# What RBAC cannot say about typed kinds. Each `matchConstraints` spells out its defaults:
# server-side apply compares it whole, and would find a conflict with any other manager.
#
# The controller may write the CRDs that it made, and no other.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kudo-own-crds
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    - name: by-the-controller
      expression: request.userInfo.username == 'system:serviceaccount:kudo-system:kudo-controller'
  validations:
    - expression: >-
        object.spec.group == 'operators.kudo.dev' && object.spec.scope == 'Namespaced'
        && object.spec.conversion.strategy == 'None'
        && (oldObject == null ? object : oldObject).metadata.?labels[?'kudo.dev/kind-of'].hasValue()
      message: The controller may write only its own CRDs, in the group operators.kudo.dev.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kudo-own-crds
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  policyName: kudo-own-crds
  validationActions: [Deny]
---
# Deleting a CRD deletes its objects.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kudo-kinds-in-use
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
        - {key: kudo.dev/kind-of, operator: Exists}
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
        scope: "*"
  validations:
    - expression: oldObject.metadata.?annotations[?'kudo.dev/in-use'].orValue('') != 'true'
      message: >-
        Objects of this kind exist. Delete them first; with --cascade=orphan their applications
        go on as Instances.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kudo-kinds-in-use
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  policyName: kudo-kinds-in-use
  validationActions: [Deny]
---
# A typed object's status is for those who may write an Instance's, which no standard role does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kudo-typed-status
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [operators.kudo.dev]
        apiVersions: ["*"]
        resources: ["*/status"]
        operations: [UPDATE]
        scope: "*"
  validations:
    - expression: >-
        authorizer.group('kudo.dev').resource('instances').subresource('status')
        .namespace(request.namespace).check('patch').allowed()
      message: Only the controller writes this status.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kudo-typed-status
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  policyName: kudo-typed-status
  validationActions: [Deny]
---
# The controller would put such an edit back, but its plan could have begun by then. This is a
# guard against a slip, and no wall: whoever may edit the Instance may also free it from its owner.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kudo-typed-instances
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [kudo.dev]
        apiVersions: ["*"]
        resources: [instances]
        operations: [UPDATE]
        scope: "*"
  matchConditions:
    - name: of-a-typed-object
      expression: >-
        object.metadata.?ownerReferences.orValue([])
        .exists(owner, owner.apiVersion.startsWith('operators.kudo.dev/'))
  validations:
    - expression: >-
        [object.spec, oldObject.spec].all(spec, spec.all(key,
        key == 'planExecution' || object.spec[?key] == oldObject.spec[?key]))
        || request.options.?fieldManager.orValue('') == 'kudo-controller'
      message: This Instance takes its spec from the typed object of the same name. Edit that.
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kudo-typed-instances
  labels:
    app.kubernetes.io/name: kudo-py
spec:
  policyName: kudo-typed-instances
  validationActions: [Deny]
