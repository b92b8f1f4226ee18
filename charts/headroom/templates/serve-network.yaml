{{- if include "headroom.serves" . }}
apiVersion: v1
kind: Service
metadata: {{- include "headroom.serveMetadata" . | nindent 2 }}
spec:
  selector: {{- include "headroom.serveSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 8470, targetPort: http}
{{- if .Values.serve.ingress.enabled }}
{{- $ingress := .Values.serve.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "headroom.serveMetadata" . | nindent 2 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ required "serve.ingress.host must name the host, since the server answers to no other" $ingress.host | quote }}
      http:
        paths:
          - path: {{ trimSuffix "/" $ingress.path | default "/" | quote }}
            pathType: Prefix
            backend: {service: {name: {{ include "headroom.name" . }}-serve, port: {name: http}}}
{{- end }}
{{- end }}
