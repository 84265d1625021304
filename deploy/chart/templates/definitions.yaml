{{- /*
The definitions are not in Helm's crds folder, because Helm 4 applies that over those that exist, whatever the
values say.

On a cluster, those that are missing are created by a hook. That keeps them out of the release, so no upgrade,
rollback or uninstall touches them.

`helm template` cannot tell which exist, and is known by an API version that no cluster serves. It gets them all,
except in a dry run, and as plain objects: GitOps tools delete hooks, and prune what a chart stops rendering.
*/}}
{{- $offline := .Capabilities.APIVersions.Has "apps/v1beta1" }}
{{- if and (ne (toString .Values.crds) "false") (not (and $offline .Values.dryRun)) }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $file := $.Files.Get $path | fromYaml }}
{{- with $file.Error }}{{ fail (printf "%s: %s" $path .) }}{{ end }}
{{- range $file.items | default (list $file) }}
{{- $kind := printf "%s/%s/%s" .spec.group (first .spec.versions).name .spec.names.kind }}
{{- if $offline }}
---
{{ toYaml . }}
{{- else if not (or ($.Capabilities.APIVersions.Has $kind) (lookup .apiVersion .kind "" .metadata.name)) }}
{{- $_ := merge .metadata (dict "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade")) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
