# Three replicas on one PostgreSQL. Push the image to your registry, name it below, and make the secrets first:
#   kubectl create secret generic sonde-store --from-literal=url=postgresql://USER:PASSWORD@HOST/sonde
#   kubectl create secret generic sonde-tokens --from-file=tokens/
#   kubectl create secret tls sonde-tls --cert=server.crt --key=server.key
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sonde
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: sonde}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sonde}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sonde
          image: sonde:0.1.0
          args:
            - --tls_cert=/secrets/tls/tls.crt
            - --tls_key=/secrets/tls/tls.key
            - --tokens=/secrets/tokens
            - --drain_seconds=60
          env:
            - name: SONDE_STORE
              valueFrom:
                secretKeyRef: {name: sonde-store, key: url}
            # The server would otherwise count the node's cores.
            - name: SONDE_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: https, containerPort: 8080}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "4", memory: 12Gi}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # Lets the Service forget this pod before it refuses calls.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /secrets/tls, readOnly: true}
            - {name: tokens, mountPath: /secrets/tokens, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: sonde-tls}
        - name: tokens
          secret: {secretName: sonde-tokens}
---
apiVersion: v1
kind: Service
metadata:
  name: sonde
spec:
  selector: {app.kubernetes.io/name: sonde}
  # Any replica can answer, but the one that served a client last has its model in memory.
  sessionAffinity: ClientIP
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    - {name: https, port: 8080, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sonde
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: sonde}
