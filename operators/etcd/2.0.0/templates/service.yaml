apiVersion: v1
kind: Service
metadata:
  name: {{ cluster.base }}
spec:
  selector:
    <<: {{ cluster.labels }}
    {% if args.only is defined %}member: "{{ args.only }}"{% endif %}
  ports: [{name: client, port: 2379}]
