{{- if include "headroom.serves" . }}
{{- $name := printf "%s-serve" (include "headroom.name" .) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "headroom.serveMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "headroom.serveMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [headroom.dev], resources: [transcodes], verbs: [get, list, watch, create, update, patch, delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [headroom], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "headroom.serveMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ include "headroom.serveNamespace" . | quote }}}
{{- end }}
