{{- if .Capabilities.APIVersions.Has "shop.example.com/v1/Basket" }}
apiVersion: shop.example.com/v1
kind: Basket
metadata:
  name: {{ .Release.Name }}
{{- end }}
