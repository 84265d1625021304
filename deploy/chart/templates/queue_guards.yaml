{{- if and .Values.guards (not .Values.dryRun) }}
{{- $labels := include "basalt.labels" . }}
# A Queue's mistakes are listed before and after the request, and only a new one is refused. So a Queue that is
# stored with one stays editable.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ print .Release.Name "-queues" | quote }}
  labels:
    {{- $labels | nindent 4 }}
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [queues]}
  variables:
    - name: versions
      expression: "oldObject == null ? [object] : [object, oldObject]"
    - name: amounts
      expression: >-
        variables.versions.map(q, {
          'capability': q.?spec.?capability.orValue({}),
          'deserved': q.?spec.?deserved.orValue({}),
          'guarantee.resource': q.?spec.?guarantee.?resource.orValue({})})
    # A cpu or memory of 0 is no limit.
    - name: amountMistakes
      expression: >-
        variables.amounts.map(a, (
          ['capability', 'deserved', 'guarantee.resource'].map(field,
            a[field].filter(r, !isQuantity(string(a[field][r])) ||
                               quantity(string(a[field][r])).isLessThan(quantity('0')))
              .map(r, 'spec.' + field + '[' + r + '] must be a quantity of 0 or more').join('\n')) +
          ['capability', 'deserved', 'guarantee.resource'].map(field,
            a[field].filter(r, (r == 'pods' || (r.contains('/') && !r.contains('kubernetes.io/'))) &&
                               string(a[field][r]).matches('^[0-9]*[.][0-9]*[1-9][0-9]*$|[1-9][0-9]{0,2}m$') &&
                               !string(a[field][r]).endsWith('000m'))
              .map(r, 'spec.' + field + '[' + r + '] must be a whole number').join('\n')) +
          [['guarantee.resource', 'capability'], ['guarantee.resource', 'deserved'], ['deserved', 'capability']].map(f,
            a[f[0]].filter(r, r in a[f[1]] && isQuantity(string(a[f[0]][r])) && isQuantity(string(a[f[1]][r])) &&
                              !(r in ['cpu', 'memory'] && quantity(string(a[f[1]][r])).compareTo(quantity('0')) == 0) &&
                              quantity(string(a[f[0]][r])).isGreaterThan(quantity(string(a[f[1]][r]))))
              .map(r, 'spec.' + f[0] + '[' + r + '] must not be above spec.' + f[1] + '[' + r + ']').join('\n'))
        ).join('\n').split('\n'))
    - name: paths
      expression: >-
        variables.versions.map(q, [
          string(q.metadata.?annotations[?'volcano.sh/hierarchy'].orValue('')),
          string(q.metadata.?annotations[?'volcano.sh/hierarchy-weights'].orValue(''))])
    - name: treeMistakes
      expression: >-
        variables.paths.map(p, p == ['', ''] ? [''] : [
          p[0].split('/').exists(level, level == '') || size(p[0].split('/')) > 32 ?
            'annotation volcano.sh/hierarchy must be 1 to 32 names between slashes, such as root/eng' : '',
          p[1] == '' || size(p[0].split('/')) != size(p[1].split('/')) ?
            'annotation volcano.sh/hierarchy-weights must have one weight for each level of volcano.sh/hierarchy' : '',
          p[1] != '' && p[1].split('/').exists(w,
              !w.matches('^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?$') || !w.matches('^[^eE]*[1-9]')) ?
            'annotation volcano.sh/hierarchy-weights must be numbers above 0' : ''])
    - name: parentMistakes
      expression: >-
        variables.versions.map(q, [q.metadata.name != 'root' && q.?spec.?parent.orValue('') == q.metadata.name ?
          'spec.parent must not be the queue itself' : ''])
    - name: newMistakes
      expression: >-
        [variables.amountMistakes, variables.treeMistakes, variables.parentMistakes].map(lists,
          lists[0].filter(m, m != '' && (size(lists) == 1 || !(m in lists[1]))).join('; ')).filter(text, text != '')
  validations:
    - expression: size(variables.newMistakes) == 0
      messageExpression: variables.newMistakes.join('; ')
---
# It is asked once with each Queue as its parameter, which is how it sees the children.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ print .Release.Name "-queue-deletes" | quote }}
  labels:
    {{- $labels | nindent 4 }}
    app.kubernetes.io/component: permissions
spec:
  failurePolicy: Ignore  # Or no Queue could be deleted while the API server has yet to list them.
  paramKind: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [DELETE], resources: [queues]}
  validations:
    - expression: "!(oldObject.metadata.name in ['default', 'root'])"
      message: the queues default and root cannot be deleted
      reason: Forbidden
    - expression: >-
        params.metadata.name == oldObject.metadata.name || params.?spec.?parent.orValue('') != oldObject.metadata.name
      messageExpression: >-
        'queue ' + string(params.metadata.name) + ' has it as its spec.parent; delete or move that one first'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ print .Release.Name "-podgroups" | quote }}
  labels:
    {{- $labels | nindent 4 }}
    app.kubernetes.io/component: permissions
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], operations: [CREATE], resources: [podgroups]}
  validations:
    - expression: >-
        ([object.?spec.orValue({})] + object.?spec.?subGroupPolicy.orValue([])).all(each,
          !each.?networkTopology.?highestTierAllowed.hasValue() ||
          each.?networkTopology.?highestTierName.orValue('') == '')
      message: a networkTopology takes highestTierAllowed or highestTierName, not both
{{- range list "queues" "queue-deletes" "podgroups" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ print $.Release.Name "-" . | quote }}
  labels:
    {{- $labels | nindent 4 }}
    app.kubernetes.io/component: permissions
spec:
  policyName: {{ print $.Release.Name "-" . | quote }}
  validationActions: [Deny]
  {{- if eq . "queue-deletes" }}
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  {{- end }}
{{- end }}
{{- end }}
