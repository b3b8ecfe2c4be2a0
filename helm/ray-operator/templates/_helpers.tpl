{{- define "ray-operator.name" -}}
{{- if contains .Chart.Name .Release.Name -}}
{{ .Release.Name }}
{{- else -}}
{{ printf "%s-%s" .Release.Name .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end -}}
{{- end }}

{{- define "ray-operator.selector" -}}
app.kubernetes.io/name: ray-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ray-operator.labels" -}}
{{ include "ray-operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "ray-operator.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The API version in which the autoscalers' policy is installed, or nothing. */}}
{{- define "ray-operator.policyVersion" -}}
{{- /* `helm upgrade --reuse-values` from a release without this value leaves it unset. */ -}}
{{- $wish := hasKey .Values "autoscalerPolicy" | ternary .Values.autoscalerPolicy "auto" | toString -}}
{{- if or (eq $wish "true") (and (eq $wish "auto") (empty .Values.watchNamespaces)) -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version -}}
admissionregistration.k8s.io/v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/ValidatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1beta1
{{- else if eq $wish "true" -}}
{{- fail "autoscalerPolicy is true, but this Kubernetes serves no ValidatingAdmissionPolicy: it takes 1.30 or later" -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* CEL for whether two maps are equal but for some keys. It takes a list of the two maps, then those keys. */}}
{{- define "ray-operator.sameBut" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $free := slice . 2 | toJson -}}
{{ $new }}.all(key, key in {{ $free }} || key in {{ $old }} && {{ $new }}[key] == {{ $old }}[key]) && {{ $old }}.all(key, key in {{ $free }} || key in {{ $new }})
{{- end }}
